package vector

import (
	"iter"
	"math/bits"
)

// Bitmap is an Arrow validity bitmap: bit i is set when row i is not NULL. A nil
// Bitmap has no NULLs. Bits past the last row are arbitrary.
type Bitmap []uint64

// Get reports whether row i is not NULL.
func (b Bitmap) Get(i int) bool { return b == nil || b[i>>6]&(1<<(i&63)) != 0 }

// SetNull marks row i of n as NULL. The caller must own the bitmap.
func (b *Bitmap) SetNull(i, n int) {
	b.cover(n)
	(*b)[i>>6] &^= 1 << (i & 63)
}

// cover extends the bitmap with valid rows until it holds n.
func (b *Bitmap) cover(n int) {
	for len(*b)*64 < n {
		*b = append(*b, ^uint64(0))
	}
}

// And returns the rows that are valid in both. It may return one of the two.
func (b Bitmap) And(other Bitmap) Bitmap {
	if b == nil {
		return other
	}
	if other == nil {
		return b
	}
	out := make(Bitmap, min(len(b), len(other)))
	for i := range out {
		out[i] = b[i] & other[i]
	}
	return out
}

// Nulls yields the NULL rows among the first n, in order.
func (b Bitmap) Nulls(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for w, word := range b {
			for nulls := ^word; nulls != 0; nulls &= nulls - 1 {
				i := w<<6 + bits.TrailingZeros64(nulls)
				if i >= n || !yield(i) {
					return
				}
			}
		}
	}
}

func (b Bitmap) slice(from, to int) Bitmap {
	if b == nil || from == to {
		return nil
	}
	b, words, shift := b[from>>6:], (to-from+63)>>6, from&63
	if shift == 0 {
		return b[:words:words]
	}
	out := make(Bitmap, words)
	for i := range out {
		out[i] = b[i] >> shift
		if i+1 < len(b) {
			out[i] |= b[i+1] << (64 - shift)
		}
	}
	return out
}

func (b Bitmap) take(rows []int32) Bitmap {
	if b == nil {
		return nil
	}
	var out Bitmap
	for i, r := range rows {
		if !b.Get(int(r)) {
			out.SetNull(i, len(rows))
		}
	}
	return out
}
