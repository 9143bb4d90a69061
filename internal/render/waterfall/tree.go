package waterfall

import "strings"

// A Tree draws the lines that connect rows, given in order with parents first.
type Tree struct{ stems []string }

// Next returns what precedes a row's name, and what precedes a note below it.
func (t *Tree) Next(depth int, last, hasChildren bool) (branch, stem string) {
	above := strings.Join(t.stems[:depth], "")
	branch, stem = "├─ ", "│  "
	if last {
		branch, stem = "└─ ", "   "
	}
	t.stems = append(t.stems[:depth], stem)
	if hasChildren {
		return above + branch, above + stem + "│ "
	}
	return above + branch, above + stem + "  "
}
