package stats

import (
	"cmp"
	"slices"
	"strings"
)

// Clients choose most of the names in a log, so their number and length are bounded.
const (
	MaxNames     = 10_000
	maxNameBytes = 256

	// Others stands for every name after the first MaxNames.
	Others = "(others)"
	// None stands for an empty name.
	None = "(none)"
)

// Names numbers distinct names from 0. It keeps copies, because a string from a
// trace pins its block's whole text.
type Names struct {
	All    []string
	number map[string]uint16
	last   uint16 // the next name is often the same
}

// Number returns the index of name in All.
func (n *Names) Number(name string) uint16 {
	if len(n.All) == 0 || n.All[n.last] != cmp.Or(name, None) {
		n.last = n.find(name)
	}
	return n.last
}

func (n *Names) find(name string) uint16 {
	if name = cmp.Or(name, None); len(name) > maxNameBytes {
		name = strings.ToValidUTF8(name[:maxNameBytes], "") + "…"
	}
	number, known := n.number[name]
	switch {
	case known:
		return number
	case len(n.All) >= MaxNames && name != Others:
		return n.find(Others)
	case n.number == nil:
		n.number = map[string]uint16{}
	}
	name, number = strings.Clone(name), uint16(len(n.All))
	n.All, n.number[name] = append(n.All, name), number
	return number
}

// A Group is the requests, or the calls, that have one name.
type Group struct {
	Name   string `json:"name"`
	Count  int    `json:"count"`
	Errors int    `json:"errors"`
	Median Length `json:"p50_ms"`
	P99    Length `json:"p99_ms"`
	Max    Length `json:"max_ms"`
	Total  Length `json:"total_ms"`
}

// A tally collects lengths by name.
type tally struct {
	names   Names
	lengths [][]Length
	errors  []int
}

func (t *tally) add(name string, length Length, failed bool) uint16 {
	number := t.names.Number(name)
	if int(number) == len(t.lengths) {
		t.lengths, t.errors = append(t.lengths, nil), append(t.errors, 0)
	}
	t.lengths[number] = append(t.lengths[number], length)
	if failed {
		t.errors[number]++
	}
	return number
}

// groups returns a group for each name, the largest total first.
func (t *tally) groups() []Group {
	groups := make([]Group, len(t.lengths))
	for i, lengths := range t.lengths {
		slices.Sort(lengths)
		n := len(lengths)
		g := Group{
			Name: t.names.All[i], Count: n, Errors: t.errors[i],
			Median: Median(lengths), P99: lengths[(99*n+99)/100-1], Max: lengths[n-1],
		}
		for _, length := range lengths {
			g.Total += length
		}
		groups[i] = g
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name))
	})
	return groups
}

// A Count is how many requests have a name.
type Count struct {
	Name     string `json:"name"`
	Requests int    `json:"requests"`
}

// counts puts names to counts by number, the most frequent first.
func (n *Names) counts(byNumber map[uint16]int) []Count {
	counts := make([]Count, 0, len(byNumber))
	for number, requests := range byNumber {
		counts = append(counts, Count{n.All[number], requests})
	}
	slices.SortFunc(counts, func(a, b Count) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Name, b.Name))
	})
	return counts
}
