package pgformat

import (
	"encoding/binary"
	"math"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Encoder appends the value in a row that is not NULL. Like its zone, it is for one goroutine.
//
// The codecs of pgtype take each value boxed, which allocates and makes them several times
// slower (see BenchmarkCodecs). They are the oracle of the tests instead.
type Encoder func(dst []byte, v *vector.Vector, row int) []byte

// NewEncoder returns the encoder for a type in a format. What it is given must have passed Check.
func NewEncoder(t sql.Type, f Format, zone *value.Zone) Encoder {
	switch {
	case f == Binary:
		return binaryEncoder(t)
	case t.Kind.IsNested():
		texts := memoize(func(v *vector.Vector) *vector.Bytes { return new(v.ToText(zone).Bytes()) })
		return func(dst []byte, v *vector.Vector, row int) []byte { return append(dst, texts(v).At(row)...) }
	}
	return func(dst []byte, v *vector.Vector, row int) []byte { return v.AppendText(dst, row, zone) }
}

// memoize keeps the last result of f, so that a vector is taken apart once for all of its rows.
func memoize[T any](f func(*vector.Vector) T) func(*vector.Vector) T {
	var last *vector.Vector
	var result T
	return func(v *vector.Vector) T {
		if v != last {
			last, result = v, f(v)
		}
		return result
	}
}

func appendInt32(dst []byte, n int) []byte { return binary.BigEndian.AppendUint32(dst, uint32(n)) }

// appendField appends a value after its length, or the length -1 for a NULL.
func (e Encoder) appendField(dst []byte, v *vector.Vector, row int) []byte {
	if dst = appendInt32(dst, -1); v.IsNull(row) {
		return dst
	}
	start := len(dst)
	dst = e(dst, v, row)
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func binaryEncoder(t sql.Type) Encoder {
	switch t.Kind {
	case sql.Boolean:
		return appendBool
	case sql.Real:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(v.Floats()[row])))
		}
	case sql.Double:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return binary.BigEndian.AppendUint64(dst, math.Float64bits(v.Floats()[row]))
		}
	case sql.Numeric:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return appendNumeric(dst, v.Decimals()[row], v.Type.Scale)
		}
	case sql.Interval:
		return appendInterval
	case sql.JSONB:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return v.AppendText(append(dst, jsonbVersion), row, nil)
		}
	case sql.ArrayKind:
		return arrayEncoder(t)
	case sql.StructKind:
		return structEncoder(t)
	case sql.Reg:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return binary.BigEndian.AppendUint32(dst, v.OID(row))
		}
	}
	if t.Flavor == sql.InternalChar {
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return append(v.AppendText(dst, row, nil), 0)[:len(dst)+1]
		}
	}
	if vector.LayoutOf(t) == vector.IntLayout {
		return integerEncoder(infoOf(t).Size, epochOf(t.Kind))
	}
	return func(dst []byte, v *vector.Vector, row int) []byte {
		strings := v.Bytes()
		return append(dst, strings.At(row)...)
	}
}

// epochOf returns the value that is written as 0, of a kind with IntLayout.
func epochOf(k sql.Kind) int64 {
	switch {
	case k == sql.Date:
		return epochDate
	case k.IsTimestamp():
		return epochTimestamp
	}
	return 0
}

func integerEncoder(size int16, epoch int64) Encoder {
	return func(dst []byte, v *vector.Vector, row int) []byte {
		switch n := v.Ints()[row] - epoch; size {
		case 2:
			return binary.BigEndian.AppendUint16(dst, uint16(n))
		case 4:
			return binary.BigEndian.AppendUint32(dst, uint32(n))
		default:
			return binary.BigEndian.AppendUint64(dst, uint64(n))
		}
	}
}

func appendBool(dst []byte, v *vector.Vector, row int) []byte {
	if v.Bools()[row] {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func appendInterval(dst []byte, v *vector.Vector, row int) []byte {
	x := v.Intervals()[row]
	return appendInt32(appendInt32(binary.BigEndian.AppendUint64(dst, uint64(x.Micros)), int(x.Days)), int(x.Months))
}
