package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Recursion is a query of WITH RECURSIVE. Its rows come in rounds: first those of one term,
// and then those that another makes of the round before, until a round has none.
//
// While the plan is rewritten, its inputs are the two terms. Then planRounds makes them plans
// of their own, and the inputs are the parts of them that are the same in every round. To the
// rest of the plan it is a leaf, which is read after those.
type Recursion struct {
	Inputs      []Node
	First, Next *Plan
	// Distinct leaves out the rows that have been seen before.
	Distinct bool
	// Ordinality adds a column that numbers the rows.
	Ordinality bool

	*recursive
}

// recursive is what a Recursion has in common with the reads of its previous round.
type recursive struct {
	name    string
	columns []Column
}

// Shape implements Node.
func (n *Recursion) Shape() Shape {
	columns := slices.Clone(n.columns)
	if n.Ordinality {
		columns = append(columns, Column{Name: "ordinality", Type: sql.BigInt.Type()})
	}
	return Shape{Columns: columns, AppendOnly: true, Bounded: true}
}

func (n *Recursion) inputs() []*Node {
	return mapped(sequence(len(n.Inputs)), func(i int) *Node { return &n.Inputs[i] })
}

func (*Recursion) exprs() []**expr.Expr { return nil }

func (n *Recursion) prune([]bool) []*expr.Expr {
	for _, term := range n.Inputs {
		prune(term, vector.Filled(len(n.columns), true))
	}
	return n.Shape().references()
}

func (*Recursion) identity() string { return "recursion" }

func (n *Recursion) describe([]string) []string {
	line := "WITH RECURSIVE: " + n.name + " (" + list(n.Shape().Names()) + ")"
	if n.Distinct {
		line += ", distinct"
	}
	return []string{line}
}

// Previous reads some columns of a Recursion's previous round.
type Previous struct {
	Columns []int

	*recursive
}

// Shape implements Node.
func (n *Previous) Shape() Shape {
	return Shape{Columns: n.columns, AppendOnly: true, Bounded: true}.pick(n.Columns)
}

func (*Previous) inputs() []*Node { return nil }

func (*Previous) exprs() []**expr.Expr { return nil }

func (n *Previous) prune(needed []bool) []*expr.Expr {
	n.Columns = keep(n.Columns, needed)
	return placesOf(n, needed)
}

func (*Previous) identity() string { return "previous" }

func (n *Previous) describe([]string) []string {
	return []string{"Previous round of " + n.name + " (" + list(n.Shape().Names()) + ")"}
}

// Invariant reads, in a round's plan, one of the Recursion's inputs.
type Invariant struct {
	Input int

	node  Node
	shape Shape
}

// Shape implements Node.
func (n *Invariant) Shape() Shape {
	s := n.shape
	s.Columns = slices.Clone(s.Columns)
	return s
}

func (*Invariant) inputs() []*Node { return nil }

func (*Invariant) exprs() []**expr.Expr { return nil }

func (n *Invariant) prune([]bool) []*expr.Expr { return n.shape.references() }

func (*Invariant) identity() string { return "invariant" }

func (*Invariant) describe([]string) []string { return []string{"Computed once"} }

// planRounds splits each Recursion, an inner one first, into its plans and their inputs.
func planRounds(root Node) {
	for _, r := range nodesOf[*Recursion](root) {
		terms := r.Inputs
		r.Inputs = nil
		r.First, r.Next = r.planOf(terms[0]), r.planOf(terms[1])
	}
}

// planOf takes the largest parts that do not read the previous round out of a term.
func (n *Recursion) planOf(term Node) *Plan {
	term = sorted(term)
	varies := dependents(term, func(node Node) bool {
		previous, ok := node.(*Previous)
		return ok && previous.recursive == n.recursive
	})
	lifted := map[*Shared]bool{}
	var lift func(place *Node)
	lift = func(place *Node) {
		node := *place
		if !varies[node] {
			*place = &Invariant{Input: len(n.Inputs), node: node, shape: node.Shape()}
			n.Inputs = append(n.Inputs, node)
			return
		}
		if use, ok := node.(*Use); ok && !lifted[use.Shared] {
			lifted[use.Shared] = true
			lift(&use.Shared.Root)
		}
		for _, input := range node.inputs() {
			lift(input)
		}
	}
	lift(&term)
	return &Plan{Root: term, Shape: term.Shape(), Limit: Unlimited}
}

// explained returns what EXPLAIN shows under a node.
func explained(n Node) []Node {
	switch n := n.(type) {
	case *Recursion:
		return []Node{n.First.Root, n.Next.Root}
	case *Invariant:
		return []Node{n.node}
	case *Receive:
		return nil
	}
	return mapped(n.inputs(), func(input *Node) Node { return *input })
}
