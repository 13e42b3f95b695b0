package render

import (
	"fmt"
	"strings"
)

// tableEncoder takes the widths of columns from the first rows, so that a result of any
// length needs little memory. A later row that is wider moves what follows it.
type tableEncoder struct {
	Layout
	grid                  *Grid
	pending               [][]string
	count, printed, bytes int64
	started               bool
}

// How much is held to measure it.
const (
	measuredRows  = 10_000
	measuredBytes = 4 << 20
)

func newTableEncoder(l Layout) *tableEncoder {
	return &tableEncoder{Layout: l, grid: NewGrid(l.Columns)}
}

func (e *tableEncoder) row(dst []byte, cells [][]byte) []byte {
	texts := e.Texts(cells)
	e.grid.Measure(texts)
	e.pending = append(e.pending, texts)
	for _, text := range texts {
		e.bytes += int64(len(text))
	}
	if e.count++; e.count >= measuredRows || e.bytes >= measuredBytes {
		return e.flush(dst)
	}
	return dst
}

// Texts returns cells as a table shows them.
func (l Layout) Texts(cells [][]byte) []string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		text := l.Null
		if cell != nil {
			text = string(cell)
		}
		if !l.Multiline || !strings.Contains(text, "\n") {
			texts[i] = Printable(text)
			continue
		}
		lines := strings.Split(text, "\n")
		for n, line := range lines {
			lines[n] = Printable(line)
		}
		texts[i] = strings.Join(lines, "\n")
	}
	return texts
}

func (e *tableEncoder) flush(dst []byte) []byte {
	if !e.started {
		e.started = true
		e.Expanded = e.Expanded || e.ExpandBeyond > 0 && e.grid.width() > e.ExpandBeyond
		if !e.Expanded {
			dst = e.grid.AppendHeader(dst)
		}
	}
	for _, cells := range e.pending {
		if e.printed++; e.Expanded {
			dst = e.appendRecord(dst, cells)
		} else {
			dst = e.grid.AppendRow(dst, cells)
		}
	}
	clear(e.pending)
	e.pending = e.pending[:0]
	return dst
}

func (e *tableEncoder) end(dst []byte) []byte {
	if e.Expanded && e.count > 0 {
		return append(dst, '\n')
	}
	return fmt.Appendf(dst, "(%s)\n\n", Counted(e.count, "row", "rows"))
}

// appendRecord appends a row in the expanded form.
func (e *tableEncoder) appendRecord(dst []byte, cells []string) []byte {
	var names, values int
	for i, name := range e.grid.names {
		names, values = max(names, Width(name)), max(values, e.grid.widths[i])
	}
	title, width := fmt.Sprintf("-[ RECORD %d ]", e.printed), names+margins+values
	if e.ExpandBeyond > 0 {
		width = min(width, e.ExpandBeyond)
	}
	if len(title) <= names+1 {
		title += strings.Repeat("-", names+1-len(title)) + "+"
	}
	dst = append(appendRepeated(append(dst, title...), '-', width-len(title)), '\n')
	for i, cell := range cells {
		for name, more := e.grid.names[i], true; more; name = "" {
			var line string
			line, cell, more = strings.Cut(cell, "\n")
			dst = append(appendRepeated(append(dst, name...), ' ', names-Width(name)), " | "...)
			if dst = append(dst, line...); more {
				dst = append(appendRepeated(dst, ' ', width-names-margins-Width(line)), '+')
			}
			dst = endLine(dst)
		}
	}
	return dst
}
