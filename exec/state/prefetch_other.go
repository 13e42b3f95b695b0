//go:build !amd64 || purego

package state

import "unsafe"

// prefetch reads some bytes. Loads that depend on no other wait for memory together.
//
//go:noinline
func prefetch(places []unsafe.Pointer) (sum byte) {
	for _, p := range places {
		sum += *(*byte)(p)
	}
	return sum
}
