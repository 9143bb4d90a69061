package engine

import "hash/maphash"

const (
	generationKeys  = 100_000
	generationSlots = 1 << 17
)

// recent remembers at least the last 100,000 keys, and at most twice as many. A
// map would take over twice the memory, which a sidecar cannot spare.
type recent struct {
	current, previous *generation
	inCurrent         int
}

// A generation is a hash table with linear probing, in which 0 is a free slot.
type generation [generationSlots]uint64

// slotSeed keeps a log from choosing keys that crowd together.
var slotSeed = maphash.MakeSeed()

// slot returns where key is, or else where it would go.
func (g *generation) slot(key uint64) *uint64 {
	for i := maphash.Comparable(slotSeed, key); ; i++ {
		if slot := &g[i%generationSlots]; *slot == key || *slot == 0 {
			return slot
		}
	}
}

func (g *generation) has(key uint64) bool { return g != nil && *g.slot(key) != 0 }

func (r *recent) has(key uint64) bool {
	key = max(key, 1)
	return r.current.has(key) || r.previous.has(key)
}

// add reports whether key is new.
func (r *recent) add(key uint64) bool {
	if key = max(key, 1); r.has(key) {
		return false
	}
	if r.current == nil || r.inCurrent == generationKeys {
		r.current, r.previous, r.inCurrent = new(generation), r.current, 0
	}
	*r.current.slot(key) = key
	r.inCurrent++
	return true
}
