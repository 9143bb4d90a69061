package otlptest

import (
	"time"
)

// An Event is a span event as it was received.
type Event struct {
	Span, Name string // the names of the span and of the event
	Time       time.Time
	Attributes map[string]string // numbers and booleans as Go prints them
}

// Events returns the events of all accepted spans.
func (r *Receiver) Events() (events []Event) {
	for _, span := range r.Spans() {
		for _, event := range span.GetEvents() {
			attributes := map[string]string{}
			for _, attribute := range event.GetAttributes() {
				value := attribute.GetValue().ProtoReflect()
				field := value.WhichOneof(value.Descriptor().Oneofs().ByName("value"))
				attributes[attribute.GetKey()] = value.Get(field).String()
			}
			at := time.Unix(0, int64(event.GetTimeUnixNano())).UTC()
			events = append(events, Event{span.GetName(), event.GetName(), at, attributes})
		}
	}
	return events
}
