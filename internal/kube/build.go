package kube

import (
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/parse/block"
	"github.com/klog2otel/klog2otel/spans"
)

// A Builder turns blocks into spans. It reuses its memory between blocks.
type Builder struct {
	scratch    []attribute.KeyValue // holds the attributes of the block being built
	free       []attribute.KeyValue // empty, with room that spans take from in turn
	nodes      []node
	generation generation
}

// A node is an item on its way to becoming a span. Times count from the block's
// start.
type node struct {
	*block.Item
	*meaning
	span       *spans.Span
	parent     *spans.Span
	start, end time.Duration
}

// A Tree is one block as spans, which have no resource and no ids yet.
type Tree struct {
	Root *spans.Span

	// Service is the only program that prints such a block, or empty.
	Service string

	// EmptyAuditID says that the block has the field and no value: the server
	// did this of its own accord.
	EmptyAuditID bool

	memory *treeMemory // nil unless a Builder made the tree
}

// Build converts a block that began at start.
func (bl *Builder) Build(b *block.Block, start time.Time) Tree {
	memory := memoryFor(1 + len(b.Items))
	all := memory.spans
	bl.free = bl.scratch
	root := &all[0]
	root.Start, root.End = start, start.Add(b.Duration)
	ofRoot := bl.describeRoot(root, b)

	bl.nodes = bl.nodes[:0]
	for i := range b.Items {
		bl.nodes = append(bl.nodes, node{Item: &b.Items[i], span: &all[1+i]})
	}
	bl.describe(bl.nodes, root)
	newTiming(bl.nodes, start).place(bl.nodes, 0, b.Duration)
	bl.revise(ofRoot, root, nil)
	for i := range bl.nodes {
		bl.revise(bl.nodes[i].meaning, bl.nodes[i].span, bl.nodes[i].parent)
	}
	InheritFailures(root)
	memory.keepAttributes()
	clear(bl.nodes)
	return Tree{
		Root:         root,
		Service:      serviceOf(root),
		EmptyAuditID: bl.generation >= withAuditID && root.Attribute(spans.KeyAuditID).AsString() == "",
		memory:       memory,
	}
}

// revise looks up a meaning again, now that the spans have their times and their children.
func (bl *Builder) revise(first *meaning, s, parent *spans.Span) {
	if first.flags&byShape == 0 {
		return
	}
	switch m := meaningOf(s.Name, setting{s, parent, bl.generation}); m.cause {
	case first.cause:
	case "":
		s.Attributes = slices.DeleteFunc(s.Attributes, func(kv attribute.KeyValue) bool {
			return kv.Key == spans.KeyCause
		})
	default:
		Set(s, spans.KeyCause.String(string(m.cause)))
	}
}

func (bl *Builder) describeRoot(root *spans.Span, b *block.Block) *meaning {
	name, printed := b.Header.Name, b.Header.Fields
	if printed == "" {
		name, printed = splitName(name)
	}
	m, f := bl.describeSpan(root, nil, b.Header.Name, &block.Item{IsOperation: true, Name: name, Fields: printed})
	bl.generation = generationOf(&b.Header, f)
	if bl.generation != numberless {
		Set(root, spans.KeyTraceNumber.Int64(b.Header.Number))
	}
	if b.Missing != "" {
		Set(root, spans.KeyIncomplete.Bool(true))
	}
	longRunning := name == "WatchServer.HandleHTTP" || name == "Watch"
	if method := MethodOf(name); method != "" && indexOf(root.Attributes, spans.KeyPath) >= 0 {
		target := TargetOf(root)
		root.Name, root.Kind = target.Title(name), trace.SpanKindServer
		Set(root, spans.KeyMethod.String(method))
		longRunning = longRunning || target.IsLongRunning(root.Attribute("verb").AsString(), b.Duration)
	}
	// The block of a WatchList ends once the initial objects are sent, although the watch goes on.
	if longRunning && name != "WatchList" {
		Set(root, spans.KeyLongRunning.Bool(true))
	}
	return m
}

// describe fills in all but the times of the siblings in nodes, each of which
// is followed by what it holds.
func (bl *Builder) describe(nodes []node, parent *spans.Span) {
	for i := 0; i < len(nodes); i += 1 + nodes[i].Holds {
		n := &nodes[i]
		n.meaning, _ = bl.describeSpan(n.span, parent, n.Name, n.Item)
		n.parent, parent.Children = parent, append(parent.Children, n.span)
		bl.describe(nodes[i+1:][:n.Holds], n.span)
	}
}

func (bl *Builder) describeSpan(s, parent *spans.Span, printedName string, item *block.Item) (*meaning, fields) {
	kind, spare := KindStep, 0
	switch {
	case parent == nil:
		kind, spare = KindOperation, 3 // for the number, the method, and a mark such as "long-running"
	case item.IsOperation:
		kind, spare = KindOperation, 2 // for how its end was found
	}
	// Few blocks have more attributes than this, and a handler's span has about two dozen.
	const perBlock, perSpan = 128, 26
	if cap(bl.free) < perSpan {
		bl.scratch = make([]attribute.KeyValue, 0, perBlock)
		bl.free = bl.scratch
	}
	// The three that every reader looks up come first.
	unknown := spans.KeyCause.String(string(spans.Unknown))
	list, f := appendFields(
		append(bl.free, spans.KeyName.String(printedName), spans.KeyKind.String(kind), unknown), item.Fields)

	s.Name, s.Kind, s.Attributes = cmp.Or(item.Name, "(unnamed)"), trace.SpanKindInternal, list
	m := meaningOf(item.Name, setting{s, parent, bl.generation})
	if m.cause != "" {
		list[2] = spans.KeyCause.String(string(m.cause))
	} else if parent != nil {
		list = append(list[:2], list[3:]...)
	}
	taken := min(len(list)+spare, cap(list))
	s.Attributes, bl.free = list[:len(list):taken], list[taken:taken]

	if m.flags&call != 0 {
		s.Kind = trace.SpanKindClient
		if webhook := s.Attribute(spans.KeyWebhook).AsString(); webhook != "" {
			s.Name += " " + webhook
		}
	}
	s.Error = failure(item, f.err)
	return m, f
}
