package vector

import "unsafe"

// fixed stores the values of a fixed-width layout.
type fixed[T Fixed] []T

func (f fixed[T]) Len() int { return len(f) }

func (f fixed[T]) size() int {
	var element T
	return len(f) * int(unsafe.Sizeof(element))
}

func (f fixed[T]) slice(from, to int) values { return f[from:to:to] }

func (f fixed[T]) take(rows []int32) values { return fixed[T](Gather(f, rows)) }

func (fixed[T]) concat(parts []*Vector, n int) values {
	out := make(fixed[T], 0, n)
	for _, p := range parts {
		out = append(out, Values[T](p)...)
	}
	return out
}

// Gather returns the given elements of s, or nil if s is nil.
func Gather[T any, I int32 | uint32 | int64](s []T, rows []I) []T {
	if s == nil {
		return nil
	}
	out := make([]T, len(rows))
	for i, r := range rows {
		out[i] = s[r]
	}
	return out
}
