package format

import (
	"bytes"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// usualDelimiters are those that spreadsheets and databases write.
var usualDelimiters = []byte{',', ';', '\t', '|'}

// begin returns the syntax of the file that starts with head, and the length of its
// header. It returns nil and no error if it needs more of the file.
func (d *csvDialect) begin(s *schema, head []byte, whole bool) (*csvSyntax, int, error) {
	if !d.header {
		return &csvSyntax{d, s.stored}, 0, nil
	}
	syntax, size, err := d.readHeader(s, head, whole)
	if err == nil || !d.detect {
		return syntax, size, err
	}
	// A delimiter that splits the header into all the columns' names is no guess.
	for _, delimiter := range usualDelimiters {
		other := *d
		if other.delimiter = delimiter; delimiter == d.quote {
			continue
		}
		if syntax, size, err := other.readHeader(s, head, whole); err == nil {
			return syntax, size, nil
		}
	}
	return nil, 0, err
}

func (d *csvDialect) readHeader(s *schema, head []byte, whole bool) (*csvSyntax, int, error) {
	start := d.skipBlankLines(head, 0)
	fields, end, err := d.record(head, makeMarks(nil, head, d.fieldEnds()), start, nil, nil)
	switch {
	case end == len(head) && !whole:
		return nil, 0, nil
	case start == len(head):
		return &csvSyntax{d, s.stored}, start, nil
	case err != nil:
		return nil, 0, d.explainHeader(sql.Errorf(sql.BadCopyFileFormat, "invalid header: %v", err), head[start:end], nil, "")
	}

	names := d.headerNames(head[start:end], fields)
	columns, err := matchHeader(s, names)
	if err != nil {
		return nil, 0, err
	}
	for _, column := range s.stored {
		if name := s.columns[column].name; !slices.Contains(columns, column) {
			err := sql.Errorf(sql.BadCopyFileFormat, "the header has no column %q", name)
			return nil, 0, d.explainHeader(err, head[start:end], names, name)
		}
	}
	return &csvSyntax{d, columns}, min(end+1, len(head)), nil
}

// headerNames splits a well-formed header with the given number of fields.
func (d *csvDialect) headerNames(header []byte, fields int) []string {
	slots, cells := make([]int, fields), make([]cell, fields)
	for i := range slots {
		slots[i] = i
	}
	withoutNull := *d
	withoutNull.null = ""
	_, _, _ = withoutNull.record(header, makeMarks(nil, header, d.fieldEnds()), 0, slots, cells)
	names := make([]string, fields)
	for i, c := range cells {
		names[i] = string(header[c.start:c.end])
		if c.kind == doubledCell {
			names[i] = string(appendUndoubled(nil, header, c))
		}
	}
	return names
}

// matchHeader returns the column of each name. A column takes the field of its very
// name or, failing that, one that differs in case or in the space around it.
func matchHeader(s *schema, names []string) ([]int, error) {
	columns := make([]int, len(names))
	for field, name := range names {
		column, exact := s.find([]byte(name))
		if column == none {
			column, _ = s.find([]byte(strings.TrimSpace(name)))
		}
		switch {
		case column == none:
		case !exact && slices.Contains(names, s.columns[column].name):
			column = none
		case slices.Contains(columns[:field], column):
			return nil, sql.Errorf(sql.BadCopyFileFormat, "the header has column %q twice", s.columns[column].name)
		}
		columns[field] = column
	}
	return columns, nil
}

// explainHeader adds the header's text to err, and the likeliest repair.
func (d *csvDialect) explainHeader(err *sql.Error, header []byte, names []string, missing string) error {
	err = err.WithDetail("The header is %.200q.", bytes.TrimSpace(header))
	count := func(c byte) int { return bytes.Count(header, []byte{c}) }
	likeliest := slices.MaxFunc(append([]byte{d.delimiter}, usualDelimiters...), func(a, b byte) int { return count(a) - count(b) })
	switch near := sql.Nearest(missing, names); {
	case bytes.HasPrefix(header, []byte("sep=")):
		return err.WithHint("Remove this line, which only Excel reads.")
	case likeliest != d.delimiter:
		return err.WithHint("Set delimiter = '%s'.", strings.ReplaceAll(string(likeliest), "\t", `\t`))
	case near != "":
		return err.WithHint("Did you mean %q?", near)
	}
	return err.WithHint("The first line must name every column. If the file has no such line, set header = false.")
}
