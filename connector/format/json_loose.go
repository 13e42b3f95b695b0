package format

import (
	"bytes"

	"github.com/streamsql/streamsql/sql"
)

// looseJSON is objects that may span or share lines: indented ones, or the elements of an array.
// The brackets and commas between them count as space, so that a chunk can start at any object.
type looseJSON struct {
	schema *schema
	array  bool
}

// beginJSON tells from a file's first record how its records are laid out. It returns nil if
// it needs more of the file. In doubt they are lines, of which a bad one cannot spoil the next.
func beginJSON(columns *schema, head []byte, whole bool) syntax {
	// What is pasted above the text, such as a comment, is rejected in either layout.
	text := bytes.TrimLeft(head, jsonSpace)
	for bytes.HasPrefix(text, []byte("//")) || bytes.HasPrefix(text, []byte("```")) {
		text = bytes.TrimLeft(text[lineEnd(text, 0):], jsonSpace)
	}
	if len(text) > 0 && text[0] != '{' && text[0] != '[' {
		return jsonSyntax{columns}
	}
	inner := bytes.TrimLeft(text[min(1, len(text)):], jsonSpace)
	switch {
	case len(inner) == 0 && !whole:
		return nil
	case len(inner) == 0:
		return jsonSyntax{columns}
	case text[0] == '[' && (inner[0] == '{' || inner[0] == ']') && !isAboveLines(text):
		return looseJSON{columns, true}
	case text[0] == '[':
		return jsonSyntax{columns}
	case inner[0] == '"' && lineEnd(text, 0) < len(text)-len(inner):
		return looseJSON{columns, false}
	}
	text = text[:min(len(text), lineEnd(text, 0)+longLine)]
	if line := text[:lineEnd(text, 0)]; objectEnd(line, 0) != failed {
		return jsonSyntax{columns}
	}
	s := jsonScanner{data: text, marks: makeMarks(nil, text, stringStops), end: len(text)}
	switch end := s.nested(0, 1); {
	case end != failed:
		return looseJSON{columns, false}
	case !whole && len(text) < longLine && lineEnd(text, s.failedAt) == len(text):
		return nil
	}
	return jsonSyntax{columns}
}

// isAboveLines reports whether an array is only an odd first line, with objects below it.
func isAboveLines(text []byte) bool {
	line, rest, _ := bytes.Cut(text, []byte{'\n'})
	return bytes.HasSuffix(bytes.TrimRight(line, jsonSpace), []byte{']'}) && bytes.HasPrefix(bytes.TrimLeft(rest, jsonSpace), []byte{'{'})
}

const jsonSpace = " \t\r\n"

// next returns the bounds of the first record from i on. It starts at len(data) if there is
// none, and ends at failed if data ends within it. What is no object goes to the next comma,
// bracket or line break outside quotes.
func (looseJSON) next(data []byte, i int) (start, end int) {
	start = len(data) - len(bytes.TrimLeft(data[i:], jsonSpace+",[]"))
	if start < len(data) && data[start] == '{' {
		return start, objectEnd(data, start)
	}
	for i = start; i < len(data); i++ {
		switch data[i] {
		case '"':
			if i = stringEnd(data, i); i < len(data) && data[i] == '\n' {
				return start, i
			}
		case ',', '{', ']', '\r', '\n':
			return start, i
		}
	}
	return start, failed
}

// objectEnd returns the offset after the brace that closes the one at i, or failed. It checks
// nothing else, so that a malformed object ends where a reader would say that it does.
func objectEnd(data []byte, i int) int {
	for depth := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = stringEnd(data, i)
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return failed
}

// stringEnd returns the offset of the quote that closes the one at i, or else of the line's end.
func stringEnd(data []byte, i int) int {
	for i++; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"', c == '\n':
			return i
		case c == '\\' && i+1 < len(data) && data[i+1] != '\n':
			i++
		}
	}
	return len(data)
}

// cut ends right after an object, so that an array's closing bracket is in the last chunk.
func (j looseJSON) cut(data []byte) (size int) {
	for start, end := j.next(data, 0); end != failed; start, end = j.next(data, end) {
		if data[start] == '{' || !j.array {
			size = end
		}
	}
	return size
}

// checkEnd looks in the last chunk for a closing bracket that no object or opening one follows.
func (j looseJSON) checkEnd(data []byte) error {
	closed := false
	for i := 0; j.array && i != failed; {
		start, end := j.next(data, i)
		if last := bytes.LastIndexAny(data[i:start], "[]"); last >= 0 {
			closed = data[i+last] == ']'
		}
		closed, i = closed && !bytes.HasPrefix(data[start:], []byte{'{'}), end
	}
	if j.array && !closed {
		return sql.Errorf(sql.BadCopyFileFormat, "the JSON array is never closed").
			WithHint("The file is cut short, or one of its objects lacks a closing brace.")
	}
	return nil
}

func (j looseJSON) record(text []byte) []byte {
	if start, end := j.next(text, 0); end != failed {
		return text[start:end]
	}
	return bytes.TrimSpace(text)
}

var errOpenObject = sql.Errorf(sql.InvalidTextRepresentation, "invalid JSON: an object is never closed, so it takes in the rest of the file")

func (j looseJSON) scan(t *table) {
	t.mark(stringStops)
	s := newRecordScanner(t, t.marks, j.schema, false)
	defer s.close()
	s.inner = true
	for start, end := j.next(t.data, 0); start < len(t.data); start, end = j.next(t.data, end) {
		row := t.addRow(start)
		if end == failed && t.data[start] == '{' {
			t.rejectRow(errOpenObject)
			break
		} else if end == failed {
			end = len(t.data)
		}
		// The scanner may take the space after an object with it.
		if s.end = end; t.data[start] != '{' || s.object(start, row) < end {
			t.rejectRow(explainObject(t, start, end))
		}
	}
	t.longExponent = s.longExponent
}

// explainObject scans a malformed record again, and alone.
func explainObject(t *table, start, end int) error {
	alone := jsonScanner{data: t.data[:end], marks: t.marks, end: end}
	if t.data[start] != '{' {
		alone.fail(start, wantObject)
	} else {
		alone.nested(start, 1)
	}
	return alone.explain(start, endOfLine)
}
