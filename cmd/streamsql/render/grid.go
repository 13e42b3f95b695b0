package render

import (
	"bytes"
	"slices"
	"strings"
)

// Grid aligns printable text in columns, as psql does. A cell may have several lines.
type Grid struct {
	columns []Column
	names   []string
	widths  []int
	// strict says to cut short what is too wide.
	strict bool
}

// NewGrid returns a grid that is wide enough for the names of its columns.
func NewGrid(columns []Column) *Grid {
	g := &Grid{columns: columns, widths: make([]int, len(columns))}
	for _, c := range columns {
		g.names = append(g.names, Printable(c.Name))
	}
	g.Measure(g.names)
	return g
}

// widestColumn keeps one huge value from being paid for with padding in every row.
const widestColumn = 1000

// Measure widens the columns to take a row.
func (g *Grid) Measure(cells []string) {
	for i, cell := range cells {
		for line := range strings.SplitSeq(cell, "\n") {
			g.widths[i] = max(g.widths[i], min(Width(line), widestColumn))
		}
	}
}

// margins is the width of what stands around a cell.
const margins = len(" | ")

func (g *Grid) width() int {
	total := -1
	for _, width := range g.widths {
		total += width + margins
	}
	return total
}

// Within returns a grid whose widest columns are narrowed to fit a width, as far as
// they stay legible. It cuts values short.
func (g *Grid) Within(width int) *Grid {
	const narrowest = 4
	narrow := &Grid{g.columns, g.names, slices.Clone(g.widths), true}
	for i := range narrow.widths {
		narrow.widths[i] = min(narrow.widths[i], max(width, narrowest))
	}
	for excess := narrow.width() - width; excess > 0; excess-- {
		widest := slices.Max(narrow.widths)
		if widest <= narrowest {
			break
		}
		narrow.widths[slices.Index(narrow.widths, widest)]--
	}
	return narrow
}

// AppendHeader appends the names and the rule below them.
func (g *Grid) AppendHeader(dst []byte) []byte {
	dst, _ = g.appendLine(dst, g.names, true)
	for i, width := range g.widths {
		if i > 0 {
			dst = append(dst, '+')
		}
		dst = appendRepeated(dst, '-', width+2)
	}
	return append(dst, '\n')
}

// AppendRow appends a row, with numbers to the right.
func (g *Grid) AppendRow(dst []byte, cells []string) []byte {
	for {
		if dst, cells = g.appendLine(dst, cells, false); cells == nil {
			return dst
		}
	}
}

// appendLine appends the first line of each cell. It returns the others, if any has more.
func (g *Grid) appendLine(dst []byte, cells []string, centered bool) (_ []byte, rest []string) {
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, '|')
		}
		line, below, continues := strings.Cut(cell, "\n")
		if g.strict {
			line = Truncate(line, g.widths[i])
		}
		padding, left := max(0, g.widths[i]-Width(line)), 0
		if centered {
			left = padding / 2
		} else if g.columns[i].Number {
			left = padding
		}
		dst = appendRepeated(append(appendRepeated(dst, ' ', 1+left), line...), ' ', padding-left)
		if !continues {
			dst = append(dst, ' ')
			continue
		}
		if dst = append(dst, '+'); rest == nil {
			rest = make([]string, len(cells))
		}
		rest[i] = below
	}
	return endLine(dst), rest
}

func endLine(dst []byte) []byte { return append(bytes.TrimRight(dst, " "), '\n') }

func appendRepeated(dst []byte, c byte, n int) []byte {
	for range n {
		dst = append(dst, c)
	}
	return dst
}
