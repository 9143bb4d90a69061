package auditlog

import (
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

const latencyPrefix = "apiserver.latency.k8s.io/"

// Explain adds the time before the handler to the shares of t, and gives what
// they leave unknown to the causes that the latency figures name. The figures
// take nothing from a known cause: their etcd time can be far too low.
func Explain(t *spans.Trace, shares []spans.Share) []spans.Share {
	figure := func(name string) time.Duration {
		d, _ := time.ParseDuration(t.Root.Attribute(attribute.Key(latencyPrefix + name)).AsString())
		return min(max(d, 0), t.Duration())
	}
	shareOf := func(cause spans.Cause) time.Duration {
		for _, share := range shares {
			if share.Cause == cause {
				return share.Duration
			}
		}
		return 0
	}
	explain := func(cause spans.Cause, total time.Duration) {
		if d := min(total-shareOf(cause), shareOf(spans.Unknown)); d > 0 {
			shares = kube.AddShare(kube.AddShare(shares, spans.Unknown, -d), cause, d)
		}
	}

	queued, before := figure("apf-queue-wait"), t.Duration()-t.Root.Duration()
	if t.Root.Attribute(spans.KeyBeforeHandler).Type() == attribute.EMPTY {
		explain(spans.Queue, queued) // with no block, the root is the whole request
	}
	explain(spans.Webhook, figure("mutating-webhook")+figure("validating-webhook"))
	explain(spans.Etcd, figure("etcd"))
	// Serializing includes the writes.
	explain(spans.Response, figure("transform-response-object")+max(figure("serialize-response-object"), figure("response-write")))
	explain(spans.CPU, figure("decode-response-object"))

	queued = min(queued, before)
	return kube.AddShare(kube.AddShare(shares, spans.Queue, queued), spans.Unknown, before-queued)
}
