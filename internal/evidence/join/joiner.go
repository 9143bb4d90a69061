package join

import (
	"cmp"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// How long evidence waits, in the log's time.
const (
	// SameProcessWait is for the lines that a process prints just after a block.
	SameProcessWait = 250 * time.Millisecond
	// OtherLogWait is for what the other logs say about a request that has ended.
	OtherLogWait = time.Second
	// RequestWait is for the end of the request that a call or a part belongs to.
	// It is a little over the API server's request timeout.
	RequestWait = 65 * time.Second

	// An orphan outwaits its request, which itself waits for the other logs.
	orphanWait = RequestWait + 2*OtherLogWait
	// An event outwaits the orphans, since it may belong on one of them.
	eventWait = 2 * RequestWait
)

// A Joiner takes evidence from any number of streams. Set its fields first.
type Joiner struct {
	Emit func(*Result)
	Warn func(at *evidence.Entry, cause string)
	// Finite says that all the logs are there already. Then whatever is held may
	// be joined. Otherwise only what lies within OtherLogWait may, so that the result
	// does not depend on when it is asked for.
	Finite bool
	Counts Counts

	// Blocks first wait with those of their own process.
	processes    map[process]*processQueue
	processOrder []*processQueue
	queuedBytes  int

	// Everything else that is held is in one of these queues, in order of arrival.
	unpaired []*entry // etcd's traces, waiting for their "request stats" lines
	anchors  []*entry // blocks and records, each of which becomes a trace unless another takes it
	orphans  []*entry // calls and early records: their request may not have ended yet, or may have taken them
	events   []*entry

	unseen        []*entry // what has come since the last Release
	index         index
	storageKinds  []evidence.Kind // the kinds of event about storage that have come
	hasRecords    bool            // a record has come at some time
	indexesBlocks bool            // see startIndexingBlocks
	added         int             // how many entries have come
	bytes         int

	// disorder is the most by which an entry has ended before the one that came before it.
	disorder, lastEnd time.Duration
	pressure          memoryPressure
}

// Counts say what a Joiner has done.
type Counts struct {
	Parts     int // blocks put under another
	Records   int // audit events and "HTTP" lines joined to a block
	Calls     int // of etcd or kine, put under a wait
	Ambiguous int // left unjoined because several candidates fitted

	// WaitsWithoutCall counts the slow waits for etcd, until the first call is joined.
	// Skew is how far from one of them a call of the same key and length was.
	WaitsWithoutCall int
	Skew             time.Duration
}

// A Result is a trace whose spans are final. It has no causes and no ids yet.
type Result struct {
	Trace *spans.Trace
	// Anchor is the evidence that the root was made from.
	Anchor evidence.Item
	// Uses has, for each stream, the range of lines that the trace depends on.
	Uses []evidence.Extent

	figures *evidence.Figures
}

// An entry is a piece of evidence that is held. One of op, request and event is set.
type entry struct {
	*evidence.Entry
	op      *evidence.Operation
	request *evidence.Request
	event   *evidence.Event

	start, end time.Duration     // since 1970
	since      time.Time         // the time given to the first Release after it came
	uses       []evidence.Extent // see dependOn
	serial     int               // its place in the order of arrival
	sortKey    time.Duration     // set while a queue is sorted
	keys       []key             // under which it is indexed
	keySpace   [3]key            // spares keys an allocation
	weight     int               // its estimated bytes
	taken      bool              // it is in a trace, so no other can have it

	block *block // nil unless op is a block
	// hasBlock marks a record whose request printed a block, and so has a trace already.
	hasBlock bool
	// isAmbiguous marks a call with no key that fitted several waits. No wait may
	// take it, but it stays in the index to keep them from taking a similar one.
	isAmbiguous bool
	// inner is an aggregated API server's record of the same request.
	inner *evidence.Request
}

func sinceEpoch(t time.Time) time.Duration { return time.Duration(t.UnixNano()) }

// dependOn notes that what becomes of e depends on other, whether as a match or as a
// rival. When follow restarts it reads those lines again, to decide the same way.
func (e *entry) dependOn(other *entry) {
	e.dependOnLines(other.Extent)
	for _, extent := range other.uses {
		e.dependOnLines(extent)
	}
}

func (e *entry) dependOnLines(extent evidence.Extent) {
	if i := slices.IndexFunc(e.uses, func(x evidence.Extent) bool { return x.Stream == extent.Stream }); i >= 0 {
		e.uses[i].First, e.uses[i].Last = min(e.uses[i].First, extent.First), max(e.uses[i].Last, extent.Last)
	} else {
		e.uses = append(e.uses, extent)
	}
}

// Add takes an operation, a request or an event.
func (j *Joiner) Add(item evidence.Item) {
	if item.Event != nil && item.Event.Attaches == evidence.OnNothing {
		return
	}
	e := &entry{Entry: item.Entry(), op: item.Operation, request: item.Request, event: item.Event}
	e.start, e.end, e.weight = sinceEpoch(e.Start), sinceEpoch(e.End), weightOf(item)
	e.serial, e.keys = j.added, e.keySpace[:0]
	j.added++
	j.bytes += e.weight
	j.unseen = append(j.unseen, e)
	j.disorder = max(j.disorder, j.lastEnd-e.end)
	j.lastEnd = e.end
	switch {
	case e.event != nil:
		j.addEvent(e)
	case e.request != nil:
		j.addRecord(e)
	case e.op.Store != "":
		j.addCall(e)
	default:
		j.addBlock(e)
	}
}

// weightOf estimates the memory that holding an item takes.
func weightOf(item evidence.Item) int {
	const perEntry, perSpan, perAttribute = 800, 200, 64
	weight := perEntry + item.Entry().Bytes
	if item.Request != nil {
		weight += perAttribute * 2 * len(item.Request.Details)
	} else if item.Operation != nil {
		for s := range (&spans.Trace{Root: item.Operation.Root}).All() {
			weight += perSpan + perAttribute*len(s.Attributes)
		}
	}
	return weight
}

// Bytes estimates the memory that is held. It is zero only if nothing is.
func (j *Joiner) Bytes() int { return j.bytes }

// A Wait describes something that is held.
type Wait struct {
	Stream     int
	Start, End time.Time
	For        time.Duration // in the log's time
	Since      time.Time     // the time given to the first Release after it came
}

// Release makes traces of, or forgets, the evidence that has waited long
// enough. Each queue stops at the first entry whose wait is not over.
func (j *Joiner) Release(now time.Time, isOver func(Wait) bool) {
	j.release(now, func(e *entry, wait time.Duration) bool {
		return isOver(Wait{e.Stream, e.Start, e.End, wait, e.since})
	})
}

// A waitTest reports whether an entry that is to wait so long has done so.
type waitTest func(e *entry, wait time.Duration) bool

func always(*entry, time.Duration) bool { return true }

func (j *Joiner) release(now time.Time, isOver waitTest) {
	for _, e := range j.unseen {
		e.since = now
	}
	clear(j.unseen)
	j.unseen = j.unseen[:0]

	j.releaseProcesses(isOver)
	for len(j.unpaired) > 0 && isOver(j.unpaired[0], SameProcessWait) {
		j.pair(popFront(&j.unpaired))
	}
	ready, latestEnd := 0, time.Duration(0)
	for ; ready < len(j.anchors) && isOver(j.anchors[ready], OtherLogWait); ready++ {
		latestEnd = max(latestEnd, j.anchors[ready].end)
	}
	if ready > 0 && !j.Finite {
		j.pairUpTo(latestEnd + maxClockSkew)
	}
	for range ready {
		j.finish(popFront(&j.anchors))
	}
	for len(j.orphans) > 0 && (j.orphans[0].taken || isOver(j.orphans[0], orphanWait)) {
		j.finish(popFront(&j.orphans))
	}
	for len(j.events) > 0 && (j.events[0].taken || isOver(j.events[0], eventWait)) {
		j.forget(popFront(&j.events))
	}
}

func (j *Joiner) queues() [][]*entry { return [][]*entry{j.unpaired, j.anchors, j.orphans, j.events} }

func (j *Joiner) sortQueues(by func(*entry) time.Duration) {
	for _, queue := range j.queues() {
		for _, e := range queue {
			e.sortKey = by(e)
		}
		slices.SortFunc(queue, func(a, b *entry) int {
			return cmp.Or(cmp.Compare(a.sortKey, b.sortKey), a.serial-b.serial)
		})
	}
}

// Close releases all that is held, in the order that it ended.
func (j *Joiner) Close() {
	j.releaseProcesses(always)
	j.sortQueues(func(e *entry) time.Duration { return e.end })
	j.release(time.Time{}, always)
}

// CloseStream releases all that is held from one stream.
func (j *Joiner) CloseStream(stream int) {
	j.releaseProcesses(func(e *entry, _ time.Duration) bool { return e.Stream == stream })
	release := func(queue *[]*entry, finish func(*entry)) {
		held := *queue
		*queue = slices.DeleteFunc(slices.Clone(held), func(e *entry) bool { return e.Stream == stream })
		for _, e := range held {
			if e.Stream == stream {
				finish(e)
			}
		}
	}
	release(&j.unpaired, j.pair)
	release(&j.anchors, j.finish)
	release(&j.orphans, j.finish)
	release(&j.events, j.forget)
}

func popFront(queue *[]*entry) *entry {
	e := (*queue)[0]
	(*queue)[0], *queue = nil, (*queue)[1:]
	return e
}

// finish makes a trace of e, unless it is in a trace already.
func (j *Joiner) finish(e *entry) {
	var result *Result
	switch {
	case e.taken:
	case e.request != nil:
		result = j.blocklessRequest(e)
	case e.op.Store != "":
		result = j.unjoinedCall(e)
	default:
		result = j.blockTrace(e)
	}
	j.forget(e)
	if result != nil {
		e.dependOn(e)
		result.Anchor, result.Uses = evidence.Item{Operation: e.op, Request: e.request}, e.uses
		result.Trace.File, result.Trace.Line, result.Trace.Text = e.File, e.Line, e.Text
		j.Emit(result)
	}
}

// forget takes e out of the index. It may be called again.
func (j *Joiner) forget(e *entry) {
	j.index.remove(e)
	j.bytes, e.weight = j.bytes-e.weight, 0
}

// take gives other to the trace of e.
func (j *Joiner) take(e, other *entry) {
	e.dependOn(other)
	other.taken = true
	j.index.remove(other)
}

// latestEnd returns the latest end that evidence about e can have.
func (j *Joiner) latestEnd(e *entry) time.Duration {
	if j.Finite {
		return e.end + furthestZone + RequestWait
	}
	return e.end + OtherLogWait
}

// Held calls back for each piece of evidence that is held, with its own lines and
// the lines that it depends on. Unsent says that it may yet become a trace.
func (j *Joiner) Held(each func(own evidence.Extent, uses []evidence.Extent, unsent bool)) {
	for e := range j.untaken {
		each(e.Extent, e.uses, e.event == nil)
	}
}

// Correct lets the caller move the times of what is held. It calls back for each item.
func (j *Joiner) Correct(move func(evidence.Item)) {
	for e := range j.untaken {
		move(evidence.Item{Operation: e.op, Request: e.request, Event: e.event})
		if e.end == sinceEpoch(e.End) {
			continue
		}
		keys := slices.Clone(e.keys)
		j.index.remove(e)
		e.start, e.end = sinceEpoch(e.Start), sinceEpoch(e.End)
		if e.block != nil {
			e.block.own = nil
		}
		for _, k := range keys {
			j.index.insert(e, k)
		}
	}
}

// untaken yields the entries that are held, and in no trace yet.
func (j *Joiner) untaken(yield func(*entry) bool) {
	queues := j.queues()
	for _, q := range j.processOrder {
		queues = append(queues, q.recent, q.waiting)
	}
	for _, queue := range queues {
		for _, e := range queue {
			if !e.taken && !yield(e) {
				return
			}
		}
	}
}
