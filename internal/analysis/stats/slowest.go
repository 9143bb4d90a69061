package stats

import (
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/spans"
)

// Slowest keeps a value for each of the N slowest traces that it is given.
//
// A long-running request, such as a watch, is long without being slow, so it
// comes after all others. Ties go to the earlier trace and then to the lower id,
// so the order of adding does not matter.
type Slowest[T any] struct {
	N int // 0 keeps all

	kept   []ranked[T]
	cutoff *rank // of the last one kept, once any has been dropped
}

type ranked[T any] struct {
	rank
	id    trace.TraceID
	value T
}

type rank struct {
	longRunning bool
	duration    time.Duration
	start       time.Time
}

// compare is negative if r is the slower.
func (r rank) compare(other rank) int {
	switch {
	case r.longRunning == other.longRunning:
		return cmp.Or(cmp.Compare(other.duration, r.duration), r.start.Compare(other.start))
	case r.longRunning:
		return 1
	}
	return -1
}

// Add offers t. It calls describe only if t may be among the slowest.
func (s *Slowest[T]) Add(t *spans.Trace, describe func(*spans.Trace) T) {
	r := rank{t.IsLongRunning(), t.Duration(), ArrivalOf(t)}
	if s.cutoff != nil && r.compare(*s.cutoff) > 0 {
		return
	}
	s.kept = append(s.kept, ranked[T]{r, idOf(t), describe(t)})
	if s.N > 0 && len(s.kept)-s.N > s.N/4 { // sorting in batches keeps Add cheap
		s.trim()
	}
}

// All returns the values, slowest first.
func (s *Slowest[T]) All() []T {
	s.trim()
	values := make([]T, len(s.kept))
	for i := range s.kept {
		values[i] = s.kept[i].value
	}
	return values
}

func (s *Slowest[T]) trim() {
	slices.SortStableFunc(s.kept, func(a, b ranked[T]) int {
		return cmp.Or(a.compare(b.rank), slices.Compare(a.id[:], b.id[:]))
	})
	if s.N > 0 && len(s.kept) > s.N {
		s.kept, s.cutoff = slices.Delete(s.kept, s.N, len(s.kept)), new(s.kept[s.N-1].rank)
	}
}

// SlowestTraces is a [Slowest] that keeps the traces themselves.
type SlowestTraces struct{ Slowest[*spans.Trace] }

// NewSlowestTraces keeps n traces, or all for 0.
func NewSlowestTraces(n int) *SlowestTraces { return &SlowestTraces{Slowest[*spans.Trace]{N: n}} }

// Add offers t.
func (s *SlowestTraces) Add(t *spans.Trace) {
	s.Slowest.Add(t, func(t *spans.Trace) *spans.Trace { return t })
}

// ArrivalOf returns when a request reached the server. An audit log can put
// that before the start of the root span.
func ArrivalOf(t *spans.Trace) time.Time { return t.Root.End.Add(-t.Duration()) }
