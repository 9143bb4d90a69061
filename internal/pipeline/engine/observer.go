package engine

import (
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/request"
	"github.com/klog2otel/klog2otel/spans"
)

// An Observer sees all that the logs hold, whatever the filter says, and at the
// log's own times. Any of its functions may be nil.
type Observer struct {
	// Request gets each trace with its facts. It may keep the facts, which no Shift changes.
	Request func(t *spans.Trace, facts *request.Facts, chosen bool)
	// NeedsTrace, if it is not nil, is asked of each request that is to wait for the Diagnosis. If it says no,
	// later traces reuse the spans' memory, so it must keep no span. Request then gets nil for the trace, and
	// Original and the engine's Trace do not hear of it. It is not asked if the filter reads attributes.
	NeedsTrace func(t *spans.Trace, facts *request.Facts, chosen bool) bool
	// Original gets each trace beside its redacted copy, or twice. It is for finding a request by the real
	// names that a user typed, and never for output.
	Original func(original, shown *spans.Trace, chosen bool)
	Event    func(*evidence.Event)
	// Traffic has samples if the stream's Options asked for them. They are valid
	// only during the call.
	Traffic func(*evidence.Traffic)
}
