package request

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/source"
	"github.com/klog2otel/klog2otel/spans"
)

// The attributes that only this package reads.
const (
	keyPriorityLevel  attribute.Key = "apf_pl"
	keyAuthentication attribute.Key = "apiserver.latency.k8s.io/authentication"
	keyImpersonation  attribute.Key = "apiserver.latency.k8s.io/impersonation"
	keyAuditFilter    attribute.Key = "fl_audit"
	keySerialize      attribute.Key = "apiserver.latency.k8s.io/serialize-response-object"
	keyWrite          attribute.Key = "apiserver.latency.k8s.io/response-write"
	keyDefinition     attribute.Key = "custom-resource-definition" // on a conversion webhook's block
	keyItemCount      attribute.Key = "count"
)

// Of returns the facts of a trace that has its causes, and that a process logged.
func Of(t *spans.Trace, process *source.Process) *Facts {
	root := t.Root
	f := &Facts{
		Origin: originOf(t), Start: root.End.Add(-t.Duration()), End: root.End,
		File: t.File, Line: t.Line, Process: process, ID: idOf(t),
		Operation: root.Name, Error: root.Error, HasEvents: len(root.Events) > 0,
	}
	f.readAttributes(root)
	if f.Impersonator != "" && f.PriorityLevel == "" && root.Attribute(keyImpersonation).AsString() == "" {
		f.FiltersTimed = false
	}
	if kube.PrintedName(root) == "Call Audit Events webhook" {
		f.AuditWrite = root.Duration()
	}
	if f.Origin == FromClient {
		f.Handler, _, _ = strings.Cut(root.Name, " ")
		f.Target = kube.TargetOf(root)
		f.Proxied = f.Proxied || f.Target.IsAggregated()
		if f.Handler == "List" {
			f.LargeResponse, f.WholeListFrom = hasLargeResponse(root), wholeListSource(t)
		}
		// A block begins with the handler, so the filters were short if it has most of the time.
		f.FiltersTimed = f.FiltersTimed || f.HasBlock && 2*root.Duration() > f.Duration()
	}
	f.addWaits(t)
	f.addWebhooks(root)
	return f
}

func originOf(t *spans.Trace) Origin {
	switch {
	case t.IsRequest():
		return FromClient
	case t.Root.Kind == trace.SpanKindServer && kube.OwnCause(t.Root) == spans.Etcd:
		return DatabaseCall
	}
	return Background
}

// idOf works out the trace's id if the reader skipped that. It leaves the spans' ids unset, since they cost far more.
func idOf(t *spans.Trace) trace.TraceID {
	if t.ID.IsValid() {
		return t.ID
	}
	root := *t.Root
	root.Children, root.Events, root.Resource = nil, nil, nil
	i := slices.IndexFunc(root.Attributes, func(kv attribute.KeyValue) bool {
		return kv.Key == spans.KeyAuditID && kv.Value.AsString() != ""
	})
	if i >= 0 {
		root.Attributes = root.Attributes[i : i+1]
	}
	bare := spans.Trace{Root: &root}
	bare.Identify()
	return bare.ID
}

func (f *Facts) readAttributes(root *spans.Span) {
	for i := range root.Attributes {
		switch value := &root.Attributes[i].Value; root.Attributes[i].Key {
		case spans.KeyAuditID:
			f.AuditID = value.AsString()
		case spans.KeyUserAgent:
			f.Client = kube.Client(value.AsString())
		case spans.KeyUser:
			f.User = value.AsString()
		case kube.KeyImpersonator:
			f.Impersonator = value.AsString()
		case spans.KeyStatus:
			f.Status = int(value.AsInt64())
		case spans.KeyLongRunning:
			f.LongRunning = value.AsBool()
		case spans.KeyQuickFailure:
			f.QuickFailure = value.AsBool()
		case spans.KeyUnfinished:
			f.Unfinished = value.AsBool()
		case spans.KeyFailedOpen:
			f.WebhookFailedOpen = value.AsBool()
		case spans.KeyTraceNumber:
			f.HasBlock = true
		case kube.KeyProxied:
			f.Proxied = value.AsBool()
		case keyPriorityLevel:
			f.PriorityLevel, f.FiltersTimed = value.AsString(), true
		case keyAuthentication: // the last of the three that upstream came to time
			f.FiltersTimed = true
		case keyAuditFilter:
			f.AuditWrite, _ = time.ParseDuration(value.AsString())
		case keySerialize:
			f.HasAuditLatency = true
		case keyDefinition:
			f.Target.Resource, f.Target.Group, _ = strings.Cut(value.AsString(), ".")
		}
	}
}

// hasLargeResponse goes by the number of items, or by the audit log's times for making and for sending the response.
func hasLargeResponse(root *spans.Span) bool {
	const manyItems = 4 * 500 // four pages of client-go's default size
	for _, step := range root.Children {
		if step.Attribute(keyItemCount).AsInt64() >= manyItems {
			return true
		}
	}
	// An absent annotation counts as zero. Serializing includes the sending.
	serializing, _ := time.ParseDuration(root.Attribute(keySerialize).AsString())
	sending, _ := time.ParseDuration(root.Attribute(keyWrite).AsString())
	return serializing > 2*sending && serializing > root.Duration()/4
}

// wholeListSource ignores a page, or a list at a given version, since those are served in their own ways.
func wholeListSource(t *spans.Trace) (source spans.Cause) {
	query, _ := url.ParseQuery(t.Root.Attribute(spans.KeyQuery).AsString())
	if limit := query.Get("limit"); query.Get("resourceVersion") != "" || limit != "" && limit != "0" {
		return ""
	}
	for s := range t.All() {
		switch s.Name {
		case "cacher list", "cacher.GetList":
			return spans.Cache // even beside a list from etcd, by which the cache asks for the revision
		case "List etcd3", "List(recursive=true) etcd3":
			source = spans.Etcd
		}
	}
	return source
}

func (f *Facts) addWaits(t *spans.Trace) {
	var timeline []kube.Stretch
	f.Waits = make([]Wait, len(t.Causes))
	for i, share := range t.Causes {
		w := Wait{Cause: share.Cause, Took: share.Duration, Start: f.Start, End: f.End}
		isNearlyAll := 50*share.Duration >= 49*f.Duration()
		isMinor := i > 0 && 10*share.Duration < f.Duration()
		switch {
		case isNearlyAll || isMinor: // not worth placing
		case f.Start.Before(t.Root.Start) && slices.Contains(BeforeHandler, share.Cause):
			w.End = t.Root.Start
		default:
			if timeline == nil {
				timeline = kube.AppendTimeline(nil, t.Root)
			}
			w.place(timeline, t.Root.Start)
		}
		f.Waits[i] = w
	}
}

// place narrows the wait to the stretches of its cause, if the timeline has any.
func (w *Wait) place(timeline []kube.Stretch, origin time.Time) {
	isFirst := true
	for _, s := range timeline {
		if s.Cause != w.Cause {
			continue
		}
		if isFirst {
			w.Start, isFirst = origin.Add(s.From), false
		}
		w.End = origin.Add(s.To)
	}
}

func (f *Facts) addWebhooks(s *spans.Span) {
	isOutgoing, isConversion := s.Kind == trace.SpanKindClient, kube.IsConversion(s)
	if isConversion || kube.IsWebhook(s) || isOutgoing && kube.CauseOf(s) == spans.Webhook {
		f.Webhooks = append(f.Webhooks, WebhookCall{
			Name: s.Attribute(spans.KeyWebhook).AsString(), OneOf: s.Attribute(kube.KeyWebhooks).AsString(),
			Conversion: isConversion, Outgoing: isOutgoing, Took: s.Duration(), Error: s.Error,
		})
	}
	for _, child := range s.Children {
		f.addWebhooks(child)
	}
}
