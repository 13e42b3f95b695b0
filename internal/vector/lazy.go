package vector

import (
	"slices"
	"sync"

	"github.com/streamsql/streamsql/sql/value"
)

// Place names a row of one of several vectors.
type Place struct{ Part, Row int32 }

// Collect returns the rows at some places of one or more vectors of one type. The places
// must not change afterwards.
//
// Byte strings are lazy: they are copied only once somebody reads them, so those of rows
// that are dropped before cost nothing. Until then they keep all of the parts alive, so
// whoever keeps such a vector beyond a step has to Clone it, or keep its batch Solid.
func Collect(parts []*Vector, places []Place) *Vector {
	out := &Vector{Type: parts[0].Type}
	switch LayoutOf(out.Type) {
	case BoolLayout:
		out.values = collectFixed[bool](parts, places)
	case IntLayout:
		out.values = collectFixed[int64](parts, places)
	case FloatLayout:
		out.values = collectFixed[float64](parts, places)
	case DecimalLayout:
		out.values = collectFixed[value.Decimal](parts, places)
	case IntervalLayout:
		out.values = collectFixed[value.Interval](parts, places)
	case BytesLayout:
		sources := make([]Bytes, len(parts))
		for i, part := range parts {
			sources[i] = part.Bytes()
		}
		out.values = newLazyBytes(sources, places)
	}
	if slices.ContainsFunc(parts, func(part *Vector) bool { return part.Valid != nil }) {
		for i, p := range places {
			if parts[p.Part].IsNull(int(p.Row)) {
				out.Valid.SetNull(i, len(places))
			}
		}
	}
	return out
}

func collectFixed[T Fixed](parts []*Vector, places []Place) fixed[T] {
	var few [8][]T
	sources, out := few[:0], make([]T, len(places))
	for _, part := range parts {
		sources = append(sources, Values[T](part))
	}
	for i, p := range places {
		out[i] = sources[p.Part][p.Row]
	}
	return out
}

// TakeLazily is Take with byte strings that are lazy, as those of Collect.
func (b *Batch) TakeLazily(rows []int32) *Batch {
	bare := *b
	bare.Columns = nil
	out := bare.Take(rows)
	out.Columns = make([]*Vector, len(b.Columns))
	var places []Place
	for i, c := range b.Columns {
		if _, isSolid := c.values.(Bytes); !isSolid {
			out.Columns[i] = c.Take(rows)
			continue
		}
		if places == nil {
			places = make([]Place, len(rows))
			for at, row := range rows {
				places[at].Row = row
			}
		}
		out.Columns[i] = Collect(b.Columns[i:i+1], places)
	}
	return out
}

// IsLazy reports whether reading a column may copy all of its rows, however few are wanted.
func (b *Batch) IsLazy() bool { return slices.ContainsFunc(b.Columns, (*Vector).isLazy) }

// Solid returns the batch in a form to keep beyond a step: with no strings that are lazy, or
// that lie in far more room than Size counts.
func (b *Batch) Solid() *Batch {
	out := b
	for i, c := range b.Columns {
		if solid := c.solid(); solid != c {
			if out == b {
				out = new(*b)
				out.Columns = slices.Clone(b.Columns)
			}
			out.Columns[i] = solid
		}
	}
	return out
}

func (v *Vector) solid() *Vector {
	switch strings := v.values.(type) {
	case *lazyBytes:
		return OfBytes(v.Type, strings.bytes(), v.Valid)
	case Bytes:
		// Functions make room by the size of their arguments, however little they return.
		if cap(strings.Data) > 4*(len(strings.Data)+8*len(strings.Offsets)) {
			return v.Clone()
		}
	}
	return v
}

// lazyBytes is byte strings that are still where they were collected from.
type lazyBytes struct {
	parts  []Bytes
	places []Place
	// total is the length of all rows together.
	total int

	once   sync.Once
	copied Bytes
}

func newLazyBytes(parts []Bytes, places []Place) *lazyBytes {
	var total int64
	for _, p := range places {
		offsets := parts[p.Part].Offsets
		total += offsets[p.Row+1] - offsets[p.Row]
	}
	return &lazyBytes{parts: parts, places: places, total: int(total)}
}

func (l *lazyBytes) bytes() Bytes {
	l.once.Do(func() {
		offsets, data, end := make([]int64, len(l.places)+1), make([]byte, l.total), 0
		for i, p := range l.places {
			end += copy(data[end:], l.parts[p.Part].At(int(p.Row)))
			offsets[i+1] = int64(end)
		}
		l.copied = Bytes{Offsets: offsets, Data: data}
	})
	return l.copied
}

func (l *lazyBytes) Len() int { return len(l.places) }

func (l *lazyBytes) size() int { return l.total + 8*(len(l.places)+1) }

func (l *lazyBytes) slice(from, to int) values { return newLazyBytes(l.parts, l.places[from:to]) }

func (l *lazyBytes) take(rows []int32) values {
	taken := newLazyBytes(l.parts, Gather(l.places, rows))
	if 4*len(rows) < l.Len() {
		return taken.bytes() // so few are not worth keeping the parts alive
	}
	return taken
}

func (*lazyBytes) concat(parts []*Vector, n int) values { return Bytes{}.concat(parts, n) }
