package format

import (
	"bytes"
	"cmp"
	"slices"
)

// HeadSize is how much of a file Begin would like to see, since the numbers there show its decimal mark.
const HeadSize = 32 << 10

// numbersOf returns the style of a CSV file's numbers, going by its first records. It is not
// known if those would tell, and none has come yet.
func (f *Format) numbersOf(syntax *csvSyntax, records []byte, whole bool) (style numberStyle, known bool) {
	style = f.numbers
	style.semicolons = syntax.delimiter == ';'
	columns := slices.DeleteFunc(slices.Clone(f.schema.stored), func(column int) bool {
		kind := f.schema.columns[column].typ.Kind
		mayTell := isFraction(kind) || kind.IsInteger() && style.semicolons
		return !mayTell
	})
	if style.point != 0 || len(columns) == 0 || syntax.delimiter == ',' && bytes.IndexByte(records, syntax.quote) < 0 {
		return style, true
	}
	if !whole {
		if records = records[:syntax.cut(records)]; len(records) == 0 {
			return style, false
		}
	}
	t := newTable(records, columns, len(f.schema.columns))
	defer t.release()
	syntax.scan(t)
	var fractions, integers decimalMarks
	for i, c := range t.cells {
		if isFraction(f.schema.columns[columns[i%len(columns)]].typ.Kind) {
			fractions.add(t.data[c.start:c.end])
		} else {
			integers.add(t.data[c.start:c.end])
		}
	}
	switch {
	case fractions.comma && !fractions.showPoint(syntax.delimiter):
		style.point = ','
	case !fractions.comma && (fractions.point || integers.point):
		style.semicolons = false
	case style.semicolons:
		style.doubtful = fractions.either
	}
	return style, true
}

// decimalMarks is what some values show of their decimal mark.
type decimalMarks struct {
	// These say that some are numbers only with a point, only with a comma, or with neither.
	point, comma, neither bool
	// either is the first whose point may as well stand between thousands, as in 1.250.
	either string
}

func (m *decimalMarks) add(text []byte) {
	var room [64]byte
	_, _, point := readNumeral(room[:0], text, '.')
	_, _, comma := readNumeral(room[:0], text, ',')
	switch {
	case point && !comma:
		m.point = true
	case comma && !point:
		m.comma = m.comma || bytes.IndexByte(text, ',') >= 0
	case !point:
		m.neither = m.neither || len(bytes.TrimSpace(text)) > 0
	case bytes.IndexByte(text, '.') >= 0:
		m.either = cmp.Or(m.either, string(bytes.TrimSpace(text)))
	}
}

// showPoint counts 1.250 for a point, lest one stray comma make it 1250, unless the delimiter is
// that of the countries with decimal commas.
func (m *decimalMarks) showPoint(delimiter byte) bool {
	return m.point || m.either != "" && delimiter != ';'
}
