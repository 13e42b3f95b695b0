package vector

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

const nanosPerMicro = 1000

// Arrow returns the vector as an array of the type that ArrowField gives. The two
// share memory where their layouts agree, and the array need not be released.
func (v *Vector) Arrow() arrow.Array {
	switch {
	case v.Type.Kind.IsNested():
		return v.nestedArrow()
	case v.Type.Kind == sql.JSONB:
		return v.ToJSON(nil).Arrow()
	case v.Type.Kind == sql.Reg:
		return v.ToText(nil).Arrow()
	}
	buffers := make([]*memory.Buffer, 2, 3)
	nulls := v.Valid.countNulls(v.Len())
	if nulls > 0 {
		buffers[0] = bufferOf(v.Valid)
	}
	switch v.Type.Kind {
	case sql.Boolean:
		buffers[1] = bufferOf(packBools(v.Bools()))
	case sql.SmallInt:
		buffers[1] = bufferOf(convert[int16](v.Ints()))
	case sql.Int, sql.Date:
		buffers[1] = bufferOf(convert[int32](v.Ints()))
	case sql.BigInt, sql.Time, sql.Timestamp, sql.TimestampTZ:
		buffers[1] = bufferOf(v.Ints())
	case sql.Numeric:
		buffers[1] = bufferOf(v.Decimals())
	case sql.Real:
		buffers[1] = bufferOf(convert[float32](v.Floats()))
	case sql.Double:
		buffers[1] = bufferOf(v.Floats())
	case sql.Interval:
		buffers[1] = bufferOf(toNanoIntervals(v.Intervals()))
	case sql.UUID:
		buffers[1] = bufferOf(packUUIDs(v.Bytes()))
	default:
		strings := v.Bytes()
		buffers = append(buffers[:1], bufferOf(strings.Offsets), bufferOf(strings.Data))
	}
	return array.MakeFromData(array.NewData(arrowType(v.Type), v.Len(), buffers, nil, nulls, 0))
}

// FromArrow returns an array as a vector of type t, which must be what TypeOf says
// of it, modifiers apart. The two share memory where their layouts agree, so the
// array's must be Go's own and never change. Text is not checked; see CheckText.
func FromArrow(a arrow.Array, t sql.Type) (*Vector, error) { return fromArrow(a, t, nil) }

// fromArrow takes the rows that are not in use for NULL.
func fromArrow(a arrow.Array, t sql.Type, used Bitmap) (*Vector, error) {
	if extension, ok := a.(array.ExtensionArray); ok {
		a = extension.Storage()
	}
	found, ok := sqlType(a.DataType())
	if found.Kind == sql.Text && (t.Kind == sql.Unknown || t.Kind.IsJSON()) {
		found = t
	}
	if !ok || found.Kind != t.Kind || found.Scale != t.Scale || t.Kind == sql.StructKind && len(found.Fields()) != len(t.Fields()) {
		return nil, sql.Errorf(sql.DatatypeMismatch, "an Arrow array of type %s cannot be read as %s", a.DataType(), t)
	}
	if a.Len() == 0 {
		return Nulls(t, 0), nil
	}
	valid := validityOf(a).And(used)
	switch a := a.(type) {
	case array.ListLike:
		return fromList(a, t, valid)
	case *array.Struct:
		return fromStruct(a, t, valid)
	case *array.Boolean:
		bools := make([]bool, a.Len())
		for i := range bools {
			bools[i] = a.Value(i)
		}
		return Of(t, bools, valid), nil
	case *array.Int16:
		return Of(t, convert[int64](a.Values()), valid), nil
	case *array.Int32:
		return Of(t, convert[int64](a.Values()), valid), nil
	case *array.Date32:
		return Of(t, convert[int64](a.Values()), valid), nil
	case *array.Int64:
		return Of(t, a.Values(), valid), nil
	case *array.Time64:
		return Of(t, reinterpret[int64](a.Values()), valid), nil
	case *array.Timestamp:
		return fromTimestamps(a, t, valid)
	case *array.Decimal128:
		return Of(t, reinterpret[value.Decimal](a.Values()), valid), nil
	case *array.Float32:
		return Of(t, convert[float64](a.Values()), valid), nil
	case *array.Float64:
		return Of(t, a.Values(), valid), nil
	case *array.MonthDayNanoInterval:
		return Of(t, fromNanoIntervals(a.MonthDayNanoIntervalValues()), valid), nil
	}
	if t.Kind.IsJSON() {
		return fromJSON(bytesOf(a.Data()), t, valid)
	}
	return OfBytes(t, bytesOf(a.Data()), valid), nil
}

func (b Bitmap) countNulls(n int) int {
	if b == nil {
		return 0
	}
	nulls := 0
	for _, word := range b[:n/64] {
		nulls += bits.OnesCount64(^word)
	}
	if n%64 != 0 {
		nulls += bits.OnesCount64(^b[n/64] << (64 - n%64))
	}
	return nulls
}

// validityOf copies an array's bitmap, which need not start or end at a word.
func validityOf(a arrow.Array) Bitmap {
	if a.NullN() == 0 {
		return nil
	}
	valid := make(Bitmap, (a.Len()+63)/64)
	bitutil.CopyBitmap(a.NullBitmapBytes(), a.Data().Offset(), a.Len(), reinterpret[byte](valid), 0)
	return valid
}

func packBools(bools []bool) []byte {
	packed := make([]byte, (len(bools)+7)/8)
	for i, set := range bools {
		var bit byte // without a branch, which data would mispredict
		if set {
			bit = 1
		}
		packed[i/8] |= bit << (i % 8)
	}
	return packed
}

// packUUIDs gives every row its 16 bytes, which a NULL may lack.
func packUUIDs(ids Bytes) []byte {
	packed := make([]byte, uuidSize*ids.Len())
	for i := range ids.Len() {
		copy(packed[uuidSize*i:][:uuidSize], ids.At(i))
	}
	return packed
}

func bytesOf(data arrow.ArrayData) Bytes {
	from, to := data.Offset(), data.Offset()+data.Len()
	buffer := func(i int) []byte {
		if b := data.Buffers()[i]; b != nil {
			return b.Bytes()
		}
		return nil
	}
	switch data.DataType().ID() {
	case arrow.FIXED_SIZE_BINARY:
		offsets := make([]int64, data.Len()+1)
		for i := range offsets {
			offsets[i] = int64(uuidSize * (from + i))
		}
		return Bytes{Offsets: offsets, Data: buffer(1)}
	case arrow.STRING, arrow.BINARY:
		return Bytes{Offsets: convert[int64](reinterpret[int32](buffer(1))[from : to+1]), Data: buffer(2)}
	}
	return Bytes{Offsets: reinterpret[int64](buffer(1))[from : to+1], Data: buffer(2)}
}

func fromTimestamps(a *array.Timestamp, t sql.Type, valid Bitmap) (*Vector, error) {
	counts := reinterpret[int64](a.Values())
	unit := a.DataType().(*arrow.TimestampType).Unit
	if unit == arrow.Microsecond {
		return Of(t, counts, valid), nil
	}
	micros := make([]int64, len(counts))
	size := int64(unit.Multiplier()) / nanosPerMicro
	for i, n := range counts {
		switch {
		case !valid.Get(i):
		case unit == arrow.Nanosecond:
			micros[i] = n / nanosPerMicro
			if n%nanosPerMicro < 0 {
				micros[i]--
			}
		case n < value.MinTimestamp/size || n > value.MaxTimestamp/size:
			return nil, outOfRange(t)
		default:
			micros[i] = n * size
		}
	}
	return Of(t, micros, valid), nil
}

func toNanoIntervals(intervals []value.Interval) []arrow.MonthDayNanoInterval {
	out := make([]arrow.MonthDayNanoInterval, len(intervals))
	for i, iv := range intervals {
		// Nanoseconds reach only 292 years. Past that, an equal interval stands in.
		if iv.Micros > math.MaxInt64/nanosPerMicro || iv.Micros < math.MinInt64/nanosPerMicro {
			iv = iv.Normal()
		}
		out[i] = arrow.MonthDayNanoInterval{Months: iv.Months, Days: iv.Days, Nanoseconds: iv.Micros * nanosPerMicro}
	}
	return out
}

func fromNanoIntervals(intervals []arrow.MonthDayNanoInterval) []value.Interval {
	out := make([]value.Interval, len(intervals))
	for i, iv := range intervals {
		out[i] = value.Interval{Months: iv.Months, Days: iv.Days, Micros: iv.Nanoseconds / nanosPerMicro}
	}
	return out
}

type arrowNumber interface {
	~int16 | ~int32 | ~int64 | ~float32 | ~float64
}

func convert[To, From arrowNumber](s []From) []To {
	out := make([]To, len(s))
	for i, x := range s {
		out[i] = To(x)
	}
	return out
}

func bufferOf[T any](s []T) *memory.Buffer { return memory.NewBufferBytes(reinterpret[byte](s)) }

// reinterpret views a slice's memory as elements of another pointer-free type.
// Bitmaps and decimals agree with Arrow's only on little-endian machines.
func reinterpret[To, From any](s []From) []To {
	var to To
	var from From
	n := uintptr(len(s)) * unsafe.Sizeof(from) / unsafe.Sizeof(to)
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&s[0])), n)
}

// Record returns a dense batch as an Arrow record that shares its memory.
func (b *Batch) Record(schema *arrow.Schema) arrow.RecordBatch {
	columns := make([]arrow.Array, len(b.Columns))
	for i, c := range b.Columns {
		columns[i] = c.Arrow()
	}
	return array.NewRecordBatch(schema, columns, int64(b.Len))
}
