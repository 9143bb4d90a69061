package findings

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/analysis/load"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

// A record is what is kept of a trace. Its names are numbers in the collector's
// tables, so the garbage collector has nothing in it to scan.
type record struct {
	interval // from the request's arrival
	id       trace.TraceID
	line     int32
	// admitted is the milliseconds known to have gone by before the handler.
	admitted int32
	// calling is the milliseconds known to have gone on etcd and webhooks.
	calling int32
	// object is a hash of the path that an update or a patch wrote to, or 0.
	object uint32
	// parts has the main cause, and a second if that was slow by itself.
	parts [2]part

	file, server, client, user, operation, resource uint16
	lease                                           uint16 // if traits has failedLease
	status                                          uint16
	traits                                          traits
}

// A part is the time that one cause took, in milliseconds.
type part struct {
	ms int32
	// claim is 1 more than the number of the claim that has it.
	claim int32
	// subject is the webhook, if the cause is one.
	cause, subject uint16
	fault          failure
}

// A failure says how a part ended.
type failure uint8

const (
	noFailure failure = iota
	otherFailure
	noSpace
	noLeader
)

type traits uint16

const (
	isRequest  traits = 1 << iota
	isEtcdsOwn        // a call in etcd's log that no known request made
	isGet
	isList
	isQuick // it is a record only for failing
	isProxied
	isCustom // its group is none of Kubernetes' own
	// isMeasured says that what is unexplained went by inside the handler.
	isMeasured
	// hasBlock says that a call to storage would have been printed, had it been slow.
	hasBlock
	// hasFigures says that a read from etcd would have been measured.
	hasFigures
	// hasStorage says that the request is known to have waited for etcd at all.
	hasStorage
	// isBulky says that making the response took the time, and not sending it.
	isBulky
	failed
	failedOpen
	failedLease
)

func (r *record) is(t traits) bool { return r.traits&t != 0 }

func (r *record) set(t traits, holds bool) {
	if holds {
		r.traits |= t
	}
}

// These causes are finer than a trace's.
const (
	conversion spans.Cause = "conversion"
	// webhooks is a figure that adds up several, or does not name the one.
	webhooks spans.Cause = "webhooks"
)

// bearsOnServer leaves out what is long without being slow, and other programs' work.
func bearsOnServer(t *spans.Trace) bool {
	if t.IsRequest() {
		// A pod's log takes as long as its node and its length make it.
		return !t.IsLongRunning() && !strings.HasSuffix(t.Root.Name, "/log")
	}
	cause := stats.CauseOf(t)
	return t.Duration() >= evidence.Slow && (cause == spans.Etcd || cause == spans.Webhook)
}

func (c *Collector) recordOf(t *spans.Trace) record {
	root, took := t.Root, t.Duration()
	r := record{
		interval: between(root.End.Add(-took), root.End), id: stats.TraceIDOf(t), line: int32(t.Line),
		file: c.files.Number(t.File), operation: c.operations.Number(root.Name),
		status: uint16(root.Attribute(spans.KeyStatus).AsInt64()),
	}
	r.set(isRequest, t.IsRequest())
	r.set(isEtcdsOwn, !r.is(isRequest) && root.Kind == trace.SpanKindServer)
	r.set(failed, t.Failed() && !isDenial(&r, root))
	r.set(failedOpen, root.Attribute(spans.KeyFailedOpen).AsBool())
	if !r.is(isEtcdsOwn) {
		r.server = c.servers.see(sourceOf(t), r.interval)
	}
	sender := load.SenderOf(kube.ClientOf(root), root.Attribute(spans.KeyUser).AsString())
	r.client, r.user = c.clients.Number(sender.Client), c.users.Number(sender.User)
	if r.is(isRequest) {
		c.describeRequest(&r, t)
	} else {
		r.resource = c.resources.Number(root.Attribute(keyDefinition).AsString())
	}
	c.divide(&r, t)
	return r
}

// keyDefinition names the resource in the block of a conversion webhook's call.
const keyDefinition attribute.Key = "custom-resource-definition"

// isDenial reports whether a request's error was its own fault. With no status,
// it was unless the error is of a known class, or the server logged a timeout.
func isDenial(r *record, root *spans.Span) bool {
	if r.status == 0 {
		return len(root.Events) == 0 && evidence.FaultOf(root.Error) == "" && kube.FailedWebhook(root.Error) == ""
	}
	return r.status >= 400 && r.status < 500 && r.status != http.StatusTooManyRequests
}

// sourceOf is events.SourceOf for a trace.
func sourceOf(t *spans.Trace) string {
	for _, key := range [...]attribute.Key{"k8s.pod.name", "service.instance.id", "host.name"} {
		if value, ok := t.Root.Resource.Value(key); ok {
			return value.AsString()
		}
	}
	return t.File
}

func (c *Collector) describeRequest(r *record, t *spans.Trace) {
	root, target := t.Root, kube.TargetOf(t.Root)
	handler, _, _ := strings.Cut(root.Name, " ")
	r.set(isGet, handler == "Get")
	r.set(isList, handler == "List")
	r.set(isCustom, !slices.Contains(builtInGroups, target.Group))
	r.set(isProxied, r.is(isCustom) && (target.IsAggregated() || root.Attribute(kube.KeyProxied).AsBool()))
	r.resource = c.resources.Number(resourceName(target))

	var serialize, write string
	for i := range root.Attributes {
		switch kv := &root.Attributes[i]; kv.Key {
		case spans.KeyQuickFailure:
			r.set(isQuick, true)
		case spans.KeyTraceNumber:
			r.set(hasBlock, true)
		case "apiserver.latency.k8s.io/authentication", "apf_pl":
			r.set(isMeasured, true)
		case "apiserver.latency.k8s.io/serialize-response-object":
			serialize = kv.Value.AsString()
			r.set(hasFigures, true)
		case "apiserver.latency.k8s.io/response-write":
			write = kv.Value.AsString()
		}
	}
	r.set(isMeasured, r.is(hasBlock) && r.length() < 2*root.Duration())
	r.set(isBulky, r.is(isList) && wasBulky(root, serialize, write))

	if (handler == "Update" || handler == "Patch") && target.Name != "" {
		r.object = uint32(xxhash.Sum64String(target.Name)+31*xxhash.Sum64String(target.Namespace)) + uint32(r.resource)
		c.objects.see(r, target)
	}
	if r.is(failed) {
		if lease := stats.LeaderLease(root); lease != "" {
			r.lease, r.traits = c.leases.Number(lease), r.traits|failedLease
		}
	}
}

// resourceName is such as "things.example.com", and only ".example.com" for a group's discovery.
func resourceName(t kube.Target) string {
	if t.Group == "" {
		return t.Resource
	}
	return t.Resource + "." + t.Group
}

func groupOf(resource string) string {
	_, group, _ := strings.Cut(resource, ".")
	return group
}

// wasBulky goes by the number of items, and by the audit log's figures.
func wasBulky(root *spans.Span, serialize, write string) bool {
	const manyItems = 4 * 500 // pages of client-go's own size
	for _, step := range root.Children {
		if step.Attribute("count").AsInt64() >= manyItems {
			return true
		}
	}
	whole, _ := time.ParseDuration(cmp.Or(serialize, "0"))
	sending, _ := time.ParseDuration(cmp.Or(write, "0"))
	return whole > 2*sending && whole > root.Duration()/4
}

// divide sets the record's parts.
func (c *Collector) divide(r *record, t *spans.Trace) {
	r.parts[0] = c.part(spans.Unknown, "", r.length())
	n := 0
	for _, share := range t.Causes {
		switch share.Cause {
		case spans.Queue, spans.Authentication, spans.Authorization:
			r.admitted += milliseconds(share.Duration)
		case spans.Etcd, spans.Cache:
			r.calling += milliseconds(share.Duration)
			r.set(hasStorage, true)
		case spans.Webhook:
			r.calling += milliseconds(share.Duration)
		}
		if n == len(r.parts) || n > 0 && (share.Duration < evidence.Slow || share.Cause == spans.Unknown) {
			continue
		}
		if r.parts[n] = c.part(share.Cause, "", share.Duration); share.Cause == spans.Webhook {
			r.parts[n] = c.webhookPart(r, t, share.Duration)
		}
		n++
	}
	if r.is(failed) {
		c.explainFailure(r, t.Root)
	}
}

func (c *Collector) part(cause spans.Cause, subject string, length time.Duration) part {
	return part{ms: max(1, milliseconds(length)), cause: c.causes.Number(string(cause)), subject: c.subjects.Number(subject)}
}

func milliseconds(d time.Duration) int32 { return int32(min(d.Milliseconds(), 1<<29)) }

// webhookPart gives the webhooks' time to the one that took the most of it.
func (c *Collector) webhookPart(r *record, t *spans.Trace, length time.Duration) part {
	var longest *spans.Span
	for s := range t.All() {
		isCall := s.Kind == trace.SpanKindClient && kube.CauseOf(s) == spans.Webhook || kube.IsWebhook(s)
		if (isCall || kube.IsConversion(s)) && (longest == nil || s.Duration() > longest.Duration()) {
			longest = s
		}
	}
	switch {
	case longest == nil || longest.Duration() < length/8:
		return c.part(webhooks, "", length)
	case kube.IsConversion(longest):
		return c.part(conversion, "", length)
	case !kube.IsWebhook(longest):
		return c.part(webhooks, longest.Attribute(kube.KeyWebhooks).AsString(), length)
	}
	p := c.part(spans.Webhook, longest.Attribute(spans.KeyWebhook).AsString(), length)
	if longest.Error != "" && (r.is(failedOpen) || r.is(failed)) {
		p.fault = otherFailure
	}
	return p
}

// explainFailure lets an error that names its cause speak for the main part.
func (c *Collector) explainFailure(r *record, root *spans.Span) {
	main := &r.parts[0]
	become := func(cause spans.Cause, subject string, fault failure) {
		*main = c.part(cause, subject, time.Duration(main.ms)*time.Millisecond)
		main.fault = fault
	}
	isOpen := r.is(isQuick) || c.causes.All[main.cause] == string(spans.Unknown)
	switch fault, webhook := evidence.FaultOf(root.Error), kube.FailedWebhook(root.Error); {
	case fault == evidence.NoSpace:
		become(spans.Etcd, "", noSpace)
	case !isOpen && c.causes.All[main.cause] != string(spans.Etcd) && c.causes.All[main.cause] != string(webhooks):
	case webhook != "":
		become(spans.Webhook, webhook, otherFailure)
	case fault == evidence.NoLeader:
		become(spans.Etcd, "", noLeader)
	case fault == evidence.EtcdTimeout:
		become(spans.Etcd, "", otherFailure)
	case isOpen && r.status == http.StatusTooManyRequests:
		become(spans.Queue, "", otherFailure)
	case isOpen && r.is(isProxied) && r.status == http.StatusServiceUnavailable:
		become(spans.Aggregated, "", otherFailure)
	}
}

// objects keeps the names of the objects that two slow writes were at together.
type objects struct {
	recent [256]struct {
		hash uint32
		interval
	}
	names map[uint32]string
}

func (o *objects) see(r *record, target kube.Target) {
	last := &o.recent[r.object%uint32(len(o.recent))]
	if last.hash == r.object && last.meets(r.interval) && o.names[r.object] == "" && len(o.names) < stats.MaxNames {
		if o.names == nil {
			o.names = map[uint32]string{}
		}
		o.names[r.object] = objectName(target.Resource, target.Namespace, target.Name)
	}
	last.hash, last.interval = r.object, r.interval
}

// objectName is such as "configmaps shop/cart".
func objectName(resource, namespace, name string) string {
	if namespace != "" {
		name = namespace + "/" + name
	}
	return resource + " " + name
}

// builtInGroups are those that the API server serves with no webhook or other server.
var builtInGroups = []string{
	"", "coordination.k8s.io", "apps", "batch", "autoscaling", "policy", "extensions", "events.k8s.io",
	"discovery.k8s.io", "networking.k8s.io", "storage.k8s.io", "rbac.authorization.k8s.io", "authorization.k8s.io",
	"authentication.k8s.io", "certificates.k8s.io", "scheduling.k8s.io", "node.k8s.io", "resource.k8s.io",
	"admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "flowcontrol.apiserver.k8s.io",
	"internal.apiserver.k8s.io", "storagemigration.k8s.io",
}
