package vector

import (
	"iter"
	"math"
	"slices"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Stack is the rows that count in one or more batches, to be sorted and taken from where they
// are. Any number of goroutines may use it at once.
type Stack struct {
	batches []*Batch
	columns []stacked
}

// stacked is a column of a Stack.
type stacked struct {
	t sql.Type
	// valid is nil if no batch has a bitmap.
	valid  stackedValid
	values stackedValues
	// criteria order the values as their keys are ordered.
	criteria []criterion
}

// stackedValues is one layout's storage in each batch.
type stackedValues interface {
	// stream brings some of a batch's rows into the cache.
	stream(e extent)
	// take is told whether most of the places have been streamed.
	take(places []Place, areWarm bool) values
}

// extent is a range of a batch's rows, and how many of them are wanted.
type extent struct{ part, from, to, wanted int32 }

// NewStack copies no rows. The batches must have the same types.
func NewStack(batches []*Batch) *Stack {
	s, parts := &Stack{batches, make([]stacked, len(batches[0].Columns))}, make([]*Vector, len(batches))
	for c := range s.columns {
		for i, b := range batches {
			parts[i] = b.Columns[c]
		}
		s.columns[c] = stack(parts)
	}
	return s
}

func stack(parts []*Vector) stacked {
	c := stacked{t: parts[0].Type}
	switch LayoutOf(c.t) {
	case BytesLayout:
		if slices.ContainsFunc(parts, (*Vector).isLazy) {
			strings := stackLazy(parts)
			c.values, c.criteria = strings, []criterion{strings}
		} else {
			strings := stackedBytes(eachOf(parts, (*Vector).Bytes))
			c.values, c.criteria = strings, []criterion{strings}
		}
	case IntLayout:
		ints := eachOf(parts, (*Vector).Ints)
		c.values, c.criteria = stackedFixed[int64](ints), []criterion{byInt(ints)}
	case BoolLayout:
		bools := stackedFixed[bool](eachOf(parts, (*Vector).Bools))
		c.values, c.criteria = bools, []criterion{bools.by(oneIf)}
	case FloatLayout:
		floats := stackedFixed[float64](eachOf(parts, (*Vector).Floats))
		c.values, c.criteria = floats, []criterion{floats.by(orderedFloat)}
	case DecimalLayout:
		decimals := stackedFixed[value.Decimal](eachOf(parts, (*Vector).Decimals))
		c.values, c.criteria = decimals, []criterion{
			decimals.by(func(x value.Decimal) uint64 { return uint64(x.Hi) ^ signBit }),
			decimals.by(func(x value.Decimal) uint64 { return x.Lo }),
		}
	case IntervalLayout:
		keys := eachOf(parts, func(v *Vector) Bytes { return EncodeKeys([]*Vector{v}, v.Len()) })
		c.values, c.criteria = stackedFixed[value.Interval](eachOf(parts, (*Vector).Intervals)), []criterion{stackedBytes(keys)}
	}
	for _, p := range parts {
		if p.Valid != nil {
			c.valid = eachOf(parts, func(v *Vector) Bitmap { return v.Valid })
			c.criteria = c.valid.before(c.criteria)
			break
		}
	}
	return c
}

func eachOf[T any](parts []*Vector, of func(*Vector) T) []T {
	all := make([]T, len(parts))
	for i, p := range parts {
		all[i] = of(p)
	}
	return all
}

func oneIf(x bool) uint64 {
	if x {
		return 1
	}
	return 0
}

// Distinct yields each distinct row with the sum of its weights, in the order of the keys of
// the given columns. Those must be all of them.
func (s *Stack) Distinct(columns []int, spread Spread) iter.Seq2[Place, int64] {
	rows := s.rows()
	// A row that repeats the one before it is marked by its complement.
	sorter := Sorter{spread: spread, ownFrom: max(len(rows)/8, 2*taskRows), onEqual: func(rows []Headed) {
		for i := range rows[1:] {
			rows[i+1].Row = ^rows[i+1].Row
		}
	}}
	for _, c := range columns {
		sorter.criteria = append(sorter.criteria, s.columns[c].criteria...)
	}
	if len(rows) > 1 {
		sorter.sort(rows, depth{})
	}
	common := s.commonWeights()
	weightAt := func(part, row int32) int64 {
		if weight := common[part]; weight != 0 {
			return weight
		}
		return s.batches[part].Weights[row]
	}
	return func(yield func(Place, int64) bool) {
		for i := 0; i < len(rows); {
			first := rows[i].Place
			weight := weightAt(first.Part, first.Row)
			for i++; i < len(rows) && rows[i].Row < 0; i++ {
				weight += weightAt(rows[i].Part, ^rows[i].Row)
			}
			if !yield(first, weight) {
				return
			}
		}
	}
}

// commonWeights returns for each batch the weight of all its rows, or zero if they differ. Most
// have one, which saves a read out of order for every row.
func (s *Stack) commonWeights() []int64 {
	common := Filled(len(s.batches), int64(1))
	for i, b := range s.batches {
		if w := b.Weights; len(w) > 0 {
			if common[i] = w[0]; !slices.Equal(w[1:], w[:len(w)-1]) {
				common[i] = 0
			}
		}
	}
	return common
}

func (s *Stack) rows() []Headed {
	rows := make([]Headed, CountRows(s.batches))
	rest := rows
	for i, b := range s.batches {
		for j := range b.Rows() {
			row := int32(j)
			if b.Selected != nil {
				row = b.Selected[j]
			}
			rest[j].Place = Place{int32(i), row}
		}
		rest = rest[b.Rows():]
	}
	return rows
}

// Take returns a copy of some rows. As in keys, all NaNs become one.
func (s *Stack) Take(places []Place) []*Vector {
	columns := make([]*Vector, len(s.columns))
	crowded, covered := s.crowded(places)
	for i, c := range s.columns {
		for _, e := range crowded {
			c.values.stream(e)
		}
		columns[i] = &Vector{Type: c.t, Valid: c.valid.take(places), values: c.values.take(places, 4*covered > 3*len(places))}
		if LayoutOf(c.t) != FloatLayout {
			continue
		}
		floats := columns[i].Floats()
		for row, x := range floats {
			if math.IsNaN(x) {
				floats[row] = math.NaN()
			}
		}
	}
	return columns
}

// crowded returns the extents of which so many rows are among some places that it is quicker to
// stream them in than to wait for each, and how many places that covers. There are such
// whenever an order roughly follows that of arrival.
func (s *Stack) crowded(places []Place) (extents []extent, covered int) {
	if len(places) < max(warmRows, len(s.batches)) {
		return nil, 0
	}
	extents = Filled(len(s.batches), extent{from: math.MaxInt32})
	for _, p := range places {
		e := &extents[p.Part]
		*e = extent{p.Part, min(e.from, p.Row), max(e.to, p.Row+1), e.wanted + 1}
	}
	extents = slices.DeleteFunc(extents, func(e extent) bool { return e.wanted == 0 || 8*e.wanted < e.to-e.from })
	for _, e := range extents {
		covered += int(e.wanted)
	}
	return extents, covered
}
