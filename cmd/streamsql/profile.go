package main

import (
	"os"
	"runtime/pprof"
)

// profileTo starts a CPU profile, unless path is empty.
func profileTo(path string) (stop func(), err error) {
	if path == "" {
		return func() {}, nil
	}
	f, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	stop = func() {
		pprof.StopCPUProfile()
		_ = f.Close() // pprof does not report failed writes either
	}
	return stop, pprof.StartCPUProfile(f)
}
