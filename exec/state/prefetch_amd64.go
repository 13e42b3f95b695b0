//go:build !purego

package state

import "unsafe"

// prefetch asks for some bytes to be brought into the cache, and does not wait for them.
//
//go:noescape
func prefetch(places []unsafe.Pointer)
