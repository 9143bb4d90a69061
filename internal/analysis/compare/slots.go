package compare

import "github.com/klog2otel/klog2otel/internal/analysis/layout"

// Slots numbers the rows of many requests, so that two rows get the same number
// exactly if [Align] would pair them. It serves a view in which the reader picks
// the two requests later.
type Slots struct{ numbers map[slot]int }

type slot struct {
	parent     int
	name       string
	occurrence int // among the siblings of that name
}

// Of returns a number for each of a request's rows. They start at 1.
func (s *Slots) Of(rows []layout.Row) []int {
	if s.numbers == nil {
		s.numbers = map[slot]int{}
	}
	numbers, ancestors, seen := make([]int, len(rows)), []int{0}, map[slot]int{}
	for i, row := range rows {
		key := slot{parent: ancestors[row.Depth], name: row.Name}
		seen[key]++
		key.occurrence = seen[key]
		if s.numbers[key] == 0 {
			s.numbers[key] = len(s.numbers) + 1
		}
		numbers[i] = s.numbers[key]
		ancestors = append(ancestors[:row.Depth+1], numbers[i])
	}
	return numbers
}
