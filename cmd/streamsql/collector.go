package main

import (
	"os"
	"runtime"
)

// ballast is never touched, so it takes address space and no memory.
var ballast []byte

// tuneCollector makes garbage collection rare while the heap is small. Steps make
// short-lived columns at gigabytes a second, and the collector would otherwise run
// after every few megabytes. Large heaps are collected as usual.
//
// This is the process's choice, so the library does not make it.
func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 64<<20)
		runtime.KeepAlive(ballast)
	}
}
