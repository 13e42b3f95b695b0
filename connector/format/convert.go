package format

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// converter is the second pass of decoding. Each common type has a loop for the
// values that programs write, and leaves the rest to appendCell.
type converter struct {
	*table
	times   timeFormat
	numbers numberStyle
	zone    *value.Zone
	// scratch is for a cell's value, and numeral for that respelt.
	scratch, numeral []byte
	// isJSON says that the records are JSON, in which stops marks the stringStops.
	isJSON bool
	stops  marks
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
		least, most := value.IntRange(t.Kind)
		c.integers(b, slot, least, most, 1)
	case c.numbers.point == ',' && isFraction(t.Kind):
		c.appendCells(b, slot)
	case t.Kind == sql.Double || t.Kind == sql.Real:
		c.floats(b, slot)
	case t.Kind == sql.Numeric:
		c.decimals(b, slot)
	case t.Kind == sql.Boolean:
		c.booleans(b, slot)
	case t.Kind.IsTimestamp() && t.DroppedDigits == 0 && c.times.epoch && c.times.scale >= 0:
		unit := powersOfTen[c.times.scale]
		c.integers(b, slot, 0, maxEpochMicros/unit, unit)
	case t.Kind.IsTimestamp() && t.DroppedDigits == 0 && c.times.pattern == nil:
		c.timestamps(b, slot)
	default:
		c.appendCells(b, slot)
	}
	return b.Finish()
}

func (c *converter) appendCells(b *vector.Builder, slot int) {
	for row := range c.rows() {
		c.appendCell(b, row, slot)
	}
}

func (c *converter) booleans(b *vector.Builder, slot int) {
	for row := range c.rows() {
		if cell := c.cell(row, slot); cell.kind == boolCell {
			b.Bools = append(b.Bools, c.data[cell.start] == 't')
		} else {
			c.appendCell(b, row, slot)
		}
	}
}

// appendDecoded appends the value of an escapedCell or a doubledCell.
func (c *converter) appendDecoded(dst []byte, cell *cell) []byte {
	if cell.kind == doubledCell {
		return appendUndoubled(dst, c.data, *cell)
	}
	return appendUnescaped(dst, c.data[cell.start:cell.end])
}

// appendCell adds any cell to a column of any type.
func (c *converter) appendCell(b *vector.Builder, row, slot int) {
	cell := c.cell(row, slot)
	text := c.data[cell.start:cell.end]
	// Programs that quote or pad every field write "" or spaces for a missing number.
	if cell.kind == nullCell ||
		cell.kind == fieldCell && b.Type.Kind != sql.Text && b.Type.Kind != sql.Bytea && len(bytes.TrimLeft(text, " ")) == 0 {
		b.AppendNull()
		return
	}
	if cell.kind >= escapedCell {
		c.scratch = c.appendDecoded(c.scratch[:0], cell)
		text = c.scratch
	}
	if err := c.appendValue(b, text, cell.kind); err != nil {
		b.AppendNull()
		c.fault(row, slot, err)
	}
}

func (c *converter) appendValue(b *vector.Builder, text []byte, from cellKind) error {
	switch to := b.Type.Kind; {
	case to == sql.Text, to == sql.JSON:
	case from == nestedCell:
		return sql.Errorf(sql.DatatypeMismatch, "a JSON object or array cannot be read as %s", b.Type).
			WithHint("A column of type JSONB, STRUCT or an array takes it, and one of TEXT takes it as it is written.")
	case to == sql.Bytea && (from == numberCell || from == boolCell):
		return sql.Errorf(sql.DatatypeMismatch, "only a JSON string can be read as bytea")
	case to.IsInteger() || isFraction(to):
		return c.appendNumber(b, text, from)
	case to.IsTimestamp() || to == sql.Date:
		return c.times.appendTime(b, text, c.zone)
	}
	err := b.AppendText(text, c.zone)
	if err != nil && c.numbers.typed && !utf8.Valid(text) {
		return notUTF8(text)
	}
	return err
}

// notUTF8 is for a file, whose source has the option encoding.
func notUTF8(text []byte) *sql.Error {
	return sql.Errorf(sql.CharacterNotInRepertoire, "%v; if the file is in another encoding, set that option, as in encoding = 'windows-1252'", vector.CheckEncoding(text))
}

func (c *converter) appendNumber(b *vector.Builder, text []byte, from cellKind) (err error) {
	integer := b.Type.Kind.IsInteger()
	if style := c.numbers; style.typed && from != numberCell {
		// Where a point means what it does to PostgreSQL, most numbers need no other spelling.
		if !integer && style.point != ',' && b.AppendText(text, c.zone) == nil {
			return nil
		}
		c.numeral = slices.Grow(c.numeral[:0], len(text))
		if text, err = style.respell(c.numeral, text, integer); err != nil {
			return err
		}
	}
	if integer {
		text = wholeNumber(text)
	}
	return b.AppendText(text, c.zone)
}

func isFraction(kind sql.Kind) bool {
	return kind == sql.Numeric || kind == sql.Double || kind == sql.Real
}

// wholeNumber turns 3.0 into 3. Data frames write an integer column that way once
// it has a NULL.
func wholeNumber(text []byte) []byte {
	if whole, fraction, ok := bytes.Cut(bytes.TrimSpace(text), []byte(".")); ok && len(whole) > 0 && len(bytes.TrimLeft(fraction, "0")) == 0 {
		return whole
	}
	return text
}
