package result

import (
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
)

// The size up to which small batches are joined.
const (
	segmentRows  = 4096
	segmentBytes = 1 << 20
)

// log is rows in the order of their arrival, numbered from 0.
//
// Rows before first are gone. Those from base on are in memory, and those before
// stored are on disk, so base is never beyond both.
type log struct {
	first, base, stored, end int64
	// cut is what stored will be once the checkpoint under way is committed.
	cut int64
	// freed is what first was at the latest cut.
	freed int64

	// sealed shares its array with earlier versions, which see less of it.
	sealed []*vector.Batch
	// tail holds the latest rows in batches of falling size, so that a row that
	// comes alone is copied only a few times.
	tail  []*vector.Batch
	bytes int
}

// segments returns the rows from base on.
func (l log) segments() []*vector.Batch { return slices.Concat(l.sealed, l.tail) }

func isFull(b *vector.Batch) bool { return b.Len >= segmentRows || b.Size() >= segmentBytes }

func (l log) with(b *vector.Batch) log {
	if b.Rows() == 0 {
		return l
	}
	newest := *b.Dense()
	newest.Origin = vector.Origin{}
	b, n := &newest, len(l.tail)
	l.end, l.bytes = l.end+int64(b.Len), l.bytes+b.Size()
	for ; n > 0 && l.tail[n-1].Len <= 2*b.Len && !isFull(b); n-- {
		l.bytes -= l.tail[n-1].Size() + b.Size()
		b = vector.ConcatBatches([]*vector.Batch{l.tail[n-1], b})
		l.bytes += b.Size()
	}
	if l.tail = append(slices.Clip(l.tail[:n]), b); isFull(b) {
		l.sealed, l.tail = append(l.sealed, l.tail...), nil
	}
	return l
}

// from returns the log without the rows before the given one.
func (l log) from(row int64) log {
	l.first = max(l.first, row)
	return l.keeping(row)
}

// keeping frees the segments that end at or before a row.
func (l log) keeping(row int64) log {
	drop := func(segments []*vector.Batch) []*vector.Batch {
		n := 0
		for ; n < len(segments) && l.base+int64(segments[n].Len) <= row; n++ {
			l.base, l.bytes = l.base+int64(segments[n].Len), l.bytes-segments[n].Size()
		}
		if n == 0 {
			return segments
		}
		return slices.Clone(segments[n:]) // the old array would keep them alive
	}
	if l.sealed = drop(l.sealed); len(l.sealed) == 0 {
		l.tail = drop(l.tail)
	}
	return l
}

// since returns the rows from one that is in memory on.
func (l log) since(row int64) []*vector.Batch {
	segments, skip := l.segments(), int(row-l.base)
	for len(segments) > 0 && skip >= segments[0].Len {
		segments, skip = segments[1:], skip-segments[0].Len
	}
	if len(segments) > 0 {
		segments[0] = segments[0].Slice(skip, segments[0].Len)
	}
	return segments
}
