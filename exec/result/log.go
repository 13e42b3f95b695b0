package result

import (
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
)

// segmentRows is the size up to which small batches are joined.
const segmentRows = 4096

// log is rows in the order of their arrival.
type log struct {
	// sealed shares its array with earlier versions, which see less of it.
	sealed []*vector.Batch
	// tail holds the latest rows in batches of falling size, so that a row that
	// comes alone is copied only a few times.
	tail        []*vector.Batch
	rows, bytes int
}

func (l log) segments() []*vector.Batch { return slices.Concat(l.sealed, l.tail) }

func (l log) with(b *vector.Batch) log {
	if b.Rows() == 0 {
		return l
	}
	newest := *b.Dense()
	newest.Origin = vector.Origin{}
	b, n := &newest, len(l.tail)
	l.rows, l.bytes = l.rows+b.Len, l.bytes+b.Size()
	for ; n > 0 && l.tail[n-1].Len <= 2*b.Len && b.Len < segmentRows; n-- {
		l.bytes -= l.tail[n-1].Size() + b.Size()
		b = vector.ConcatBatches([]*vector.Batch{l.tail[n-1], b})
		l.bytes += b.Size()
	}
	if l.tail = append(slices.Clip(l.tail[:n]), b); b.Len >= segmentRows {
		l.sealed, l.tail = append(l.sealed, l.tail...), nil
	}
	return l
}
