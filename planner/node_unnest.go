package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/sql"
)

// Unnest repeats each row for the values that some functions return for it. Its columns
// are the input's, the calls' and the ordinal. The calls' values are put side by side,
// with NULLs after those that run out first.
type Unnest struct {
	Input Node
	Calls []TableCall
	// Ordinality numbers the values of each row from 1.
	Ordinality bool
	// Outer pads a row that gives no values with NULLs.
	Outer bool
	// Once says that the query runs once, so that any part of the output may be passed
	// off as a step's whole.
	Once bool
	// Dropped marks the input columns that only the calls read. It is nil until columns
	// are pruned.
	Dropped []bool
}

// TableCall is a call of a function that returns rows.
type TableCall struct {
	Func *function.Scalar
	Args []*expr.Expr
	// Columns is what it adds: its value or, with Spread, the fields of that.
	Columns []Column
	Spread  bool
}

// Passed returns the input columns that are in the output.
func (n *Unnest) Passed() []int { return n.passed(len(n.Input.Shape().Columns)) }

func (n *Unnest) passed(width int) []int {
	return slices.DeleteFunc(sequence(width), func(column int) bool { return n.Dropped != nil && n.Dropped[column] })
}

func (n *Unnest) added() (columns []Column) {
	for _, call := range n.Calls {
		columns = append(columns, call.Columns...)
	}
	if n.Ordinality {
		columns = append(columns, Column{Name: "ordinality", Type: sql.BigInt.Type()})
	}
	return columns
}

// Shape implements Node.
func (n *Unnest) Shape() Shape {
	in := n.Input.Shape()
	passed := mapped(n.passed(len(in.Columns)), func(column int) Column { return in.Columns[column] })
	return Shape{Columns: append(passed, n.added()...), AppendOnly: in.AppendOnly, Bounded: in.Bounded}
}

func (n *Unnest) inputs() []*Node { return []*Node{&n.Input} }

func (n *Unnest) exprs() (places []**expr.Expr) {
	for _, call := range n.Calls {
		places = append(places, addresses(call.Args)...)
	}
	return places
}

// prune takes care not to copy an array for each of its elements.
func (n *Unnest) prune(needed []bool) []*expr.Expr {
	wanted, passed := make([]bool, len(n.Input.Shape().Columns)), n.Passed()
	for i, column := range passed {
		wanted[column] = needed[i]
	}
	below := pruneInput(n.Input, slices.Clone(wanted), n.exprs())
	n.Dropped = slices.Repeat([]bool{true}, len(n.Input.Shape().Columns))
	for _, column := range keep(sequence(len(wanted)), wanted) {
		n.Dropped[below[column].Column] = false
	}
	now, kept := n.Shape().references(), n.Passed()
	moved := make([]*expr.Expr, len(passed))
	for i, column := range passed {
		if needed[i] {
			moved[i] = now[slices.Index(kept, below[column].Column)]
		}
	}
	return append(moved, now[len(kept):]...)
}

func (n *Unnest) push(f *Filter) Node {
	if n.Dropped != nil {
		return nil
	}
	return pushSafely(f, &n.Input)
}

func (n *Unnest) identity() string {
	calls := mapped(n.Calls, func(c TableCall) string {
		return fmt.Sprintf("%s(%s):%s spread=%t", c.Func.Name, identifyExprs(c.Args), c.Func.Result, c.Spread)
	})
	return fmt.Sprintf("unnest %s ordinality=%t outer=%t passed=%v", list(calls), n.Ordinality, n.Outer, n.Passed())
}

func (n *Unnest) describe(names []string) []string {
	line := "Unnest: " + list(mapped(n.Calls, func(c TableCall) string { return c.Func.Name + "(" + formatAll(c.Args, names) + ")" }))
	if n.Ordinality {
		line += ", with ordinality"
	}
	if n.Outer {
		line += ", outer"
	}
	return []string{line}
}
