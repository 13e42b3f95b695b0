package format

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

// PartialHeader finds the header of a whole CSV text that may leave out columns. It returns the
// columns that it names, in their order, and the names of its other fields. Both are nil if the
// text has no header.
//
// The header is the first line that names any column. If that has other fields too, it may be a
// title, and yields to a line that names all.
func (f *Format) PartialHeader(text []byte) (columns []int, others []string, err error) {
	if err := checkPlainText(text, true); err != nil {
		return nil, nil, err
	}
	// A line's fields take far more memory than its text.
	whole := len(text) <= SampleSize
	text = bytes.TrimPrefix(text[:min(len(text), SampleSize)], []byte(byteOrderMark))
	d, start := f.csv.announced(text)
	if start = d.skipBlankLines(text, start); !d.header || start == len(text) && whole {
		return nil, nil, nil
	}
	header := d.likeliestHeader(f.schema, text, start)
	for range maxTitleLines {
		if header.found == len(f.schema.stored) || header.found > 0 && header.found == len(header.names) {
			break
		}
		start = d.skipBlankLines(text, min(lineEnd(text, start)+1, len(text)))
		if h := d.likeliestHeader(f.schema, text, start); h.found == len(f.schema.stored) || h.found > 0 && header.found == 0 {
			header = h
		}
	}
	switch {
	case header.end == len(text) && !whole:
		return nil, nil, sql.Errorf(sql.BadCopyFileFormat, "the header does not end within the first %d MiB", SampleSize>>20)
	case header.err != nil && header.missing == "":
		return nil, nil, header.explain(text)
	case header.found < len(header.names) && !utf8.Valid(text[header.start:header.end]):
		return nil, nil, errHeaderEncoding
	}
	columns = slices.DeleteFunc(slices.Clone(header.columns), func(column int) bool { return column == none })
	return columns, header.otherFields(text), nil
}

var errHeaderEncoding = sql.Errorf(sql.CharacterNotInRepertoire, "the header is not UTF-8").WithHint(encodingHint)

// likeliestHeader reads a line with the delimiter that finds the most columns in it.
func (d *csvDialect) likeliestHeader(s *schema, text []byte, start int) headerLine {
	var readings []headerLine
	for _, dialect := range d.candidates() {
		readings = append(readings, dialect.readHeader(s, text, start))
	}
	return slices.MaxFunc(readings, func(a, b headerLine) int { return cmp.Compare(a.found, b.found) })
}

// otherFields names those that no column takes, but for the nameless ones that start without values.
func (h headerLine) otherFields(text []byte) (names []string) {
	var rows [][]string
	if slices.ContainsFunc(h.names, isBlank) {
		rows = h.layout(text, min(h.end+1, len(text))).rows
	}
	for field, name := range h.names {
		switch {
		case h.columns[field] != none:
		case !isBlank(name):
			names = append(names, name)
		case slices.ContainsFunc(rows, func(row []string) bool { return field < len(row) && !isBlank(row[field]) }):
			names = append(names, placeName(field))
		}
	}
	return names
}
