package compare

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/spans"
)

// A Side of a comparison.
type Side int

// The two sides.
const (
	Before Side = iota
	After
)

// A Collector takes the traces of both sides.
type Collector struct {
	requests, background population
	names                stats.Names
}

type population struct {
	extents [2]Extent
	rows    map[rowKey]*[2]sample
}

// A rowKey is a pair of numbered names. For an operation's whole requests, both are the operation.
type rowKey struct{ operation, span uint16 }

// A sample has a length for each request that had the span.
type sample struct {
	lengths []float64
	own     stats.Length // summed over those requests
}

// Add counts a trace, unless it is long-running.
func (c *Collector) Add(side Side, t *spans.Trace) {
	if t.IsLongRunning() {
		return
	}
	p := &c.background
	if t.IsRequest() {
		p = &c.requests
	}
	if p.rows == nil {
		p.rows = map[rowKey]*[2]sample{}
	}
	p.extents[side].add(t)
	operation := c.names.Number(t.Root.Name)
	for i, part := range Parts(t) {
		key := rowKey{operation, c.names.Number(part.Name)}
		if i > 0 && key.span == operation {
			continue // both are stats.Others, and this part would count as the whole request
		}
		if p.rows[key] == nil {
			p.rows[key] = &[2]sample{}
		}
		s := &p.rows[key][side]
		s.lengths, s.own = append(s.lengths, float64(part.Length)), s.own+part.Own
	}
}

// Logs is the comparison of the clients' requests or, if neither side has any,
// of the background blocks. Users script against its JSON.
type Logs struct {
	Before     Extent   `json:"before"`
	After      Extent   `json:"after"`
	Frequency  Verdict  `json:"frequency"` // of slow requests as a whole
	Regression bool     `json:"regression"`
	Changes    []Change `json:"changes"` // the significant first, then by the time explained

	OfBackground bool `json:"-"`
	Tested       int  `json:"-"`
}

// An Extent runs from a side's first slow request to its last.
type Extent struct {
	Requests  int       `json:"requests"`
	PerMinute float64   `json:"per_minute,omitempty"` // 0 if they are too few to tell
	Start     time.Time `json:"start"`
	End       time.Time `json:"end"`

	// LastStart is when the last of the requests began.
	LastStart time.Time `json:"-"`
}

func (e *Extent) add(t *spans.Trace) {
	e.Requests++
	if e.Requests == 1 || t.Root.Start.Before(e.Start) {
		e.Start = t.Root.Start
	}
	if e.Requests == 1 || t.Root.Start.After(e.LastStart) {
		e.LastStart = t.Root.Start
	}
	if e.Requests == 1 || t.Root.End.After(e.End) {
		e.End = t.Root.End
	}
}

func (e Extent) minutes() float64 { return max(e.End.Sub(e.Start), time.Second).Minutes() }

// timed reports whether there are enough requests to tell how long the log is.
func (e Extent) timed() bool { return e.Requests >= leastSample }

func (e Extent) in(zone *time.Location) Extent {
	if e.Start, e.End = e.Start.In(zone), e.End.In(zone); e.timed() {
		e.PerMinute = math.Round(1000*float64(e.Requests)/e.minutes()) / 1000
	}
	return e
}

// A Change is one Part of one operation's requests, on both sides.
type Change struct {
	Operation string `json:"operation"`
	Span      string `json:"span"` // the Operation, for its whole requests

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

	tested bool
}

// Logs compares the traces added so far, with times in zone.
func (c *Collector) Logs(zone *time.Location) *Logs {
	p := &c.requests
	if p.rows == nil {
		p = &c.background
	}
	logs := &Logs{
		Before: p.extents[Before].in(zone), After: p.extents[After].in(zone),
		Changes: []Change{}, OfBackground: p == &c.background,
	}
	for key, row := range p.rows {
		whole := p.rows[rowKey{key.operation, key.operation}]
		requests := [2]int{len(whole[Before].lengths), len(whole[After].lengths)}
		change := Change{
			Operation: c.names.All[key.operation], Span: c.names.All[key.span],
			BeforeCount: len(row[Before].lengths), AfterCount: len(row[After].lengths),
			Before: row[Before].median(requests[Before]), After: row[After].median(requests[After]),
			Explained: row[After].meanOwn(requests[After]) - row[Before].meanOwn(requests[Before]),
		}
		if min(requests[Before], requests[After]) >= leastSample {
			change.testLengths(row, requests)
		} else {
			change.testCounts(requests, p.extents)
		}
		logs.Changes = append(logs.Changes, change)
	}
	logs.Tested = judge(logs.Changes)
	slices.SortFunc(logs.Changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(b.Verdict.weight(), a.Verdict.weight()),
			cmp.Compare(math.Abs(float64(b.Explained)), math.Abs(float64(a.Explained))),
			cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Span, b.Span))
	})
	logs.Frequency = frequency(p.extents[Before], p.extents[After])
	logs.Regression = logs.Frequency.IsWorse() ||
		slices.ContainsFunc(logs.Changes, func(c Change) bool { return c.Verdict.IsWorse() })
	return logs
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

func (s *sample) meanOwn(requests int) stats.Length { return s.own / stats.Length(max(requests, 1)) }
