package main

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// jsonPrinter writes an object for each row, one to a line.
type jsonPrinter struct {
	layout
	// keys has what goes before each value.
	keys  [][]byte
	field []byte
}

func newJSONPrinter(l layout) printer {
	p, before, taken := &jsonPrinter{layout: l}, byte('{'), map[string]bool{}
	for _, c := range l.columns {
		// Readers keep only one of two equal keys.
		name := c.Name
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s_%d", c.Name, n)
		}
		p.keys = append(p.keys, append(appendJSONString([]byte{before}, []byte(name)), ':'))
		before, taken[name] = ',', true
	}
	return p
}

func (p *jsonPrinter) rows(dst []byte, b *vector.Batch) []byte {
	for row := range b.Len {
		for i, column := range b.Columns {
			dst = p.appendValue(append(dst, p.keys[i]...), column, row)
		}
		dst = append(dst, "}\n"...)
	}
	return dst
}

func (*jsonPrinter) end(dst []byte) []byte { return dst }

func (p *jsonPrinter) appendValue(dst []byte, v *vector.Vector, row int) []byte {
	kind := v.Type.Kind
	switch {
	case v.IsNull(row):
		return append(dst, "null"...)
	case kind == sql.Boolean:
		return strconv.AppendBool(dst, v.Bools()[row])
	case kind.IsFloat() && (math.IsNaN(v.Floats()[row]) || math.IsInf(v.Floats()[row], 0)):
	case kind.IsNumber():
		return v.AppendText(dst, row, p.zone)
	}
	if p.field = v.AppendText(p.field[:0], row, p.zone); kind.IsTimestamp() {
		p.field = isoTimestamp(p.field, kind == sql.TimestampTZ)
	}
	return appendJSONString(dst, p.field)
}

// isoTimestamp rewrites a timestamp as ISO 8601, as PostgreSQL's to_json does.
func isoTimestamp(text []byte, zoned bool) []byte {
	if space := bytes.IndexByte(text, ' '); space >= 0 {
		text[space] = 'T'
	}
	if zoned && bytes.LastIndexAny(text, "+-") == len(text)-len("+00") {
		text = append(text, ":00"...)
	}
	return text
}

func appendJSONString(dst, s []byte) []byte {
	dst = append(dst, '"')
	for _, c := range s {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
