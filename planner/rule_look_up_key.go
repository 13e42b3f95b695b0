package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
)

// lookUpKey lets a scan read a single row when the filter above it names the whole
// key. The filter stays.
func lookUpKey(n Node) Node {
	f, ok := n.(*Filter)
	if !ok {
		return nil
	}
	scan, ok := f.Input.(*Scan)
	if !ok || !scan.Snapshot || scan.Key != nil || scan.Relation.AppendOnly || len(scan.Relation.Key) == 0 {
		return nil
	}
	var key []*vector.Vector
	for _, column := range scan.Relation.Key {
		v := requiredValue(f.Condition, slices.Index(scan.Columns, column))
		if v == nil {
			return nil
		}
		key = append(key, v)
	}
	scan.Key = key
	return f
}

// requiredValue returns the one value of a column that can meet a condition,
// encoded as the column's own are, or nil.
func requiredValue(condition *expr.Expr, column int) *vector.Vector {
	for _, c := range condition.Conjuncts() {
		if c.Op != expr.OpCall || c.Func.Name != "=" {
			continue
		}
		for i, side := range c.Args {
			other := c.Args[1-i]
			if side.Op == expr.OpCall && side.Func.Name == "cast" && side.Type.Kind.IsInteger() &&
				side.Args[0].Type.Kind.IsInteger() && side.Type.Kind > side.Args[0].Type.Kind {
				side = side.Args[0] // all integers have one encoding
			}
			sameEncoding := side.Type == other.Type || side.Type.Kind.IsInteger() && other.Type.Kind.IsInteger()
			if side.Op == expr.OpColumn && side.Column == column && other.Op == expr.OpConstant &&
				sameEncoding && function.Canonical(side.Type) == nil {
				return other.Value
			}
		}
	}
	return nil
}
