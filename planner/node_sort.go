package planner

import (
	"fmt"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
)

// Sort orders its input once that has ended.
type Sort struct {
	Input   Node
	Columns []int
	Orders  []vector.Order
	// Keep is how many of the first rows are needed, or Unlimited.
	Keep int64
}

// Shape implements Node.
func (n *Sort) Shape() Shape { return n.Input.Shape() }

// keys returns the order, given the input's columns.
func (n *Sort) keys(columns []*expr.Expr) (keys []SortKey) {
	for i, column := range n.Columns {
		keys = append(keys, SortKey{columns[column], n.Orders[i]})
	}
	return keys
}

func (n *Sort) inputs() []*Node { return []*Node{&n.Input} }

func (*Sort) exprs() []**expr.Expr { return nil }

func (n *Sort) prune(needed []bool) []*expr.Expr {
	for _, column := range n.Columns {
		needed[column] = true
	}
	moved := prune(n.Input, needed)
	n.Columns = mapped(n.Columns, func(column int) int { return moved[column].Column })
	return moved
}

func (n *Sort) identity() string {
	keys := mapped(sequence(len(n.Columns)), func(i int) string {
		return fmt.Sprintf("#%d descending=%t nulls_first=%t", n.Columns[i], n.Orders[i].Descending, n.Orders[i].NullsFirst)
	})
	return fmt.Sprintf("sort (%s) keep=%d", list(keys), n.Keep)
}

func (n *Sort) describe(names []string) []string {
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
		return []string{fmt.Sprintf("Sort: %s, keep %d", list(keys), n.Keep)}
	}
	return []string{"Sort: " + list(keys)}
}

// Limit skips Offset rows and passes on the next Count.
type Limit struct {
	Input         Node
	Offset, Count int64
}

// Unlimited is the count of rows when there is no LIMIT.
const Unlimited = -1

// Shape implements Node.
func (n *Limit) Shape() Shape { return n.Input.Shape() }

func (n *Limit) inputs() []*Node { return []*Node{&n.Input} }

func (*Limit) exprs() []**expr.Expr { return nil }

func (n *Limit) prune(needed []bool) []*expr.Expr { return prune(n.Input, needed) }

func (n *Limit) identity() string { return fmt.Sprintf("limit %d offset=%d", n.Count, n.Offset) }

func (n *Limit) describe([]string) []string {
	if n.Count == Unlimited {
		return []string{fmt.Sprintf("Limit: all after %d", n.Offset)}
	}
	return []string{fmt.Sprintf("Limit: %d after %d", n.Count, n.Offset)}
}
