package kube

import (
	"strings"

	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/spans"
)

// The programs that can be told from their blocks.
const (
	APIServer = "kube-apiserver"
	Scheduler = "kube-scheduler"
	Kubelet   = "kubelet"
)

// serviceOf returns the only program that prints a block like root, or "".
func serviceOf(root *spans.Span) string {
	switch {
	case IsRequest(root) && TargetOf(root).IsAggregated():
		return ""
	case IsRequest(root), root.Kind == trace.SpanKindClient, flagsOf(root.Name)&part != 0, CacherKey(root) != "",
		root.Name == "allocate dynamic ClusterIP address", strings.HasPrefix(root.Name, "Proxy via "):
		return APIServer
	case root.Name == "Scheduling":
		return Scheduler
	case root.Name == volumeMetrics:
		return Kubelet
	}
	return "" // kube-proxy, the kubelet and network plugins all run iptables
}

// IsAggregated reports whether the target is in a group that only another server
// can serve. kube-apiserver passes such requests on, and prints no block for them.
func (t Target) IsAggregated() bool {
	return t.Group == "metrics.k8s.io" || strings.HasSuffix(t.Group, ".metrics.k8s.io")
}

// CacherKey returns the etcd prefix, such as /pods, that a Reflector's block
// lists for the API server's watch cache. It is empty for any other block.
func CacherKey(root *spans.Span) string {
	if !strings.HasPrefix(root.Name, "Reflector ") {
		return ""
	}
	if key, ok := strings.CutPrefix(root.Attribute(keyName).AsString(), "storage/cacher.go:"); ok {
		return key
	}
	return ""
}
