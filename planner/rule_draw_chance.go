package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// Draw adds a column for each of some calls of chance. A replay gives each row the same values.
type Draw struct {
	Input Node
	Calls []*expr.Expr
}

// drawChance moves a continuous query's calls of chance into Draws. It is also the last
// guard against a volatile call that a retraction would compute anew.
//
// The plan's identity is taken before, so that it is that of builds that had no Draw.
func drawChance(root Node) (_ Node, err error) {
	root = rewriteAll(root, func(n Node) Node {
		places, inputs := n.exprs(), n.inputs()
		if _, ok := n.(*Temporal); ok || !slices.ContainsFunc(places, func(e **expr.Expr) bool { return (*e).Volatile() }) {
			return nil
		}
		if len(inputs) != 1 || !(*inputs[0]).Shape().AppendOnly {
			err = unrepeatable(0)
			return nil
		}
		d, width, outputs := &Draw{Input: *inputs[0]}, len((*inputs[0]).Shape().Columns), len(n.Shape().Columns)
		for _, place := range places {
			*place = expr.Drawn(*place, width, &d.Calls)
		}
		if len(d.Calls) == 0 {
			return nil
		}
		*inputs[0] = d
		switch n := n.(type) {
		case *Filter:
			return firstColumns(n, outputs)
		case *Unnest:
			n.Dropped = append(n.Dropped, slices.Repeat([]bool{true}, len(d.Calls))...)
		}
		if len(n.Shape().Columns) != outputs {
			err = sql.Unsupported(0, "random() in this part of a continuous query").WithHint("Compute it in a subquery.")
		}
		return n
	})
	return root, err
}

// Shape implements Node.
func (n *Draw) Shape() Shape {
	s := n.Input.Shape()
	s.Columns = slices.Concat(s.Columns, mapped(n.Calls, func(e *expr.Expr) Column { return Column{Name: e.Format(nil), Type: e.Type} }))
	return s
}

func (n *Draw) inputs() []*Node { return []*Node{&n.Input} }

func (*Draw) exprs() []**expr.Expr { return nil }

func (*Draw) traits() Traits { return Traits{ReadsClock: true} }

func (n *Draw) prune([]bool) []*expr.Expr { return n.Shape().references() }

func (n *Draw) identity() string { return "draw " + identifyExprs(n.Calls) }

func (n *Draw) describe([]string) []string { return []string{"Draw: " + formatAll(n.Calls, nil)} }
