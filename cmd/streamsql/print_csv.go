package main

import (
	"bytes"

	"github.com/streamsql/streamsql/internal/vector"
)

// csvPrinter writes as PostgreSQL's COPY does: NULL is nothing, and an empty string
// is "".
type csvPrinter struct {
	layout
	started bool
	field   []byte
}

func newCSVPrinter(l layout) printer { return &csvPrinter{layout: l} }

func (p *csvPrinter) rows(dst []byte, b *vector.Batch) []byte {
	if !p.started {
		for i, c := range p.columns {
			dst = p.endField(appendCSVField(dst, []byte(c.Name)), i)
		}
		p.started = true
	}
	for row := range b.Len {
		for i, column := range b.Columns {
			if !column.IsNull(row) {
				p.field = column.AppendText(p.field[:0], row, p.zone)
				dst = appendCSVField(dst, p.field)
			}
			dst = p.endField(dst, i)
		}
	}
	return dst
}

func (p *csvPrinter) endField(dst []byte, column int) []byte {
	if column == len(p.columns)-1 {
		return append(dst, '\n')
	}
	return append(dst, ',')
}

func (*csvPrinter) end(dst []byte) []byte { return dst }

func appendCSVField(dst, field []byte) []byte {
	if len(field) > 0 && !bytes.ContainsAny(field, ",\"\r\n") {
		return append(dst, field...)
	}
	dst = append(dst, '"')
	for _, c := range field {
		if dst = append(dst, c); c == '"' {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
