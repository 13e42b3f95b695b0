package vector

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// A value of kind Reg, such as a regclass, is an OID in four bytes and then the text that
// shows it. So it sorts as its OID, and is printed without a catalog. One that was read
// from a client has only half of that, the name or the OID, until function.Identify has
// looked up the other.
const oidSize = 4

// RegValue is a value of kind Reg, for AppendValue.
type RegValue struct {
	OID  uint32
	Name string
}

// AppendReg adds a value of kind Reg.
func (b *Builder) AppendReg(oid uint32, name string) {
	b.Bytes.Data = append(binary.BigEndian.AppendUint32(b.Bytes.Data, oid), name...)
	b.Bytes.EndRow()
}

// Reg returns a row of kind Reg, which must not be NULL.
func (v *Vector) Reg(row int) (oid uint32, name []byte) {
	values := v.Bytes()
	return binary.BigEndian.Uint32(values.At(row)), values.At(row)[oidSize:]
}

// OID returns a row of kind Reg or of an integer kind, which must not be NULL.
func (v *Vector) OID(row int) uint32 {
	if v.Type.Kind != sql.Reg {
		return uint32(v.Ints()[row])
	}
	oid, _ := v.Reg(row)
	return oid
}

func (v *Vector) appendRegText(dst []byte, row int) []byte {
	oid, name := v.Reg(row)
	switch {
	case len(name) > 0:
		return append(dst, name...)
	case oid == 0:
		return append(dst, '-')
	}
	return strconv.AppendUint(dst, uint64(oid), 10)
}

// appendFlavoredText is AppendText for a type with a flavor.
func (b *Builder) appendFlavoredText(text []byte) error {
	switch t := b.Type; {
	case t.Kind == sql.BigInt:
		oid, err := parseOID(text, t)
		return push(&b.Ints, int64(oid), err)
	case t.Kind == sql.Reg:
		return b.appendRegText(text)
	case t.IsVector():
		elements := NewBuilder(t.Element(), 0)
		for element := range bytes.FieldsSeq(text) {
			if err := elements.AppendText(element, nil); err != nil {
				return err
			}
		}
		b.appendKeys(elements)
		return nil
	}
	return b.appendString(FitText(nil, text, b.Type))
}

func (b *Builder) appendRegText(text []byte) error {
	switch {
	case string(text) == "-":
		b.AppendReg(0, "")
	case len(text) == 0:
		return sql.Errorf(sql.InvalidName, "invalid name syntax")
	case len(bytes.Trim(text, "0123456789")) > 0:
		b.AppendReg(0, string(text))
	default:
		oid, err := parseOID(text, sql.OID.Type())
		if err != nil {
			return err
		}
		b.AppendReg(oid, "")
	}
	return nil
}

// parseOID takes a negative number for the INT with the same bits, as PostgreSQL does.
func parseOID(text []byte, t sql.Type) (uint32, error) {
	n, err := value.ParseInt(text, sql.BigInt)
	switch {
	case err != nil && sql.AsError(err, "").Code == sql.InvalidTextRepresentation:
		return 0, sql.Errorf(sql.InvalidTextRepresentation, "invalid input syntax for type %s: %q", t, text)
	case err != nil || n < math.MinInt32 || n > math.MaxUint32:
		return 0, sql.Errorf(sql.NumericValueOutOfRange, "value %q is out of range for type %s", text, t)
	}
	return uint32(n), nil
}

// FitText appends what a flavor of TEXT keeps of a text. CHAR(n) is padded, and is left to
// the caller to cut. Without a length it drops the spaces at its end, which mean nothing.
// A name is kept whole, since those of objects have no limit either.
func FitText(dst, text []byte, t sql.Type) []byte {
	switch t.Flavor {
	case sql.Void:
		return dst
	case sql.InternalChar:
		_, size := utf8.DecodeRune(text)
		text = text[:size]
	case sql.Bpchar:
		text = bytes.TrimRight(text, " ")
		return append(append(dst, text...), bytes.Repeat([]byte{' '}, max(t.Length-utf8.RuneCount(text), 0))...)
	}
	return append(dst, text...)
}

func (t *tree) appendVectorText(dst []byte, row int) []byte {
	from, to := t.span(row)
	for i := from; i < to; i++ {
		if i > from {
			dst = append(dst, ' ')
		}
		dst = t.children[0].AppendText(dst, i, nil)
	}
	return dst
}
