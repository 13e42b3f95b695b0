package vector

import (
	"bytes"
	"cmp"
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
	escaped := make([]bool, len(columns))
	for i, c := range columns {
		layout := LayoutOf(c.Type)
		width += 1 + payloadWidths[layout]
		if layout == BytesLayout {
			escaped[i] = hasZeroByte(c.Bytes())
			addStringLengths(ends, c, escaped[i])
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
		encodeColumn(data, ends, c, order, escaped[i])
	}
	return Bytes{Offsets: offsets, Data: data}
}

func hasZeroByte(b Bytes) bool {
	return bytes.IndexByte(b.Data[b.Offsets[0]:b.Offsets[b.Len()]], 0) >= 0
}

func addStringLengths(lengths []int64, v *Vector, escaped bool) {
	b := v.Bytes()
	starts, ends := b.Offsets[:len(lengths)], b.Offsets[1:][:len(lengths)]
	for i := range lengths {
		lengths[i] += ends[i] - starts[i]
	}
	for i := range v.Valid.Nulls(len(lengths)) {
		lengths[i] -= ends[i] - starts[i]
	}
	for i := 0; escaped && i < len(lengths); i++ {
		if !v.IsNull(i) {
			lengths[i] += int64(bytes.Count(b.At(i), []byte{0}))
		}
	}
}

// encodeColumn writes row i at data[at[i]] and moves at[i] past it.
func encodeColumn(data []byte, at []int64, v *Vector, order Order, escaped bool) {
	layout := LayoutOf(v.Type)
	var starts []int64
	if order.Descending && layout != IntLayout {
		starts = append(starts, at...)
	}
	switch {
	case layout == IntLayout:
		encodeInts(data, at, v.Ints(), order.Descending)
	case layout != BytesLayout:
		encodeFixed(data, at, v, layout)
	case escaped:
		encodeEscaped(data, at, v)
	default:
		encodeStrings(data, at, v)
	}
	for i, start := range starts {
		invert(data[start+1 : at[i]])
	}
	for i := range v.Valid.Nulls(len(at)) {
		null := data[at[i]-1-payloadWidths[layout] : at[i]]
		clear(null)
		if null[0] = nullLastMarker; order.NullsFirst {
			null[0] = nullFirstMarker
		}
	}
}

func invert(b []byte) {
	for ; len(b) >= 8; b = b[8:] {
		binary.LittleEndian.PutUint64(b, ^binary.LittleEndian.Uint64(b))
	}
	for i := range b {
		b[i] = ^b[i]
	}
}

func encodeInts(data []byte, at, values []int64, descending bool) {
	flip := uint64(signBit)
	if descending {
		flip = ^flip
	}
	at = at[:len(values)]
	for i, x := range values {
		p := at[i]
		key := data[p : p+IntKeyWidth : p+IntKeyWidth]
		key[0] = valueMarker
		binary.BigEndian.PutUint64(key[1:], uint64(x)^flip)
		at[i] = p + IntKeyWidth
	}
}

// encodeStrings is for strings without a zero byte.
func encodeStrings(data []byte, at []int64, v *Vector) {
	b := v.Bytes()
	for i, p := range at {
		data[p] = valueMarker
		if p++; v.Valid.Get(i) {
			s := b.At(i)
			end := p + int64(len(s))
			copy(data[p:end], s)
			p = end
		}
		data[p+1] = 1
		at[i] = p + 2
	}
}

func encodeEscaped(data []byte, at []int64, v *Vector) {
	b := v.Bytes()
	for i, p := range at {
		data[p] = valueMarker
		if p++; v.Valid.Get(i) {
			for _, c := range b.At(i) {
				data[p] = c
				if p++; c == 0 {
					data[p] = 0xFF
					p++
				}
			}
		}
		data[p+1] = 1
		at[i] = p + 2
	}
}

func encodeFixed(data []byte, at []int64, v *Vector, layout Layout) {
	switch layout {
	case BoolLayout:
		for i, x := range v.Bools() {
			if x {
				data[at[i]+1] = 1
			}
		}
	case FloatLayout:
		for i, x := range v.Floats() {
			binary.BigEndian.PutUint64(data[at[i]+1:], orderedFloat(x))
		}
	case DecimalLayout:
		for i, x := range v.Decimals() {
			binary.BigEndian.PutUint64(data[at[i]+1:], uint64(x.Hi)^signBit)
			binary.BigEndian.PutUint64(data[at[i]+9:], x.Lo)
		}
	case IntervalLayout:
		// The length comes first; months and days then tell equal lengths apart.
		for i, x := range v.Intervals() {
			days, clock := value.SplitTimestamp(x.Micros)
			binary.BigEndian.PutUint64(data[at[i]+1:], uint64(days+30*int64(x.Months)+int64(x.Days))^signBit)
			binary.BigEndian.PutUint64(data[at[i]+9:], uint64(clock))
			binary.BigEndian.PutUint64(data[at[i]+17:], uint64(uint32(x.Months))<<32|uint64(uint32(x.Days)))
		}
	}
	width := 1 + payloadWidths[layout]
	for i, p := range at {
		data[p] = valueMarker
		at[i] = p + width
	}
}

// orderedFloat maps floats to integers of the same order, with -0 before 0 and
// one NaN after everything.
func orderedFloat(x float64) uint64 {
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

// PutIntKey is AppendIntKey for room that is there.
func PutIntKey(key []byte, x int64) {
	binary.BigEndian.PutUint64(key[1:IntKeyWidth], uint64(x)^signBit)
	key[0] = valueMarker
}

// IntKey reads the value with IntLayout with which key starts. It returns false
// for a NULL.
func IntKey(key []byte) (int64, bool) {
	return int64(binary.BigEndian.Uint64(key[1:]) ^ signBit), key[0] == valueMarker
}

// AppendStringKey appends the key of a value with BytesLayout.
func AppendStringKey(key, s []byte) []byte {
	key = append(key, valueMarker)
	for zero := bytes.IndexByte(s, 0); zero >= 0; zero = bytes.IndexByte(s, 0) {
		key, s = append(append(key, s[:zero]...), 0, 0xFF), s[zero+1:]
	}
	return append(append(key, s...), 0, 1)
}

// CompareStringKey compares a value with BytesLayout and the key of another.
func CompareStringKey(s, key []byte) int {
	payload := key[1 : len(key)-2]
	for i, c := range s {
		switch {
		case i == len(payload):
			return 1
		case c != payload[i]:
			return cmp.Compare(c, payload[i])
		case c == 0:
			payload = payload[1:] // the rest is one byte further on
		}
	}
	return cmp.Compare(len(s), len(payload))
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
