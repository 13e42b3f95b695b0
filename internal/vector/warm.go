package vector

import "unsafe"

// warmRows is how many rows to warm at a time. They have to stay in the cache until they are used.
const warmRows = 256

// Warmer brings scattered strings into the cache before they are worked on. Loads that nothing
// depends on wait for memory together, where the work would wait for each in turn.
type Warmer byte

// Touch reads a string's ends and middle. One that is much longer is streamed in as it is read.
func (w *Warmer) Touch(s []byte) {
	if n := len(s); n > 0 {
		*w += Warmer(s[0] + s[n/2] + s[n-1])
	}
}

// Done keeps the loads from being optimized away.
//
//go:noinline
func (Warmer) Done() {}

// stream brings values into the cache that are about to be read out of order. In order, they
// come from memory ten times as fast.
func stream[T any](values []T) {
	const line = 64
	var w Warmer
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
	for i := 0; i < len(bytes); i += line {
		w += Warmer(bytes[i])
	}
	w.Done()
}
