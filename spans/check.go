package spans

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// Check reports the first way in which t breaks the model's invariants:
//
//   - ids are valid, and no two spans share one;
//   - a span has a name, a resource and no negative length, and lies inside
//     its parent;
//   - attribute keys are distinct, and all text is valid UTF-8;
//   - the causes add up to [Trace.Duration].
func (t *Trace) Check() error {
	if t.Root == nil || !t.ID.IsValid() {
		return errors.New("trace has no root or no id")
	}
	seen := map[trace.SpanID]bool{}
	for span, parent := range t.All() {
		if !span.ID.IsValid() || seen[span.ID] {
			return fmt.Errorf("span %q: id is missing or repeated", span.Name)
		}
		seen[span.ID] = true
		if err := span.check(parent); err != nil {
			return fmt.Errorf("span %q: %w", span.Name, err)
		}
	}
	return t.checkCauses()
}

func (s *Span) check(parent *Span) error {
	switch {
	case s.Name == "" || s.Resource == nil:
		return errors.New("has no name or no resource")
	case s.End.Before(s.Start):
		return errors.New("ends before it starts")
	case parent != nil && (s.Start.Before(parent.Start) || s.End.After(parent.End)):
		return fmt.Errorf("lies outside its parent %q", parent.Name)
	case !utf8.ValidString(s.Name) || !utf8.ValidString(s.Error):
		return errors.New("name or status is not UTF-8")
	}
	for _, event := range s.Events {
		if err := checkAttributes(event.Attributes); err != nil || event.Name == "" || !utf8.ValidString(event.Name) {
			return errors.Join(fmt.Errorf("event %q is not valid", event.Name), err)
		}
	}
	return errors.Join(checkAttributes(s.Attributes), checkAttributes(s.Resource.ToSlice()))
}

func checkAttributes(attributes []attribute.KeyValue) error {
	seen := map[attribute.Key]bool{}
	for _, kv := range attributes {
		if kv.Key == "" || seen[kv.Key] {
			return fmt.Errorf("attribute key %q is empty or repeated", kv.Key)
		}
		seen[kv.Key] = true
		if !utf8.ValidString(string(kv.Key)) || !utf8.ValidString(kv.Value.AsString()) {
			return fmt.Errorf("attribute %q is not UTF-8", kv.Key)
		}
	}
	return nil
}

func (t *Trace) checkCauses() error {
	var sum time.Duration
	for i, share := range t.Causes {
		if share.Duration <= 0 || i > 0 && share.Duration > t.Causes[i-1].Duration {
			return fmt.Errorf("cause %s is empty or out of order", share.Cause)
		}
		sum += share.Duration
	}
	if whole := t.Duration(); sum != whole {
		return fmt.Errorf("causes add up to %v, not %v", sum, whole)
	}
	return nil
}
