package compare

import (
	"cmp"
	"slices"

	"github.com/klog2otel/klog2otel/internal/analysis/layout"
)

// A Row is a line of both waterfalls, or of one alone.
type Row struct {
	A, B *layout.Row
	Last bool // among its siblings
}

// Either returns a side that the row has.
func (r Row) Either() *layout.Row { return cmp.Or(r.A, r.B) }

// Align pairs rows that have the same path of names. Rows that share a path pair up in order.
func Align(a, b []layout.Row) (rows []Row) {
	// Each side of a match is a row and all that is below it.
	type match struct{ a, b []layout.Row }
	var matches []match
	for _, tree := range trees(a) {
		matches = append(matches, match{a: tree})
	}
	next := 0
	for _, tree := range trees(b) {
		i := slices.IndexFunc(matches, func(m match) bool { return m.b == nil && m.a[0].Name == tree[0].Name })
		if i < 0 {
			for i = next; i < len(matches) && matches[i].b == nil && matches[i].a[0].From < tree[0].From; {
				i++
			}
			matches = slices.Insert(matches, i, match{})
		}
		matches[i].b, next = tree, i+1
	}
	for i, m := range matches {
		row := Row{Last: i == len(matches)-1}
		if m.a != nil {
			row.A, m.a = &m.a[0], m.a[1:]
		}
		if m.b != nil {
			row.B, m.b = &m.b[0], m.b[1:]
		}
		rows = append(append(rows, row), Align(m.a, m.b)...)
	}
	return rows
}

// trees splits rows into subtrees: each top-level row with its descendants.
func trees(rows []layout.Row) (trees [][]layout.Row) {
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && rows[n].Depth > rows[0].Depth {
			n++
		}
		trees, rows = append(trees, rows[:n]), rows[n:]
	}
	return trees
}
