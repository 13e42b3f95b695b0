package join

import (
	"bytes"
	"math"
	"math/bits"
	"unsafe"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
)

// index finds rows by their keys in the batches in which they came. Any number of workers
// may search it while it does not change.
//
// Rows are numbered in their order, and each bucket is a chain from its latest row back.
// So the first blocks go without a visit to any row: a chain ends at the first number
// that is too low. The last blocks go by undoing what linked them.
type index struct {
	blocks []*block
	rows   int
	// dropped counts the blocks before the first, and linked those that are in the chains.
	// The others wait for prepare, since many a row is never looked for.
	dropped uint32
	linked  int

	heads []uint32
	shift uint
	// links is a ring, with each row at its number. The next row gets the number end.
	links []link
	end   uint32
}

// block is an input all of whose rows are matchable.
type block struct {
	*input
	// first is the number of its first row, once it is linked.
	first uint32
	// since is the clock when it came, and bytes its size.
	since int64
	bytes int
}

type link struct {
	word        uint64
	next, block uint32
}

// bucket spreads keys that count up more evenly than chance would.
func (x *index) bucket(word uint64) uint64 { return word * 0x9E3779B97F4A7C15 >> (x.shift & 63) }

func (x *index) link(number uint32) *link { return &x.links[number&uint32(len(x.links)-1)] }

func (x *index) size() int { return 4*len(x.heads) + int(unsafe.Sizeof(link{}))*len(x.links) }

func (x *index) push(b *block) { x.blocks, x.rows = append(x.blocks, b), x.rows+b.Len }

// pop removes the last block.
func (x *index) pop() *block {
	last := len(x.blocks) - 1
	b := x.blocks[last]
	if x.linked > last {
		for x.linked = last; x.end > b.first; {
			x.end--
			l := x.link(x.end)
			x.heads[x.bucket(l.word)] = l.next
		}
	}
	x.blocks[last], x.blocks, x.rows = nil, x.blocks[:last], x.rows-b.Len
	return b
}

// drop removes the first n blocks.
func (x *index) drop(n int) {
	for _, b := range x.blocks[:n] {
		x.rows -= b.Len
	}
	clear(x.blocks[:n])
	x.blocks, x.dropped, x.linked = x.blocks[n:], x.dropped+uint32(n), max(0, x.linked-n)
	if x.rows <= len(x.links)/16 {
		x.heads, x.links, x.linked = nil, nil, 0
	}
}

// prepare has to come between a change and a search.
func (x *index) prepare() {
	if x.linked == len(x.blocks) {
		return
	}
	if x.rows > len(x.links) || int64(x.end)+int64(x.rows) > math.MaxUint32 {
		width := bits.Len(uint(x.rows))
		x.heads, x.shift, x.links = state.Allocate[uint32](2<<width), uint(63-width), state.Allocate[link](1<<width)
		x.linked, x.end = 0, 1
	}
	for ; x.linked < len(x.blocks); x.linked++ {
		b, number, at := x.blocks[x.linked], x.end, x.dropped+uint32(x.linked)
		for _, word := range b.words {
			head := &x.heads[x.bucket(word)]
			*x.link(number), *head = link{word, *head, at}, number
			number++
		}
		b.first, x.end = x.end, number
	}
}

// search is one worker's looking for the rows of an index that have the keys of others.
type search struct {
	// indexes has which of the rows that were looked up each hit is for.
	indexes []int32
	hits    []hit
	// misses counts the rows that were visited in vain.
	misses int

	// partOf is zero for each block, but while hits are collected.
	partOf []int32
}

// hit is a row's block, counted from the index's first, and its number.
type hit struct{ block, number uint32 }

// run looks up rows[from:] until it has visited some number of the index's, and returns how
// far it got. It never stops within a row.
func (s *search) run(x *index, in *input, rows []int32, from int, r reach, most int) (to int) {
	var (
		indexes, hits, misses = s.indexes[:0], s.hits[:0], 0
		floor, words          = x.blocks[0].first, in.words
		isSure                = in.isExact && r == unlimited
	)
	for to = from; to < len(rows) && len(hits)+misses/8 < most; to++ {
		row := int(rows[to])
		if !in.matchable.Get(row) {
			continue
		}
		word := words[row]
		for number := x.heads[x.bucket(word)]; number >= floor; {
			l := x.link(number)
			if h := (hit{l.block - x.dropped, number}); l.word == word && (isSure || x.confirms(h, in, row, r)) {
				indexes, hits = append(indexes, int32(to)), append(hits, h)
			} else {
				misses++
			}
			number = l.next
		}
	}
	s.indexes, s.hits, s.misses = indexes, hits, misses
	return to
}

// confirms reports whether a row with the same word has the same key, and is within reach.
func (x *index) confirms(h hit, in *input, row int, r reach) bool {
	b := x.blocks[h.block]
	at := int(h.number - b.first)
	if r != unlimited {
		if first, last := r.around(in.times[row]); b.times[at] < first || b.times[at] > last {
			return false
		}
	}
	return in.isExact || bytes.Equal(b.keys.At(at), in.keys.At(row))
}

// collect returns the first columns of the rows that were hit.
func (s *search) collect(x *index, hits []hit, columns int) *vector.Batch {
	if len(s.partOf) < len(x.blocks) {
		s.partOf = make([]int32, 2*len(x.blocks))
	}
	var (
		blocks, firsts []uint32
		places         = make([]vector.Place, len(hits))
		isWeighted     bool
	)
	for i, h := range hits {
		if s.partOf[h.block] == 0 {
			b := x.blocks[h.block]
			blocks, firsts, isWeighted = append(blocks, h.block), append(firsts, b.first), isWeighted || b.Weights != nil
			s.partOf[h.block] = int32(len(blocks))
		}
		part := s.partOf[h.block] - 1
		places[i] = vector.Place{Part: part, Row: int32(h.number - firsts[part])}
	}
	out, parts := vector.NewBatch(make([]*vector.Vector, columns), len(hits)), make([]*vector.Vector, len(blocks))
	for c := range out.Columns {
		for i, at := range blocks {
			parts[i] = x.blocks[at].Columns[c]
		}
		out.Columns[c] = vector.Collect(parts, places)
	}
	if isWeighted {
		out.Weights = make([]int64, len(hits))
		for i, h := range hits {
			out.Weights[i] = x.blocks[h.block].Weight(int(places[i].Row))
		}
	}
	for _, at := range blocks {
		s.partOf[at] = 0
	}
	return out
}
