package join

import (
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/source"
	"github.com/klog2otel/klog2otel/spans"
)

// Past these limits blocks leave their queue early. They bound the memory, and
// the time spent on comparing each block with the others of its process.
const (
	maxInQueue     = 2000
	maxQueuedBytes = 4 << 20 // of text, in all queues
	maxProcesses   = 1000
)

// A process is a program as one stream has it.
type process struct {
	stream int
	source.Process
}

func (e *entry) process() process { return process{e.Stream, e.Process} }

// A processQueue holds the blocks of one process, in the log's order, until each
// parent has its parts.
type processQueue struct {
	joiner  *Joiner
	process process
	recent  []*entry // every block, for SameProcessWait
	waiting []*entry // then the parts that have no parent yet, for RequestWait
	parts   []*entry // the parts in both, while a parent may still take them
}

// A block is what a processQueue knows of an entry.
type block struct {
	root    *spans.Span
	auditID string

	isRequest bool
	cacheKey  string      // of a watch cache's Reflector
	own       *boundaries // of a parent, once needed

	needsParent, isWebhook, hasKey bool // of a part

	records      []*entry
	recordsFound bool // the search for them has run
}

func (e *entry) isParent() bool { return e.block.isRequest || e.block.cacheKey != "" }

func (j *Joiner) queueOf(e *entry) *processQueue {
	if len(j.processOrder) == 1 && j.processOrder[0].process == e.process() { // which spares most logs the hashing
		return j.processOrder[0]
	}
	if q := j.processes[e.process()]; q != nil {
		return q
	}
	if len(j.processes) == maxProcesses {
		j.releaseProcesses(always)
	}
	if j.processes == nil {
		j.processes = map[process]*processQueue{}
	}
	q := &processQueue{joiner: j, process: e.process()}
	j.processes[q.process] = q
	j.processOrder = append(j.processOrder, q)
	return q
}

func (j *Joiner) addBlock(e *entry) {
	root := e.op.Root
	b := &block{root: root, auditID: root.Attribute(spans.KeyAuditID).AsString(), isRequest: kube.IsRequest(root)}
	e.block = b
	if !b.isRequest {
		b.cacheKey = kube.CacherKey(root)
	} else if j.indexesBlocks {
		j.indexBlock(e)
	}

	j.queuedBytes += e.Bytes
	if j.queuedBytes > maxQueuedBytes {
		j.releaseProcesses(func(*entry, time.Duration) bool { return j.queuedBytes > maxQueuedBytes })
	}
	// The new block shows how far its process has got, forwards or backwards.
	q := j.queueOf(e)
	q.release(func(held *entry, wait time.Duration) bool {
		earliest := held.end - SameProcessWait // for a log that runs backwards
		if held.isParent() {
			earliest = held.start - SameProcessWait
		}
		return e.end < earliest || e.end > held.end+wait
	})
	q.recent = append(q.recent, e)
	if kube.IsPart(root) {
		b.needsParent, b.isWebhook = true, kube.IsWebhook(root) || kube.IsConversion(root)
		b.hasKey = root.Attribute(spans.KeyEtcdKey).AsString() != ""
		q.parts = append(q.parts, e)
	}
}

func (j *Joiner) indexBlock(e *entry) {
	j.index.add(e, blocksByPath, e.block.root.Attribute(spans.KeyPath).AsString())
	if e.block.auditID != "" {
		j.index.add(e, blocksByID, e.block.auditID)
	}
}

// startIndexingBlocks is for the first line that can look a block up. Many logs have none.
func (j *Joiner) startIndexingBlocks() {
	if j.indexesBlocks {
		return
	}
	j.indexesBlocks = true
	for _, e := range slices.SortedFunc(j.untaken, func(a, b *entry) int { return a.serial - b.serial }) {
		if e.block != nil && e.block.isRequest {
			j.indexBlock(e)
		}
	}
}

func (j *Joiner) releaseProcesses(isOver waitTest) {
	j.processOrder = slices.DeleteFunc(j.processOrder, func(q *processQueue) bool {
		q.release(isOver)
		if len(q.recent)+len(q.waiting) > 0 {
			return false
		}
		delete(j.processes, q.process)
		return true
	})
}

// release moves on the blocks at the head of each queue that have waited long enough.
func (q *processQueue) release(isOver waitTest) {
	for len(q.recent) > 0 && (len(q.recent) >= maxInQueue || isOver(q.recent[0], SameProcessWait)) {
		e := popFront(&q.recent)
		// An empty audit-id says that no request made the call, so none is waited for.
		if e.block.needsParent && (!e.op.EmptyAuditID || q.wanted(e)) {
			q.waiting = append(q.waiting, e)
		} else {
			q.leave(e)
		}
	}
	for len(q.waiting) > 0 {
		e := q.waiting[0]
		mayFindParent := e.block.needsParent && (!isOver(e, RequestWait) || q.wanted(e))
		if mayFindParent && len(q.waiting) < maxInQueue {
			break
		}
		q.leave(popFront(&q.waiting))
	}
}

// wanted reports whether one of the recent parents may take the part.
func (q *processQueue) wanted(part *entry) bool {
	return slices.ContainsFunc(q.recent, func(e *entry) bool { return e.isParent() && e.mayTake(part) })
}

// leave passes a block on, with its parts, to wait for the other logs.
func (q *processQueue) leave(e *entry) {
	q.joiner.queuedBytes -= e.Bytes
	switch {
	case e.taken:
		return
	case e.block.needsParent:
		q.withdrawPart(e)
	case e.isParent() && len(q.parts) > 0:
		q.gatherParts(e)
	}
	q.joiner.anchors = append(q.joiner.anchors, e)
}

// withdrawPart keeps any further parent from taking a part.
func (q *processQueue) withdrawPart(part *entry) {
	part.block.needsParent = false
	i := slices.Index(q.parts, part)
	q.parts = slices.Delete(q.parts, i, i+1)
}

// gatherParts puts under a parent the parts that are beyond doubt its own. A part
// that ties is left to no parent, and one that loses is left to its rival.
func (q *processQueue) gatherParts(parent *entry) {
	rivalry := q.rivalryOf(parent)
	var text string
	for _, f := range rivalry.fits {
		parent.dependOn(f.part)
		f.part.dependOn(parent)
		switch rivalry.judge(f) {
		case wins:
			kube.Adopt(parent.block.root, f.part.block.root, f.by)
			text += f.part.Text
			q.withdrawPart(f.part)
			parent.weight, f.part.weight = parent.weight+f.part.weight, 0
			q.joiner.take(parent, f.part)
			q.joiner.Counts.Parts++
		case ties:
			q.withdrawPart(f.part)
			q.joiner.Counts.Ambiguous++
		case loses:
		}
	}
	parent.Text = text + parent.Text
	kube.InheritFailures(parent.block.root)
}
