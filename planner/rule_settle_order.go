package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
)

// settleOrder makes the order of a query's rows, and so what LIMIT keeps, the same
// for any number of workers. Groups come out in no order of their own, so they are
// sorted by all of their columns wherever ORDER BY leaves a choice.
func settleOrder(root Node) Node {
	return rewriteAll(sorted(root), func(n Node) Node {
		switch n := n.(type) {
		case *Sort:
			if isUnordered(n.Input) {
				breakTies(n)
			}
		case *Limit:
			if isUnordered(n.Input) {
				n.Input = sorted(n.Input)
				return n
			}
		}
		return nil
	}, keepTop)
}

func sorted(n Node) Node {
	if !isUnordered(n) {
		return n
	}
	return &Sort{Input: n, Keep: Unlimited}
}

func breakTies(s *Sort) {
	for column := range s.Shape().Columns {
		if !slices.Contains(s.Columns, column) {
			s.Columns, s.Orders = append(s.Columns, column), append(s.Orders, vector.Order{})
		}
	}
}

func isUnordered(n Node) bool {
	switch n := n.(type) {
	case *Aggregate:
		return len(n.Keys) > 0
	case *Use:
		return true // its rows come among those of the other uses
	case *Sort, *Limit, *Recursion:
		return false
	}
	return traitsOf(n).Reorders || slices.ContainsFunc(n.inputs(), func(input *Node) bool { return isUnordered(*input) })
}
