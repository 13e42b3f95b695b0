package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
)

// Temporal is a filter on the clock. It shows each row for the stretch of time in which all
// of its bounds hold.
type Temporal struct {
	Input  Node
	Bounds []TimeBound
	// Ticks is set if the input will end, and then no longer tell the time.
	Ticks Node
}

// TimeBound is a condition that, for any row, changes at most once as time passes.
type TimeBound struct {
	// Condition has no other volatile call than now() and its synonyms.
	Condition *expr.Expr
	// Opens says that it turns true, and not false.
	Opens bool
}

// Shape implements Node. Rows come and go regardless of any watermark.
func (n *Temporal) Shape() Shape {
	s := n.Input.Shape()
	s.Columns = mapped(s.Columns, func(c Column) Column { return Column{Name: c.Name, Type: c.Type} })
	s.AppendOnly = s.AppendOnly && !slices.ContainsFunc(n.Bounds, func(b TimeBound) bool { return !b.Opens })
	s.Bounded = false
	return s
}

func (n *Temporal) inputs() []*Node {
	if n.Ticks == nil {
		return []*Node{&n.Input}
	}
	return []*Node{&n.Input, &n.Ticks}
}

func (n *Temporal) exprs() []**expr.Expr {
	return mapped(sequence(len(n.Bounds)), func(i int) **expr.Expr { return &n.Bounds[i].Condition })
}

func (*Temporal) traits() Traits {
	return Traits{Reorders: true, ReadsClock: true, OnTimer: true, Expires: true}
}

func (n *Temporal) prune(needed []bool) []*expr.Expr { return pruneInput(n.Input, needed, n.exprs()) }

func (n *Temporal) push(f *Filter) Node { return pushSafely(f, &n.Input) }

func (n *Temporal) identity() string {
	return "temporal " + list(mapped(n.Bounds, func(b TimeBound) string { return fmt.Sprintf("%s opens=%t", identifyExpr(b.Condition), b.Opens) }))
}

func (n *Temporal) describe(names []string) []string {
	return []string{"Temporal filter: " + list(mapped(n.Bounds, func(b TimeBound) string {
		if b.Opens {
			return "once " + b.Condition.Format(names)
		}
		return "while " + b.Condition.Format(names)
	}))}
}

// Ticks is a leaf that has no rows and never ends.
type Ticks struct {
	_ byte // so that each has an address of its own
}

// Shape implements Node.
func (*Ticks) Shape() Shape { return Shape{AppendOnly: true} }

func (*Ticks) inputs() []*Node { return nil }

func (*Ticks) exprs() []**expr.Expr { return nil }

func (*Ticks) prune([]bool) []*expr.Expr { return nil }

func (*Ticks) identity() string { return "ticks" }

func (*Ticks) describe([]string) []string { return []string{"Clock"} }
