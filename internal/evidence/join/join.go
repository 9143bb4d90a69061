// Package join makes one trace of what a server prints separately about one
// request: up to 1.25 its calls to etcd and webhooks, and in every release the
// lines that say it failed.
//
// A wrong join is worse than none, so where two candidates fit, neither is
// joined. Waiting is measured in the log's own time, which may run backwards.
package join

import (
	"math"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
	"github.com/klog2otel/klog2otel/spans"
)

const (
	// settle is how long any block waits for the lines printed just after it.
	settle = 250 * time.Millisecond

	// longWait is how long a part waits for its handler: a little over the
	// API server's request timeout.
	longWait = 65 * time.Second

	// Past these limits, blocks leave early rather than hold more memory.
	maxHeld      = 2000 // of each queue, for one source
	maxHeldBytes = 4 << 20
	maxSources   = 1000
)

// A Block is a block as spans, with its place in the log.
type Block struct {
	kube.Tree
	Origin unwrap.Origin
	Zone   time.Duration // the log's local time, less UTC
	Text   string
	Bytes  int

	// Missing says why part of the block is absent, and is empty if none is.
	Missing string

	// Key is the same for every copy of the block.
	Key uint64

	// First and Last are the offsets between which lies all that the result
	// depends on.
	First, Last int64
}

func (b *Block) cover(first, last int64) { b.First, b.Last = min(b.First, first), max(b.Last, last) }

// A Joiner takes the blocks and notes of one stream.
type Joiner struct {
	Emit func(*Block)

	// Joined counts the blocks put under another, and Ambiguous the blocks and
	// lines left alone because more than one match fitted.
	Joined, Ambiguous *int

	// Delay is added to the times for which Idle waits.
	Delay time.Duration

	lanes     []*lane
	heldBytes int
}

// A lane holds what one source printed: nothing is joined across processes.
type lane struct {
	joiner  *Joiner
	source  unwrap.Source
	fresh   []*entry // in order of arrival, until they have settled
	waiting []*entry // settled parts whose handler may yet come
	parts   []*entry // those of both that a request may still take
	notes   []*Note
}

type entry struct {
	*Block
	start, end      time.Duration // since 1970
	auditID         string
	request         bool
	own             *boundaries // of a request, once needed
	webhook, hasKey bool        // of a part
	state           state
	quietSince      time.Time
}

type state uint8

const (
	alone   state = iota // needs no parent, or has given up on one
	seeking              // is in parts
	adopted
)

func (j *Joiner) lane(source unwrap.Source) *lane {
	for _, l := range slices.Backward(j.lanes) {
		if l.source == source {
			return l
		}
	}
	if len(j.lanes) == maxSources {
		j.Close()
	}
	j.lanes = append(j.lanes, &lane{joiner: j, source: source})
	return j.lanes[len(j.lanes)-1]
}

// Add takes the next block.
func (j *Joiner) Add(b *Block) {
	l := j.lane(b.Origin.Source)
	e := &entry{
		Block: b, request: kube.IsRequest(b.Root), auditID: b.Root.Attribute(spans.KeyAuditID).AsString(),
		start: time.Duration(b.Root.Start.UnixNano()), end: time.Duration(b.Root.End.UnixNano()),
	}
	j.heldBytes += b.Bytes
	l.release(func(held *entry, wait time.Duration) bool {
		earliest := held.end - settle
		if held.request {
			earliest = held.start - settle
		}
		return e.end < earliest || e.end > held.end+wait || j.heldBytes > maxHeldBytes
	})
	l.notes = slices.DeleteFunc(l.notes, func(n *Note) bool { return n.after(b).Abs() > longWait+settle })
	if j.heldBytes > maxHeldBytes {
		j.releaseAll()
	}
	l.fresh = append(l.fresh, e)
	if kube.IsPart(b.Root) {
		e.state, e.webhook, e.hasKey = seeking, kube.IsWebhook(b.Root), b.Root.Attribute(spans.KeyEtcdKey).AsString() != ""
		l.parts = append(l.parts, e)
	}
}

// AddNote takes the next note.
func (j *Joiner) AddNote(n *Note) {
	l := j.lane(n.remark.Source)
	if len(l.notes) == maxHeld/10 {
		l.notes = slices.Delete(l.notes, 0, 1)
	}
	l.notes = append(l.notes, n)
}

// release moves on the blocks at the head of each queue that have waited long
// enough.
func (l *lane) release(over func(e *entry, wait time.Duration) bool) {
	for len(l.fresh) > 0 && (len(l.fresh) >= maxHeld || over(l.fresh[0], settle)) {
		e := shift(&l.fresh)
		if e.state == seeking && (!e.EmptyAuditID || l.wanted(e)) {
			l.waiting = append(l.waiting, e)
		} else {
			l.finish(e)
		}
	}
	for len(l.waiting) > 0 && (len(l.waiting) >= maxHeld || l.waiting[0].state != seeking || over(l.waiting[0], longWait) && !l.wanted(l.waiting[0])) {
		l.finish(shift(&l.waiting))
	}
}

// wanted reports whether a request that is still settling may take the part.
func (l *lane) wanted(part *entry) bool {
	return slices.ContainsFunc(l.fresh, func(e *entry) bool { return e.request && e.mayTake(part) })
}

func shift(queue *[]*entry) *entry {
	e := (*queue)[0]
	(*queue)[0], *queue = nil, (*queue)[1:]
	return e
}

func (l *lane) finish(e *entry) {
	l.joiner.heldBytes -= e.Bytes
	switch {
	case e.state == adopted:
		return
	case e.state == seeking:
		l.stopSeeking(e, alone)
	case e.request && len(l.parts) > 0:
		l.gatherParts(e)
	}
	l.applyNotes(e)
	l.joiner.Emit(e.Block)
}

func (l *lane) stopSeeking(part *entry, next state) {
	part.state = next
	i := slices.Index(l.parts, part)
	l.parts = slices.Delete(l.parts, i, i+1)
}

// gatherParts puts under a request the parts that fit it better than they fit
// any other, and better than any like them fits it.
func (l *lane) gatherParts(request *entry) {
	contest := l.newContest(request)
	var text string
	for _, f := range contest.fits {
		request.cover(f.part.First, f.part.Last)
		f.part.cover(request.First, request.Last)
		switch contest.judge(f) {
		case wins:
			kube.Adopt(request.Root, f.part.Root, f.by)
			text += f.part.Text
			l.stopSeeking(f.part, adopted)
			*l.joiner.Joined++
		case ties:
			l.stopSeeking(f.part, alone)
			*l.joiner.Ambiguous++
		case loses:
		}
	}
	request.Text = text + request.Text
	kube.InheritFailures(request.Root)
}

// Idle says that the log holds nothing more at the time now, so the wall clock
// may stand in for the log's.
func (j *Joiner) Idle(now time.Time) {
	waited := func(since *time.Time) time.Duration {
		if since.IsZero() {
			*since = now
		}
		return now.Sub(*since) - j.Delay
	}
	j.lanes = slices.DeleteFunc(j.lanes, func(l *lane) bool {
		for _, e := range slices.Concat(l.fresh, l.waiting) {
			waited(&e.quietSince)
		}
		l.release(func(e *entry, wait time.Duration) bool { return waited(&e.quietSince) >= wait })
		l.notes = slices.DeleteFunc(l.notes, func(n *Note) bool { return waited(&n.quietSince) > longWait+settle })
		return len(l.fresh)+len(l.waiting)+len(l.notes) == 0
	})
}

func (j *Joiner) releaseAll() {
	for _, l := range j.lanes {
		l.release(func(*entry, time.Duration) bool { return true })
	}
}

// Close emits all that is held.
func (j *Joiner) Close() {
	j.releaseAll()
	j.lanes = nil
}

// Held returns the earliest offset that a held block or note depends on, or
// math.MaxInt64.
func (j *Joiner) Held() int64 {
	held := int64(math.MaxInt64)
	for _, l := range j.lanes {
		for _, e := range slices.Concat(l.fresh, l.waiting) {
			if e.state != adopted {
				held = min(held, e.First)
			}
		}
		for _, n := range l.notes {
			held = min(held, n.remark.Offset)
		}
	}
	return held
}
