package kube

import (
	"cmp"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/spans"
)

// Adopt makes child a child of parent, among its siblings in order of time. It
// trims whatever sticks out of the parent.
func Adopt(parent, child *spans.Span, joinedBy string) {
	Set(child, spans.KeyJoinedBy.String(joinedBy))
	printed := child.Duration()
	confine(child, parent)
	if (printed - child.Duration()).Milliseconds() > 1 {
		Set(child, spans.KeyPrintedMS.Int64(printed.Milliseconds()))
	}
	at := slices.IndexFunc(parent.Children, func(sibling *spans.Span) bool {
		if IsStep(sibling) {
			return sibling.End.After(child.Start)
		}
		return cmp.Or(sibling.Start.Compare(child.Start), sibling.End.Compare(child.End)) > 0
	})
	if at < 0 {
		at = len(parent.Children)
	}
	parent.Children = slices.Insert(parent.Children, at, child)
}

func confine(s, parent *spans.Span) {
	for _, t := range [...]*time.Time{&s.Start, &s.End} {
		if t.Before(parent.Start) {
			*t = parent.Start
		} else if t.After(parent.End) {
			*t = parent.End
		}
	}
	for _, child := range s.Children {
		confine(child, s)
	}
}
