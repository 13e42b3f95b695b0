package vector

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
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

// FromLayoutBuffers undoes LayoutArray, given the array's length and its buffers, which are aligned
// and may go on with those of other arrays. It returns those others, and nil for buffers that hold no
// such array. The vector shares their memory.
func FromLayoutBuffers(t sql.Type, n int, buffers [][]byte) (_ *Vector, rest [][]byte) {
	layout, count := LayoutOf(t), 2
	if layout == BytesLayout {
		count++
	}
	if len(buffers) < count {
		return nil, nil
	} else if n == 0 {
		return Nulls(t, 0), buffers[count:]
	}
	bits, values, rest := buffers[0], buffers[1], buffers[count:]
	if n > 8*len(values) || len(bits) > 0 && n > 8*len(bits) {
		return nil, nil
	}
	var valid Bitmap
	if len(bits) > 0 {
		valid = make(Bitmap, (n+63)/64)
		bitutil.CopyBitmap(bits, 0, n, reinterpret[byte](valid), 0)
	}
	switch layout {
	case BoolLayout:
		bools := make([]bool, n)
		for i := range bools {
			bools[i] = bitutil.BitIsSet(values, i)
		}
		return Of(t, bools, valid), rest
	case IntLayout:
		return fixedOf[int64](t, n, values, valid), rest
	case FloatLayout:
		return fixedOf[float64](t, n, values, valid), rest
	case DecimalLayout:
		return fixedOf[value.Decimal](t, n, values, valid), rest
	case IntervalLayout:
		return fixedOf[value.Interval](t, n, values, valid), rest
	}
	offsets := reinterpret[int64](values)
	if len(offsets) <= n || offsets[0] < 0 || offsets[n] > int64(len(buffers[2])) || !slices.IsSorted(offsets[:n+1]) {
		return nil, nil
	}
	return OfBytes(t, Bytes{Offsets: offsets[:n+1], Data: buffers[2]}, valid), rest
}

func fixedOf[T Fixed](t sql.Type, n int, buffer []byte, valid Bitmap) *Vector {
	if values := reinterpret[T](buffer); len(values) >= n {
		return Of(t, values[:n], valid)
	}
	return nil
}
