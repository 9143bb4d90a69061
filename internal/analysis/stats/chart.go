package stats

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/klog2otel/klog2otel/spans"
)

// maxEdgeGroups bounds a waitingLog. It leaves each cause several groups for every column of a wide screen.
const maxEdgeGroups = 1 << 14

// A waitingLog knows how many traces were waiting for each cause over time. It keeps the
// edges of the waits: when each began and ended. Once there are too many, it groups
// those that lie close together.
type waitingLog struct {
	groups map[edgeKey]edgeGroup
	shift  uint // the edges in one group lie within 2^shift microseconds
}

type edgeKey struct {
	cause  spans.Cause
	period int64
	change int // to the number waiting: +1 where waits begin, and -1 where they end
}

type edgeGroup struct {
	edges    int
	meanTime float64 // in microseconds since 1970
}

func (l *waitingLog) add(cause spans.Cause, wait interval) {
	if l.groups == nil {
		l.groups = map[edgeKey]edgeGroup{}
	}
	l.merge(edgeKey{cause, wait.from >> l.shift, +1}, edgeGroup{1, float64(wait.from)})
	l.merge(edgeKey{cause, wait.to >> l.shift, -1}, edgeGroup{1, float64(wait.to)})
	for len(l.groups) > maxEdgeGroups {
		finer := l.groups
		l.groups = make(map[edgeKey]edgeGroup, maxEdgeGroups)
		l.shift++
		for key, group := range finer {
			key.period >>= 1
			l.merge(key, group)
		}
	}
}

func (l *waitingLog) merge(key edgeKey, added edgeGroup) {
	if group, found := l.groups[key]; found {
		share := float64(added.edges) / float64(group.edges+added.edges)
		added = edgeGroup{group.edges + added.edges, group.meanTime + share*(added.meanTime-group.meanTime)}
	}
	l.groups[key] = added
}

// A Chart cuts the time from a Summary's Start to its End into equal steps.
type Chart struct {
	Step Length

	// Waiting is how many requests were waiting for a cause, on average, during
	// each step. A wait of under a tenth of a request's time is left out.
	Waiting map[spans.Cause][]float64
	Peak    float64
}

// Chart returns a chart with the given number of steps.
func (s *Summary) Chart(steps int) Chart {
	whole, groups := s.subject.during, s.subject.waiting.groups
	chart := Chart{Step: whole.length() / Length(steps), Waiting: map[spans.Cause][]float64{}}
	for cause := range s.ByCause {
		chart.Waiting[cause] = make([]float64, steps)
	}
	// position counts in steps from Start, with a fraction.
	position := func(key edgeKey) float64 {
		share := (groups[key].meanTime - float64(whole.from)) / float64(max(whole.to-whole.from, 1))
		return min(max(share, 0), 1) * float64(steps)
	}
	keys := slices.SortedFunc(maps.Keys(groups), func(a, b edgeKey) int {
		return cmp.Or(cmp.Compare(a.cause, b.cause), cmp.Compare(position(a), position(b)))
	})
	// The count is 0 again after each cause. It can dip below that where a group of ends comes before a
	// group of beginnings, which the sums over time make up for.
	waiting := 0
	for i, key := range keys {
		waiting += key.change * groups[key].edges
		if waiting == 0 {
			continue
		}
		averages, from, to := chart.Waiting[key.cause], position(key), position(keys[i+1])
		for step := math.Floor(from); step < to; step++ {
			averages[int(step)] += float64(waiting) * (min(to, step+1) - max(from, step))
		}
	}
	for _, averages := range chart.Waiting {
		for step := range averages {
			averages[step] = max(averages[step], 0)
			chart.Peak = max(chart.Peak, averages[step])
		}
	}
	return chart
}
