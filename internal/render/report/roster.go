package report

import (
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

// A kind of trace. The page filters by it.
type kind string

const (
	request      kind = "request"
	quickFailure kind = "quick-failure"
	background   kind = "background"
	databaseCall kind = "database-call"
	longRunning  kind = "long-running"
)

func kindOf(t *spans.Trace) kind {
	switch {
	case t.IsLongRunning():
		return longRunning
	case stats.IsQuickFailure(t):
		return quickFailure
	case t.IsRequest():
		return request
	case stats.IsDatabaseCall(t):
		return databaseCall
	}
	return background
}

// countedKind returns the kind of trace that a summary is about.
func countedKind(s *stats.Summary) kind {
	switch {
	case s.Count() == 0 && s.QuickFailures > 0:
		return quickFailure
	case s.OfEtcd():
		return databaseCall
	case s.Count() > 0 && s.OfBackground():
		return background
	}
	return request
}

// A roster has a small record of every trace, listed or not, from which the
// selections are made. It numbers names as the statistics do, so that both cut
// long names and lump surplus ones alike.
type roster struct {
	records           []record
	byRoot            map[trace.SpanID]int
	operations        map[kind]*stats.Names
	clients, webhooks stats.Names
}

type record struct {
	root              trace.SpanID
	id                trace.TraceID
	ref               findings.Ref
	line              int
	kind              kind
	duration          time.Duration
	number            int // in the statistics
	operation, client uint16
	status            int
	webhooks          []uint16
}

func (r *roster) add(t *spans.Trace, number int) {
	if r.byRoot == nil {
		r.byRoot, r.operations = map[trace.SpanID]int{}, map[kind]*stats.Names{}
	}
	added := record{
		root: t.Root.ID, id: t.ID, ref: findings.RefOf(t), line: t.Line,
		kind: kindOf(t), duration: t.Duration(), number: number,
		status: int(t.Root.Attribute(spans.KeyStatus).AsInt64()),
	}
	if r.operations[added.kind] == nil {
		r.operations[added.kind] = &stats.Names{}
	}
	added.operation = r.operations[added.kind].Number(t.Root.Name)
	if added.kind == request {
		added.client = r.clients.Number(kube.ClientOf(t.Root))
	}
	for span := range t.All() {
		if number < 0 || span.Kind != trace.SpanKindClient || !kube.IsWebhook(span) {
			continue
		}
		webhook := r.webhooks.Number(span.Attribute(spans.KeyWebhook).AsString())
		if !slices.Contains(added.webhooks, webhook) {
			added.webhooks = append(added.webhooks, webhook)
		}
	}
	r.byRoot[added.root], r.records = len(r.records), append(r.records, added)
}

func (r *roster) of(root trace.SpanID) *record { return &r.records[r.byRoot[root]] }

func (r *roster) operationOf(of *record) string { return r.operations[of.kind].All[of.operation] }

// cited returns the trace that a finding cites, or nil. Clients can reuse an
// audit-id, so the line decides among those with one id.
func (r *roster) cited(e findings.Evidence) (cited *record) {
	for i := range r.records {
		if c := &r.records[i]; c.id == e.TraceID && (cited == nil || c.line == e.Line) {
			cited = c
		}
	}
	return cited
}
