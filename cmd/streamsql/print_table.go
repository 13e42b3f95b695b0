package main

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/streamsql/streamsql/internal/vector"
)

// tablePrinter aligns columns as psql does. It takes their widths from the first
// rows, so that a result of any length needs little memory.
type tablePrinter struct {
	layout
	widths       []int
	pending      [][]string
	count, bytes int64
	started      bool
}

// How much is held to measure it.
const (
	measuredRows  = 10_000
	measuredBytes = 4 << 20
)

func newTablePrinter(l layout) printer {
	p := &tablePrinter{layout: l, widths: make([]int, len(l.columns))}
	header := make([]string, len(l.columns))
	for i, c := range l.columns {
		header[i] = c.Name
	}
	p.add(header)
	return p
}

func (p *tablePrinter) add(cells []string) {
	for i := range cells {
		cells[i] = printable(cells[i])
		p.widths[i] = max(p.widths[i], runewidth.StringWidth(cells[i]))
	}
	p.pending = append(p.pending, cells)
}

func (p *tablePrinter) rows(dst []byte, b *vector.Batch) []byte {
	for row := range b.Len {
		cells := make([]string, len(b.Columns))
		for i, column := range b.Columns {
			cells[i] = string(column.AppendText(nil, row, p.zone))
		}
		p.add(cells)
	}
	p.count, p.bytes = p.count+int64(b.Len), p.bytes+int64(b.Size())
	if p.endless || p.count >= measuredRows || p.bytes >= measuredBytes {
		return p.flush(dst)
	}
	return dst
}

func (p *tablePrinter) end(dst []byte) []byte {
	return fmt.Appendf(p.flush(dst), "(%s)\n\n", counted(p.count, "row", "rows"))
}

func (p *tablePrinter) flush(dst []byte) []byte {
	for _, cells := range p.pending {
		if dst = p.appendLine(dst, cells); p.started {
			continue
		}
		rules := make([]string, len(p.widths))
		for i, width := range p.widths {
			rules[i] = strings.Repeat("-", width+2)
		}
		dst, p.started = append(dst, strings.Join(rules, "+")+"\n"...), true
	}
	clear(p.pending)
	p.pending = p.pending[:0]
	return dst
}

// appendLine centers the header, and aligns numbers to the right.
func (p *tablePrinter) appendLine(dst []byte, cells []string) []byte {
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, " |"...)
		}
		padding, left := p.widths[i]-runewidth.StringWidth(cell), 0
		if !p.started {
			left = padding / 2
		} else if p.columns[i].Type.Kind.IsNumber() {
			left = padding
		}
		dst = fmt.Appendf(dst, " %s%s%s", strings.Repeat(" ", left), cell, strings.Repeat(" ", padding-left))
	}
	return append(bytes.TrimRight(dst, " "), '\n')
}

// printable spells out control characters, so that data cannot steer a terminal.
func printable(s string) string {
	if !strings.ContainsFunc(s, unicode.IsControl) {
		return s
	}
	var text strings.Builder
	for _, r := range s {
		if unicode.IsControl(r) {
			text.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}
