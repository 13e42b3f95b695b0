package planner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql/value"
)

// Explain returns the plan as an indented tree, each node above its input.
func (p *Plan) Explain() []string {
	var (
		lines []string
		shown []*Shared
	)
	var explain func(n Node, depth int)
	explain = func(n Node, depth int) {
		for _, line := range n.describe(namesOfInputs(n)) {
			lines = append(lines, strings.Repeat("  ", depth)+line)
			depth++
		}
		for _, input := range explained(n) {
			explain(input, depth)
		}
		if use, ok := n.(*Use); ok && !slices.Contains(shown, use.Shared) {
			shown = append(shown, use.Shared)
			explain(use.Shared.Root, depth)
		}
	}
	explain(p.Root, 0)
	return lines
}

func namesOfInputs(n Node) (names []string) {
	for _, input := range n.inputs() {
		names = append(names, (*input).Shape().Names()...)
	}
	return names
}

// nameOf names a computed column after its expression, cut short so that names
// made of names stay small.
func nameOf(e *expr.Expr, names []string) string {
	const longest = 200
	if e.Op == expr.OpColumn {
		return names[e.Column]
	}
	name := []rune(e.Format(names))
	if len(name) > longest {
		return string(name[:longest]) + "..."
	}
	return string(name)
}

func formatAll(exprs []*expr.Expr, names []string) string {
	return list(mapped(exprs, func(e *expr.Expr) string { return e.Format(names) }))
}

func list(items []string) string { return strings.Join(items, ", ") }

// FormatDuration writes microseconds briefly, as in 1h30m.
func FormatDuration(micros int64) string {
	if micros%value.Day == 0 && micros != 0 {
		return fmt.Sprintf("%dd", micros/value.Day)
	}
	text := (time.Duration(micros) * time.Microsecond).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
