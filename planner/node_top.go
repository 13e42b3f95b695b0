package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// TopN keeps the rows of each partition whose rank is above Offset, by at most Count. Its
// columns are the input's and then, if it is Numbered, the rank.
type TopN struct {
	Ordering
	// Ranking is RowNumber, Rank or DenseRank.
	Ranking OverFunction
	// Count may be Unlimited.
	Offset, Count int64
	Numbered      bool
}

// topN is ORDER BY with LIMIT and OFFSET in each partition. It keeps the input's columns.
func (b *binder) topN(input Node, partition []*expr.Expr, columns []int, orders []vector.Order, offset, count int64) Node {
	in := input.Shape()
	refs := in.references()
	order := mapped(sequence(len(columns)), func(i int) SortKey { return SortKey{refs[columns[i]], orders[i]} })
	if len(order) != 1 || in.timeOf(order[0].Expr).Kind != ProcessingTime || !canNumberArrivals(input) {
		return &TopN{Ordering: b.ordering(input, partition, order), Offset: offset, Count: count}
	}
	arrival := &Arrival{Input: input, Time: order[0].Expr}
	o := b.ordering(arrival, partition, arrival.order(order[0].Order))
	var n Node = &TopN{Ordering: o, Offset: offset, Count: count}
	// The first rows to arrive are never displaced.
	if first := newOver(o, []OverCall{{Func: RowNumber, Frame: currentRow}}); first.InTime() && offset == 0 && count > 0 {
		first.Keep, n = count, first
	}
	return &Project{Input: n, Exprs: refs, Names: in.Names()}
}

// Shape implements Node.
func (n *TopN) Shape() Shape {
	s := n.shape(n.Input.Shape())
	if n.Numbered {
		s.Columns = append(s.Columns, Column{Name: n.Ranking.String(), Type: sql.BigInt.Type()})
	}
	switch partition := n.partitionColumns(); {
	case n.Ranking != RowNumber || partition == nil:
	case n.Count == 1:
		s.Key = partition
	case n.Numbered && s.Key == nil:
		s.Key = slices.Concat(partition, []int{len(s.Columns) - 1})
	}
	return s
}

// partitionColumns returns the columns that make up the partition, or nil if it is computed.
func (n *Ordering) partitionColumns() []int {
	columns := []int{}
	for _, e := range n.Partition {
		if e.Op == expr.OpCall && e.Func.Name == "canonical" {
			e = e.Args[0]
		}
		if e.Op != expr.OpColumn {
			return nil
		}
		if !slices.Contains(columns, e.Column) {
			columns = append(columns, e.Column)
		}
	}
	return columns
}

// prune drops a rank that nothing reads, so that a row is not sent again for moving.
func (n *TopN) prune(needed []bool) []*expr.Expr {
	if !n.Numbered {
		return pruneInput(n.Input, needed, n.exprs())
	}
	last := len(needed) - 1
	n.Numbered = needed[last]
	moved := append(pruneInput(n.Input, needed[:last], n.exprs()), nil)
	if n.Numbered {
		moved[last] = expr.Column(len(n.Input.Shape().Columns), sql.BigInt.Type())
	}
	return moved
}

func (n *TopN) warnings(b Budget) []string { return n.wait(n.Input.Shape(), b) }

func (n *TopN) identity() string {
	return fmt.Sprintf("top %s offset=%d count=%d numbered=%t %s", n.Ranking, n.Offset, n.Count, n.Numbered, n.identify())
}

func (n *TopN) describe(names []string) []string {
	what := fmt.Sprintf("Top: %s %d to %d", n.Ranking, n.Offset+1, uint64(n.Offset)+uint64(n.Count))
	if n.Count == Unlimited {
		what = fmt.Sprintf("Top: %s from %d", n.Ranking, n.Offset+1)
	}
	if n.Numbered {
		what += ", numbered,"
	}
	when := n.Schedule().describe()
	if !n.Input.Shape().AppendOnly {
		when += ", keep all rows"
	}
	return n.stages(what, when, names)
}
