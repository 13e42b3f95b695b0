package vector

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

var sixteenBytes = &arrow.FixedSizeBinaryType{ByteWidth: 16}

// LayoutArray returns the vector as it lies in memory, in an array whose type tells only its Layout.
// Unlike Arrow it is exact for every value, and converts none.
func (v *Vector) LayoutArray() arrow.Array {
	buffers, nulls := make([]*memory.Buffer, 2, 3), v.Valid.countNulls(v.Len())
	if nulls > 0 {
		buffers[0] = bufferOf(v.Valid)
	}
	var t arrow.DataType
	switch LayoutOf(v.Type) {
	case BoolLayout:
		t, buffers[1] = arrow.FixedWidthTypes.Boolean, bufferOf(packBools(v.Bools()))
	case IntLayout:
		t, buffers[1] = arrow.PrimitiveTypes.Int64, bufferOf(v.Ints())
	case FloatLayout:
		t, buffers[1] = arrow.PrimitiveTypes.Float64, bufferOf(v.Floats())
	case DecimalLayout:
		t, buffers[1] = sixteenBytes, bufferOf(v.Decimals())
	case IntervalLayout:
		t, buffers[1] = sixteenBytes, bufferOf(v.Intervals())
	case BytesLayout:
		strings := v.Bytes()
		t, buffers = arrow.BinaryTypes.LargeBinary, append(buffers[:1], bufferOf(strings.Offsets), bufferOf(strings.Data))
	}
	return array.MakeFromData(array.NewData(t, v.Len(), buffers, nil, nulls, 0))
}

// FromLayoutArray undoes LayoutArray. The two share memory, as with FromArrow.
func FromLayoutArray(a arrow.Array, t sql.Type) *Vector {
	if a.Len() == 0 {
		return Nulls(t, 0)
	}
	switch LayoutOf(t) {
	case BoolLayout:
		bools, packed := make([]bool, a.Len()), a.(*array.Boolean)
		for i := range bools {
			bools[i] = packed.Value(i)
		}
		return Of(t, bools, validityOf(a))
	case IntLayout:
		return fixedOf[int64](a, t)
	case FloatLayout:
		return fixedOf[float64](a, t)
	case DecimalLayout:
		return fixedOf[value.Decimal](a, t)
	case IntervalLayout:
		return fixedOf[value.Interval](a, t)
	}
	return OfBytes(t, bytesOf(a.Data()), validityOf(a))
}

func fixedOf[T Fixed](a arrow.Array, t sql.Type) *Vector {
	return Of(t, reinterpret[T](a.Data().Buffers()[1].Bytes())[a.Data().Offset():][:a.Len()], validityOf(a))
}
