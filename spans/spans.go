// Package spans is the model that the rest of klog2otel shares: one slow
// request as a tree of spans, with its ids and its time by cause.
//
// Structs may gain fields, so name the fields in literals.
package spans

import (
	"iter"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// A Trace is one request, or one block that no request accounts for. Clients
// can reuse an audit-id, so two Traces may have the same ID.
type Trace struct {
	ID   trace.TraceID
	Root *Span

	// Causes divides the request's time, largest share first.
	Causes []Share

	// File and Line say where the root's block begins. Text is the log's own
	// wording, if it was asked for. None of the three is exported as OTLP.
	File string
	Line int
	Text string
}

// A Span is a block, a nested operation or a step.
type Span struct {
	ID         trace.SpanID
	Name       string
	Kind       trace.SpanKind
	Start, End time.Time
	Attributes []attribute.KeyValue

	// Resource describes the process. It may differ from the parent's.
	Resource *attribute.Set

	// Error is the status message of a failed span, and otherwise empty.
	Error string

	// Events are what the logs reported while the span ran, in order of time.
	Events []Event

	// Links lead from a finding to the requests that it harmed most.
	Links []Link

	Children []*Span
}

// A Link names a span of another trace.
type Link struct {
	TraceID trace.TraceID
	SpanID  trace.SpanID
}

// An Event is something that a log reported at an instant, such as a slow
// fdatasync. It becomes an OpenTelemetry span event.
type Event struct {
	Name       string
	Time       time.Time
	Attributes []attribute.KeyValue
}

// IsRequest reports whether a client asked for the work. Anything else is
// background work: a controller's, etcd's or the API server's own.
func (t *Trace) IsRequest() bool {
	if t.Root.Kind == trace.SpanKindServer {
		for i := len(t.Root.Attributes) - 1; i >= 0; i-- { // a block has its method last
			if t.Root.Attributes[i].Key == KeyMethod {
				return true
			}
		}
	}
	return false
}

// Failed reports whether the work failed as a whole. A request that went on
// after a webhook failed open has not, and has [KeyFailedOpen].
func (t *Trace) Failed() bool { return t.Root.Error != "" }

// IsLongRunning reports whether the trace is of a watch, a followed log or the
// like, whose length says nothing about the server.
func (t *Trace) IsLongRunning() bool { return t.Root.Attribute(KeyLongRunning).AsBool() }

// Duration returns the request's time: the root's, and the time before the
// handler began if an audit log has told it. Causes add up to this.
func (t *Trace) Duration() time.Duration {
	return t.Root.Duration() + time.Duration(t.Root.Attribute(KeyBeforeHandler).AsInt64())*time.Millisecond
}

// All yields each span with its parent, parents first. The root's is nil.
func (t *Trace) All() iter.Seq2[*Span, *Span] {
	return func(yield func(span, parent *Span) bool) { walk(t.Root, nil, yield) }
}

func walk(span, parent *Span, yield func(span, parent *Span) bool) bool {
	if !yield(span, parent) {
		return false
	}
	for _, child := range span.Children {
		if !walk(child, span, yield) {
			return false
		}
	}
	return true
}

// Duration returns the length of the span.
func (s *Span) Duration() time.Duration { return s.End.Sub(s.Start) }

// Attribute returns the value under key, or the zero Value.
func (s *Span) Attribute(key attribute.Key) attribute.Value {
	for i := range s.Attributes {
		if s.Attributes[i].Key == key {
			return s.Attributes[i].Value
		}
	}
	return attribute.Value{}
}
