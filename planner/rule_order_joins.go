package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
)

// orderJoins avoids a cross product where a chain of inner joins has equalities that can
// prevent it. Otherwise joins run in the order in which they are written.
func orderJoins(node Node) Node {
	top, ok := node.(*Join)
	if !ok || top.Kind != InnerJoin {
		return nil
	}
	c := chainOf(top)
	if len(c.inputs) < 3 {
		return nil
	}
	c.ties = slices.DeleteFunc(slices.Clone(c.conditions), func(e *expr.Expr) bool { return !top.tiesTimes(e) })
	order := c.order()
	if slices.IsSorted(order) {
		return nil
	}
	// Another order could take a column's watermark away.
	shape := top.Shape()
	if slices.ContainsFunc(shape.Columns, func(c Column) bool { return c.Time.Kind != NoTime }) {
		return nil
	}
	places, next := make([]int, len(c.owners)), 0
	for _, input := range order {
		for column, owner := range c.owners {
			if owner == input {
				places[column], next = next, next+1
			}
		}
	}
	move := func(e *expr.Expr) *expr.Expr { return renumber(e, func(column int) int { return places[column] }) }
	joined, rest := c.inputs[order[0]], c.conditions
	for i := 1; i < len(order); i++ {
		j := *top
		on := rest
		if i < len(order)-1 {
			// A condition that can fail may be guarded by any other, unless it is a key.
			on, rest = nil, slices.Clone(rest)
			rest = slices.DeleteFunc(rest, func(e *expr.Expr) bool {
				isDue := c.readsOnly(e, order[:i+1]) && (neverFails(e) || c.links(e, order[:i], order[i]))
				if isDue {
					on = append(on, e)
				}
				return isDue
			})
		}
		j.Left, j.Right, j.On = joined, c.inputs[order[i]], all(mapped(on, move))
		joined = &j
	}
	return &Project{Input: joined, Exprs: mapped(shape.references(), move), Names: shape.Names()}
}

// chain is inner joins, each of which is the left input of the next.
type chain struct {
	inputs     []Node
	conditions []*expr.Expr
	// ties has those of them that make interval joins.
	ties []*expr.Expr
	// owners has the input that each column is from.
	owners []int
}

func chainOf(n Node) (c chain) {
	if j, ok := n.(*Join); ok && j.Kind == InnerJoin {
		c, n = chainOf(j.Left), j.Right
		c.conditions = append(c.conditions, j.On.Conjuncts()...)
	}
	for range widthOf(n) {
		c.owners = append(c.owners, len(c.inputs))
	}
	c.inputs = append(c.inputs, n)
	return c
}

// order takes, each time, the first input that an equality or a tie links to those before.
func (c chain) order() []int {
	order, rest := []int{0}, sequence(len(c.inputs))[1:]
	for len(rest) > 0 {
		i := max(0, slices.IndexFunc(rest, func(input int) bool {
			return slices.ContainsFunc(c.conditions, func(e *expr.Expr) bool { return c.links(e, order, input) })
		}))
		order = append(order, rest[i])
		rest = slices.Delete(rest, i, i+1)
	}
	return order
}

func (c chain) readsOnly(e *expr.Expr, inputs []int) bool {
	return !e.Reads(func(column int) bool { return !slices.Contains(inputs, c.owners[column]) })
}

// links reports whether e would be a key or a tie in a join of some inputs with another.
func (c chain) links(e *expr.Expr, joined []int, input int) bool {
	isInput := func(column int) bool { return c.owners[column] == input }
	if !e.Reads(isInput) || e.Reads(func(column int) bool { return !isInput(column) && !slices.Contains(joined, c.owners[column]) }) {
		return false
	}
	sides := renumber(e, func(column int) int {
		if isInput(column) {
			return 1
		}
		return 0
	})
	_, _, isKey := split(1).equality(sides)
	return isKey || slices.Contains(c.ties, e) && split(1).reads(sides, Left)
}
