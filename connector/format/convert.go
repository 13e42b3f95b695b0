package format

import (
	"bytes"
	"math"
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
	zone    *value.Zone
	scratch []byte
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
		c.integers(b, slot)
	case t.Kind.IsTimestamp() && t.DroppedDigits == 0 && c.times.epoch && c.times.scale >= 0:
		c.epochs(b, slot)
	case t.Kind.IsTimestamp() && t.DroppedDigits == 0 && c.times.pattern == nil:
		c.timestamps(b, slot)
	default:
		for row := range c.rows() {
			c.appendCell(b, row, slot)
		}
	}
	return b.Finish()
}

func (c *converter) integers(b *vector.Builder, slot int) {
	least, most := value.IntRange(b.Type.Kind)
	for c.shortIntegers(b, slot, least, most) {
		c.appendCell(b, len(b.Ints), slot)
	}
}

// shortIntegers adds rows for as long as they are an optional minus and at most 16
// digits, from least to most. It reports whether any rows are left.
func (c *converter) shortIntegers(b *vector.Builder, slot int, least, most int64) bool {
	data, cells, width := c.data, c.cells, len(c.columns)
	row, out := len(b.Ints), b.Ints[:c.rows()]
	for at := row*width + slot; row < len(out); row, at = row+1, at+width {
		start, end, sign := int(cells[at].start), int(cells[at].end), int64(1)
		if start >= end || end+wordSize > len(data) {
			break
		}
		if data[start] == '-' {
			start, sign = start+1, -1
		}
		var n uint64
		var ok bool
		if size := end - start; uint(size-1) < wordSize {
			n, ok = leadingDigits(wordAt(data, start), size)
		} else if uint(size-1) < 2*wordSize {
			high, highOK := leadingDigits(wordAt(data, start), size-wordSize)
			low, lowOK := leadingDigits(wordAt(data, end-wordSize), wordSize)
			n, ok = high*1e8+low, highOK && lowOK
		}
		if out[row] = sign * int64(n); !ok || out[row] < least || out[row] > most {
			break
		}
	}
	b.Ints = out[:row]
	return row < len(out)
}

func (c *converter) epochs(b *vector.Builder, slot int) {
	unit := int64(math.Pow10(c.times.scale))
	for {
		from := len(b.Ints)
		more := c.shortIntegers(b, slot, 0, maxEpochMicros/unit)
		for row := from; row < len(b.Ints); row++ {
			b.Ints[row] *= unit
		}
		if !more {
			return
		}
		c.appendCell(b, len(b.Ints), slot)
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
	data, cells, width, size := c.data, c.cells, len(c.columns), 0
	for at := slot; at < len(cells); at += width {
		size += int(cells[at].end - cells[at].start)
	}
	out, offsets := make([]byte, 0, size), make([]int64, c.rows()+1)
	var valid vector.Bitmap
	for row, at := 0, slot; at < len(cells); row, at = row+1, at+width {
		cell := &cells[at]
		switch text := data[cell.start:cell.end]; {
		case cell.kind == nullCell:
			valid.SetNull(row, c.rows())
		case len(text) > 0 && !utf8.RuneStart(text[0]):
			// It might complete a character that the row before left open.
			return nil
		case cell.kind < escapedCell:
			out = append(out, text...)
		default:
			out = c.appendDecoded(out, cell)
		}
		offsets[row+1] = int64(len(out))
	}
	if !utf8.Valid(out) || bytes.IndexByte(out, 0) >= 0 {
		return nil
	}
	return vector.OfBytes(t, vector.Bytes{Offsets: offsets, Data: out}, valid)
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
	if whole, fraction, ok := bytes.Cut(bytes.TrimSpace(text), []byte(".")); ok && len(whole) > 0 && len(bytes.TrimLeft(fraction, "0")) == 0 {
		return whole
	}
	return text
}
