package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// ballast is never touched, so it takes address space and no memory.
var ballast []byte

// tuneCollector makes garbage collection rare while the heap is small. Steps make
// short-lived columns at gigabytes a second, and the collector would otherwise run
// after every few megabytes. For large heaps, see gcPercent.
//
// This is the process's choice, so the library does not make it.
func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 64<<20)
		runtime.KeepAlive(ballast)
	}
}

// mostHugeHeap bounds the part of the heap that is on huge pages, since reserving it takes time.
// Large containers of state ask for their own.
const mostHugeHeap = 1 << 30

// fitHeap makes the collector work harder as garbage nears a fifth of the engine's memory
// limit on top of it. Unless the user has tuned the collector, it also asks for huge pages
// and sizes the headroom.
func fitHeap(limit int64) {
	if ballast != nil {
		// The kernel may fill the gaps in a huge page, so only half of the limit gets them.
		adviseHugeHeap(int(min(limit/2, mostHugeHeap)))
		fitHeadroom(100)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit + limit/5 + int64(len(ballast)))
	}
}

// addProcessor gives Go's scheduler one more than there are cores. A thread keeps its processor
// for most of a sync of the journal, and clients would otherwise wait beside an idle core.
var addProcessor = sync.OnceFunc(func() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
})
