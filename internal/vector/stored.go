package vector

import (
	"encoding/binary"
	"math"

	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// A stored batch is its number of rows, its weights and its watermarks as byte
// strings that are empty for nil, and then its columns. It does not hold its types.
//
// A column is its length in eight bytes, so that a reader can skip it, its validity
// bitmap as a byte string, and its values. Numbers are little-endian and of their
// layout's width. Byte strings are all of their lengths, as varints, and
// then all of their bytes.

var le = binary.LittleEndian

// AppendStored adds the rows that count to a record.
func (b *Batch) AppendStored(record []byte) []byte {
	b = b.Dense()
	record = wire.AppendInt(record, b.Len)
	record = appendWords(wire.AppendInt(record, 8*len(b.Weights)), b.Weights)
	record = appendWords(wire.AppendInt(record, 8*len(b.Watermarks)), b.Watermarks)
	for _, c := range b.Columns {
		start := len(record)
		record = c.appendStored(le.AppendUint64(record, 0))
		le.PutUint64(record[start:], uint64(len(record)-start-8))
	}
	return record
}

func (v *Vector) appendStored(record []byte) []byte {
	valid := v.Valid[:min(len(v.Valid), (v.Len()+63)/64)]
	record = appendWords(wire.AppendInt(record, 8*len(valid)), valid)
	switch LayoutOf(v.Type) {
	case BoolLayout:
		for _, x := range v.Bools() {
			record = wire.AppendBool(record, x)
		}
	case IntLayout:
		record = appendWords(record, v.Ints())
	case FloatLayout:
		for _, x := range v.Floats() {
			record = le.AppendUint64(record, math.Float64bits(x))
		}
	case DecimalLayout:
		for _, x := range v.Decimals() {
			record = le.AppendUint64(le.AppendUint64(record, x.Lo), uint64(x.Hi))
		}
	case IntervalLayout:
		for _, x := range v.Intervals() {
			record = le.AppendUint32(le.AppendUint32(record, uint32(x.Months)), uint32(x.Days))
			record = le.AppendUint64(record, uint64(x.Micros))
		}
	case BytesLayout:
		b := v.Bytes()
		for i := range b.Len() {
			record = wire.AppendInt(record, b.Offsets[i+1]-b.Offsets[i])
		}
		record = append(record, b.Data[b.Offsets[0]:b.Offsets[b.Len()]]...)
	}
	return record
}

func appendWords[T int64 | uint64](record []byte, words []T) []byte {
	for _, x := range words {
		record = le.AppendUint64(record, uint64(x))
	}
	return record
}

// ReadStored reads a copy of a stored batch that has the given types. The result is
// of no use if the decoder has an error.
func ReadStored(d *wire.Decoder, types []sql.Type) *Batch {
	return ReadStoredColumns(d, types, FirstColumns(len(types)))
}

// ReadStoredColumns is ReadStored for some of the columns.
func ReadStoredColumns(d *wire.Decoder, types []sql.Type, columns []int) *Batch {
	rows := d.Int()
	// A row takes a byte or more in each column.
	if rows < 0 || rows > math.MaxInt32 || len(types) > 0 && rows > int64(d.Len()) {
		rows = 0
		d.Fail()
	}
	b := NewBatch(nil, int(rows))
	b.Weights, b.Watermarks = readOptional[int64](d, b.Len), readOptional[int64](d, b.Len)
	stored := make([][]byte, len(types))
	for i := range stored {
		if length := d.Raw(8); length != nil {
			stored[i] = d.Raw(int(le.Uint64(length)))
		}
	}
	for _, column := range columns {
		own := wire.NewDecoder(stored[column])
		if b.Columns = append(b.Columns, readColumn(&own, types[column], b.Len)); own.End() != nil {
			d.Fail()
		}
	}
	return b
}

// StoredWidth returns how many columns a stored batch has that is all of a record.
func StoredWidth(record []byte) (columns int) {
	d := wire.NewDecoder(record)
	_, _, _ = d.Int(), d.Bytes(), d.Bytes()
	for length := d.Raw(8); length != nil; length = d.Raw(8) {
		d.Raw(int(le.Uint64(length)))
		columns++
	}
	return columns
}

// readOptional reads a byte string that has n words or none.
func readOptional[T int64 | uint64](d *wire.Decoder, n int) []T {
	switch size := d.Count(); size {
	case 0:
	case 8 * n:
		return readFixed(d, n, 8, func(b []byte) T { return T(le.Uint64(b)) })
	default:
		d.Fail()
	}
	return nil
}

func readFixed[T any](d *wire.Decoder, n, width int, read func([]byte) T) []T {
	data := d.Raw(n * width)
	values := make([]T, len(data)/width)
	for i := range values {
		values[i] = read(data[i*width:])
	}
	return values
}

func readColumn(d *wire.Decoder, t sql.Type, n int) *Vector {
	valid := Bitmap(readOptional[uint64](d, (n+63)/64))
	switch LayoutOf(t) {
	case BoolLayout:
		return Of(t, readFixed(d, n, 1, func(b []byte) bool { return b[0] != 0 }), valid)
	case IntLayout:
		return Of(t, readFixed(d, n, 8, func(b []byte) int64 { return int64(le.Uint64(b)) }), valid)
	case FloatLayout:
		return Of(t, readFixed(d, n, 8, func(b []byte) float64 { return math.Float64frombits(le.Uint64(b)) }), valid)
	case DecimalLayout:
		return Of(t, readFixed(d, n, 16, func(b []byte) value.Decimal {
			return value.Decimal{Lo: le.Uint64(b), Hi: int64(le.Uint64(b[8:]))}
		}), valid)
	case IntervalLayout:
		return Of(t, readFixed(d, n, 16, func(b []byte) value.Interval {
			return value.Interval{Months: int32(le.Uint32(b)), Days: int32(le.Uint32(b[4:])), Micros: int64(le.Uint64(b[8:]))}
		}), valid)
	}
	offsets := []int64{0}
	for i := 0; i < n && d.Err() == nil; i++ {
		offsets = append(offsets, offsets[i]+int64(d.Count()))
	}
	data := d.Raw(int(offsets[len(offsets)-1]))
	return OfBytes(t, Bytes{Offsets: offsets, Data: append(make([]byte, 0, len(data)), data...)}, valid)
}
