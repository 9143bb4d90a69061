// Package filter chooses requests, in the same way for every command.
package filter

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

// A Filter passes the requests that have any of its IDs and meet all the rest.
type Filter struct {
	IDs          []*ID
	Where        []Condition
	MinDuration  time.Duration
	Since, Until *Moment // compared with a request's start
	Errors       bool
}

// Match reports whether t passes.
func (f *Filter) Match(t *spans.Trace) bool {
	named := len(f.IDs) == 0
	for _, id := range f.IDs {
		named = id.Match(t) || named // each one must see every trace
	}
	switch {
	case !named, f.MinDuration > 0 && t.Duration() < f.MinDuration, f.Errors && !Failed(t),
		f.Since != nil && f.Since.After(t.Root.Start),
		f.Until != nil && !f.Until.After(t.Root.Start):
		return false
	}
	return !slices.ContainsFunc(f.Where, func(c Condition) bool { return !c.holds(t) })
}

// Failed reports whether any span of t has error status.
func Failed(t *spans.Trace) bool {
	for span := range t.All() {
		if span.Error != "" {
			return true
		}
	}
	return false
}

// An ID names a request by its audit-id, its trace id, or the start of a UUID or
// a trace id.
type ID struct {
	Text string

	hex     string
	matched []trace.TraceID // the first two
	example []string
}

// NewID returns an ID that has matched nothing yet.
func NewID(text string) *ID {
	return &ID{Text: text, hex: strings.ToLower(strings.ReplaceAll(text, "-", ""))}
}

// Match reports whether the ID names t.
func (id *ID) Match(t *spans.Trace) bool {
	auditID := t.Root.Attribute(spans.KeyAuditID).AsString()
	// An audit-id that a client chose must be given whole: deploy-4 is not deploy-42.
	if auditID != id.Text && (id.hex == "" || !strings.HasPrefix(t.ID.String(), id.hex)) {
		return false
	}
	if len(id.matched) < 2 && !slices.Contains(id.matched, t.ID) {
		id.matched, id.example = append(id.matched, t.ID), append(id.example, kube.IDOf(t))
	}
	return true
}

// Matched reports whether the ID has named any trace.
func (id *ID) Matched() bool { return len(id.matched) > 0 }

// Ambiguity returns an error if the ID has named more than one trace id.
func (id *ID) Ambiguity() error {
	if len(id.matched) < 2 {
		return nil
	}
	return fmt.Errorf("the id %q fits both %q and %q: give more of it", id.Text, id.example[0], id.example[1])
}

// A Condition asks that some span has an attribute's value, or that none has.
type Condition struct {
	key     attribute.Key
	value   string
	negated bool
}

// ParseCondition reads KEY=VALUE or KEY!=VALUE.
func ParseCondition(text string) (Condition, error) {
	key, value, ok := strings.Cut(text, "=")
	key, negated := strings.CutSuffix(key, "!")
	if !ok || key == "" {
		return Condition{}, fmt.Errorf("%q is neither KEY=VALUE nor KEY!=VALUE", text)
	}
	return Condition{attribute.Key(key), value, negated}, nil
}

func (c Condition) holds(t *spans.Trace) bool {
	is := func(v attribute.Value) bool { return v.Type() != attribute.EMPTY && v.String() == c.value }
	for span := range t.All() {
		if ofProcess, _ := span.Resource.Value(c.key); is(span.Attribute(c.key)) || is(ofProcess) {
			return !c.negated
		}
	}
	return c.negated
}
