package vector

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// DecodeKeys returns the first len(types) columns of the keys.
func DecodeKeys(keys Bytes, types []sql.Type) []*Vector {
	at := append([]int64(nil), keys.Offsets[:keys.Len()]...)
	columns := make([]*Vector, len(types))
	for c, t := range types {
		columns[c] = DecodeAt(keys.Data, at, t)
	}
	return columns
}

// IsKey reports whether bytes from elsewhere are the key of some types, which DecodeKeys takes on trust.
// It does not look into arrays, structs or JSONB.
func IsKey(key []byte, types []sql.Type) bool {
	for _, t := range types {
		layout := LayoutOf(t)
		width := 1 + int(payloadWidths[layout])
		if layout == BytesLayout && len(key) > 0 && key[0] == valueMarker {
			escaped, _, _ := bytes.Cut(key[1:], []byte{0, 1})
			if bytes.Count(escaped, []byte{0}) != bytes.Count(escaped, []byte{0, 0xFF}) {
				return false
			}
			width += len(escaped)
		}
		if len(key) < width {
			return false
		}
		key = key[width:]
	}
	return len(key) == 0
}

// decodeInts is DecodeAt for IntLayout, in one pass.
func decodeInts(data []byte, at []int64, t sql.Type) *Vector {
	var valid Bitmap
	out := make([]int64, len(at))
	for i, p := range at {
		if p == Absent {
			valid.SetNull(i, len(at))
			continue
		}
		if key := data[p : p+IntKeyWidth : p+IntKeyWidth]; key[0] == valueMarker {
			out[i] = int64(binary.BigEndian.Uint64(key[1:]) ^ signBit)
		} else {
			valid.SetNull(i, len(at))
		}
		at[i] = p + IntKeyWidth
	}
	return Of(t, out, valid)
}

// decodeColumn reads row i's payload at data[at[i]] and moves at[i] past it. It is for
// all layouts but IntLayout.
func decodeColumn(data []byte, at []int64, t sql.Type, valid Bitmap) *Vector {
	switch LayoutOf(t) {
	case BoolLayout:
		return decodeFixed(data, at, t, valid, func(p []byte) bool { return p[0] != 0 })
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
	out, ends := make([]byte, 0, estimateStrings(data, at)+copyWidth), make([]int64, len(at)+1)
	for i := 0; i < len(at); i++ {
		if valid == nil {
			if i += copyStrings(out[:cap(out)], ends[i:], data, at[i:]); i == len(at) {
				break
			}
			out = out[:ends[i]]
		}
		if valid.Get(i) {
			out, at[i] = appendString(out, data, at[i])
		} else {
			at[i] += payloadWidths[BytesLayout]
		}
		ends[i+1] = int64(len(out))
	}
	return OfBytes(t, Bytes{Offsets: ends, Data: out[:ends[len(at)]]}, valid)
}

// appendString decodes the payload at data[p], and returns where it ends.
func appendString(out, data []byte, p int64) ([]byte, int64) {
	for {
		end := p + int64(bytes.IndexByte(data[p:], 0))
		out = append(out, data[p:end]...)
		if p = end + 2; data[end+1] != 0xFF {
			return out, p
		}
		out = append(out, 0)
	}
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
