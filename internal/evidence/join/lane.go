package join

import (
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/source"
	"github.com/klog2otel/klog2otel/spans"
)

// Past these limits, blocks leave their lane early.
const (
	maxInQueue   = 2000
	maxLaneBytes = 4 << 20 // of text, in all lanes
	maxLanes     = 1000
)

// A process is a program as one stream has it.
type process struct {
	stream int
	source.Process
}

func (e *entry) process() process { return process{e.Stream, e.Process} }

// A lane holds the blocks of one process, in the log's order, until each has
// its parts. A part is a block that may belong inside another: up to 1.25 a
// call to etcd or a webhook, and in every release a conversion webhook's call
// or the list that fills a watch cache.
type lane struct {
	joiner  *Joiner
	process process
	fresh   []*entry // until they have settled
	waiting []*entry // settled parts whose parent may yet come
	parts   []*entry // those of both that a parent may still take
}

// A block is what a lane knows of an entry.
type block struct {
	root    *spans.Span
	auditID string

	isRequest bool
	cacheKey  string      // of a watch cache's Reflector
	own       *boundaries // of a parent, once needed

	seeking, isWebhook, hasKey bool // of a part

	accounts []*entry
	claimed  bool // accounts is final
}

func (e *entry) isParent() bool { return e.block.isRequest || e.block.cacheKey != "" }

func (j *Joiner) laneOf(e *entry) *lane {
	if l := j.lanes[e.process()]; l != nil {
		return l
	}
	if len(j.lanes) == maxLanes {
		j.releaseLanes(func(*entry, time.Duration) bool { return true })
	}
	if j.lanes == nil {
		j.lanes = map[process]*lane{}
	}
	l := &lane{joiner: j, process: e.process()}
	j.lanes[l.process], j.laneOrder = l, append(j.laneOrder, l)
	return l
}

func (j *Joiner) addBlock(e *entry) {
	root := e.op.Root
	b := &block{root: root, auditID: root.Attribute(spans.KeyAuditID).AsString(), isRequest: kube.IsRequest(root)}
	e.block = b
	if b.isRequest {
		j.index.add(e, blocksByPath, root.Attribute(spans.KeyPath).AsString())
		if b.auditID != "" {
			j.index.add(e, blocksByID, b.auditID)
		}
	} else {
		b.cacheKey = kube.CacherKey(root)
	}

	if j.laneBytes += e.Bytes; j.laneBytes > maxLaneBytes {
		j.releaseLanes(func(*entry, time.Duration) bool { return j.laneBytes > maxLaneBytes })
	}
	l := j.laneOf(e)
	l.release(func(held *entry, wait time.Duration) bool {
		earliest := held.end - Settle // for a log that runs backwards
		if held.isParent() {
			earliest = held.start - Settle
		}
		return e.end < earliest || e.end > held.end+wait
	})
	l.fresh = append(l.fresh, e)
	if kube.IsPart(root) {
		b.seeking, b.isWebhook = true, kube.IsWebhook(root) || kube.IsConversion(root)
		b.hasKey = root.Attribute(spans.KeyEtcdKey).AsString() != ""
		l.parts = append(l.parts, e)
	}
}

func (j *Joiner) releaseLanes(over func(e *entry, wait time.Duration) bool) {
	j.laneOrder = slices.DeleteFunc(j.laneOrder, func(l *lane) bool {
		if l.release(over); len(l.fresh)+len(l.waiting) > 0 {
			return false
		}
		delete(j.lanes, l.process)
		return true
	})
}

// release moves on the blocks at the head of each queue that have waited long enough.
func (l *lane) release(over func(e *entry, wait time.Duration) bool) {
	for len(l.fresh) > 0 && (len(l.fresh) >= maxInQueue || over(l.fresh[0], Settle)) {
		if e := shift(&l.fresh); e.block.seeking && (!e.op.EmptyAuditID || l.wanted(e)) {
			l.waiting = append(l.waiting, e)
		} else {
			l.leave(e)
		}
	}
	for len(l.waiting) > 0 {
		if e := l.waiting[0]; len(l.waiting) < maxInQueue && e.block.seeking && (!over(e, LongWait) || l.wanted(e)) {
			break
		}
		l.leave(shift(&l.waiting))
	}
}

// wanted reports whether a parent that is still settling may take the part.
func (l *lane) wanted(part *entry) bool {
	return slices.ContainsFunc(l.fresh, func(e *entry) bool { return e.isParent() && e.mayTake(part) })
}

// leave passes a block on, with its parts, to wait for the other logs.
func (l *lane) leave(e *entry) {
	l.joiner.laneBytes -= e.Bytes
	switch {
	case e.taken:
		return
	case e.block.seeking:
		l.stopSeeking(e)
	case e.isParent() && len(l.parts) > 0:
		l.gatherParts(e)
	}
	l.joiner.short = append(l.joiner.short, e)
}

func (l *lane) stopSeeking(part *entry) {
	part.block.seeking = false
	i := slices.Index(l.parts, part)
	l.parts = slices.Delete(l.parts, i, i+1)
}

// gatherParts puts under a parent the parts that fit it better than they fit any
// other, and better than any like them fits it.
func (l *lane) gatherParts(parent *entry) {
	contest := l.newContest(parent)
	var text string
	for _, f := range contest.fits {
		parent.use(f.part)
		f.part.use(parent)
		switch contest.judge(f) {
		case wins:
			kube.Adopt(parent.block.root, f.part.block.root, f.by)
			text += f.part.Text
			l.stopSeeking(f.part)
			parent.weight, f.part.weight = parent.weight+f.part.weight, 0
			l.joiner.take(parent, f.part)
			l.joiner.Counts.Parts++
		case ties:
			l.stopSeeking(f.part)
			l.joiner.Counts.Ambiguous++
		case loses:
		}
	}
	parent.Text = text + parent.Text
	kube.InheritFailures(parent.block.root)
}
