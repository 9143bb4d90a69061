package findings

import (
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/kube"
)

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
