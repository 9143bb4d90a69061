package findings

import (
	"cmp"
	"slices"
	"time"
)

// timed is a wait, an event or an interval. Lists of them are in order of their
// start. They may share memory, so they are never changed in place.
type timed interface{ when() interval }

// runGap is the longest pause in a run. Controllers renew their leases every two
// seconds, so while a fault goes on some request meets it at least that often.
const runGap = 3 * time.Second

// episodeGap is the longest pause in an episode.
const episodeGap = time.Minute

// clockSlack is how far apart two logs may put one moment.
const clockSlack = time.Second

// where copies nothing while all the items pass, and otherwise allocates once: rules filter the same lists many times.
func where[S ~[]E, E timed](items S, holds func(E) bool) S {
	passed, n := make([]bool, len(items)), 0
	for i, item := range items {
		if holds(item) {
			passed[i] = true
			n++
		}
	}
	if n == len(items) {
		return slices.Clip(items)
	}
	chosen := make(S, 0, n)
	for i := 0; len(chosen) < n; i++ {
		if passed[i] {
			chosen = append(chosen, items[i])
		}
	}
	return chosen
}

// merged returns the items of all the lists, in order.
func merged[S ~[]E, E timed](lists ...S) S {
	all := slices.Concat(lists...)
	slices.SortStableFunc(all, byStart)
	return all
}

// runsOf cuts a list at each pause of more than gap.
func runsOf[S ~[]E, E timed](items S, gap time.Duration) (runs []S) {
	first, until := 0, allTime.from
	for i, item := range items {
		if i > first && item.when().from-until > gap.Microseconds() {
			runs, first = append(runs, items[first:i:i]), i
		}
		until = max(until, item.when().to)
	}
	if first < len(items) {
		runs = append(runs, items[first:])
	}
	return runs
}

// extentOf is for a list that is not empty.
func extentOf[E timed](items []E) interval {
	extent := items[0].when()
	for _, item := range items {
		extent = extent.union(item.when())
	}
	return extent
}

// groupBy returns the items that share a key, the largest group first.
func groupBy[S ~[]E, E timed, K comparable](items S, key func(E) K) (groups []S) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, known := index[k]
		if !known {
			i, groups = len(groups), append(groups, nil)
			index[k] = i
		}
		groups[i] = append(groups[i], item)
	}
	slices.SortStableFunc(groups, func(a, b S) int { return cmp.Compare(len(b), len(a)) })
	return groups
}

// namesOf returns the distinct names that are not empty, the most frequent first.
func namesOf[S ~[]E, E timed](items S, name func(E) string) (names []string) {
	for _, group := range groupBy(items, name) {
		if n := name(group[0]); n != "" {
			names = append(names, n)
		}
	}
	return names
}

// isNearlyAll reports whether a part is nine tenths of the whole, or more.
func isNearlyAll(part, whole int) bool { return 10*part >= 9*whole }
