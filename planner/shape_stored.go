package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/window"
)

// AppendStored adds a shape to a record. It is a stored format:
//
//	append-only, bounded, shuffled, whether it has a key, the key's length and columns
//	the number of columns, and for each:
//		name, type, kind of time, delay, grouped
//		the first column with the same windows, or -1 if it has none
//		if that is this one: their kind, size, slide, offset, zone and lateness
//
// A type is the name of its kind, precision, scale, length and dropped digits, and then an
// array's element or a struct's fields with their names.
func (s Shape) AppendStored(record []byte) []byte {
	for _, flag := range []bool{s.AppendOnly, s.Bounded, s.Shuffled, s.Key != nil} {
		record = wire.AppendBool(record, flag)
	}
	record = wire.AppendInt(record, len(s.Key))
	for _, column := range s.Key {
		record = wire.AppendInt(record, column)
	}
	record = wire.AppendInt(record, len(s.Columns))
	for i, c := range s.Columns {
		t, w := c.Time, c.Time.Window
		record = appendType(wire.AppendBytes(record, c.Name), c.Type)
		record = wire.AppendBool(wire.AppendInt(wire.AppendInt(record, int(t.Kind)), t.Delay), t.Grouped)
		first := slices.IndexFunc(s.Columns, func(o Column) bool { return w != nil && o.Time.Window == w })
		if record = wire.AppendInt(record, first); first == i {
			for _, x := range []int64{int64(w.Kind), w.Size, w.Slide, w.Offset} {
				record = wire.AppendInt(record, x)
			}
			record = wire.AppendInt(wire.AppendBytes(record, zoneName(w.Spec)), w.Lateness)
		}
	}
	return record
}

func appendType(record []byte, t sql.Type) []byte {
	record = wire.AppendBytes(record, t.Kind.String())
	for _, x := range []int{t.Precision, t.Scale, t.Length, t.DroppedDigits} {
		record = wire.AppendInt(record, x)
	}
	if t.Kind == sql.ArrayKind {
		return appendType(record, t.Element())
	}
	if t.Kind == sql.StructKind {
		record = wire.AppendInt(record, len(t.Fields()))
		for _, f := range t.Fields() {
			record = appendType(wire.AppendBytes(record, f.Name), f.Type)
		}
	}
	return record
}

// ReadShape reads what AppendStored added.
func ReadShape(d *wire.Decoder) Shape {
	s := Shape{AppendOnly: d.Bool(), Bounded: d.Bool(), Shuffled: d.Bool()}
	if d.Bool() {
		s.Key = []int{}
	}
	for range d.Count() {
		s.Key = append(s.Key, int(d.Int()))
	}
	for i := range d.Count() {
		c := Column{Name: string(d.Bytes()), Type: readType(d), Time: Time{Kind: TimeKind(d.Int()), Delay: d.Int(), Grouped: d.Bool()}}
		if first := int(d.Int()); first == i {
			c.Time.Window = readWindowing(d)
		} else if first >= 0 && first < i {
			c.Time.Window = s.Columns[first].Time.Window
		}
		s.Columns = append(s.Columns, c)
	}
	if slices.ContainsFunc(s.Key, func(column int) bool { return column < 0 || column >= len(s.Columns) }) {
		d.Fail()
	}
	return s
}

func readWindowing(d *wire.Decoder) *Windowing {
	w := &Windowing{Spec: window.Spec{Kind: window.Kind(d.Int()), Size: d.Int(), Slide: d.Int(), Offset: d.Int()}}
	if name := string(d.Bytes()); name != "" {
		var err error
		if w.Zone, err = value.LoadZone(name); err != nil {
			d.Fail()
		}
	}
	w.Lateness = d.Int()
	return w
}

func readType(d *wire.Decoder) sql.Type {
	kind, known := sql.KindNamed(string(d.Bytes()))
	t := sql.Type{Kind: kind, Precision: int(d.Int()), Scale: int(d.Int()), Length: int(d.Int()), DroppedDigits: int(d.Int())}
	switch {
	case !known:
		d.Fail()
	case kind == sql.ArrayKind:
		return sql.ArrayOf(readType(d))
	case kind == sql.StructKind:
		var fields []sql.StructField
		// Each of many nested structs could claim all bytes that are left.
		for n := d.Count(); len(fields) < n && d.Err() == nil; {
			fields = append(fields, sql.StructField{Name: string(d.Bytes()), Type: readType(d)})
		}
		return sql.StructOf(fields)
	}
	return t
}
