package planner

import (
	"fmt"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
)

// Scan reads some columns of a relation.
type Scan struct {
	Relation *Relation
	// Columns is ascending.
	Columns []int
	// Snapshot says to read the rows as they are now, and no changes after that.
	Snapshot bool
	// LookedUp says that its changes have to come before any other rows of their step.
	LookedUp bool
	// Key, if not nil, has the only keys that the query can want, and Ranges what else is known
	// of its rows. Their columns are the relation's.
	Key    []*vector.Vector
	Ranges []vector.Range

	// oid is 0 unless the columns are to have an Origin.
	oid uint32
}

// Shape implements Node.
func (n *Scan) Shape() Shape {
	s := n.Relation.pick(n.Columns)
	s.AppendOnly, s.Bounded = s.AppendOnly || n.Snapshot, s.Bounded || n.Snapshot
	if n.oid != 0 {
		for i, column := range n.Columns {
			s.Columns[i].Origin = Origin{OID: n.oid, Number: uint16(column + 1)}
		}
	}
	return s
}

func (*Scan) inputs() []*Node { return nil }

func (*Scan) exprs() []**expr.Expr { return nil }

func (n *Scan) prune(needed []bool) []*expr.Expr {
	n.Columns = keep(n.Columns, needed)
	return placesOf(n, needed)
}

func (n *Scan) identity() string {
	shape := n.Shape()
	columns := mapped(shape.Columns, func(c Column) string { return fmt.Sprintf("%q %s", c.Name, c.Type) })
	return fmt.Sprintf("scan (%s) append_only=%t", list(columns), shape.AppendOnly)
}

func (n *Scan) describe([]string) []string {
	line := fmt.Sprintf("Scan %s %s (%s)", n.Relation.Kind, n.Relation.Name, list(n.Shape().Names()))
	switch {
	case n.Key != nil && n.Key[0].Len() > 1:
		line += fmt.Sprintf(", %d keys", n.Key[0].Len())
	case n.Key != nil:
		line += fmt.Sprintf(", key (%s)", formatAll(mapped(n.Key, expr.Constant), nil))
	case n.Ranges != nil:
		line += fmt.Sprintf(", range of (%s)", list(mapped(n.Ranges, func(r vector.Range) string { return n.Relation.Columns[r.Column].Name })))
	}
	return []string{line}
}

// Values is rows that are known when the plan is made.
type Values struct {
	Rows  *vector.Batch
	Names []string
}

// Shape implements Node.
func (n *Values) Shape() Shape {
	s := Shape{AppendOnly: true, Bounded: true}
	for i, v := range n.Rows.Columns {
		s.Columns = append(s.Columns, Column{Name: n.Names[i], Type: v.Type})
	}
	return s
}

func (*Values) inputs() []*Node { return nil }

func (*Values) exprs() []**expr.Expr { return nil }

func (n *Values) prune(needed []bool) []*expr.Expr {
	n.Rows, n.Names = n.Rows.Pick(keep(sequence(len(needed)), needed)), keep(n.Names, needed)
	return placesOf(n, needed)
}

func (n *Values) identity() string { return "values " + list(mapped(n.Rows.Columns, identifyValues)) }

func (n *Values) describe([]string) []string {
	return []string{fmt.Sprintf("Values: %d rows", n.Rows.Len)}
}

// oneRow returns what a SELECT without FROM reads.
func oneRow() *Values { return &Values{Rows: vector.NewBatch(nil, 1)} }

func isOneRow(n Node) bool {
	v, ok := n.(*Values)
	return ok && v.Rows.Len == 1 && len(v.Names) == 0
}
