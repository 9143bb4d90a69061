package stats

import (
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

// RequestOf describes t, and keeps no part of it.
func RequestOf(t *spans.Trace) Request {
	id := idOf(t)
	return Request{
		TraceID: id, Root: t.Root.ID, AuditID: strings.Clone(t.Root.Attribute(spans.KeyAuditID).AsString()),
		Name: strings.Clone(t.Root.Name), Client: strings.Clone(ClientOf(t)),
		Start: ArrivalOf(t), Duration: Length(t.Duration()), Cause: CauseOf(t),
		Failed: t.Failed(), FailedOpen: FailedOpen(t),
	}
}

// FailedOpen reports whether a webhook failed, and the request succeeded without it.
func FailedOpen(t *spans.Trace) bool {
	return !t.Failed() && t.Root.Attribute(spans.KeyFailedOpen).AsBool()
}

// idOf returns the trace's id, and works it out first if the reader skipped that to save time.
func idOf(t *spans.Trace) trace.TraceID {
	if !t.ID.IsValid() {
		t.Identify()
	}
	return t.ID
}

// TraceIDOf returns the trace's id. It leaves the spans' ids unset, since they cost far more.
func TraceIDOf(t *spans.Trace) trace.TraceID {
	if t.ID.IsValid() {
		return t.ID
	}
	root := *t.Root
	root.Children, root.Events, root.Resource = nil, nil, nil
	if i := slices.IndexFunc(root.Attributes, isAuditID); i >= 0 {
		root.Attributes = root.Attributes[i : i+1]
	}
	bare := spans.Trace{Root: &root}
	bare.Identify()
	return bare.ID
}

func isAuditID(kv attribute.KeyValue) bool {
	return kv.Key == spans.KeyAuditID && kv.Value.AsString() != ""
}

// IsQuickFailure reports whether a request is a trace for failing, and was not slow.
func IsQuickFailure(t *spans.Trace) bool { return t.Root.Attribute(spans.KeyQuickFailure).AsBool() }

// CauseOf returns the cause that took most of the request's time.
func CauseOf(t *spans.Trace) spans.Cause {
	if len(t.Causes) == 0 {
		return spans.Unknown
	}
	return t.Causes[0].Cause
}

// ClientOf returns the program in the request's user agent, without its version.
func ClientOf(t *spans.Trace) string { return kube.ClientOf(t.Root) }

// LeaderLease returns the namespace and name of the leader-election lock that a
// request was for, or "". Nodes and API servers have leases too, as heartbeats.
func LeaderLease(root *spans.Span) string {
	t := kube.TargetOf(root)
	system := t.Namespace == "kube-system"
	switch t.Resource {
	case "leases":
		identity := system && strings.HasPrefix(strings.TrimPrefix(t.Name, "kube-"), "apiserver-")
		if t.Name == "" || t.Namespace == "kube-node-lease" || identity {
			return ""
		}
	case "endpoints", "configmaps": // the locks of releases before 1.20
		controllers := []string{"kube-scheduler", "kube-controller-manager", "cloud-controller-manager"}
		if !system || !slices.Contains(controllers, t.Name) {
			return ""
		}
	default:
		return ""
	}
	return t.Namespace + "/" + t.Name
}

// valuesOf returns the groups that t counts in. There is always one, which may
// be empty.
func valuesOf(t *spans.Trace, key attribute.Key) []string {
	if values := kube.Values(t, key); len(values) > 0 {
		return values
	}
	return []string{""}
}
