package layout

import (
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

// An Event stands for all the events of one span that share a name and a subject.
type Event struct {
	Name, Subject string
	At            []time.Duration // from the start of the request, one for each
	Longest       time.Duration   // 0 for what takes no time
	Message       string          // of the first
}

func eventsOf(s *spans.Span, origin time.Time) (events []Event) {
	for _, e := range s.Events {
		attributes := attribute.NewSet(slices.Clone(e.Attributes)...) // NewSet sorts its argument
		subject, _ := attributes.Value(kube.KeyEventSubject)
		message, _ := attributes.Value(kube.KeyEventMessage)
		took, _ := attributes.Value(kube.KeyEventMS)

		i := slices.IndexFunc(events, func(other Event) bool {
			return other.Name == e.Name && other.Subject == subject.AsString()
		})
		if i < 0 {
			i = len(events)
			events = append(events, Event{Name: e.Name, Subject: subject.AsString(), Message: message.AsString()})
		}
		events[i].At = append(events[i].At, e.Time.Sub(origin))
		events[i].Longest = max(events[i].Longest, time.Duration(took.AsInt64())*time.Millisecond)
	}
	return events
}
