package render

import (
	"fmt"

	"github.com/streamsql/streamsql/sql/value/jsonb"
)

// jsonEncoder writes an object for each row, one to a line.
type jsonEncoder struct {
	immediate
	// keys has what goes before each value.
	keys [][]byte
}

func newJSONEncoder(columns []Column) *jsonEncoder {
	e, taken := &jsonEncoder{}, map[string]bool{}
	var before []byte
	for _, c := range columns {
		// Readers keep only one of two equal keys.
		name := c.Name
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s_%d", c.Name, n)
		}
		e.keys = append(e.keys, append(jsonb.AppendQuoted(before, []byte(name)), ':'))
		before, taken[name] = []byte{','}, true
	}
	return e
}

func (e *jsonEncoder) row(dst []byte, cells [][]byte) []byte {
	dst = append(dst, '{')
	for i, cell := range cells {
		if dst = append(dst, e.keys[i]...); cell == nil {
			dst = append(dst, "null"...)
		} else {
			dst = appendOnOneLine(dst, cell)
		}
	}
	return append(dst, "}\n"...)
}

// appendOnOneLine replaces the line breaks that a value of type JSON may have been written with.
func appendOnOneLine(dst, text []byte) []byte {
	for _, c := range text {
		if c == '\n' || c == '\r' {
			c = ' '
		}
		dst = append(dst, c)
	}
	return dst
}
