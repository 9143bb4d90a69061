package findings

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
)

// spellGap is the longest pause in a spell.
const spellGap = 3 * time.Second

// A wait is one part of a record. Its interval is the whole request's.
type wait struct {
	*record
	*part
}

// took is the time that the wait's cause took.
func (w wait) took() time.Duration { return time.Duration(w.ms) * time.Millisecond }

// served is the request's time after it was let in.
func (w wait) served() time.Duration { return w.length() - time.Duration(w.admitted)*time.Millisecond }

// held is the request's time in calls to etcd and webhooks, for which it kept its seat.
func (w wait) held() time.Duration { return time.Duration(w.calling) * time.Millisecond }

func (w wait) isMain() bool { return w.part == &w.parts[0] }

func (w wait) isFree() bool { return w.claim == 0 }

// waits are in order of arrival. They may share their memory, so they are never changed in place.
type waits []wait

func byArrival(a, b wait) int {
	if a.from != b.from {
		return cmp.Compare(a.from, b.from)
	}
	return cmp.Or(cmp.Compare(a.to, b.to), slices.Compare(a.id[:], b.id[:]), cmp.Compare(b.ms, a.ms))
}

// and merges two sets of waits.
func (ws waits) and(others waits) waits {
	if len(others) == 0 {
		return ws
	}
	both := make(waits, 0, len(ws)+len(others))
	for _, other := range others {
		for len(ws) > 0 && byArrival(ws[0], other) <= 0 {
			both, ws = append(both, ws[0]), ws[1:]
		}
		both = append(both, other)
	}
	return append(both, ws...)
}

// where allocates no more than it returns, since there can be a million.
func (ws waits) where(holds func(wait) bool) waits {
	passed, n := make([]uint64, len(ws)/64+1), 0
	for i, w := range ws {
		if holds(w) {
			passed[i/64] |= 1 << (i % 64)
			n++
		}
	}
	if n == len(ws) {
		return slices.Clip(ws)
	}
	chosen := make(waits, 0, n)
	for i, word := range passed {
		for ; word != 0; word &= word - 1 {
			chosen = append(chosen, ws[64*i+bits.TrailingZeros64(word)])
		}
	}
	return chosen
}

func (ws waits) count(holds func(wait) bool) (n int) {
	for _, w := range ws {
		if holds(w) {
			n++
		}
	}
	return n
}

// most reports whether something holds for more than half.
func (ws waits) most(holds func(wait) bool) bool { return 2*ws.count(holds) > len(ws) }

// with returns a test for any of the traits.
func with(t traits) func(wait) bool { return func(w wait) bool { return w.is(t) } }

func (ws waits) spells(gap time.Duration) (spells []waits) {
	first, until := 0, int64(0)
	for i, w := range ws {
		if i > first && w.from-until > gap.Microseconds() {
			spells, first = append(spells, ws[first:i:i]), i
		}
		if i == first || w.to > until {
			until = w.to
		}
	}
	if first < len(ws) {
		spells = append(spells, ws[first:])
	}
	return spells
}

// cover returns the times at which any was waiting.
func (ws waits) cover(gap time.Duration) (c cover) {
	for _, w := range ws {
		c = c.extended(w.interval, gap)
	}
	return c
}

// extent is for waits that are not empty.
func (ws waits) extent() interval {
	extent := ws[0].interval
	for _, w := range ws {
		extent = extent.hull(w.interval)
	}
	return extent
}

// atOnce returns how many were waiting together, on average over the time that any was.
func (ws waits) atOnce() float64 {
	var waited, passed float64
	for _, w := range ws {
		waited += w.length().Seconds()
	}
	for _, i := range ws.cover(0) {
		passed += i.length().Seconds()
	}
	return waited / max(passed, 1e-3)
}

// median is 0 for no waits.
func (ws waits) median(of func(wait) time.Duration) time.Duration {
	lengths := make([]stats.Length, len(ws))
	for i, w := range ws {
		lengths[i] = stats.Length(of(w))
	}
	slices.Sort(lengths)
	return stats.Median(lengths).Duration()
}

// longest is 0 for no waits.
func (ws waits) longest() (longest time.Duration) {
	for _, w := range ws {
		longest = max(longest, w.took())
	}
	return longest
}

// theLongest returns at most n, the longest first.
func (ws waits) theLongest(n int) (longest waits) {
	for _, w := range ws {
		i := len(longest)
		for i > 0 && longest[i-1].ms < w.ms {
			i--
		}
		if i < n {
			longest = slices.Insert(longest, i, w)
			longest = longest[:min(n, len(longest))]
		}
	}
	return longest
}

// groupBy returns the groups, the largest first.
func groupBy[K cmp.Ordered](ws waits, key func(wait) K) []waits {
	sizes := map[K]int{}
	for _, w := range ws {
		sizes[key(w)]++
	}
	if len(sizes) == 1 {
		return []waits{ws}
	}
	groups := make(map[K]waits, len(sizes))
	for _, w := range ws {
		k := key(w)
		if groups[k] == nil {
			groups[k] = make(waits, 0, sizes[k])
		}
		groups[k] = append(groups[k], w)
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b waits) int {
		return cmp.Or(cmp.Compare(len(b), len(a)), byArrival(a[0], b[0]))
	})
}

func distinct[K comparable](ws waits, key func(wait) K) int {
	seen := map[K]bool{}
	for _, w := range ws {
		seen[key(w)] = true
	}
	return len(seen)
}

func clientOf(w wait) uint16 { return w.client }

func senderOf(w wait) uint32 { return uint32(w.client)<<16 | uint32(w.user) }

func resourceOf(w wait) uint16 { return w.resource }

func subjectOf(w wait) uint16 { return w.subject }
