// Package report is what the suites in bench/ print and draw with: Markdown tables, verdicts on
// targets, the line that names the machine, and SVG plots.
package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Table is a Markdown table. A column is aligned right if all of its cells start with a digit or
// a sign, apart from those that are empty or NotRun.
type Table struct {
	header []string
	rows   [][]string
}

// NotRun stands for a figure that is NaN.
const NotRun = "not run"

// NewTable returns one with these columns and no rows.
func NewTable(header ...string) *Table { return &Table{header: header} }

// Row adds a row, whose missing cells are empty. A float64 is shown by Number, an int or int64
// with commas, and anything else as fmt prints it.
func (t *Table) Row(cells ...any) {
	row := make([]string, len(t.header))
	for i, cell := range cells {
		switch cell := cell.(type) {
		case float64:
			row[i] = Number(cell)
		case int:
			row[i] = humanize.Comma(int64(cell))
		case int64:
			row[i] = humanize.Comma(cell)
		default:
			row[i] = strings.ReplaceAll(fmt.Sprint(cell), "|", `\|`)
		}
	}
	t.rows = append(t.rows, row)
}

// String ends with a newline, so that Println leaves an empty line after the table.
func (t *Table) String() string {
	var text strings.Builder
	line := func(cells []string) {
		text.WriteString(strings.ReplaceAll("| "+strings.Join(cells, " | ")+" |\n", "|  ", "| "))
	}
	line(t.header)
	for column := range t.header {
		text.WriteString("|---")
		if t.isNumeric(column) {
			text.WriteString(":")
		}
	}
	text.WriteString("|\n")
	for _, row := range t.rows {
		line(row)
	}
	return text.String()
}

func (t *Table) isNumeric(column int) bool {
	return !slices.ContainsFunc(t.rows, func(row []string) bool {
		cell := strings.TrimLeft(row[column], "*")
		return cell != "" && cell != NotRun && !strings.ContainsAny(cell[:1], "+-0123456789")
	})
}

// Number shows three significant digits, and all digits before the point.
func Number(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return NotRun
	case size == 0 || math.IsInf(x, 0):
		return fmt.Sprint(x)
	case size >= 99.95:
		return humanize.Comma(int64(math.Round(x)))
	default:
		// Rounding can add a digit, as from 9.996 to 10.0.
		return strconv.FormatFloat(x, 'f', 2-int(math.Floor(math.Log10(size/0.9995))), 64)
	}
}

// Percent shows a fraction, such as 0.853, as "85.3%".
func Percent(fraction float64) string {
	if math.IsNaN(fraction) {
		return NotRun
	}
	return fmt.Sprintf("%.1f%%", 100*fraction)
}

// Verdict says whether a target was met.
type Verdict bool

// AtLeast judges a figure as it is, not as it is shown. NaN misses every target.
func AtLeast(figure, target float64) Verdict { return figure >= target }

// AtMost is the opposite of AtLeast.
func AtMost(figure, target float64) Verdict { return figure <= target }

func (v Verdict) String() string {
	if v {
		return "met"
	}
	return "**missed**"
}
