package format

import (
	"bytes"
	"unicode/utf8"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// converter is the second pass of decoding. Each common type has a loop for the
// values that programs write, and leaves the rest to appendCell.
type converter struct {
	*table
	times   timeFormat
	zone    *value.Zone
	scratch []byte
}

// convert returns a slot's cells as a vector, and notes the faults.
func (c *converter) convert(slot int, t sql.Type) *vector.Vector {
	if t.Kind == sql.Text && t.Length == 0 {
		if v := c.texts(slot, t); v != nil {
			return v
		}
	}
	b := vector.NewBuilder(t, c.rows())
	switch {
	case t.Kind.IsInteger():
		c.integers(b, slot)
	case t.Kind.IsTimestamp() && t.DroppedDigits == 0 && c.times.pattern == nil:
		c.timestamps(b, slot)
	default:
		for row := range c.rows() {
			c.appendCell(b, row, slot)
		}
	}
	return b.Finish()
}

func (t *table) cell(row, slot int) cell { return t.cells[row*len(t.columns)+slot] }

func (c *converter) integers(b *vector.Builder, slot int) {
	least, most := value.IntRange(b.Type.Kind)
	for row := range c.rows() {
		cell := c.cell(row, slot)
		if n, ok := shortInt(c.data, int(cell.start), int(cell.end)); ok && n >= least && n <= most {
			b.Ints = append(b.Ints, n)
		} else {
			c.appendCell(b, row, slot)
		}
	}
}

func (c *converter) timestamps(b *vector.Builder, slot int) {
	zone := c.zone
	if b.Type.Kind == sql.Timestamp {
		zone = nil
	}
	parser := value.NewISOParser(zone)
	for row := range c.rows() {
		cell := c.cell(row, slot)
		if micros, ok := parser.Parse(c.data[cell.start:cell.end]); ok {
			b.Ints = append(b.Ints, micros)
		} else {
			c.appendCell(b, row, slot)
		}
	}
}

// texts copies a column of text and checks the encoding of all of it at once. It
// returns nil if a value is not valid.
func (c *converter) texts(slot int, t sql.Type) *vector.Vector {
	rows, size := c.rows(), 0
	for row := range rows {
		cell := c.cell(row, slot)
		size += int(cell.end - cell.start)
	}
	out := vector.MakeBytes(rows, size)
	var valid vector.Bitmap
	for row := range rows {
		cell := c.cell(row, slot)
		switch text := c.data[cell.start:cell.end]; {
		case cell.kind == nullCell:
			valid.SetNull(row, rows)
		case len(text) > 0 && !utf8.RuneStart(text[0]):
			// It might complete a character that the row before left open.
			return nil
		case cell.kind < escapedCell:
			out.Data = append(out.Data, text...)
		default:
			out.Data = c.appendDecoded(out.Data, cell)
		}
		out.EndRow()
	}
	if !utf8.Valid(out.Data) || bytes.IndexByte(out.Data, 0) >= 0 {
		return nil
	}
	return vector.OfBytes(t, out, valid)
}

// appendDecoded appends the value of an escapedCell or a doubledCell.
func (c *converter) appendDecoded(dst []byte, cell cell) []byte {
	if cell.kind == doubledCell {
		return appendUndoubled(dst, c.data, cell)
	}
	return appendUnescaped(dst, c.data[cell.start:cell.end])
}

// appendCell adds any cell to a column of any type.
func (c *converter) appendCell(b *vector.Builder, row, slot int) {
	cell := c.cell(row, slot)
	text := c.data[cell.start:cell.end]
	// Programs that quote every field write "" for a missing number.
	if cell.kind == nullCell || cell.kind == fieldCell && len(text) == 0 && b.Type.Kind != sql.Text && b.Type.Kind != sql.Bytea {
		b.AppendNull()
		return
	}
	if cell.kind >= escapedCell {
		c.scratch = c.appendDecoded(c.scratch[:0], cell)
		text = c.scratch
	}
	if err := c.appendValue(b, text, cell.kind); err != nil {
		b.AppendNull()
		c.faults = append(c.faults, connector.Fault{Row: row, Column: c.columns[slot], Err: err})
	}
}

func (c *converter) appendValue(b *vector.Builder, text []byte, from cellKind) error {
	switch to := b.Type.Kind; {
	case to == sql.Text:
	case from == nestedCell:
		return sql.Errorf(sql.DatatypeMismatch, "a JSON object or array cannot be read as %s", b.Type).
			WithHint("A TEXT column takes it as it is written.")
	case to == sql.Bytea && (from == numberCell || from == boolCell):
		return sql.Errorf(sql.DatatypeMismatch, "only a JSON string can be read as bytea")
	case to.IsInteger():
		text = wholeNumber(text)
	case to.IsTimestamp() || to == sql.Date:
		return c.times.appendTime(b, text, c.zone)
	}
	return b.AppendText(text, c.zone)
}

// wholeNumber turns 3.0 into 3. Data frames write an integer column that way once
// it has a NULL.
func wholeNumber(text []byte) []byte {
	if whole, fraction, ok := bytes.Cut(text, []byte(".")); ok && len(whole) > 0 && len(bytes.TrimLeft(fraction, "0")) == 0 {
		return whole
	}
	return text
}
