package format

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Both passes repeat for a column of arrays or structs. Its cells, which are known to be
// well formed, are scanned into a table of their own, with a row for each element or a
// slot for each field, and that table is converted as any other.

// column returns a slot's cells as an Arrow array, and notes the faults.
func (c *converter) column(slot int, col *column) arrow.Array {
	if col.inferred && col.encoding.form == plainForm {
		c.refuseLosses(slot, col.typ)
	}
	switch kind := col.typ.Kind; {
	case col.encoding.form != plainForm:
		return c.encoded(slot, col).Arrow()
	case kind.IsJSON():
		return c.documents(slot).Arrow()
	case !kind.IsNested() || !c.isJSON:
		return c.convert(slot, col.typ).Arrow()
	case kind == sql.ArrayKind:
		return c.arrays(slot, col)
	}
	return c.structs(slot, col)
}

// documents returns the text of JSON values. In a JSON record a string is one, with its quotes.
func (c *converter) documents(slot int) *vector.Vector {
	b := vector.NewBuilder(sql.JSON.Type(), c.rows())
	size := 0
	for row := range c.rows() {
		cell := c.cell(row, slot)
		cell.keepQuotes()
		size += int(cell.end - cell.start)
	}
	b.Bytes.Data = make([]byte, 0, size)
	for row := range c.rows() {
		if cell := c.cell(row, slot); c.isJSON && cell.kind != nullCell && c.isOrdinary(c.data[cell.start:cell.end]) {
			b.Bytes.Append(c.data[cell.start:cell.end])
		} else {
			c.appendCell(b, row, slot)
		}
	}
	return b.Finish()
}

// isOrdinary reports whether a value that has been scanned is sure to be a valid JSONB,
// which spares parsing it. The grammar says nothing of characters, or of the size of numbers.
func (c *converter) isOrdinary(text []byte) bool {
	const shorterThanAnyLimit = 15_000
	return !c.longExponent && len(text) < shorterThanAnyLimit && (c.ascii || utf8.Valid(text)) && !bytes.Contains(text, []byte(`\u`))
}

// within returns a converter for the parts of a column's values.
func (c *converter) within(parts *schema) *converter {
	t := newTable(c.data, parts.stored, len(parts.columns))
	t.longExponent, t.ascii = c.longExponent, c.ascii
	return &converter{table: t, times: c.times, numbers: c.numbers, zone: c.zone, isJSON: true, stops: c.stops}
}

// scanner returns a scanner for values that are known to be well formed.
func (c *converter) scanner() jsonScanner {
	return jsonScanner{data: c.data, marks: c.stops, end: len(c.data)}
}

// opens reports whether a cell is an array or an object that starts with the given
// bracket. Any other value but null is a fault.
func (c *converter) opens(row, slot int, bracket byte, t sql.Type) bool {
	cell := c.cell(row, slot)
	if cell.kind == nestedCell && c.data[cell.start] == bracket {
		return true
	}
	if cell.kind != nullCell {
		wanted := map[byte]string{'[': "array", '{': "object"}[bracket]
		c.fault(row, slot, sql.Errorf(sql.DatatypeMismatch, "only a JSON %s can be read as %s", wanted, t))
	}
	return false
}

func (c *converter) fault(row, slot int, err error) {
	c.faults = append(c.faults, connector.Fault{Row: row, Column: c.columns[slot], Err: err})
}

// spoil makes a value NULL, and notes the fault of a part of it unless one has been noted.
func (c *converter) spoil(valid *vector.Bitmap, row, slot int, err error, format string, part any) {
	if valid.Get(row) {
		valid.SetNull(row, c.rows())
		c.fault(row, slot, sql.AsError(err, sql.DataException).Prefixed(format, part))
	}
}

func (c *converter) arrays(slot int, col *column) arrow.Array {
	inner, s := c.within(col.parts), c.scanner()
	defer inner.release()
	offsets := make([]int64, c.rows()+1)
	var valid vector.Bitmap
	for row := range c.rows() {
		if c.opens(row, slot, '[', col.typ) {
			s.elements(*c.cell(row, slot), inner.table)
		} else {
			valid.SetNull(row, c.rows())
		}
		offsets[row+1] = int64(inner.rows())
	}
	elements := inner.column(0, &col.parts.columns[0])
	slices.SortStableFunc(inner.faults, byRow)
	for _, f := range inner.faults {
		after, _ := slices.BinarySearch(offsets, int64(f.Row)+1)
		c.spoil(&valid, after-1, slot, f.Err, "element %d: ", int64(f.Row)-offsets[after-1]+1)
	}
	return vector.ArrowList(col.typ, elements, offsets, valid)
}

func (c *converter) structs(slot int, col *column) arrow.Array {
	inner := c.within(col.parts)
	defer inner.release()
	s := newRecordScanner(inner.table, c.stops, col.parts, false)
	defer s.close()
	s.end, s.inner = len(c.data), true
	var valid vector.Bitmap
	for row := range c.rows() {
		start := int(c.cell(row, slot).start)
		if cells := inner.addRow(start); c.opens(row, slot, '{', col.typ) {
			s.object(start, cells)
		} else {
			valid.SetNull(row, c.rows())
		}
	}
	fields := make([]arrow.Array, len(col.parts.columns))
	for i := range fields {
		fields[i] = inner.column(i, &col.parts.columns[i])
	}
	for _, f := range inner.faults {
		c.spoil(&valid, f.Row, slot, f.Err, "field %q: ", col.parts.columns[f.Column].name)
	}
	return vector.ArrowStruct(col.typ, fields, c.rows(), valid)
}

// elements adds a row to t for each element of an array that has been scanned.
func (s *jsonScanner) elements(array cell, t *table) {
	for i := s.skipSpace(int(array.start) + 1); i < int(array.end)-1; {
		end, kind := s.value(i, 0)
		element := cell{start: int32(i), end: int32(end), kind: kind}
		if kind == stringCell || kind == escapedCell {
			element.start, element.end = element.start+1, element.end-1
		}
		t.addRow(i)[0] = element
		i = s.skipSpace(s.skipSpace(end) + 1)
	}
}

func byRow(a, b connector.Fault) int { return a.Row - b.Row }
