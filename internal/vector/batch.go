package vector

import (
	"math"
	"slices"
)

// Batch is a run of changes: rows, each inserted or deleted some number of times.
type Batch struct {
	Columns []*Vector
	// Len is the length of the columns, of which there may be none.
	Len int
	// Selected lists, ascending, the rows that count; nil means all. A filter sets
	// it so that only the columns that are needed later get copied.
	Selected []int32
	// Weights says how often each row is inserted or, if negative, deleted. It is
	// nil when every row is inserted once.
	Weights []int64
	// Watermarks holds, for each row, the watermark that its partition had just
	// before it. It is nil when no row's event time is behind that watermark.
	Watermarks []int64
	Origin     Origin
}

// Origin leads from a batch's rows back to the records that they were decoded
// from. The zero Origin knows nothing.
type Origin struct {
	// Records returns the place and the bytes of a chunk's i-th record.
	Records func(i int) (place string, record []byte)

	first int     // the record of row 0, when rows is nil
	rows  []int32 // the record of each row
}

// Record returns the place and the bytes of a row's record. Records must be set.
func (o Origin) Record(row int) (place string, record []byte) { return o.Records(o.index(row)) }

func (o Origin) index(row int) int {
	if o.rows != nil {
		return int(o.rows[row])
	}
	return o.first + row
}

func (o Origin) take(rows []int32) Origin {
	if o.Records == nil {
		return o
	}
	taken := make([]int32, len(rows))
	for i, r := range rows {
		taken[i] = int32(o.index(int(r)))
	}
	return Origin{Records: o.Records, rows: taken}
}

// NewBatch returns a batch that inserts each of n rows once.
func NewBatch(columns []*Vector, n int) *Batch { return &Batch{Columns: columns, Len: n} }

// Rows returns the number of rows that count.
func (b *Batch) Rows() int {
	if b.Selected != nil {
		return len(b.Selected)
	}
	return b.Len
}

// Weight returns the weight of a row.
func (b *Batch) Weight(row int) int64 {
	if b.Weights == nil {
		return 1
	}
	return b.Weights[row]
}

// Retracts reports whether any row has a negative weight, be it selected or not.
func (b *Batch) Retracts() bool {
	return slices.ContainsFunc(b.Weights, func(weight int64) bool { return weight < 0 })
}

// Size returns about how many bytes the batch keeps alive.
func (b *Batch) Size() int {
	const overhead = 128
	size := overhead + 8*(len(b.Weights)+len(b.Watermarks))
	for _, c := range b.Columns {
		size += overhead + c.Size()
	}
	return size
}

// Pick returns the same rows with only the given columns.
func (b *Batch) Pick(columns []int) *Batch {
	out := *b
	out.Columns = Pick(b.Columns, columns)
	return &out
}

// Select returns the batch narrowed to some of the rows that count, numbered
// from 0 to Rows. It copies no column.
func (b *Batch) Select(rows []int32) *Batch {
	if len(rows) == b.Rows() {
		return b
	}
	out := *b
	switch {
	case rows == nil:
		out.Selected = []int32{}
	case b.Selected != nil:
		out.Selected = Gather(b.Selected, rows)
	default:
		out.Selected = rows
	}
	return &out
}

// Dense returns the rows that count as a batch with no selection.
func (b *Batch) Dense() *Batch {
	if b.Selected == nil {
		return b
	}
	return b.Take(b.Selected)
}

// Replace returns the rows that count with other columns, each Rows long.
func (b *Batch) Replace(columns []*Vector) *Batch {
	out := *b
	out.Columns = nil
	dense := out.Dense()
	dense.Columns = columns
	return dense
}

// Take returns a copy of the given rows, whether or not they are selected.
func (b *Batch) Take(rows []int32) *Batch {
	out := &Batch{
		Columns:    make([]*Vector, len(b.Columns)),
		Len:        len(rows),
		Weights:    Gather(b.Weights, rows),
		Watermarks: Gather(b.Watermarks, rows),
		Origin:     b.Origin.take(rows),
	}
	for i, c := range b.Columns {
		out.Columns[i] = c.Take(rows)
	}
	return out
}

// Slice returns rows [from, to) of those that count. It shares their memory if
// the batch is dense, and only then may it have nil for a column.
func (b *Batch) Slice(from, to int) *Batch {
	if from == 0 && to == b.Rows() {
		return b
	}
	if b.Selected != nil {
		return b.Take(b.Selected[from:to])
	}
	out := &Batch{Columns: make([]*Vector, len(b.Columns)), Len: to - from, Origin: b.Origin}
	for i, c := range b.Columns {
		if c != nil {
			out.Columns[i] = c.Slice(from, to)
		}
	}
	if b.Weights != nil {
		out.Weights = b.Weights[from:to]
	}
	if b.Watermarks != nil {
		out.Watermarks = b.Watermarks[from:to]
	}
	if b.Origin.rows != nil {
		out.Origin.rows = b.Origin.rows[from:to]
	}
	out.Origin.first += from
	return out
}

// ConcatBatches joins one or more batches into a dense one.
func ConcatBatches(batches []*Batch) *Batch {
	if len(batches) == 1 {
		return batches[0].Dense()
	}
	dense := make([]*Batch, len(batches))
	out := &Batch{Columns: make([]*Vector, len(batches[0].Columns))}
	for i, b := range batches {
		dense[i] = b.Dense()
		out.Len += dense[i].Len
	}
	parts := make([]*Vector, len(dense))
	for c := range out.Columns {
		for i, b := range dense {
			parts[i] = b.Columns[c]
		}
		out.Columns[c] = Concat(parts)
	}
	at := 0
	for _, b := range dense {
		place(&out.Weights, b.Weights, at, out.Len, 1)
		place(&out.Watermarks, b.Watermarks, at, out.Len, math.MinInt64)
		at += b.Len
	}
	return out
}

// place copies part into a column of n rows, which stays nil for as long as all
// of its parts are.
func place(column *[]int64, part []int64, at, n int, missing int64) {
	if part == nil {
		return
	}
	if *column == nil {
		*column = Filled(n, missing)
	}
	copy((*column)[at:], part)
}

// Pick returns what a list by column has for the given columns.
func Pick[T any](all []T, columns []int) []T {
	out := make([]T, len(columns))
	for i, c := range columns {
		out[i] = all[c]
	}
	return out
}

// Filled returns n copies of x.
func Filled[T any](n int, x T) []T {
	out := make([]T, n)
	for i := range out {
		out[i] = x
	}
	return out
}

// Sequence returns 0, 1, ..., n-1.
func Sequence(n int) []int32 {
	out := make([]int32, n)
	for i := range out {
		out[i] = int32(i)
	}
	return out
}

// CountRows returns the number of rows that count in all of the batches.
func CountRows(batches []*Batch) int {
	n := 0
	for _, b := range batches {
		n += b.Rows()
	}
	return n
}

// TotalSize returns the Size of some batches together.
func TotalSize(batches []*Batch) (bytes int) {
	for _, b := range batches {
		bytes += b.Size()
	}
	return bytes
}

// FirstColumns returns the numbers of the first n columns.
func FirstColumns(n int) []int {
	columns := make([]int, n)
	for i := range columns {
		columns[i] = i
	}
	return columns
}
