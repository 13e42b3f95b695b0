package join

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/streamsql/streamsql/exec/state"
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

// The top bits of a product with goldenRatio spread keys that count up more evenly than chance would.
const goldenRatio = 0x9E3779B97F4A7C15

func (x *index) bucket(word uint64) uint64 { return word * goldenRatio >> (x.shift & 63) }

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

func (x *index) isPrepared() bool { return x.linked == len(x.blocks) }

// prepare has to come between a change and a search.
func (x *index) prepare() {
	if x.isPrepared() {
		return
	}
	if x.rows > len(x.links) || int64(x.end)+int64(x.rows) > math.MaxUint32 {
		width := bits.Len(uint(x.rows))
		x.heads, x.shift, x.links = state.Allocate[uint32](2<<width), uint(63-width), state.Allocate[link](1<<width)
		x.linked, x.end = 0, 1
	}
	heads, links, shift := x.heads, x.links, x.shift&63
	for ; x.linked < len(x.blocks); x.linked++ {
		b, number, at := x.blocks[x.linked], x.end, x.dropped+uint32(x.linked)
		for _, word := range b.words {
			head := &heads[word*goldenRatio>>shift]
			links[number&uint32(len(links)-1)], *head = link{word, *head, at}, number
			number++
		}
		b.first, x.end = x.end, number
	}
}
