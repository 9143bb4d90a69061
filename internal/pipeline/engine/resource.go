package engine

import (
	"cmp"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/source"
)

// resources makes one resource for each process, which all its spans share.
type resources struct {
	given []attribute.KeyValue // wins over what the log says
	made  map[resourceKey]*attribute.Set

	// Most spans have the resource of the one before, which then costs no hashing.
	lastKey resourceKey
	last    *attribute.Set
}

type resourceKey struct {
	process source.Process
	service string
	isStore bool
}

func newResources(given []attribute.KeyValue) resources {
	// One invalid byte would make a whole batch unsendable.
	valid := func(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
	given = slices.Clone(given)
	for i, kv := range given {
		given[i].Key = attribute.Key(valid(string(kv.Key)))
		if kv.Value.Type() == attribute.STRING {
			given[i].Value = attribute.StringValue(valid(kv.Value.AsString()))
		}
	}
	return resources{given: given}
}

// of describes a process. Its service is named after its container or its unit,
// and otherwise by the evidence. But a store's is always that store, since it
// may share a process, or the user's flags, with the API server.
func (r *resources) of(process source.Process, service string, isStore bool) *attribute.Set {
	if key := (resourceKey{process, service, isStore}); r.last == nil || key != r.lastKey {
		r.lastKey, r.last = key, r.find(key)
	}
	return r.last
}

func (r *resources) find(key resourceKey) *attribute.Set {
	const maxCached = 1000
	process, service := key.process, key.service
	if set := r.made[key]; set != nil {
		return set
	}
	if r.made == nil || len(r.made) == maxCached {
		r.made = map[resourceKey]*attribute.Set{}
	}
	list := slices.DeleteFunc([]attribute.KeyValue{
		attribute.String("service.name", cmp.Or(process.Container, process.Unit, service)),
		attribute.String("service.instance.id", process.Instance),
		attribute.String("k8s.namespace.name", process.Namespace),
		attribute.String("k8s.pod.name", process.Pod),
		attribute.String("k8s.container.name", process.Container),
		attribute.String("k8s.node.name", process.Node),
		attribute.String("host.name", process.Host),
	}, func(kv attribute.KeyValue) bool { return kv.Value.AsString() == "" })
	list = append(list, r.given...)
	if key.isStore {
		list = append(list, attribute.String("service.name", service))
	}
	r.made[key] = new(attribute.NewSet(list...))
	return r.made[key]
}
