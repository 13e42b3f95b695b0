package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// These limits are PostgreSQL's.
const (
	maxGroupingSets = 4096
	maxCubeItems    = 12
	maxGroupingArgs = 31
)

// grouping is what GROUP BY says besides the keys that all of its sets have.
type grouping struct {
	// sets is nil without GROUP BY. Each lists the keys among varying that it has.
	sets    [][]int
	varying []*expr.Expr
}

// keySet is the keys of one grouping set.
type keySet = []*expr.Expr

func (s *selection) groupBy(items []sql.Expr) error {
	if len(items) == 0 {
		return nil
	}
	sets, err := s.crossSets(items)
	if err != nil {
		return err
	}
	if err := s.checkCount(countKeys(sets), maxSetKeys, "keys in its grouping sets", items[0].Position()); err != nil {
		return err
	}
	common := slices.DeleteFunc(slices.Clone(sets[0]), func(key *expr.Expr) bool {
		return slices.ContainsFunc(sets, func(other keySet) bool { return !slices.ContainsFunc(other, key.Equal) })
	})
	s.sets = make([][]int, len(sets))
	for i, set := range sets {
		for _, key := range set {
			if slices.ContainsFunc(common, key.Equal) {
				s.keys, _ = withKey(s.keys, key)
				continue
			}
			var at int
			if s.varying, at = withKey(s.varying, key); !slices.Contains(s.sets[i], at) {
				s.sets[i] = append(s.sets[i], at)
			}
		}
	}
	return nil
}

// withKey returns keys that have key, and its place among them.
func withKey(keys []*expr.Expr, key *expr.Expr) ([]*expr.Expr, int) {
	if i := slices.IndexFunc(keys, key.Equal); i >= 0 {
		return keys, i
	}
	return append(keys, key), len(keys)
}

// crossSets returns every union of one set from each item.
func (s *selection) crossSets(items []sql.Expr) ([]keySet, error) {
	product := []keySet{nil}
	for _, item := range items {
		sets, err := s.setsOf(item)
		if err != nil {
			return nil, err
		}
		if len(product)*len(sets) > maxGroupingSets {
			return nil, tooManySets(item)
		}
		var longer []keySet
		for _, before := range product {
			for _, set := range sets {
				if err := s.checkKeys(len(before)+len(set), "GROUP BY", item.Position()); err != nil {
					return nil, err
				}
				longer = append(longer, slices.Concat(before, set))
			}
		}
		product = longer
	}
	return product, nil
}

func countKeys(sets []keySet) (n int) {
	for _, set := range sets {
		n += len(set)
	}
	return n
}

func tooManySets(item sql.Expr) error {
	return sql.Errorf(sql.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets).At(item.Position())
}

func (s *selection) setsOf(item sql.Expr) ([]keySet, error) {
	switch item := item.(type) {
	case *sql.Row:
		return s.crossSets(item.Fields)
	case *sql.GroupingSets:
		if item.Keyword == "DISTINCT" {
			sets, err := s.crossSets(item.Sets)
			return distinctSets(sets), err
		}
		var parts []keySet
		for _, part := range item.Sets {
			sets, err := s.setsOf(part)
			if err != nil {
				return nil, err
			}
			if parts = append(parts, sets...); len(parts) > maxGroupingSets {
				return nil, tooManySets(item)
			}
		}
		switch {
		case item.Keyword == "ROLLUP":
			if err := s.checkKeys(countKeys(parts), "ROLLUP", item.Pos); err != nil {
				return nil, err
			}
			return rollUp(parts), nil
		case item.Keyword == "CUBE" && len(parts) > maxCubeItems:
			return nil, sql.Errorf(sql.TooManyColumns, "CUBE is limited to %d elements", maxCubeItems).At(item.Pos)
		case item.Keyword == "CUBE":
			return cube(parts), nil
		}
		return parts, nil
	}
	key, err := s.groupKey(item)
	return []keySet{{key}}, err
}

func distinctSets(sets []keySet) (distinct []keySet) {
	for _, set := range sets {
		if !slices.ContainsFunc(distinct, func(other keySet) bool { return covers(set, other) && covers(other, set) }) {
			distinct = append(distinct, set)
		}
	}
	return distinct
}

func rollUp(parts []keySet) []keySet {
	return mapped(sequence(len(parts)+1), func(dropped int) keySet { return slices.Concat(parts[:len(parts)-dropped]...) })
}

func cube(parts []keySet) []keySet {
	if len(parts) == 0 {
		return []keySet{nil}
	}
	rest := cube(parts[1:])
	return append(mapped(rest, func(set keySet) keySet { return slices.Concat(parts[0], set) }), rest...)
}

// expandSets puts an Expand under an aggregate whose keys from first on are the varying
// ones, and then one that is to number the sets.
func (g grouping) expandSets(a *Aggregate, first int) {
	e := &Expand{Input: a.Input, Keys: slices.Clone(a.Keys[first:][:len(g.varying)]), Sets: g.sets}
	columns := e.Shape().references()
	copy(a.Keys[first:], columns[len(columns)-len(g.varying)-1:])
	a.Input = e
	for i, set := range g.sets {
		if len(set) == 0 && len(a.Keys) == len(g.varying)+1 {
			a.EmptySets = append(a.EmptySets, int64(i))
		}
	}
}

// groupingCall stands for GROUPING(...).
type groupingCall struct{ sql.Pos }

// Equal implements expr.Placeholder.
func (groupingCall) Equal(o expr.Placeholder) bool {
	_, ok := o.(groupingCall)
	return ok
}

// groupingOperation binds GROUPING(...). It returns nil for any other call.
func (s *scope) groupingOperation(c *sql.Call) (*expr.Expr, error) {
	switch {
	case c.Name != "grouping":
		return nil, nil
	case s.clause != "":
		return nil, sql.Errorf(sql.GroupingError, "grouping operations are not allowed in %s", s.clause).At(c.Pos)
	case len(c.Args) == 0 || c.Distinct || c.Filter != nil || len(c.OrderBy) > 0:
		return nil, sql.Errorf(sql.SyntaxError, "GROUPING takes a list of the keys of GROUP BY, and nothing else").At(c.Pos)
	case len(c.Args) > maxGroupingArgs:
		return nil, sql.Errorf(sql.ProgramLimitExceeded, "GROUPING must have fewer than %d arguments", maxGroupingArgs+1).At(c.Pos)
	}
	args, err := s.exprs(c.Args)
	if err != nil {
		return nil, err
	}
	return expr.Hold(groupingCall{c.Pos}, sql.Int.Type(), args...), nil
}

// missingKeys returns GROUPING(...) over the columns of an aggregate: a bit for each
// argument, which is set if the group's set lacks it.
func (s *selection) missingKeys(call *expr.Expr, a *Aggregate) (*expr.Expr, error) {
	masks := make([]int64, max(1, len(s.sets)))
	for _, arg := range call.Args {
		at := slices.IndexFunc(s.varying, arg.Equal)
		if at < 0 && !slices.ContainsFunc(s.keys, arg.Equal) {
			return nil, sql.Errorf(sql.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level").
				At(call.Placeholder.(groupingCall).Pos)
		}
		for i, set := range s.sets {
			if masks[i] <<= 1; at >= 0 && !slices.Contains(set, at) {
				masks[i]++
			}
		}
	}
	if len(masks) == 1 {
		return expr.Constant(vector.Of(call.Type, masks, nil)), nil
	}
	return expr.Call(function.Grouping(masks), expr.Column(len(a.Keys)-a.Bounds-1, call.Type)), nil
}
