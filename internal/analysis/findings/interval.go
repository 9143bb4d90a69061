package findings

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// An interval is in microseconds since 1970.
type interval struct{ from, to int64 }

func between(from, to time.Time) interval { return interval{from.UnixMicro(), to.UnixMicro()} }

func (i interval) start() time.Time { return time.UnixMicro(i.from) }

func (i interval) end() time.Time { return time.UnixMicro(i.to) }

// length is clamped to about 140 years.
func (i interval) length() time.Duration {
	return time.Duration(min(i.to-i.from, 1<<52)) * time.Microsecond
}

func (i interval) meets(other interval) bool { return i.from <= other.to && other.from <= i.to }

func (i interval) holds(other interval) bool { return i.from <= other.from && other.to <= i.to }

func (i interval) hull(other interval) interval {
	return interval{min(i.from, other.from), max(i.to, other.to)}
}

func (i interval) widened(before, after time.Duration) interval {
	return interval{i.from - before.Microseconds(), i.to + after.Microseconds()}
}

// A cover is intervals that lie apart, in order of time.
type cover []interval

// coverOf joins the intervals that are no more than gap apart. It reuses their memory.
func coverOf(intervals []interval, gap time.Duration) cover {
	slices.SortFunc(intervals, func(a, b interval) int { return cmp.Compare(a.from, b.from) })
	c := cover(intervals[:0])
	for _, i := range intervals {
		c = c.extended(i, gap)
	}
	return c
}

// extended adds an interval that begins no earlier than the last.
func (c cover) extended(i interval, gap time.Duration) cover {
	if n := len(c); n > 0 && i.from-c[n-1].to <= gap.Microseconds() {
		c[n-1].to = max(c[n-1].to, i.to)
		return c
	}
	return append(c, i)
}

// touching returns the part of the cover that meets an interval.
func (c cover) touching(i interval) cover {
	c = c[sort.Search(len(c), func(k int) bool { return c[k].to >= i.from }):]
	return c[:sort.Search(len(c), func(k int) bool { return c[k].from > i.to })]
}

func (c cover) meets(i interval) bool { return len(c.touching(i)) > 0 }

// share returns how much of an interval is covered, from 0 to 1.
func (c cover) share(i interval) float64 {
	touching := c.touching(i)
	if i.to == i.from {
		return float64(min(1, len(touching)))
	}
	var covered int64
	for _, part := range touching {
		covered += min(part.to, i.to) - max(part.from, i.from)
	}
	return float64(covered) / float64(i.to-i.from)
}

// extent is for a cover that is not empty.
func (c cover) extent() interval { return interval{c[0].from, c[len(c)-1].to} }

// gapsIn returns the parts of an interval that lie more than a margin from the cover.
func (c cover) gapsIn(i interval, margin time.Duration) (gaps cover) {
	for _, part := range c.touching(i) {
		if part = part.widened(margin, margin); part.from > i.from {
			gaps = append(gaps, interval{i.from, part.from})
		}
		i.from = max(i.from, part.to)
	}
	if i.from < i.to {
		gaps = append(gaps, i)
	}
	return gaps
}
