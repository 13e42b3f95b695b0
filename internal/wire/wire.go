// Package wire reads and writes the fields of stored records.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed is the error of bytes that are not the record that they should be.
var ErrMalformed = errors.New("a stored record is malformed")

// AppendInt adds an integer to a record.
func AppendInt[T ~int | ~int32 | ~int64 | ~uint32 | ~uint64](record []byte, x T) []byte {
	return binary.AppendVarint(record, int64(x))
}

// AppendBool adds a truth value to a record.
func AppendBool(record []byte, x bool) []byte {
	if x {
		return append(record, 1)
	}
	return append(record, 0)
}

// AppendBytes adds a byte string to a record.
func AppendBytes[T ~string | ~[]byte](record []byte, x T) []byte {
	return append(AppendInt(record, len(x)), x...)
}

// NumberKey returns a number that is not negative as eight big-endian bytes, which sort
// as the numbers do.
func NumberKey[T int64 | uint64](n T) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// Decoder reads a record's fields in order. After an error all of them are zero.
type Decoder struct {
	rest []byte
	err  error
}

// NewDecoder returns a decoder at the start of a record.
func NewDecoder(record []byte) Decoder { return Decoder{rest: record} }

// Fail marks the record as malformed.
func (d *Decoder) Fail() { d.rest, d.err = nil, ErrMalformed }

// Int reads what AppendInt wrote.
func (d *Decoder) Int() int64 {
	x, n := binary.Varint(d.rest)
	if n <= 0 {
		d.Fail()
		return 0
	}
	d.rest = d.rest[n:]
	return x
}

// Count reads the number of things that follow, each of which takes a byte or more.
func (d *Decoder) Count() int {
	n := d.Int()
	if n < 0 || n > int64(len(d.rest)) {
		d.Fail()
		return 0
	}
	return int(n)
}

// Bool reads what AppendBool wrote.
func (d *Decoder) Bool() bool {
	b := d.Raw(1)
	return len(b) == 1 && b[0] != 0
}

// Bytes reads what AppendBytes wrote. The result is part of the record.
func (d *Decoder) Bytes() []byte { return d.Raw(d.Count()) }

// Raw reads n bytes, which are part of the record.
func (d *Decoder) Raw(n int) []byte {
	if n < 0 || n > len(d.rest) {
		d.Fail()
		return nil
	}
	field := d.rest[:n:n]
	d.rest = d.rest[n:]
	return field
}

// Len returns how many bytes are left.
func (d *Decoder) Len() int { return len(d.rest) }

// Rest reads all that is left, which is part of the record.
func (d *Decoder) Rest() []byte { return d.Raw(len(d.rest)) }

// Err returns ErrMalformed if a field could not be read.
func (d *Decoder) Err() error { return d.err }

// End is Err for a record that should have been read to its end.
func (d *Decoder) End() error {
	if len(d.rest) > 0 {
		d.Fail()
	}
	return d.err
}
