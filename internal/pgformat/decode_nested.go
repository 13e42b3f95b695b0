package pgformat

import (
	"bytes"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// nest makes d the decoder of an array or a struct. The parts are gathered in columns of
// their own, and put together once for all rows.
func (d *decoder) nest(f Format, zone *value.Zone, rows int) {
	if d.t.Kind == sql.ArrayKind {
		d.parts, d.read = []*decoder{newDecoder(d.t.Element(), f, zone, rows)}, d.readArrayText
		if f == Binary {
			d.read = d.readArray
		} else if d.t.IsVector() {
			d.read = d.readVectorText
		}
		return
	}
	for _, field := range d.t.Fields() {
		d.parts = append(d.parts, newDecoder(field.Type, f, zone, rows))
	}
	if d.read = d.readStructText; f == Binary {
		d.read = d.readStruct
	}
}

// endRow makes a row of the parts that were read since the last one.
func (d *decoder) endRow() {
	end := 0
	if d.t.Kind == sql.ArrayKind {
		end = d.parts[0].values.Len()
	}
	d.values.Ints = append(d.values.Ints, int64(end))
}

func (d *decoder) readArrayText(text []byte) error {
	defer d.endRow()
	_, dimensions := elementsOf(d.t)
	return value.SplitArray(text, dimensions > 1, d.parts[0].add)
}

func (d *decoder) readVectorText(text []byte) error {
	defer d.endRow()
	for element := range bytes.FieldsSeq(text) {
		if err := d.parts[0].add(element); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) readStructText(text []byte) error {
	defer d.endRow()
	return value.SplitRecord(text, len(d.parts), func(i int, field []byte) error { return d.parts[i].add(field) })
}

// fields is the rest of a nested value or a row in the binary format.
type fields struct {
	data []byte
	// short says that something was to be read beyond the end.
	short bool
}

func (f *fields) take(n int) (taken []byte) {
	if n < 0 || n > len(f.data) {
		f.data, f.short = nil, true
		return nil
	}
	taken, f.data = f.data[:n], f.data[n:]
	return taken
}

func (f *fields) int32() int {
	if data := f.take(4); data != nil {
		return int(signed(data))
	}
	return 0
}

// value reads a length and as many bytes. It returns nil for a NULL.
func (f *fields) value() []byte {
	if n := f.int32(); n != -1 {
		return f.take(n)
	}
	return nil
}

// end returns an error unless a value of type t took exactly the bytes that there were.
func (f *fields) end(t sql.Type) error {
	if f.short || len(f.data) > 0 {
		return malformed(t.String(), "Its length does not match its parts.")
	}
	return nil
}

// checkOID refuses a part of a nested value that says it has another type than t.
func checkOID(oid uint32, t sql.Type) error {
	own := Describe(t).OID
	if oid == own {
		return nil
	}
	// Text has several names.
	if said, err := TypeOf(oid); err == nil && said.Kind == sql.Text && t.Kind == sql.Text {
		return nil
	}
	return sql.Errorf(sql.DatatypeMismatch, "binary data has a part of type %d instead of the expected %d (%s)", oid, own, t)
}

// readArray reads what arrayEncoder writes.
func (d *decoder) readArray(data []byte) error {
	f := fields{data: data}
	dimensions, flags, oid := f.int32(), f.int32(), uint32(f.int32())
	leaf, depth := elementsOf(d.t)
	switch {
	case f.short:
		return f.end(d.t)
	case flags != 0 && flags != 1:
		return malformed(d.t.String(), "Its flags are invalid.")
	case dimensions != 0 && dimensions != depth:
		return malformed(d.t.String(), "It has %d dimensions, not %d.", dimensions, depth)
	}
	if err := checkOID(oid, leaf); err != nil {
		return err
	}
	// Subscripts start at 1 whatever the bounds say, as some drivers put 0 there.
	bounds, elements := f.take(8*dimensions), min(dimensions, 1)
	for i := 0; i < len(bounds) && elements > 0; i += 8 {
		length := int(signed(bounds[i : i+4]))
		if elements *= length; length < 0 || elements > len(data) {
			return malformed(d.t.String(), "It has fewer elements than its dimensions need.")
		}
	}
	if elements == 0 || f.short {
		d.endRow()
	} else if err := d.readElements(&f, bounds); err != nil {
		return err
	}
	return f.end(d.t)
}

func (d *decoder) readElements(f *fields, bounds []byte) (err error) {
	for range signed(bounds[:4]) {
		if len(bounds) > 8 {
			err = d.parts[0].readElements(f, bounds[8:])
		} else if element := f.value(); element == nil && d.t.IsVector() {
			err = malformed(d.t.String(), "One of its elements is NULL or missing.")
		} else {
			err = d.parts[0].add(element)
		}
		if err != nil {
			return err
		}
	}
	d.endRow()
	return nil
}

// readStruct reads what structEncoder writes.
func (d *decoder) readStruct(data []byte) error {
	f := fields{data: data}
	if n := f.int32(); n != len(d.parts) {
		return sql.Errorf(sql.DatatypeMismatch, "wrong number of columns: %d, expected %d", n, len(d.parts))
	}
	for _, field := range d.parts {
		oid, data := uint32(f.int32()), f.value()
		if f.short {
			break
		}
		if err := checkOID(oid, field.t); err != nil {
			return err
		}
		if err := field.add(data); err != nil {
			return err
		}
	}
	d.endRow()
	return f.end(d.t)
}
