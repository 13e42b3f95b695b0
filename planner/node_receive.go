package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// Receive gives the changes that other tasks have sent, as far as all of them have come. Its
// input is their records, in one column.
type Receive struct {
	Input Node
	// Senders is how many there are. They are numbered from 0.
	Senders int
	// LookedUp says that the changes are to the right side of a LookupJoin.
	LookedUp bool
	shape    Shape
	// from says in words what sends them.
	from string
}

// RecordsRelation returns one for the records that a Receive reads.
func RecordsRelation(name string) *Relation {
	shape := Shape{Columns: []Column{{Name: "record", Type: sql.Bytea.Type()}}, AppendOnly: true}
	return &Relation{Name: name, Kind: sql.StreamObject, Shape: shape, HasRecords: true}
}

// Shape implements Node.
func (n *Receive) Shape() Shape {
	s := n.shape
	s.Columns = slices.Clone(s.Columns)
	return s
}

func (n *Receive) inputs() []*Node { return []*Node{&n.Input} }

func (*Receive) exprs() []**expr.Expr { return nil }

func (n *Receive) prune([]bool) []*expr.Expr { return n.shape.references() }

func (n *Receive) identity() string {
	return fmt.Sprintf("receive (%s) senders=%d append_only=%t", list(mapped(n.shape.Types(), sql.Type.String)), n.Senders, n.shape.AppendOnly)
}

func (n *Receive) describe([]string) []string {
	return []string{fmt.Sprintf("Receive: %s (%s)", n.from, list(n.shape.Names()))}
}

// Distinct passes on each row of an append-only input when it first comes.
type Distinct struct {
	Input Node
	// Bound is a column whose watermark says which rows will not come again, or -1.
	Bound int
}

// Shape implements Node.
func (n *Distinct) Shape() Shape { return n.Input.Shape() }

func (n *Distinct) inputs() []*Node { return []*Node{&n.Input} }

func (*Distinct) exprs() []**expr.Expr { return nil }

func (n *Distinct) prune([]bool) []*expr.Expr { return n.Shape().references() }

func (n *Distinct) identity() string { return fmt.Sprintf("distinct bound=%d", n.Bound) }

func (*Distinct) describe(names []string) []string {
	return []string{"Deduplicate: (" + list(names) + ")"}
}

// ReceiveScans has the plan read its relations as the records of some senders. It returns each
// scan as it was, by the relation of records that takes its place.
func (p *Plan) ReceiveScans(senders func(*Relation) int) map[*Relation]*Scan {
	replaced := map[*Relation]*Scan{}
	p.Root = rewriteAll(p.Root, func(n Node) Node {
		scan, ok := n.(*Scan)
		if !ok || scan.Relation.HasRecords || senders(scan.Relation) == 0 {
			return nil
		}
		records := &Scan{Relation: RecordsRelation(scan.Relation.Name), Columns: []int{0}, LookedUp: scan.LookedUp}
		replaced[records.Relation] = scan
		return &Receive{Input: records, Senders: senders(scan.Relation), LookedUp: scan.LookedUp, shape: scan.Shape(), from: scan.Relation.Name}
	})
	return replaced
}

// ScanPlan returns a continuous plan that gives some columns of a relation as they are.
func ScanPlan(r *Relation, columns []int) *Plan {
	scan := &Scan{Relation: r, Columns: columns}
	return &Plan{Root: scan, Shape: scan.Shape(), Limit: Unlimited}
}
