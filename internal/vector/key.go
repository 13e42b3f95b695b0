package vector

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// A key is a row as one byte string. Keys compare bytewise as their rows do, and
// decode to exactly the values that were encoded, so one encoding serves to group,
// to sort and to store.
//
// Each value is a marker byte and a payload. Numbers are big-endian with the sign
// bit flipped, and a NULL's payload is as wide as any other's. A byte string has
// each 00 written as 00 FF, and ends with 00 01. Descending order inverts the
// payload.
const (
	nullFirstMarker = 0
	valueMarker     = 1
	nullLastMarker  = 2

	signBit = 1 << 63
)

// IntKeyWidth is how many bytes of a key a value with IntLayout takes.
const IntKeyWidth = 9

// payloadWidths gives, for BytesLayout, only the terminator.
var payloadWidths = [...]int64{
	BytesLayout: 2, BoolLayout: 1, IntLayout: 8, FloatLayout: 8, DecimalLayout: 16, IntervalLayout: 24,
}

// Order is how a column sorts. The zero Order is ascending with NULLs last.
type Order struct{ Descending, NullsFirst bool }

// EncodeKeys returns the key of each of n rows.
func EncodeKeys(columns []*Vector, n int) Bytes { return EncodeSortKeys(columns, nil, n) }

// EncodeSortKeys is EncodeKeys with orders for the first columns. DecodeKeys
// cannot read a descending column.
func EncodeSortKeys(columns []*Vector, orders []Order, n int) Bytes {
	// While the columns are written, ends[i] moves from row i's start to its end.
	offsets := make([]int64, n+1)
	ends := offsets[1:]
	var width, total int64
	for _, c := range columns {
		layout := LayoutOf(c.Type)
		width += 1 + payloadWidths[layout]
		if layout == BytesLayout {
			addStringLengths(ends, c)
		}
	}
	for i, length := range ends {
		ends[i] = total
		total += width + length
	}
	data := make([]byte, total)
	for i, c := range columns {
		var order Order
		if i < len(orders) {
			order = orders[i]
		}
		encodeColumn(data, ends, c, order)
	}
	return Bytes{Offsets: offsets, Data: data}
}

func hasZeroByte(b Bytes) bool {
	return bytes.IndexByte(b.Data[b.Offsets[0]:b.Offsets[b.Len()]], 0) >= 0
}

func addStringLengths(lengths []int64, v *Vector) {
	b := v.Bytes()
	escaped := hasZeroByte(b)
	for i := range lengths {
		if v.IsNull(i) {
			continue
		}
		lengths[i] += b.Offsets[i+1] - b.Offsets[i]
		if escaped {
			lengths[i] += int64(bytes.Count(b.At(i), []byte{0}))
		}
	}
}

// encodeColumn writes row i at data[at[i]] and moves at[i] past it.
func encodeColumn(data []byte, at []int64, v *Vector, order Order) {
	var starts []int64
	if v.Valid != nil || order.Descending {
		starts = append(starts, at...)
	}
	if layout := LayoutOf(v.Type); layout == BytesLayout {
		encodeStrings(data, at, v)
	} else {
		encodeFixed(data, at, v, layout)
	}
	if order.Descending {
		for i, start := range starts {
			for j := start + 1; j < at[i]; j++ {
				data[j] = ^data[j]
			}
		}
	}
	for i := range v.Valid.Nulls(len(at)) {
		clear(data[starts[i]:at[i]])
		if data[starts[i]] = nullLastMarker; order.NullsFirst {
			data[starts[i]] = nullFirstMarker
		}
	}
}

func encodeStrings(data []byte, at []int64, v *Vector) {
	b := v.Bytes()
	escaped := hasZeroByte(b)
	for i, p := range at {
		data[p] = valueMarker
		p++
		switch {
		case v.IsNull(i):
		case escaped:
			for _, c := range b.At(i) {
				data[p] = c
				if p++; c == 0 {
					data[p] = 0xFF
					p++
				}
			}
		default:
			p += int64(copy(data[p:], b.At(i)))
		}
		data[p+1] = 1
		at[i] = p + 2
	}
}

func encodeFixed(data []byte, at []int64, v *Vector, layout Layout) {
	put := binary.BigEndian.PutUint64
	switch layout {
	case BoolLayout:
		for i, x := range v.Bools() {
			if x {
				data[at[i]+1] = 1
			}
		}
	case IntLayout:
		for i, x := range v.Ints() {
			binary.BigEndian.PutUint64(data[at[i]+1:], uint64(x)^signBit)
		}
	case FloatLayout:
		for i, x := range v.Floats() {
			put(data[at[i]+1:], OrderedFloat(x))
		}
	case DecimalLayout:
		for i, x := range v.Decimals() {
			put(data[at[i]+1:], uint64(x.Hi)^signBit)
			put(data[at[i]+9:], x.Lo)
		}
	case IntervalLayout:
		// The length comes first; months and days then tell equal lengths apart.
		for i, x := range v.Intervals() {
			days, clock := value.SplitTimestamp(x.Micros)
			put(data[at[i]+1:], uint64(days+30*int64(x.Months)+int64(x.Days))^signBit)
			put(data[at[i]+9:], uint64(clock))
			put(data[at[i]+17:], uint64(uint32(x.Months))<<32|uint64(uint32(x.Days)))
		}
	}
	width := 1 + payloadWidths[layout]
	for i, p := range at {
		data[p] = valueMarker
		at[i] = p + width
	}
}

// OrderedFloat maps floats to integers of the same order, with -0 before 0 and
// one NaN after everything.
func OrderedFloat(x float64) uint64 {
	if math.IsNaN(x) {
		x = math.NaN()
	}
	bits := math.Float64bits(x)
	if bits&signBit != 0 {
		return ^bits
	}
	return bits | signBit
}

// AppendIntKey appends the key of a value with IntLayout.
func AppendIntKey(key []byte, x int64) []byte {
	return binary.BigEndian.AppendUint64(append(key, valueMarker), uint64(x)^signBit)
}

// IntKey reads the value with IntLayout with which key starts. It returns false
// for a NULL.
func IntKey(key []byte) (int64, bool) {
	return int64(binary.BigEndian.Uint64(key[1:]) ^ signBit), key[0] == valueMarker
}

// DecodeKeys returns the first len(types) columns of the keys.
func DecodeKeys(keys Bytes, types []sql.Type) []*Vector {
	at := append([]int64(nil), keys.Offsets[:keys.Len()]...)
	columns := make([]*Vector, len(types))
	for c, t := range types {
		columns[c] = DecodeAt(keys.Data, at, t)
	}
	return columns
}

// decodeColumn reads row i's payload at data[at[i]] and moves at[i] past it.
func decodeColumn(data []byte, at []int64, t sql.Type, valid Bitmap) *Vector {
	switch LayoutOf(t) {
	case BoolLayout:
		return decodeFixed(data, at, t, valid, func(p []byte) bool { return p[0] != 0 })
	case IntLayout:
		return decodeFixed(data, at, t, valid, func(p []byte) int64 {
			return int64(binary.BigEndian.Uint64(p) ^ signBit)
		})
	case FloatLayout:
		return decodeFixed(data, at, t, valid, func(p []byte) float64 {
			bits := binary.BigEndian.Uint64(p)
			if bits&signBit == 0 {
				return math.Float64frombits(^bits)
			}
			return math.Float64frombits(bits ^ signBit)
		})
	case DecimalLayout:
		return decodeFixed(data, at, t, valid, func(p []byte) value.Decimal {
			return value.Decimal{Hi: int64(binary.BigEndian.Uint64(p) ^ signBit), Lo: binary.BigEndian.Uint64(p[8:])}
		})
	case IntervalLayout:
		return decodeFixed(data, at, t, valid, decodeInterval)
	default:
		return decodeStrings(data, at, t, valid)
	}
}

func decodeFixed[T Fixed](data []byte, at []int64, t sql.Type, valid Bitmap, read func([]byte) T) *Vector {
	width := payloadWidths[LayoutOf(t)]
	out := make([]T, len(at))
	for i, p := range at {
		if valid.Get(i) {
			out[i] = read(data[p:])
		}
		at[i] = p + width
	}
	return Of(t, out, valid)
}

func decodeInterval(p []byte) value.Interval {
	x := value.Interval{Months: int32(binary.BigEndian.Uint32(p[16:])), Days: int32(binary.BigEndian.Uint32(p[20:]))}
	days := int64(binary.BigEndian.Uint64(p)^signBit) - 30*int64(x.Months) - int64(x.Days)
	x.Micros = days*value.Day + int64(binary.BigEndian.Uint64(p[8:]))
	return x
}

func decodeStrings(data []byte, at []int64, t sql.Type, valid Bitmap) *Vector {
	out := MakeBytes(len(at), estimateStrings(data, at))
	for i, p := range at {
		if !valid.Get(i) {
			out.EndRow()
			at[i] = p + payloadWidths[BytesLayout]
			continue
		}
		for {
			end := p + int64(bytes.IndexByte(data[p:], 0))
			out.Data = append(out.Data, data[p:end]...)
			if p = end + 2; data[end+1] != 0xFF {
				break
			}
			out.Data = append(out.Data, 0)
		}
		out.EndRow()
		at[i] = p
	}
	return OfBytes(t, out, valid)
}

// estimateStrings returns a little more than the length of some byte strings, going by a
// sample. Growing to it would take longer than decoding them.
func estimateStrings(data []byte, at []int64) (size int) {
	stride := len(at)/64 + 1
	for i := 0; i < len(at); i += stride {
		size += max(0, bytes.IndexByte(data[at[i]:], 0)) * stride
	}
	return min(size+size/4, len(data))
}

// KeyLength returns how many bytes of a key its first values take, which have the
// given types.
func KeyLength(key []byte, types []sql.Type) (n int) {
	for _, t := range types {
		layout := LayoutOf(t)
		if layout == BytesLayout && key[n] == valueMarker {
			n += bytes.Index(key[n+1:], []byte{0, 1})
		}
		n += 1 + int(payloadWidths[layout])
	}
	return n
}
