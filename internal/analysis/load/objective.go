package load

import (
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
)

// objectiveOf returns the p99 that Kubernetes' scalability group sets for such
// requests in a default installation, or 0 if it sets none. The source is
// sig-scalability/slos in github.com/kubernetes/community, which leaves out
// custom, aggregated and virtual resources, streams, and writes to a collection.
func objectiveOf(shape *evidence.Shape) time.Duration {
	isVirtual := shape.Group == "authentication.k8s.io" || shape.Group == "authorization.k8s.io" ||
		shape.Resource == "componentstatuses"
	if shape.Resource == "" || !kube.IsBuiltIn(shape.Group) || isVirtual || shape.Subresource == "log" {
		return 0
	}
	switch shape.Verb {
	case "get", "create", "update", "patch", "delete":
		return time.Second
	case "list":
		return 30 * time.Second
	}
	return 0
}
