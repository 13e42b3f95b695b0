package vector

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

// AppendText adds the value that text spells in one of PostgreSQL's input forms.
// A TIMESTAMPTZ without an offset is read in zone. On error it adds nothing.
func (b *Builder) AppendText(text []byte, zone *value.Zone) error {
	if b.Type.Flavor != sql.Plain {
		return b.appendFlavoredText(text)
	}
	switch t := b.Type; t.Kind {
	case sql.Boolean:
		x, err := value.ParseBool(text)
		return push(&b.Bools, x, err)
	case sql.SmallInt, sql.Int, sql.BigInt:
		x, err := value.ParseInt(text, t.Kind)
		return push(&b.Ints, x, err)
	case sql.Numeric:
		x, err := value.ParseDecimal(text, t)
		return push(&b.Decimals, x, err)
	case sql.Real, sql.Double:
		x, err := value.ParseFloat(text, t.Kind)
		return push(&b.Floats, x, err)
	case sql.Date:
		x, err := value.ParseDate(text)
		return push(&b.Ints, x, err)
	case sql.Time:
		x, err := value.ParseTime(text)
		return push(&b.Ints, value.RoundToPrecision(x, t), err)
	case sql.Timestamp:
		x, err := value.ParseTimestamp(text)
		return push(&b.Ints, value.RoundToPrecision(x, t), err)
	case sql.TimestampTZ:
		x, err := value.ParseTimestampTZ(text, zone)
		return push(&b.Ints, value.RoundToPrecision(x, t), err)
	case sql.Interval:
		x, err := value.ParseInterval(text)
		return push(&b.Intervals, x, err)
	case sql.Bytea:
		data, err := value.ParseBytea(b.Bytes.Data, text)
		if err == nil {
			b.Bytes.Data = data
			b.Bytes.EndRow()
		}
		return err
	case sql.UUID:
		id, err := value.ParseUUID(text)
		if err == nil {
			b.Bytes.Append(id[:])
		}
		return err
	case sql.JSON, sql.JSONB:
		return b.appendJSONText(text)
	case sql.ArrayKind:
		return b.appendArrayText(text, zone)
	case sql.StructKind:
		return b.appendStructText(text, zone)
	}
	return b.appendString(text)
}

// push appends x unless there is an error, which it passes on.
func push[T any](s *[]T, x T, err error) error {
	if err == nil {
		*s = append(*s, x)
	}
	return err
}

func (b *Builder) appendString(text []byte) error {
	if err := CheckEncoding(text); err != nil {
		return err
	}
	if limit := b.Type.Length; limit > 0 && len(text) > limit {
		excess := text
		for range limit {
			_, size := utf8.DecodeRune(excess)
			excess = excess[size:]
		}
		// The standard lets spaces be cut off silently.
		if len(bytes.TrimLeft(excess, " ")) > 0 {
			return sql.Errorf(sql.StringDataRightTruncation, "value too long for type %s", b.Type)
		}
		text = text[:len(text)-len(excess)]
	}
	b.Bytes.Append(text)
	return nil
}

// AppendText appends a row in PostgreSQL's output form, showing a TIMESTAMPTZ in
// zone. For a NULL it appends nothing.
func (v *Vector) AppendText(dst []byte, row int, zone *value.Zone) []byte {
	if v.IsNull(row) {
		return dst
	}
	switch v.Type.Kind {
	case sql.Boolean:
		return value.AppendBool(dst, v.Bools()[row])
	case sql.SmallInt, sql.Int, sql.BigInt:
		return strconv.AppendInt(dst, v.Ints()[row], 10)
	case sql.Numeric:
		return value.AppendDecimal(dst, v.Decimals()[row], v.Type.Scale)
	case sql.Real, sql.Double:
		return value.AppendFloat(dst, v.Floats()[row], v.Type.Kind)
	case sql.Date:
		return value.AppendDate(dst, v.Ints()[row])
	case sql.Time:
		return value.AppendTime(dst, v.Ints()[row])
	case sql.Timestamp:
		return value.AppendTimestamp(dst, v.Ints()[row])
	case sql.TimestampTZ:
		return value.AppendTimestampTZ(dst, v.Ints()[row], zone)
	case sql.Interval:
		return value.AppendInterval(dst, v.Intervals()[row])
	}
	strings := v.Bytes()
	switch v.Type.Kind {
	case sql.Bytea:
		return value.AppendBytea(dst, strings.At(row))
	case sql.UUID:
		return value.AppendUUID(dst, strings.At(row))
	case sql.JSONB:
		return jsonb.Value(strings.At(row)).AppendJSON(dst)
	case sql.Reg:
		return v.appendRegText(dst, row)
	case sql.ArrayKind, sql.StructKind:
		t := v.Slice(row, row+1).tree()
		return t.appendText(dst, 0, zone)
	}
	return append(dst, strings.At(row)...)
}

// CheckText returns an error if a row of a text vector is not valid UTF-8 or
// holds a NUL. Arrays and structs are checked within, and other types pass.
func (v *Vector) CheckText() error {
	for _, part := range v.parts() {
		if err := part.CheckText(); err != nil {
			return err
		}
	}
	if v.Type.Kind != sql.Text && v.Type.Kind != sql.Unknown {
		return nil
	}
	strings := v.Bytes()
	for row := range strings.Len() {
		if err := CheckEncoding(strings.At(row)); err != nil && !v.IsNull(row) {
			return err
		}
	}
	return nil
}

// CheckEncoding returns an error if text is not valid UTF-8 or holds a NUL.
func CheckEncoding(text []byte) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRune(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return sql.Errorf(sql.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, text[0])
		}
		text = text[size:]
	}
}
