package engine

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
)

// Resources makes one resource for each source, which all its spans share.
type Resources struct {
	// Given wins over what a source says.
	Given []attribute.KeyValue

	made map[resourceKey]*attribute.Set
}

type resourceKey struct {
	source  unwrap.Source
	service string
}

// Of describes a source. The service is named after its container or its unit,
// and otherwise fallback.
func (r *Resources) Of(source unwrap.Source, fallback string) *attribute.Set {
	const maxCached = 1000
	key := resourceKey{source, cmp.Or(source.Container, source.Unit, fallback)}
	if set := r.made[key]; set != nil {
		return set
	}
	if r.made == nil || len(r.made) == maxCached {
		r.made = map[resourceKey]*attribute.Set{}
	}
	list := slices.DeleteFunc([]attribute.KeyValue{
		attribute.String("service.name", key.service),
		attribute.String("service.instance.id", source.Instance),
		attribute.String("k8s.namespace.name", source.Namespace),
		attribute.String("k8s.pod.name", source.Pod),
		attribute.String("k8s.container.name", source.Container),
		attribute.String("host.name", source.Host),
	}, func(kv attribute.KeyValue) bool { return kv.Value.AsString() == "" })
	r.made[key] = new(attribute.NewSet(append(list, r.Given...)...))
	return r.made[key]
}
