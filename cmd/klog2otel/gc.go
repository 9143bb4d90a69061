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
	// Past largeHeap it may grow by leastGrowth percent. Such a heap is mostly
	// records with no pointer, which are cheap to collect around.
	largeHeap   = 50 << 20
	leastGrowth = 15
)

var gcHeadroom atomic.Int64 // 0 is the usual

func favourMemory() {
	gcHeadroom.Store(pacedHeadroom)
	runtime.GC() // so that it counts at once
}

// betweenStages gives back the holes that one stage has left in the heap, which
// are too small for the long lists of the next.
func betweenStages() { debug.FreeOSMemory() }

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
	heap := max(int64(live[0].Value.Uint64()), smallestHeap)
	growth := 100 * min(cmp.Or(gcHeadroom.Load(), usualHeadroom), largeHeap-heap) / heap
	debug.SetGCPercent(max(int(growth), leastGrowth))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceGC() }, struct{}{})
}
