package etcdlog

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

const (
	// tolerance is how far etcd's clock may be from the API server's.
	tolerance = 50 * time.Millisecond

	// doubt is how far around a call a second candidate prevents a join. It is
	// wider than tolerance, so that a clock that is further out loses joins
	// and does not make wrong ones.
	doubt = 500 * time.Millisecond

	// slack is how much longer a call may take than etcd took to serve it.
	// Lengths, unlike times, do not depend on whose clock is right.
	slack = 40 * time.Millisecond

	// maxRun bounds the requests that one step makes in a row, as a delete
	// does with its read and its transaction.
	maxRun = 4
)

// A wait is a time in which the API server was waiting for etcd.
type wait struct {
	during, parent *spans.Span
	actions        action
	isList         bool
}

// Join adds etcd's spans to t, and counts the calls that several fitted.
func (l *Log) Join(t *spans.Trace) (ambiguous int) {
	for _, w := range waitsOf(t) {
		runs := w.runs(l.candidates(w, t.Root))
		if len(runs) > 1 {
			ambiguous++
		}
		if len(runs) != 1 || runs[0][0].start.Sub(w.during.Start) > tolerance+slack ||
			slices.ContainsFunc(runs[0], func(r *request) bool { return r.joined }) {
			continue
		}
		run := runs[0]
		// Move etcd's times, by as little as puts them inside the wait.
		shift := max(w.during.Start.Sub(run[0].start), min(0, w.during.End.Sub(run[len(run)-1].end)))
		if shift.Abs() > tolerance {
			continue
		}
		for _, r := range run {
			r.joined = true
			kube.Adopt(w.parent, r.span(shift), kube.JoinedByKey)
		}
	}
	return ambiguous
}

// Rewind forgets what has been joined, for another pass over the same traces.
func (l *Log) Rewind() {
	for _, requests := range l.byName {
		for _, r := range requests {
			r.joined = false
		}
	}
}

func waitsOf(t *spans.Trace) (waits []wait) {
	for s, parent := range t.All() {
		if len(s.Children) > 0 {
			continue
		}
		w := wait{during: s, parent: s, actions: reads}
		name := kube.PrintedName(s)
		switch {
		case parent == nil && kube.IsRequest(s):
			w.isList = name == "List"
			if s.Attribute(spans.KeyMethod).AsString() != "GET" {
				w.actions = reads | puts | deletes
			}
		case parent == nil && kube.OwnCause(s) != spans.Etcd, parent != nil && kube.CauseOf(s) != spans.Etcd:
			continue
		case strings.HasPrefix(name, "Txn call"), name == "Transaction committed":
			w.actions = puts
		case name == "Object deleted from database":
			w.actions = reads | deletes
		default:
			w.isList = strings.HasPrefix(name, "List")
		}
		if kube.IsStep(s) && !kube.IsRequest(parent) {
			w.parent = parent
		}
		waits = append(waits, w)
	}
	return waits
}

// candidates returns etcd's requests for the wait's key, from around its time.
func (l *Log) candidates(w wait, root *spans.Span) (found []*request) {
	key := strings.TrimSuffix(w.parent.Attribute(spans.KeyEtcdKey).AsString(), "/")
	name, target := path.Base(key), kube.TargetOf(root)
	if key == "" {
		name = target.LastKeySegment()
	}
	for _, r := range startingBetween(l.byName[name], w.during.Start.Add(-doubt), w.during.End.Add(doubt)) {
		if r.action&w.actions != 0 && (key != "" && strings.HasSuffix(strings.TrimSuffix(r.key, "/"), key) || key == "" && target.HoldsKey(r.key, false)) {
			found = append(found, r)
		}
	}
	return found
}

// runs returns up to two series of back-to-back requests that begin about when
// the wait does and last about as long. A list goes on to decode what it read,
// so its requests may end much earlier.
func (w wait) runs(candidates []*request) (runs [][]*request) {
	const rounding = 2 * time.Millisecond
	length := w.during.Duration()
	var extend func(run []*request)
	extend = func(run []*request) {
		last := run[len(run)-1]
		switch took := last.end.Sub(run[0].start); {
		case len(runs) > 1 || took > length+rounding:
		case took >= length-slack || w.isList:
			runs = append(runs, run)
		case len(run) < maxRun && w.actions != puts:
			// Where several follow, nothing says which is this request's.
			if next := startingBetween(candidates, last.end, last.end.Add(slack)); len(next) == 1 {
				extend(append(run, next[0]))
			}
		}
	}
	for _, first := range startingBetween(candidates, w.during.Start.Add(-doubt), w.during.Start.Add(doubt)) {
		extend([]*request{first})
	}
	return runs
}
