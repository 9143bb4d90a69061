package stats

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/spans"
)

const leastBlocksInStall = 3

// A Stall is three or more blocks whose waits for one known cause overlap, each
// with the next. A block is in one stall at most: that of its main cause. Stalls
// are found from all blocks, and count only those that were chosen.
type Stall struct {
	Start      time.Time   `json:"start"`
	End        time.Time   `json:"end"`
	Cause      spans.Cause `json:"cause"`
	Requests   int         `json:"requests"` // including the inferred
	Background int         `json:"background"`

	// Inferred are the requests of unknown cause that fell inside it.
	Inferred     []trace.TraceID `json:"inferred"`
	EtcdWarnings []Warning       `json:"etcd_warnings"`

	during  interval
	members []int32 // records
}

// byCause has, for each cause, the indexes of its stalls in order of time.
// Stalls of one cause never overlap.
type byCause map[spans.Cause][]int

func (s *Summary) findStalls() {
	c := s.collector
	slices.SortFunc(c.waits, func(a, b wait) int {
		if a.from != b.from {
			return cmp.Compare(a.from, b.from)
		}
		return cmp.Compare(a.to, b.to)
	})
	s.Stalls = []Stall{}
	var unknown []wait
	open := make([]Stall, len(c.causes.All))
	finish := func(stall *Stall) {
		if len(stall.members) >= leastBlocksInStall {
			s.Stalls, stall.members = append(s.Stalls, *stall), nil
		}
	}
	for _, w := range c.waits {
		switch stall, cause := &open[w.cause], c.cause(w.cause); {
		case !w.isMain || (c.records[w.record].class == calls) != (s.class == calls):
		case cause == spans.Unknown:
			unknown = append(unknown, w)
		case len(stall.members) > 0 && w.from < stall.during.to:
			stall.during, stall.members = stall.during.hull(w.interval), append(stall.members, w.record)
		default:
			finish(stall)
			*stall = Stall{
				Cause: cause, Inferred: []trace.TraceID{}, EtcdWarnings: []Warning{},
				during: w.interval, members: append(stall.members[:0], w.record),
			}
		}
	}
	for i := range open {
		finish(&open[i])
	}
	slices.SortFunc(s.Stalls, func(a, b Stall) int {
		return cmp.Or(cmp.Compare(a.during.from, b.during.from), cmp.Compare(a.Cause, b.Cause))
	})
	s.infer(unknown)
	for i := range s.Stalls {
		isUnchosen := func(member int32) bool { return !c.records[member].isChosen }
		s.Stalls[i].members = slices.DeleteFunc(s.Stalls[i].members, isUnchosen)
	}
	s.Stalls = slices.DeleteFunc(s.Stalls, func(stall Stall) bool { return len(stall.members) == 0 })

	s.stallOf = slices.Repeat([]int32{-1}, len(c.records))
	for i := range s.Stalls {
		stall := &s.Stalls[i]
		stall.Start, stall.End = s.time(stall.during.from), s.time(stall.during.to)
		slices.SortFunc(stall.Inferred, func(a, b trace.TraceID) int { return slices.Compare(a[:], b[:]) })
		for _, member := range stall.members {
			if s.stallOf[member] = int32(i); c.records[member].class == requests {
				stall.Requests++
			} else {
				stall.Background++
			}
		}
	}
}

// infer puts each request of unknown cause in the stall that covers most of it,
// if one covers three quarters.
func (s *Summary) infer(unknown []wait) {
	stalls := s.stallsByCause()
	s.inferred = map[int32]spans.Cause{}
	for _, w := range unknown {
		r := &s.collector.records[w.record]
		if r.class != s.class {
			continue
		}
		var best *Stall
		var covered int64
		for cause, indexes := range stalls {
			if r.isRead && (cause == spans.Webhook || cause == spans.Admission || cause == spans.RequestBody) {
				continue // a read has no body, and passes no admission
			}
			stall := s.nearest(indexes, w.interval)
			overlap := stall.during.overlap(w.interval)
			if best == nil || overlap > covered || overlap == covered && cause < best.Cause {
				best, covered = stall, overlap
			}
		}
		if best != nil && 4*covered >= 3*(w.to-w.from) {
			if s.inferred[w.record] = best.Cause; r.isChosen {
				ids := s.collector.unknown
				id := ids[sort.Search(len(ids), func(i int) bool { return ids[i].record >= w.record })].id
				best.members, best.Inferred = append(best.members, w.record), append(best.Inferred, id)
			}
		}
	}
}

func (s *Summary) stallsByCause() byCause {
	stalls := byCause{}
	for i := range s.Stalls {
		stalls[s.Stalls[i].Cause] = append(stalls[s.Stalls[i].Cause], i)
	}
	return stalls
}

// nearest returns, of the stalls of one cause on either side of an interval's
// middle, the one that overlaps it more or else lies closer.
func (s *Summary) nearest(indexes []int, to interval) *Stall {
	middle := to.from + (to.to-to.from)/2
	i := sort.Search(len(indexes), func(i int) bool { return s.Stalls[indexes[i]].during.from > middle })
	before, after := &s.Stalls[indexes[max(i-1, 0)]], &s.Stalls[indexes[min(i, len(indexes)-1)]]
	if after.during.overlap(to) > before.during.overlap(to) {
		return after
	}
	return before
}
