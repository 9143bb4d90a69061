package kube

import (
	"reflect"
	"slices"
	"testing"

	"github.com/klog2otel/klog2otel/spans"
)

var aCreate = []string{
	handler(v1_29, "Create"),
	`["Create etcd3" key:/pods/shop/web,type:*core.Pod 9000ms (09:00:00.000)`,
	` ---"Txn call failed" err:etcdserver: no leader 8000ms (09:00:08.000)]`,
}

func TestABlockInRecycledMemoryHasNothingOfTheLastOne(t *testing.T) {
	steps := []string{
		handler(v1_21, "Update"), `---"Conversion done" 1000ms (09:00:01.000)`, `---"Object stored in database" 8000ms (09:00:09.000)`,
	}
	want, used := build(t, steps...), build(t, aCreate...)
	memory, path := used.Root, used.Root.Attribute(spans.KeyPath).AsString()
	used.Recycle()
	used.Recycle() // must not hand the memory out twice

	got, next := build(t, steps...), build(t, steps...)
	if got.Root != memory || next.Root == memory {
		t.Error("the memory was not reused exactly once")
	}
	if !reflect.DeepEqual(got.Root, want.Root) || path != aPod {
		t.Errorf("got %+v, want %+v; the old path is now %q", got.Root, want.Root, path)
	}
}

func TestAddingAttributesToOneSpanChangesNoOther(t *testing.T) {
	want := build(t, aCreate...)
	got := build(t, aCreate...)
	all := func(tree Tree) (list []*spans.Span) {
		for s := range (&spans.Trace{Root: tree.Root}).All() {
			list = append(list, s)
		}
		return list
	}
	const added = 8
	for _, s := range all(got) {
		for i := range added {
			s.Attributes = append(s.Attributes, spans.KeyStatus.Int(i))
		}
	}
	for i, s := range all(got) {
		if own := s.Attributes[:len(s.Attributes)-added]; !slices.Equal(own, all(want)[i].Attributes) {
			t.Errorf("%s has %v", s.Name, own)
		}
	}
}
