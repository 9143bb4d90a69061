// Package report writes one HTML file in which to explore a log's slow requests.
// The page computes no statistics: they are those of the terminal's summary.
package report

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/spans"
)

// Past either limit, a report lists the slowest. Its summary still counts all.
const (
	MaxRequests = 20_000
	maxBytes    = 128 << 20 // of their spans and text, before compression
)

// A Builder takes traces that have their text.
type Builder struct {
	collector stats.Collector
	limit     int

	entries []*entry
	bytes   int
	seen    int
	dropped *entry // the slowest that did not fit
}

// New returns a Builder that lists at most limit requests.
func New(limit int) *Builder {
	return &Builder{collector: stats.Collector{Slowest: min(tableRows, limit)}, limit: limit}
}

// Add counts a trace, and keeps it if it is among the slowest.
func (b *Builder) Add(t *spans.Trace) {
	b.seen++
	e := &entry{Duration: stats.Length(t.Duration()), Kind: kindOf(t), number: b.collector.Add(t)}
	if b.dropped != nil && slowestFirst(e, b.dropped) >= 0 {
		return
	}
	e.describe(t)
	e.detail, _ = json.Marshal(detailOf(t)) // it is strings and finite numbers
	b.entries, b.bytes = append(b.entries, e), b.bytes+len(e.detail)
	if len(b.entries) > b.limit+b.limit/4 || b.bytes > maxBytes+maxBytes/4 {
		b.trim()
	}
}

// Listed returns how many of the traces the report lists.
func (b *Builder) Listed() int {
	b.trim()
	return len(b.entries)
}

func (b *Builder) trim() {
	slices.SortStableFunc(b.entries, slowestFirst)
	for n := len(b.entries); n > b.limit || b.bytes > maxBytes; n-- {
		b.dropped, b.entries[n-1], b.entries = b.entries[n-1], nil, b.entries[:n-1]
		b.bytes -= len(b.dropped.detail)
	}
}

// slowestFirst puts a watch last, because it is long and not slow.
func slowestFirst(a, b *entry) int {
	slowness := func(e *entry) stats.Length {
		if e.Kind == longRunning {
			return -1
		}
		return e.Duration
	}
	return cmp.Or(cmp.Compare(slowness(b), slowness(a)), cmp.Compare(b.Duration, a.Duration))
}

type kind string

const (
	request     kind = "request"
	background  kind = "background"
	longRunning kind = "long-running"
)

func kindOf(t *spans.Trace) kind {
	switch {
	case t.IsLongRunning():
		return longRunning
	case t.IsRequest():
		return request
	}
	return background
}
