package planner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/window"
)

// Explain returns the plan as an indented tree, each node above its input.
func (p *Plan) Explain() []string {
	var lines []string
	var explain func(n Node, depth int)
	explain = func(n Node, depth int) {
		for _, line := range describe(n) {
			lines = append(lines, strings.Repeat("  ", depth)+line)
			depth++
		}
		for _, input := range n.inputs() {
			explain(*input, depth)
		}
	}
	explain(p.Root, 0)
	return lines
}

// describe returns a line for each stage of a node, the last stage first.
func describe(n Node) []string {
	var names []string
	if inputs := n.inputs(); len(inputs) > 0 {
		names = (*inputs[0]).Shape().Names()
	}
	switch n := n.(type) {
	case *Scan:
		line := fmt.Sprintf("Scan %s %s (%s)", n.Relation.Kind, n.Relation.Name, list(n.Shape().Names()))
		if n.Key != nil {
			line += fmt.Sprintf(", key (%s)", formatAll(mapped(n.Key, expr.Constant), nil))
		}
		return []string{line}
	case *Values:
		return []string{fmt.Sprintf("Values: %d rows", n.Rows.Len)}
	case *Filter:
		return []string{"Filter: " + n.Condition.Format(names)}
	case *Project:
		return []string{"Project: " + formatAll(n.Exprs, names)}
	case *Window:
		return []string{n.describe(names)}
	case *Aggregate:
		return n.describe(names)
	case *Sort:
		return []string{n.describe(names)}
	case *Limit:
		if n.Count == Unlimited {
			return []string{fmt.Sprintf("Limit: all after %d", n.Offset)}
		}
		return []string{fmt.Sprintf("Limit: %d after %d", n.Count, n.Offset)}
	}
	return nil
}

func (n *Window) describe(names []string) string {
	args := []string{"proctime()"}
	if n.Time != Clock {
		args[0] = names[n.Time]
	}
	if n.Kind == window.Hop || n.Kind == window.Cumulate {
		args = append(args, FormatDuration(n.Slide))
	}
	args = append(args, FormatDuration(n.Size))
	if n.Offset != 0 {
		args = append(args, "offset "+FormatDuration(n.Offset))
	}
	if n.Zone != nil {
		args = append(args, "time zone "+n.Zone.String())
	}
	line := fmt.Sprintf("Window: %s(%s)", n.Kind, list(args))
	if n.Lateness != 0 {
		line += ", allowed lateness " + FormatDuration(n.Lateness)
	}
	if n.Panes && n.Kind != window.Session {
		line += ", shared panes"
	}
	return line
}

func (n *Aggregate) describe(names []string) []string {
	calls := mapped(n.Calls, func(c AggregateCall) string { return c.format(names) })
	when := [...]string{EmitUpdates: "updates", EmitOnClose: "on window close", EmitAtEnd: "at end"}[n.Emit]
	if n.TTL > 0 {
		when += ", state TTL " + FormatDuration(n.TTL)
	}
	lines := []string{
		fmt.Sprintf("Aggregate: by (%s) compute (%s), emit %s", formatAll(n.Keys, names), list(calls), when),
		fmt.Sprintf("Exchange: hash (%s)", formatAll(n.Keys[:len(n.Keys)-n.Bounds], names)),
	}
	if n.Salted {
		lines = append(lines, "Salted pre-aggregation: hot keys, found by a heavy-hitter sketch")
	}
	if values := n.DeduplicatedArgs(); len(values) > 0 {
		lines = append(lines, fmt.Sprintf("Deduplicate: (%s), spread by key and value", formatAll(values, names)))
	}
	return lines
}

// HoldsDistinct reports whether a group keeps the values of its DISTINCT calls itself,
// as it must if it merges with others or expires.
func (n *Aggregate) HoldsDistinct() bool { return n.Panes || n.TTL > 0 }

// DeduplicatedArgs returns the arguments of DISTINCT calls whose repeats are
// dropped before the exchange.
func (n *Aggregate) DeduplicatedArgs() []*expr.Expr {
	var args []*expr.Expr
	for _, c := range n.Calls {
		if c.Distinct && !n.HoldsDistinct() && !slices.ContainsFunc(args, c.Arg.Equal) {
			args = append(args, c.Arg)
		}
	}
	return args
}

func (n *Sort) describe(names []string) string {
	keys := make([]string, len(n.Columns))
	for i, column := range n.Columns {
		order := n.Orders[i]
		if keys[i] = names[column]; order.Descending {
			keys[i] += " DESC"
		}
		if order.NullsFirst && !order.Descending {
			keys[i] += " NULLS FIRST"
		} else if !order.NullsFirst && order.Descending {
			keys[i] += " NULLS LAST"
		}
	}
	if n.Keep != Unlimited {
		return fmt.Sprintf("Sort: %s, keep %d", list(keys), n.Keep)
	}
	return "Sort: " + list(keys)
}

func (c AggregateCall) format(names []string) string {
	arg := "*"
	if c.Arg != nil {
		arg = c.Arg.Format(names)
	}
	if c.Distinct {
		arg = "DISTINCT " + arg
	}
	if c.Filter != nil {
		return fmt.Sprintf("%s(%s) FILTER (WHERE %s)", c.Func.Name, arg, c.Filter.Format(names))
	}
	return fmt.Sprintf("%s(%s)", c.Func.Name, arg)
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

// Duration returns the length of an interval in microseconds. Months have none.
func Duration(iv value.Interval) (int64, error) {
	const longest = 100 * 366 * value.Day
	if iv.Months != 0 {
		return 0, sql.Errorf(sql.FeatureNotSupported, "an interval of months or years has no fixed length").
			WithHint("Give the length in days, or group by date_trunc('month', ...).")
	}
	days := int64(iv.Days)
	if max(days, -days) > longest/value.Day || iv.Micros > longest || iv.Micros < -longest {
		return 0, sql.Errorf(sql.InvalidParameterValue, "the interval is longer than 100 years")
	}
	return days*value.Day + iv.Micros, nil
}
