package report

import (
	"slices"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/spans"
)

// Past either limit, a report lists the slowest. Its summary still counts all.
const (
	MaxRequests = 20_000
	maxBytes    = 128 << 20 // of their spans and text, before compression
)

// A shortlist keeps the slowest traces within the limits. Requests come first,
// and other traces get the room that is left.
type shortlist struct {
	limit            int
	requests, others *stats.SlowestTraces
	unweighed        int // the bytes offered since the last call of all
}

func newShortlist(limit int) shortlist {
	return shortlist{limit: limit, requests: stats.NewSlowestTraces(limit), others: stats.NewSlowestTraces(limit)}
}

func (s *shortlist) add(t *spans.Trace) {
	if kindOf(t) == request {
		s.requests.Add(t)
	} else {
		s.others.Add(t)
	}
	if s.unweighed += sizeOf(t); s.unweighed > maxBytes/4 {
		s.all()
	}
}

// all returns the traces that fit, and makes the rankings forget the rest.
func (s *shortlist) all() []*spans.Trace {
	requests := s.requests.All()
	traces := slices.Concat(requests, s.others.All())
	fitting, bytes := 0, 0
	for ; fitting < min(len(traces), s.limit); fitting++ {
		if bytes += sizeOf(traces[fitting]); bytes > maxBytes && fitting > 0 {
			break
		}
	}
	if s.unweighed = 0; fitting < len(traces) {
		s.others.N = max(1, fitting-len(requests)) // 0 would keep all
	}
	if fitting < len(requests) {
		s.requests.N = fitting
	}
	return traces[:fitting]
}

// sizeOf estimates the bytes that a trace adds to a report.
func sizeOf(t *spans.Trace) int {
	const perSpan = 256
	size := len(t.Text)
	for span := range t.All() {
		size += perSpan + len(span.Name) + len(span.Error)
		for _, kv := range span.Attributes {
			size += len(kv.Key) + len(kv.Value.AsString())
		}
	}
	return size
}
