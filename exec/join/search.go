package join

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
)

// search is one worker's looking for the rows of an index that have the keys of others.
type search struct {
	// indexes has which of the rows that were looked up each hit is for.
	indexes []int32
	hits    []hit
	// misses counts the rows that were visited in vain.
	misses int

	// partOf is zero for each block, but while hits are located.
	partOf []int32
}

// hit is a row's block, counted from the index's first, and its number.
type hit struct{ block, number uint32 }

// run looks up rows[from:] until it has some number of hits, or has missed far more, and returns
// how far it got. It never stops within a row.
func (s *search) run(x *index, in *input, rows []int32, from int, r reach, most int) (to int) {
	s.indexes, s.hits, s.misses = s.indexes[:0], s.hits[:0], 0
	var room [256]start
	for to = from; to < len(rows); to = min(len(rows), to+len(room)) {
		starts := x.starts(&room, in.words, rows[to:min(len(rows), to+len(room))], to)
		if in.matchable != nil {
			starts = slices.DeleteFunc(starts, func(at start) bool { return !in.matchable.Get(int(at.row)) })
		}
		if left := s.follow(x, starts, in, r, most); len(left) > 0 {
			return int(left[0].index)
		}
	}
	return to
}

// start is where the search for a row begins.
type start struct {
	word       uint64
	number     uint32
	index, row int32
}

// starts leaves out the rows whose buckets are empty. It does not branch on that, so its loads
// wait for memory together.
func (x *index) starts(room *[256]start, words []uint64, rows []int32, first int) []start {
	n, floor, heads := 0, x.blocks[0].first, x.heads
	for i, row := range rows {
		at := &room[uint8(n)]
		at.word, at.index, at.row = words[row], int32(first+i), row
		if at.number = heads[x.bucket(at.word)]; at.number >= floor {
			n++
		}
	}
	return room[:n]
}

// follow goes through chains, and returns those that it did not get to.
func (s *search) follow(x *index, starts []start, in *input, r reach, most int) []start {
	floor, isSure := x.blocks[0].first, in.isExact && r == unlimited
	for i := range starts {
		if len(s.hits) >= most || s.misses >= 8*most {
			return starts[i:]
		}
		at := &starts[i]
		for number := at.number; number >= floor; {
			l := x.link(number)
			if h := (hit{l.block - x.dropped, number}); l.word == at.word && (isSure || x.confirms(h, in, int(at.row), r)) {
				s.indexes, s.hits = append(s.indexes, at.index), append(s.hits, h)
			} else {
				s.misses++
			}
			number = l.next
		}
	}
	return nil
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

// located is rows of an index, by their places in some of its blocks.
type located struct {
	blocks []*block
	places []vector.Place
}

// locate returns the rows that were hit.
func (s *search) locate(x *index, hits []hit) located {
	if len(s.partOf) < len(x.blocks) {
		s.partOf = make([]int32, 2*len(x.blocks))
	}
	l := located{places: make([]vector.Place, len(hits))}
	var numbers []uint32
	for i, h := range hits {
		if s.partOf[h.block] == 0 {
			l.blocks, numbers = append(l.blocks, x.blocks[h.block]), append(numbers, h.block)
			s.partOf[h.block] = int32(len(numbers))
		}
		l.places[i] = vector.Place{Part: s.partOf[h.block] - 1, Row: int32(h.number - x.blocks[h.block].first)}
	}
	for _, number := range numbers {
		s.partOf[number] = 0
	}
	return l
}

func (l located) column(c int) *vector.Vector {
	parts := make([]*vector.Vector, len(l.blocks))
	for i, b := range l.blocks {
		parts[i] = b.Columns[c]
	}
	return vector.Collect(parts, l.places)
}

func (l located) weight(i int) int64 { return l.blocks[l.places[i].Part].Weight(int(l.places[i].Row)) }

// weights returns nil if all are one.
func (l located) weights() []int64 {
	if !slices.ContainsFunc(l.blocks, func(b *block) bool { return b.Weights != nil }) {
		return nil
	}
	weights := make([]int64, len(l.places))
	for i := range weights {
		weights[i] = l.weight(i)
	}
	return weights
}
