package filter

import (
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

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

// MatchShownAs reports whether the ID names t, or its redacted copy.
func (id *ID) MatchShownAs(t, shown *spans.Trace) bool {
	return id.Match(shown) || shown != t && id.Match(t)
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
