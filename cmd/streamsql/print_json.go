package main

import (
	"fmt"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

// jsonPrinter writes an object for each row, one to a line.
type jsonPrinter struct {
	layout
	// keys has what goes before each value.
	keys [][]byte
}

func newJSONPrinter(l layout) printer {
	p, before, taken := &jsonPrinter{layout: l}, byte('{'), map[string]bool{}
	for _, c := range l.columns {
		// Readers keep only one of two equal keys.
		name := c.Name
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s_%d", c.Name, n)
		}
		p.keys = append(p.keys, append(jsonb.AppendQuoted([]byte{before}, []byte(name)), ':'))
		before, taken[name] = ',', true
	}
	return p
}

func (p *jsonPrinter) rows(dst []byte, b *vector.Batch) []byte {
	columns := make([]vector.Bytes, len(b.Columns))
	for i, column := range b.Columns {
		columns[i] = column.ToJSON(p.zone).Bytes()
	}
	for row := range b.Len {
		for i, column := range b.Columns {
			if dst = append(dst, p.keys[i]...); column.IsNull(row) {
				dst = append(dst, "null"...)
			} else {
				dst = appendOnOneLine(dst, columns[i].At(row))
			}
		}
		dst = append(dst, "}\n"...)
	}
	return dst
}

func (*jsonPrinter) end(dst []byte) []byte { return dst }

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
