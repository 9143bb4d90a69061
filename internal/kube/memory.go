package kube

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/spans"
)

// A treeMemory holds the spans of one block, and their attributes. Those are half of all that a
// block allocates, and a command that keeps only a request's facts can use them again.
type treeMemory struct {
	spans      []spans.Span
	attributes []attribute.KeyValue
}

// recycled has the memory that no tree needs any more, by its number of spans. Few blocks have more than these.
// It is no sync.Pool, since that has no bound, and the joiner can let go of thousands of trees at once.
var recycled = func() (bySpans [24]chan *treeMemory) {
	const mostSpans = 256 // in each list; more would save a little time, and take megabytes
	for count := 1; count < len(bySpans); count++ {
		bySpans[count] = make(chan *treeMemory, mostSpans/count)
	}
	return bySpans
}()

// recycledWith is nil, and so never ready, for too many spans.
func recycledWith(count int) chan *treeMemory {
	if count < len(recycled) {
		return recycled[count]
	}
	return nil
}

// memoryFor returns so many empty spans.
func memoryFor(count int) *treeMemory {
	select {
	case m := <-recycledWith(count):
		return m
	default:
		return &treeMemory{spans: make([]spans.Span, count)}
	}
}

// keepAttributes moves the spans' attributes out of the Builder's memory.
func (m *treeMemory) keepAttributes() {
	room, count := 5, 0 // the root's is for the client, the verb and a finding's three
	for i := range m.spans {
		count += len(m.spans[i].Attributes)
	}
	m.attributes = slices.Grow(m.attributes[:0], count+room)
	free := m.attributes[:count+room]
	for i := range m.spans {
		s := &m.spans[i]
		n := copy(free, s.Attributes)
		s.Attributes, free, room = free[:n:n+room], free[n+room:], 0
	}
}

// Recycle lets a later block have the memory of the tree's spans, which nothing may use afterwards.
// Strings that were read from them stay valid.
func (t *Tree) Recycle() {
	m := t.memory
	if m == nil {
		return
	}
	t.Root, t.memory = nil, nil
	clear(m.spans)
	clear(m.attributes[:cap(m.attributes)])
	select {
	case recycledWith(len(m.spans)) <- m:
	default:
	}
}
