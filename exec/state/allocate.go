package state

import "unsafe"

// hugeFrom is the size from which a container asks for huge pages. Random access to
// more than this is bound by address translation, and growth by page faults.
const hugeFrom = 4 << 20

// allocate returns n zero values.
func allocate[T any](n int) []T {
	values := make([]T, n)
	if size := sizeOf(values); size >= hugeFrom {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), size))
	}
	return values
}
