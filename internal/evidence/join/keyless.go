package join

import (
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/spans"
)

// keylessRuns returns the statements of kine that name no key and may be the
// wait's. Only times can tell, so one that another block may have waited for
// counts twice, which prevents the join.
func (j *Joiner) keylessRuns(e *entry, w wait) (runs [][]*entry) {
	end := sinceEpoch(w.during.End)
	for _, call := range j.index.between(e, keylessCalls, "", end-doubt-slack, end+doubt) {
		if w.hasTimesOf(e, call) {
			e.use(call)
			runs = append(runs, []*entry{call})
		}
	}
	if len(runs) == 1 && (runs[0][0].contested || j.hasRival(e, runs[0][0])) {
		runs = append(runs, runs[0])
	}
	if len(runs) > 1 {
		// Or they would go to whichever block is left.
		for _, run := range runs {
			run[0].contested = true
			run[0].use(e)
		}
	}
	return runs
}

// hasTimesOf reports whether a wait of the block began about when a call did,
// on the same host, and lasted as long.
func (w wait) hasTimesOf(block, call *entry) bool {
	ours, theirs := block.Process.Host, call.Process.Host
	longer := w.during.Duration() - (call.end - call.start)
	return (ours == theirs || ours == "" || theirs == "") && call.op.Action&w.actions != 0 &&
		(call.start-sinceEpoch(w.during.Start)).Abs() <= doubt && longer >= -2*time.Millisecond && longer <= slack
}

// hasRival reports whether another block that is held may have waited for the call.
func (j *Joiner) hasRival(e, call *entry) bool {
	isRival := func(other *entry) bool {
		if other == e || other.block == nil || other.taken || other.Cluster != e.Cluster ||
			other.start > call.start+doubt || other.end < call.end-doubt || other.end > j.horizon(e) ||
			!slices.ContainsFunc(waitsOf(&spans.Trace{Root: other.block.root}), func(w wait) bool {
				return w.hasTimesOf(other, call)
			}) {
			return false
		}
		e.use(other)
		return true
	}
	return slices.ContainsFunc(j.short, isRival) || slices.ContainsFunc(j.laneOrder, func(l *lane) bool {
		return slices.ContainsFunc(l.fresh, isRival) || slices.ContainsFunc(l.waiting, isRival)
	})
}
