package format

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

// usualDelimiters are those that spreadsheets and databases write.
var usualDelimiters = []byte{',', ';', '\t', '|'}

// maxTitleLines is how many lines that are not blank may stand above the header.
const maxTitleLines = 20

// begin returns the syntax of the file that starts with head, and the length of all up to its
// first record. It returns nil and no error if it needs more of the file.
//
// A line that some delimiter splits into all the columns' names is no guess, so the first such
// line is the header.
func (d *csvDialect) begin(s *schema, head []byte, whole bool) (*csvSyntax, int, error) {
	d, start := d.announced(head)
	if !d.header {
		return &csvSyntax{csvDialect: d, columns: s.stored}, start, nil
	}
	var nearest headerLine
	dialects := d.candidates()
	for line := 0; line <= maxTitleLines; line++ {
		if start = d.skipBlankLines(head, start); start == len(head) && whole && line == 0 {
			return &csvSyntax{csvDialect: d, columns: s.stored}, start, nil
		} else if start == len(head) && whole {
			break
		}
		for _, dialect := range dialects {
			h := dialect.readHeader(s, head, start)
			switch {
			case h.end == len(head) && !whole && (dialect == d || h.err == nil):
				return nil, 0, nil
			case h.err == nil:
				return &csvSyntax{h.csvDialect, h.columns, line, h.spaced}, min(h.end+1, len(head)), nil
			case nearest.err == nil || h.found > nearest.found:
				nearest = h
			}
		}
		start = min(lineEnd(head, start)+1, len(head))
	}
	return nil, 0, nearest.explain(head)
}

// announced reads the line sep=; with which a file tells Excel its delimiter, and returns the
// offset after it.
func (d *csvDialect) announced(head []byte) (*csvDialect, int) {
	end := lineEnd(head, 0)
	line := bytes.Trim(head[:end], "\"\r")
	if len(line) != len("sep=;") || !bytes.EqualFold(line[:4], []byte("sep=")) || line[4] >= 0x80 {
		return d, 0
	}
	if d.detect {
		d = d.with(line[4])
	}
	return d, min(end+1, len(head))
}

func (d *csvDialect) with(delimiter byte) *csvDialect {
	other := *d
	other.delimiter, other.detect = delimiter, false
	return &other
}

// candidates returns the dialects that a file may have, d first.
func (d *csvDialect) candidates() []*csvDialect {
	dialects := []*csvDialect{d}
	for _, delimiter := range usualDelimiters {
		if d.detect && delimiter != d.delimiter && delimiter != d.quote {
			dialects = append(dialects, d.with(delimiter))
		}
	}
	return dialects
}

// headerLine is a line that is tried as the header.
type headerLine struct {
	*csvDialect
	start, end int
	names      []string
	spaced     bool  // a space follows each delimiter, and no option says what to do with it
	columns    []int // by field
	found      int   // how many columns it names
	missing    string
	err        *sql.Error
}

// readHeader leaves the spaces in declared columns, unless the names cannot be read with them.
func (d *csvDialect) readHeader(s *schema, head []byte, start int) headerLine {
	h := d.readNames(head, start).match(s)
	if h.spaced && (h.err != nil || s.isInferred()) {
		return h.withoutSpaces(head).match(s)
	}
	return h
}

func (h headerLine) match(s *schema) headerLine {
	if h.err != nil {
		return h
	}
	h.columns, h.err = matchHeader(s, h.names)
	for _, column := range s.stored {
		if slices.Contains(h.columns, column) {
			h.found++
		} else if h.err == nil {
			h.missing = s.columns[column].name
			h.err = sql.Errorf(sql.BadCopyFileFormat, "the header has no column %q", h.missing)
		}
	}
	return h
}

// readNames splits the record at start.
func (d *csvDialect) readNames(head []byte, start int) headerLine {
	head = head[:start+d.recordSize(head[start:])]
	h := headerLine{csvDialect: d, start: start}
	var err error
	if h.names, h.end, err = d.split(head, start); err != nil {
		h.err = sql.Errorf(sql.BadCopyFileFormat, "invalid header: %v", err)
	}
	h.spaced = d.mayPad && len(h.names) > 1 && !slices.ContainsFunc(h.names[1:], isUnpadded) &&
		bytes.Contains(head[start:h.end], []byte{d.delimiter, ' '}) && d.delimiter != ' '
	return h
}

// withoutSpaces reads a line that is spaced again, in a dialect that is padded.
func (h headerLine) withoutSpaces(head []byte) headerLine {
	padded := *h.csvDialect
	padded.padded, padded.mayPad = true, false
	return padded.readNames(head, h.start)
}

func isUnpadded(name string) bool { return !strings.HasPrefix(name, " ") }

// recordSize returns a length of data that holds its first record, and not much more.
func (d *csvDialect) recordSize(data []byte) int {
	size := 256
	for size < len(data) && d.cut(data[:size]) == 0 {
		size *= 4
	}
	return min(size, len(data))
}

// split returns the fields of the record at start, and its end.
func (d *csvDialect) split(data []byte, start int) (fields []string, end int, err error) {
	data = data[start:]
	ends := makeMarks(nil, data, d.fieldEnds())
	n, end, err := d.record(data, ends, 0, nil, nil)
	if err != nil {
		return nil, start + end, err
	}
	cells, withoutNull := make([]cell, n), *d
	withoutNull.null = ""
	_, _, _ = withoutNull.record(data, ends, 0, sequence(n), cells)
	for _, c := range cells {
		if fields = append(fields, string(data[c.start:c.end])); c.kind == doubledCell {
			fields[len(fields)-1] = string(appendUndoubled(nil, data, c))
		}
	}
	return fields, start + end, nil
}

func sequence(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// explain adds the line's text to its error, and the likeliest repair.
func (h headerLine) explain(head []byte) error {
	header := head[h.start:h.end]
	err := h.err.WithDetail("The header is %.200q.", bytes.TrimSpace(header))
	count := func(c byte) int { return bytes.Count(header, []byte{c}) }
	likeliest := slices.MaxFunc(append([]byte{h.delimiter}, usualDelimiters...), func(a, b byte) int { return count(a) - count(b) })
	switch near := sql.Nearest(h.missing, h.names); {
	case !utf8.Valid(header):
		return err.WithHint(encodingHint)
	case likeliest != h.delimiter:
		return err.WithHint("Set delimiter = '%s'.", strings.ReplaceAll(string(likeliest), "\t", `\t`))
	case near != "":
		return err.WithHint("Did you mean %q?", near)
	}
	return err.WithHint("The first line must name every column. If the file has no such line, set header = false.")
}

const encodingHint = "The text is not UTF-8. Name its encoding, such as encoding = 'windows-1252' for a file from Excel."
