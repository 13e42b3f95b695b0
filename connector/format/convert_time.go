package format

import (
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// timestamps converts a column of times in ISO 8601. Most have the day and the form of the row
// before, and vector instructions take runs of those.
func (c *converter) timestamps(b *vector.Builder, slot int) {
	zone := c.zone
	if b.Type.Kind == sql.Timestamp {
		zone = nil
	}
	parser, width := value.NewISOParser(zone), len(c.columns)
	var shape timeShape
	// While runs are short, ever more rows are parsed between them.
	for row, between := 0, 1; row < c.rows(); {
		if vectors == portable {
			between = c.rows()
		}
		for stop := min(row+between, c.rows()); row < stop; row++ {
			cell := c.cell(row, slot)
			if micros, ok := parser.Parse(c.data[cell.start:cell.end]); ok {
				b.Ints = append(b.Ints, micros)
			} else {
				c.appendCell(b, row, slot)
			}
		}
		if row == c.rows() {
			return
		}
		out, cells, n := b.Ints[row:c.rows()], c.cells[row*width+slot:], 0
		if shape.size > 0 {
			n = timeVectors(out, c.data, cells, width, &shape)
		}
		if n == 0 && shape.set(c.data[cells[0].start:cells[0].end], parser) {
			n = timeVectors(out, c.data, cells, width, &shape)
		}
		if row, between = row+n, 2*between; n >= shortestRun {
			between = 1
		}
		b.Ints = b.Ints[:row]
	}
}

const (
	shortestRun = 8
	maxTimeSize = len("2025-01-31T09:15:00.000000+01:00")
	clockAt     = len("2025-01-31T")
)

// timeShape is the timestamps that differ from one only in their time of day.
type timeShape struct {
	// Each of the size bytes is from least to least+span.
	least, span [maxTimeSize]byte
	size        int
	// digits has the places, from clockAt, of hour, minute and second, and from its middle those of
	// the fraction. Others have the top bit set.
	digits   [16]byte
	midnight int64
}

// set takes the shape of a timestamp, and reports whether it has one.
func (s *timeShape) set(text []byte, parser *value.ISOParser) bool {
	const lastSecond, absent = "23:59:59", 0x80
	if len(text) < clockAt+len(lastSecond) || len(text) > maxTimeSize {
		return false
	}
	shape := timeShape{size: len(text), digits: [16]byte{0, 1, 3, 4, 6, 7, absent, absent, absent, absent, absent, absent, absent, absent, absent, absent}}
	for i := copy(shape.least[:], text); i < maxTimeSize; i++ {
		shape.span[i] = 0xff
	}
	copy(shape.span[clockAt:], []byte{2, 9, 0, 5, 9, 0, 5, 9})
	if point := clockAt + len(lastSecond); point < len(text) && text[point] == '.' {
		places := digitsEnd(text, point+1) - point - 1
		if places > 6 {
			return false
		}
		for n := range places {
			i := point + 1 + n
			shape.least[i], shape.span[i], shape.digits[8+n] = '0', 9, byte(i-clockAt)
		}
	}
	// The parser says what the rest means, and shows a day on which the clocks change.
	copy(shape.least[clockAt:], lastSecond)
	last, lastOK := parser.Parse(shape.least[:len(text)])
	copy(shape.least[clockAt:], "00:00:00")
	first, firstOK := parser.Parse(shape.least[:len(text)])
	if !firstOK || !lastOK || last-first != value.Day-value.Second {
		return false
	}
	shape.midnight = first
	*s = shape
	return true
}
