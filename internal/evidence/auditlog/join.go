package auditlog

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
	"github.com/klog2otel/klog2otel/spans"
)

// Join adds the request's event, if there is just one, to the root of t. It
// reports whether several fitted.
func (l *Log) Join(t *spans.Trace) (ambiguous bool) {
	root := t.Root
	if !kube.IsRequest(root) {
		return false
	}
	id := root.Attribute(spans.KeyAuditID).AsString()
	candidates, by := l.byID[id], kube.JoinedByAuditID
	if id == "" { // before 1.22
		candidates, by = l.byPath[root.Attribute(spans.KeyPath).AsString()], kube.JoinedByTime
	}
	var fitting []*event
	for _, e := range candidates {
		if _, ok := e.zoneError(root); ok && (by == kube.JoinedByAuditID && len(candidates) == 1 || e.endsWith(root)) {
			fitting = append(fitting, e)
			e.hasBlock = true
		}
	}
	if len(fitting) != 1 {
		return len(fitting) > 1
	}
	e := fitting[0]
	wrongBy, _ := e.zoneError(root)
	if wrongBy != 0 {
		l.warn(engine.Warning{File: t.File, Line: t.Line, Cause: "block and audit event are a time zone apart: give the log's --timezone"})
	}
	e.describe(root)
	kube.Set(root, spans.KeyBeforeHandler.Int64(max(0, root.Start.Sub(e.Received)-wrongBy).Milliseconds()))
	kube.Set(root, spans.KeyJoinedBy.String(by))
	return false
}

// zoneError returns the zone offset, mostly 0, less which the block began while
// the event's request ran. One process stamped both, so there is no other skew.
func (e *event) zoneError(root *spans.Span) (time.Duration, bool) {
	const rounding = time.Millisecond
	after := root.Start.Sub(e.Received)
	offset := after.Round(15 * time.Minute)
	after -= offset
	return offset, offset.Abs() <= 26*time.Hour && after >= -rounding && after <= e.Ended.Sub(e.Received)
}

// endsWith tells apart requests that share an audit-id or have none.
func (e *event) endsWith(root *spans.Span) bool {
	const nearly = 10 * time.Millisecond
	offset, _ := e.zoneError(root)
	return (root.End.Sub(e.Ended)-offset).Abs() <= nearly && e.handler() == kube.HandlerName(root) &&
		e.path == root.Attribute(spans.KeyPath).AsString()
}

func (e *event) describe(root *spans.Span) {
	setText(root, spans.KeyAuditID, e.AuditID)
	setText(root, spans.KeyUser, e.User.Username)
	setText(root, spans.KeyQuery, e.query)
	for _, key := range slices.Sorted(maps.Keys(e.Annotations)) {
		setText(root, attribute.Key(key), e.Annotations[key])
	}
	status := e.ResponseStatus
	if status.Code != 0 {
		kube.Set(root, spans.KeyStatus.Int64(status.Code))
	}
	if status.Code >= 500 {
		root.Error = cmp.Or(root.Error, status.Message, fmt.Sprint("HTTP status ", status.Code))
	}
}

func setText(s *spans.Span, key attribute.Key, value string) {
	if value != "" {
		kube.Set(s, key.String(value))
	}
}

// Unjoined yields a trace, without causes or ids, for each event that Join has
// not matched with a block, and then forgets what Join has matched.
func (l *Log) Unjoined() iter.Seq[*spans.Trace] {
	return func(yield func(*spans.Trace) bool) {
		for _, e := range l.events {
			if !e.hasBlock && !yield(&spans.Trace{Root: e.root(), File: e.at.File, Line: e.at.Line}) {
				return
			}
			e.hasBlock = false
		}
	}
}

// root has no children: the figures say how long, but not when.
func (e *event) root() *spans.Span {
	handler, target := e.handler(), kube.ParseTarget(e.path)
	root := &spans.Span{
		Name: target.Title(handler), Kind: trace.SpanKindServer, Start: e.Received.UTC(), End: e.Ended.UTC(), Resource: e.resource,
		Attributes: []attribute.KeyValue{spans.KeyName.String(handler), spans.KeyKind.String(kube.KindOperation)},
	}
	method := cmp.Or(kube.MethodOf(handler), "_OTHER")
	verb := method
	if handler == "List" {
		verb = "LIST"
	}
	setText(root, spans.KeyMethod, method)
	setText(root, "verb", verb)
	setText(root, spans.KeyPath, e.path)
	setText(root, spans.KeyUserAgent, e.UserAgent)
	if len(e.SourceIPs) > 0 {
		setText(root, spans.KeyClient, e.SourceIPs[0])
	}
	setText(root, "api-group", target.Group)
	setText(root, "namespace", target.Namespace)
	setText(root, "resource", target.Resource)
	setText(root, "subresource", target.Subresource)
	setText(root, "name", target.Name)
	e.describe(root)
	return root
}
