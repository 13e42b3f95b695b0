package pgformat

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// decoder reads values of one type, in one format, into a vector. Values in the text format
// must be valid UTF-8 without a NUL. After an error it can only be finished.
type decoder struct {
	t sql.Type
	// read adds a value that is not NULL.
	read func(data []byte) error
	// values holds what has been read or, of a nested type, which rows are NULL. For an array
	// it also has where each row ends among the elements.
	values vector.Builder
	// parts read an array's elements or a struct's fields.
	parts []*decoder
}

func newDecoder(t sql.Type, f Format, zone *value.Zone, rows int) *decoder {
	d := &decoder{t: t}
	switch d.reset(rows); {
	case t.Kind.IsNested():
		d.nest(f, zone, rows)
	case f == Binary:
		d.read = binaryReader(&d.values)
	default:
		d.read = textReader(&d.values, zone)
	}
	return d
}

func (d *decoder) reset(rows int) {
	if d.t.Kind.IsNested() {
		d.values = *vector.NewBuilder(sql.BigInt.Type(), rows)
	} else {
		// The next values will be about as long as the last.
		size := len(d.values.Bytes.Data)
		d.values = *vector.NewBuilder(d.t, rows)
		d.values.Bytes.Data = slices.Grow(d.values.Bytes.Data, size+size/32)
	}
	for _, part := range d.parts {
		part.reset(rows)
	}
}

// add reads a value, which is nil if it is NULL.
func (d *decoder) add(data []byte) error {
	if data == nil {
		d.addNull()
		return nil
	}
	return d.read(data)
}

func (d *decoder) addNull() {
	d.values.AppendNull()
	switch d.t.Kind {
	case sql.ArrayKind:
		d.values.Ints[len(d.values.Ints)-1] = int64(d.parts[0].values.Len())
	case sql.StructKind:
		for _, field := range d.parts {
			field.addNull()
		}
	}
}

// finish returns the first rows, which are whole even if a later one has failed. The decoder
// must be reset before it reads more.
func (d *decoder) finish(rows int) *vector.Vector {
	v := d.values.Finish().Slice(0, rows)
	switch d.t.Kind {
	case sql.ArrayKind:
		offsets := append([]int64{0}, v.Ints()...)
		return vector.ArrayOf(d.parts[0].finish(int(offsets[rows])), offsets, nil).With(d.t, v.Valid)
	case sql.StructKind:
		fields := make([]*vector.Vector, len(d.parts))
		for i, field := range d.parts {
			fields[i] = field.finish(rows)
		}
		return vector.StructOf(d.t, fields, rows, v.Valid)
	}
	return v
}

func textReader(b *vector.Builder, zone *value.Zone) func([]byte) error {
	if b.Type == sql.Text.Type() {
		return bytesReader(b)
	}
	if t := b.Type; t.Kind.IsTimestamp() && t.DroppedDigits == 0 {
		iso := value.NewISOParser(zone)
		if t.Kind == sql.Timestamp {
			iso = value.NewISOParser(nil)
		}
		return func(text []byte) error {
			micros, ok := iso.Parse(text)
			if !ok {
				return b.AppendText(text, zone)
			}
			b.Ints = append(b.Ints, micros)
			return nil
		}
	}
	return func(text []byte) error { return b.AppendText(text, zone) }
}

func malformed(typeName, detail string, args ...any) error {
	return sql.Errorf(sql.InvalidBinaryRepresentation, "incorrect binary data format for type %s", typeName).WithDetail(detail, args...)
}

// binaryReader checks the length of a value, if its type has a fixed one, before it reads it.
func binaryReader(b *vector.Builder) func([]byte) error {
	read, size := uncheckedReader(b), int(infoOf(b.Type).Size)
	if size < 0 || b.Type.Kind == sql.Text {
		return read
	}
	return func(data []byte) error {
		if len(data) != size {
			return malformed(b.Type.String(), "It takes %d bytes, not %d.", size, len(data))
		}
		return read(data)
	}
}

func uncheckedReader(b *vector.Builder) func([]byte) error {
	switch t := b.Type; t.Kind {
	case sql.Boolean:
		return func(data []byte) error { return push(&b.Bools, data[0] != 0) }
	case sql.SmallInt, sql.Int, sql.BigInt:
		if t.Flavor != sql.Plain {
			return func(data []byte) error { return push(&b.Ints, int64(binary.BigEndian.Uint32(data))) }
		}
		return func(data []byte) error { return push(&b.Ints, signed(data)) }
	case sql.Reg:
		return func(data []byte) error {
			b.AppendReg(binary.BigEndian.Uint32(data), "")
			return nil
		}
	case sql.Real:
		return func(data []byte) error {
			return push(&b.Floats, float64(math.Float32frombits(binary.BigEndian.Uint32(data))))
		}
	case sql.Double:
		return func(data []byte) error { return push(&b.Floats, math.Float64frombits(binary.BigEndian.Uint64(data))) }
	case sql.Numeric:
		var text []byte
		return func(data []byte) (err error) {
			if text, err = appendNumericText(text[:0], data); err != nil {
				return err
			}
			return b.AppendText(text, nil)
		}
	case sql.Date:
		return timeReader(b, value.MinDate, value.MaxDate)
	case sql.Time:
		return timeReader(b, 0, value.Day)
	case sql.Timestamp, sql.TimestampTZ:
		return timeReader(b, value.MinTimestamp, value.MaxTimestamp)
	case sql.Interval:
		return func(data []byte) error {
			return push(&b.Intervals, value.Interval{Micros: signed(data[:8]), Days: int32(signed(data[8:12])), Months: int32(signed(data[12:]))})
		}
	case sql.Bytea, sql.UUID:
		return bytesReader(b)
	case sql.JSON, sql.JSONB:
		return func(data []byte) error { return appendJSON(b, data) }
	}
	if b.Type.Flavor == sql.InternalChar {
		return func(char []byte) error { return b.AppendText(bytes.TrimSuffix(char, []byte{0}), nil) }
	}
	return func(text []byte) error { return b.AppendText(text, nil) }
}

func bytesReader(b *vector.Builder) func([]byte) error {
	return func(data []byte) error {
		b.Bytes.Append(data)
		return nil
	}
}

func push[T any](s *[]T, x T) error {
	*s = append(*s, x)
	return nil
}

// signed reads an integer of 2, 4 or 8 bytes.
func signed(data []byte) int64 {
	switch len(data) {
	case 2:
		return int64(int16(binary.BigEndian.Uint16(data)))
	case 4:
		return int64(int32(binary.BigEndian.Uint32(data)))
	}
	return int64(binary.BigEndian.Uint64(data))
}

// timeReader reads a date, a time or a timestamp. PostgreSQL's infinities are out of range.
func timeReader(b *vector.Builder, least, most int64) func([]byte) error {
	epoch := epochOf(b.Type.Kind)
	return func(data []byte) error {
		n := signed(data)
		if n < least-epoch || n > most-epoch {
			return sql.Errorf(sql.DatetimeFieldOverflow, "%s out of range", b.Type.Kind)
		}
		return push(&b.Ints, value.RoundToPrecision(n+epoch, b.Type))
	}
}

func appendJSON(b *vector.Builder, data []byte) error {
	if b.Type.Kind == sql.JSONB {
		if len(data) == 0 || data[0] != jsonbVersion {
			return malformed("jsonb", "It must begin with the version number %d.", jsonbVersion)
		}
		data = data[1:]
	}
	if err := vector.CheckEncoding(data); err != nil {
		return err
	}
	return b.AppendText(data, nil)
}
