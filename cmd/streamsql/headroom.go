package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// leastHeadroom is how much garbage a heap of any size may gather between two collections.
	leastHeadroom = 128 << 20
	// headroomPerScanned keeps what a collection reads small beside what it frees.
	headroomPerScanned = 16
)

// gcPercent returns by how much a heap may grow before it is collected again.
//
// Go lets it double, because it takes the cost of a collection to follow the live heap. But
// operators keep their state in arrays without pointers, which the collector never reads. There
// the doubling saves nothing, and the kernel has to supply and clear each of those pages.
func gcPercent(live, scanned uint64) int {
	headroom := max(leastHeadroom, headroomPerScanned*scanned, live/10)
	return int(min(100, 100*headroom/max(1, live)))
}

// fitHeadroom applies gcPercent now and after every collection. It is given the percent in force.
func fitHeadroom(percent int) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(heap)
	// Setting it stops the world.
	if next := gcPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()); next != percent {
		debug.SetGCPercent(next)
		percent = next
	}
	runtime.AddCleanup(new(*byte), fitHeadroom, percent)
}
