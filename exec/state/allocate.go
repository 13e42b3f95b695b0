package state

import "unsafe"

// hugeFrom is the size from which a container asks for huge pages. Random access to
// more than this is bound by address translation, and growth by page faults.
const hugeFrom = 4 << 20

// Allocate returns n zero values.
func Allocate[T any](n int) []T {
	values := make([]T, n)
	if size := sizeOf(values); size >= hugeFrom {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), size))
	}
	return values
}

// gather returns values[slots[i]] for each i.
func gather[T any](values []T, slots []int32) []T {
	gathered := Allocate[T](len(slots))
	for i, slot := range slots {
		gathered[i] = values[slot]
	}
	return gathered
}

// sizeOf returns the bytes that a slice holds on to.
func sizeOf[T any](values []T) int {
	var element T
	return cap(values) * int(unsafe.Sizeof(element))
}
