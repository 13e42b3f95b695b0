package format

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

// layoutLines is how many records show the delimiter and the header.
const layoutLines = 100

// csvLayout is a file's first records as one dialect splits them.
type csvLayout struct {
	*csvDialect
	starts []int
	rows   [][]string
	// width is the commonest number of fields, and alike how many rows have it.
	width, alike int
}

func (d *csvDialect) layout(text []byte, start int) csvLayout {
	l, widths := csvLayout{csvDialect: d}, map[int]int{}
	for start = d.skipBlankLines(text, start); start < len(text) && len(l.rows) < layoutLines; {
		fields, end, _ := d.split(text[:start+d.recordSize(text[start:])], start)
		l.starts, l.rows = append(l.starts, start), append(l.rows, fields)
		if n := len(fields); n > 0 {
			if widths[n]++; cmp.Or(widths[n]-l.alike, n-l.width) > 0 {
				l.width, l.alike = n, widths[n]
			}
		}
		start = d.skipBlankLines(text, min(end+1, len(text)))
	}
	return l
}

// likeliestLayout prefers the delimiter that splits the most rows alike, and then into the most fields.
func (d *csvDialect) likeliestLayout(text []byte, start int) csvLayout {
	if !d.header {
		return d.layout(text, start) // without names, a reading could not find another delimiter
	}
	var layouts []csvLayout
	for _, dialect := range d.candidates() {
		layouts = append(layouts, dialect.layout(text, start))
	}
	return slices.MaxFunc(layouts, func(a, b csvLayout) int {
		return cmp.Or(min(a.width, 2)-min(b.width, 2), a.alike-b.alike, a.width-b.width)
	})
}

// headerRow returns the first row that is no title. A title fills few of a table's fields.
func (l csvLayout) headerRow() int {
	filled, most := make([]int, len(l.rows)), 0
	for i, row := range l.rows {
		if filled[i] = len(slices.DeleteFunc(slices.Clone(row), isBlank)); len(row) == l.width {
			most = max(most, filled[i])
		}
	}
	for i, row := range l.rows[:min(len(l.rows), maxTitleLines+1)] {
		// A data frame leaves the name of its index empty.
		indexed := len(row) == l.width && filled[i] == l.width-1 && isBlank(row[0])
		isTitle := filled[i] < most && (2*filled[i] <= most || filled[i] <= 2 && len(row) != l.width)
		if indexed || !isTitle {
			return i
		}
	}
	return 0
}

func (s *Sample) addCSV(f *Format, text []byte, whole bool) error {
	size := len(text)
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	head := HeadSize - (size - len(text))
	if s.endless = s.endless || !whole; !whole {
		text = text[:bytes.LastIndexByte(text, '\n')+1]
	}
	d, start := f.csv.announced(text)
	l := d.likeliestLayout(text, start)
	if l.width == 0 {
		return nil
	}
	h := headerLine{csvDialect: l.csvDialect, end: start - 1, names: make([]string, l.width)}
	if d.header {
		if h = l.readNames(text, l.starts[l.headerRow()]); h.spaced {
			h = h.withoutSpaces(text)
		}
		if h.err != nil {
			return h.explain(text)
		} else if !utf8.Valid(text[h.start:h.end]) {
			return errHeaderEncoding
		}
	}
	start = min(h.end+1, len(text))
	fields := sequence(len(h.names))
	t := newTable(text[start:], fields, len(fields))
	defer t.release()
	(&csvSyntax{csvDialect: h.csvDialect, columns: fields}).scan(t)

	if t.rows() == len(t.faults) && !whole {
		return nil
	}
	// With commas between the fields, "1,2" may as well be a list.
	if s.numbers = f.numbers; s.numbers.point == 0 && h.delimiter != ',' && t.hasCommaField(head-start, h.delimiter) {
		s.numbers.point = ','
	}
	guesses := make([]*guess, len(fields))
	for i, name := range columnNames(h.names) {
		guesses[i] = s.root.field(s.root.spelling(name))
		guesses[i].unnamed = d.header && isBlank(h.names[i])
	}
	s.addTable(t, guesses)
	if d.header && !d.headerGiven && s.areValues(h.names, guesses) {
		return sql.Errorf(sql.BadCopyFileFormat, "the header looks like a record").WithDetail("The header is %.200q.", bytes.TrimSpace(text[h.start:h.end])).
			WithHint("Set header = false if the file has none, or else header = true.")
	}
	return nil
}

func (s *Sample) addTable(t *table, guesses []*guess) {
	s.root.counts[objectClass] += t.rows() - len(t.faults)
	for i, c := range t.cells {
		text := t.data[c.start:c.end]
		if c.kind == doubledCell {
			text, c.kind = appendUndoubled(nil, t.data, c), fieldCell
		}
		s.addText(guesses[i%len(guesses)], text, c.kind)
	}
}

// hasCommaField reports whether the numbers in the first bytes of a table have decimal commas,
// as Begin will find once it knows which fields hold numbers.
func (t *table) hasCommaField(size int, delimiter byte) (commas bool) {
	rows := t.rows()
	if len(t.data) > size {
		begun, _ := slices.BinarySearch(t.starts, int32(size+1))
		rows = begun - 1
	}
	for slot := range t.columns {
		var shown decimalMarks
		for row := range rows {
			shown.add(t.text(row, slot))
		}
		switch point := shown.showPoint(delimiter); {
		case shown.neither || point == shown.comma:
		case point:
			return false
		case !commas:
			g, c := new(guess), newClassifier(timeFormat{}, numberStyle{typed: true, point: ','})
			for row := range t.rows() {
				c.addText(g, t.text(row, slot), t.cell(row, slot).kind)
			}
			commas = isFraction(g.infer(false).Kind)
		}
	}
	return commas
}

// areValues reports whether some fields are not text, and their names are of a piece with their values.
func (s *Sample) areValues(names []string, guesses []*guess) (are bool) {
	for i, g := range guesses {
		var name guess
		if s.addText(&name, []byte(names[i]), fieldCell); name.values() == 0 || g.infer(false).Kind == sql.Text {
			continue
		}
		if name.counts[textClass] > 0 {
			return false
		}
		are = true
	}
	return are
}

// columnNames returns distinct names for a header's fields, where it can without spaces: Order_ID for "Order ID".
func columnNames(header []string) []string {
	names, alike := distinctNames(header, nil), map[string]int{}
	for _, name := range names {
		alike[looseName(name)]++
	}
	for i, name := range names {
		if loose := looseName(name); alike[loose] == 1 && loose != "" {
			names[i] = strings.Join(strings.FieldsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '-' }), "_")
		}
	}
	return names
}

// spelling returns the name that a field has from an earlier file, if only its spelling differs.
func (g *guess) spelling(name string) string {
	if g.counts[objectClass] > 0 && g.fields[name] == nil {
		if i := slices.IndexFunc(g.names, func(known string) bool { return looseName(known) == looseName(name) }); i >= 0 {
			return g.names[i]
		}
	}
	return name
}
