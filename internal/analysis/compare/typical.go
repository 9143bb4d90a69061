package compare

import (
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/spans"
)

// Candidates remembers just enough of each request to name the typical one.
type Candidates struct {
	names stats.Names
	all   []candidate
}

type candidate struct {
	root      trace.SpanID
	duration  time.Duration
	operation uint16
	failed    bool
}

// Add makes t a candidate, unless it is long-running.
func (c *Candidates) Add(t *spans.Trace) {
	if !t.IsLongRunning() {
		c.all = append(c.all, candidate{t.Root.ID, t.Duration(), c.names.Number(t.Root.Name), t.Failed()})
	}
}

// Typical returns the root of the median request among the others of t's
// operation, and how many those are. Failed ones count only if all failed.
func (c *Candidates) Typical(t *spans.Trace) (root trace.SpanID, of int) {
	operation := c.names.Number(t.Root.Name)
	others := slices.DeleteFunc(slices.Clone(c.all), func(other candidate) bool {
		return other.operation != operation || other.root == t.Root.ID
	})
	if len(others) == 0 {
		return root, 0
	}
	if slices.ContainsFunc(others, func(other candidate) bool { return !other.failed }) {
		others = slices.DeleteFunc(others, func(other candidate) bool { return other.failed })
	}
	slices.SortStableFunc(others, func(a, b candidate) int { return cmp.Compare(a.duration, b.duration) })
	return others[(len(others)-1)/2].root, len(others)
}
