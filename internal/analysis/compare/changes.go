package compare

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/spans"
)

// A population is the slow requests of both sides, or their background blocks.
type population struct {
	extents [2]Extent
	rows    map[rowKey]*row
}

// A rowKey is a pair of numbered names. For an operation's whole requests, both are the operation.
type rowKey struct{ operation, span uint16 }

type row struct {
	sides [2]sample
	// One name can have several senses. The whole requests have one for each cause.
	senses []senseTime
}

type senseTime struct {
	Sense
	time [2]stats.Length
}

// A sample has a length for each request that had the span.
type sample struct {
	lengths    []float64
	total, own stats.Length // summed over those requests
}

func (p *population) add(side Side, t *spans.Trace, names *stats.Names) {
	if p.rows == nil {
		p.rows = map[rowKey]*row{}
	}
	p.extents[side].add(t)
	operation := names.Number(t.Root.Name)
	for i, part := range Parts(t) {
		key := rowKey{operation, names.Number(part.Name)}
		if i > 0 && key.span == operation {
			continue // both are stats.Others, and this part would count as the whole request
		}
		if p.rows[key] == nil {
			p.rows[key] = &row{}
		}
		r := p.rows[key]
		s := &r.sides[side]
		s.lengths, s.total, s.own = append(s.lengths, float64(part.Length)), s.total+part.Length, s.own+part.Own
		if i > 0 {
			r.addSense(side, part.Sense(), part.Length)
			continue
		}
		for _, share := range t.Causes {
			r.addSense(side, Sense{Cause: share.Cause}, stats.Length(share.Duration))
		}
	}
}

func (r *row) addSense(side Side, sense Sense, length stats.Length) {
	i := slices.IndexFunc(r.senses, func(s senseTime) bool { return s.Sense == sense })
	if i < 0 {
		i, r.senses = len(r.senses), append(r.senses, senseTime{Sense: sense})
	}
	r.senses[i].time[side] += length
}

// sense returns the one whose time for each request moved furthest in a direction.
func (r *row) sense(requests [2]int, direction stats.Length) Sense {
	if len(r.senses) == 0 {
		return Sense{}
	}
	moved := func(s senseTime) float64 {
		return math.Copysign(1, float64(direction)) * float64(growth(s.time, requests))
	}
	return slices.MaxFunc(r.senses, func(a, b senseTime) int {
		return cmp.Or(cmp.Compare(moved(a), moved(b)), cmp.Compare(b.Cause, a.Cause), cmp.Compare(b.Meaning, a.Meaning))
	}).Sense
}

// growth returns the change in a sum's mean.
func growth(sums [2]stats.Length, requests [2]int) stats.Length {
	return sums[After]/stats.Length(max(requests[After], 1)) - sums[Before]/stats.Length(max(requests[Before], 1))
}

func (e *Extent) add(t *spans.Trace) {
	if e.Requests++; t.Failed() {
		e.Errors++
	}
	e.slowest = max(e.slowest, stats.Length(t.Duration()))
	if e.Requests == 1 || t.Root.Start.Before(e.Start) {
		e.Start = t.Root.Start
	}
	if e.Requests == 1 || t.Root.End.After(e.End) {
		e.End = t.Root.End
	}
}

// A Change is one Part of one operation's slow requests, on both sides.
type Change struct {
	Operation string `json:"operation"`
	Span      string `json:"span"` // the Operation, for its whole requests
	// The Cause of the whole requests is the one whose time changed most.
	Sense

	// The counts are of the requests that had the span. The medians are of all
	// the operation's requests, with 0 for the others.
	BeforeCount int          `json:"before_count"`
	AfterCount  int          `json:"after_count"`
	Before      stats.Length `json:"before_ms"`
	After       stats.Length `json:"after_ms"`

	// Explained is how much the Part's own time grew, for each request.
	Explained stats.Length `json:"explained_ms"`

	Significant bool    `json:"significant"`
	Verdict     Verdict `json:"verdict"`
	P           float64 `json:"p,omitempty"` // allowing for the number of rows tested

	tested, isSmall bool
	// wholeGrew is false where time has only moved from one part to another.
	wholeGrew bool
}

// changes returns a change for each row, and how many were tested. The traffic may be nil.
func (p *population) changes(names *stats.Names, traffic *Traffic) (changes []Change, tested int) {
	changes = []Change{}
	for key, r := range p.rows {
		before, after, whole := &r.sides[Before], &r.sides[After], p.rows[rowKey{key.operation, key.operation}].sides
		requests := [2]int{len(whole[Before].lengths), len(whole[After].lengths)}
		grew := growth([2]stats.Length{before.total, after.total}, requests)
		c := Change{
			Operation: names.All[key.operation], Span: names.All[key.span], Sense: r.sense(requests, grew),
			BeforeCount: len(before.lengths), AfterCount: len(after.lengths),
			Before: before.median(requests[Before]), After: after.median(requests[After]),
			Explained: growth([2]stats.Length{before.own, after.own}, requests),
		}
		if min(requests[Before], requests[After]) >= leastSample {
			least := leastChange(whole, requests)
			c.isSmall = max(grew, -grew) < least
			c.wholeGrew = growth([2]stats.Length{whole[Before].total, whole[After].total}, requests) >= least
			c.testLengths(&r.sides, requests)
		} else {
			// A part with no time of its own comes along with its requests, and explains nothing.
			own := max(before.own, after.own) / stats.Length(max(requests[Before], requests[After]))
			if c.isSmall = key.span != key.operation && own < leastLength; traffic != nil {
				c.testRates(requests, traffic.sent(c.Operation))
			} else {
				c.testCounts(requests, p.extents)
			}
		}
		changes = append(changes, c)
	}
	tested = judge(changes)
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(b.Verdict.weight(), a.Verdict.weight()),
			cmp.Compare(math.Abs(float64(b.Explained)), math.Abs(float64(a.Explained))),
			cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Span, b.Span))
	})
	return changes, tested
}

const leastLength = stats.Length(50 * time.Millisecond)

// leastChange is how far a mean must move to matter: a fifth of the operation's
// mean on its quicker side, and leastLength.
func leastChange(whole [2]sample, requests [2]int) stats.Length {
	mean := min(whole[Before].total/stats.Length(requests[Before]), whole[After].total/stats.Length(requests[After]))
	return max(mean/5, leastLength)
}

// padded returns the lengths in order, with 0 for each request that lacks the span.
func (s *sample) padded(requests int) []float64 {
	slices.Sort(s.lengths)
	return append(make([]float64, max(requests-len(s.lengths), 0), requests), s.lengths...)
}

func (s *sample) median(requests int) stats.Length {
	if 2*len(s.lengths) < requests {
		return 0
	}
	return stats.Length(stats.Median(s.padded(requests)))
}
