package main

import (
	"cmp"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// How far the heap may grow between collections.
const (
	usualHeadroom = 20 << 20
	pacedHeadroom = 6 << 20 // where a receiver or a log sets the pace
	// leastGrowth is in percent. A large heap is mostly records with no pointer,
	// which are cheap to collect around.
	leastGrowth = 20
)

var gcHeadroom atomic.Uint64 // 0 is the usual

func favourMemory() {
	gcHeadroom.Store(pacedHeadroom)
	runtime.GC() // so that it counts at once
}

// paceGC gives the heap a fixed headroom, again after each collection. Go's own
// rule, a percentage, collects a small heap too often and lets a large one double.
// It gives way to a GOGC that the user has set.
func paceGC() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const smallestHeap = 4 << 20 // as the runtime counts it
	growth := 100 * cmp.Or(gcHeadroom.Load(), usualHeadroom) / max(live[0].Value.Uint64(), smallestHeap)
	debug.SetGCPercent(max(int(growth), leastGrowth))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceGC() }, struct{}{})
}
