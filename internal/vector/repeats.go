package vector

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Repeats finds the rows of a batch that are the same as an earlier one, so that what
// depends on their values alone, such as making and looking up a key, is done once.
//
// It works on columns and without branches, and so costs a small part of such a lookup.
// In return it misses a few repeats, and only now and then looks at input that has had
// hardly any. It serves one goroutine.
type Repeats struct {
	// rest is how many batches to pass over.
	rest int

	// words is the batch's columns that vary, as integers that are equal only where the
	// values are. Strings that are too long for that have their hashes there, and are in long.
	words [][]int64
	long  []Bytes

	arena                   []int64
	hashes                  []uint64
	earliest, firsts, kinds []int32
}

const (
	// minRepeatRows is the least batch that is worth the fixed cost.
	minRepeatRows = 8
	restBatches   = 15
	// maxWords is how many integers may stand for a string.
	maxWords = 4
)

// Find returns, ascending, the rows that it takes for the first of their kind, and for each
// of the n rows the place of its kind among those. Rows of a kind have the same key. Both are
// valid until the next Find, and nil if too few rows repeat.
func (r *Repeats) Find(columns []*Vector, n int) (firsts, kinds []int32) {
	if n < minRepeatRows {
		return nil, nil
	}
	if r.rest > 0 {
		r.rest--
		return nil, nil
	}
	r.arena = r.arena[:0]
	for _, c := range columns {
		r.split(c)
	}
	firsts, kinds = resized(&r.firsts, n), resized(&r.kinds, n)
	if len(r.words) == 0 {
		clear(kinds)
		return append(firsts[:0], 0), kinds
	}
	r.match(kinds)
	clear(r.words)
	clear(r.long)
	r.words, r.long = r.words[:0], r.long[:0]

	if firsts = numberKinds(kinds, firsts); len(firsts) > n-n/6 {
		r.rest = restBatches
		return nil, nil
	}
	return firsts, kinds
}

func resized[T any](s *[]T, n int) []T {
	*s = slices.Grow((*s)[:0], n)[:n]
	return *s
}

const golden = 0x9E3779B97F4A7C15

func mix(hash uint64, word int64) uint64 {
	return (bits.RotateLeft64(hash, 23) + uint64(word)) * golden
}

// match gives each row the earliest with a like hash if that is the same, and else itself.
func (r *Repeats) match(earlier []int32) {
	hashes := resized(&r.hashes, len(earlier))
	clear(hashes)
	for _, words := range r.words[1:] {
		for row, x := range words[:len(hashes)] {
			hashes[row] = mix(hashes[row], x)
		}
	}
	// The table needs no clearing, since only what is written here is read.
	earliest := resized(&r.earliest, 4<<bits.Len(uint(len(earlier)-1)))
	enterRows(earliest, earlier, hashes, r.words[0])
	findEarliest(earliest, earlier, r.words[0])
	for _, words := range r.words[1:] {
		keepSame(earlier, words)
	}
	for i := range r.long {
		for row, other := range earlier {
			if b := &r.long[i]; int(other) != row && !bytes.Equal(b.At(int(other)), b.At(row)) {
				earlier[row] = int32(row)
			}
		}
	}
}

// enterRows gives each row a bucket, by its hash so far and one more word, and each bucket that
// is used its earliest row.
func enterRows(earliest, buckets []int32, hashes []uint64, words []int64) {
	shift := bits.LeadingZeros64(uint64(len(earliest)-1)) & 63
	hashes, words = hashes[:len(buckets)], words[:len(buckets)]
	for row := len(buckets) - 1; row >= 0; row-- {
		bucket := mix(hashes[row], words[row]) >> shift
		buckets[row], earliest[bucket] = int32(bucket), int32(row)
	}
}

// findEarliest replaces each row's bucket by its earliest row, and does keepSame.
func findEarliest(earliest, buckets []int32, words []int64) {
	words = words[:len(buckets)]
	for row, bucket := range buckets {
		other := earliest[bucket]
		if words[other] != words[row] {
			other = int32(row)
		}
		buckets[row] = other
	}
}

// keepSame gives a row itself in place of an earlier one whose word differs.
func keepSame(earlier []int32, words []int64) {
	words = words[:len(earlier)]
	for row, other := range earlier {
		if words[other] != words[row] {
			other = int32(row)
		}
		earlier[row] = other
	}
}

// numberKinds replaces each row's first by its place among the firsts, which it returns.
func numberKinds(earlier, firsts []int32) []int32 {
	n := int32(0)
	for row, first := range earlier {
		firsts[n], earlier[row] = int32(row), n
		earlier[row] = earlier[first]
		n += int32(uint32(int32(row)-first-1) >> 31) // 1 if the row is its own first
	}
	return firsts[:n]
}

// split adds a column to those that tell rows apart.
func (r *Repeats) split(v *Vector) {
	n := v.Len()
	if v.Valid != nil {
		nulls := r.newWords(n)
		clear(nulls)
		for row := range v.Valid.Nulls(n) {
			nulls[row] = 1
		}
		if r.add(nulls); nulls[0] == 1 && isConstant(nulls) {
			return
		}
	}
	switch LayoutOf(v.Type) {
	case IntLayout:
		r.add(v.Ints())
	case BoolLayout:
		words := r.newWords(n)
		for row, x := range v.Bools() {
			var word int64
			if x {
				word = 1
			}
			words[row] = word
		}
		r.add(words)
	case FloatLayout:
		words := r.newWords(n)
		for row, x := range v.Floats() {
			words[row] = int64(math.Float64bits(x))
		}
		r.add(words)
	case DecimalLayout:
		high, low := r.newWords(n), r.newWords(n)
		for row, x := range v.Decimals() {
			high[row], low[row] = x.Hi, int64(x.Lo)
		}
		r.add(high)
		r.add(low)
	case IntervalLayout:
		dates, times := r.newWords(n), r.newWords(n)
		for row, x := range v.Intervals() {
			dates[row], times[row] = int64(x.Months)<<32|int64(uint32(x.Days)), x.Micros
		}
		r.add(dates)
		r.add(times)
	default:
		r.splitStrings(v.Bytes())
	}
}

// splitStrings pads short strings with zeros to whole words, and mixes the length into the last
// byte of each. In the last word that byte is padding, so the words tell the length too.
func (r *Repeats) splitStrings(b Bytes) {
	n, longest := b.Len(), int64(0)
	starts, ends := b.Offsets[:n], b.Offsets[1:][:n]
	for row, start := range starts {
		longest = max(longest, ends[row]-start)
	}
	all := b.Data[starts[0]:ends[n-1]]
	switch {
	case int64(len(all)) == int64(n)*longest && bytes.Equal(all[longest:], all[:int64(len(all))-longest]):
		return // they are all the same
	case longest >= 8*maxWords:
		hashes := r.newWords(n)
		for row := range hashes {
			hashes[row] = int64(xxh3.Hash(b.At(row)))
		}
		r.words, r.long = append(r.words, hashes), append(r.long, b)
		return
	}
	for skip := int64(0); skip <= longest; skip += 8 {
		words := r.newWords(n)
		for row, start := range starts {
			length := ends[row] - start
			words[row] = int64(wordAt(b.Data, start+skip)&lowBytes[(length-skip+8*maxWords)&63] ^ uint64(length)<<56)
		}
		r.add(words)
	}
}

// lowBytes[8*maxWords+n] masks the first n bytes of a word.
var lowBytes = func() (masks [16 * maxWords]uint64) {
	for n := range 8 * maxWords {
		masks[8*maxWords+n] = 1<<(8*n) - 1
	}
	return masks
}()

// wordAt reads eight bytes, with zeros past the end of data.
func wordAt(data []byte, at int64) (word uint64) {
	if at+8 <= int64(len(data)) {
		return binary.LittleEndian.Uint64(data[at : at+8])
	}
	for i := int64(len(data)) - 1; i >= at; i-- {
		word = word<<8 | uint64(data[i])
	}
	return word
}

// newWords returns n arbitrary integers, which last for one Find.
func (r *Repeats) newWords(n int) []int64 {
	used := len(r.arena)
	r.arena = slices.Grow(r.arena, n)[:used+n]
	return r.arena[used:]
}

func (r *Repeats) add(words []int64) {
	if !isConstant(words) {
		r.words = append(r.words, words)
	}
}

// isConstant compares each word with the next, as one stretch of memory.
func isConstant(words []int64) bool {
	all := unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words))
	return bytes.Equal(all[8:], all[:len(all)-8])
}
