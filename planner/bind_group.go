package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

func (s *selection) groupKey(item sql.Expr) (*expr.Expr, error) {
	// Unlike ORDER BY, GROUP BY prefers an input column to an output's alias.
	if ref, ok := item.(*sql.ColumnRef); !ok || len(s.matches(ref)) == 0 {
		i, err := s.output(item, len(s.exprs), "GROUP BY")
		if err != nil {
			return nil, err
		}
		if i >= 0 && s.exprs[i].Reads(s.isAggregate) {
			return nil, sql.Errorf(sql.GroupingError, "aggregate functions are not allowed in GROUP BY").At(item.Position())
		}
		if i >= 0 && expr.Holds[groupingCall](s.exprs[i]) {
			return nil, sql.Errorf(sql.GroupingError, "grouping operations are not allowed in GROUP BY").At(item.Position())
		}
		if i >= 0 {
			return s.exprs[i], nil
		}
	}
	return s.in("GROUP BY").value(item)
}

// group returns the selection's aggregation, if it has one, and exprs over that.
func (s *selection) group(input Node, exprs []*expr.Expr) (Node, []*expr.Expr, error) {
	groups := len(s.keys) > 0 || s.sets != nil || slices.ContainsFunc(exprs, expr.Holds[groupingCall])
	if !groups && len(*s.calls) == 0 && s.having == nil {
		return input, exprs, nil
	}
	in, outputs := input.Shape(), len(exprs)
	if s.having != nil {
		exprs = append(slices.Clip(exprs), s.having)
	}
	keys, bounds := boundsLast(in, s.withDependents(in, exprs))
	common := len(keys) - bounds
	if len(s.sets) > 1 {
		keys = slices.Concat(keys[:common], s.varying, []*expr.Expr{expr.Null(sql.Int.Type())}, keys[common:])
	}
	a := &Aggregate{Input: input, Keys: mapped(keys, canonical), Calls: *s.calls, Bounds: bounds}
	if slices.ContainsFunc(a.Calls, AggregateCall.lacksOrder) {
		var order []SortKey
		input, order = withOrder(input)
		a.Calls = mapped(a.Calls, func(c AggregateCall) AggregateCall { return c.inOrder(order) })
	}
	computed := mapped(a.exprs(), func(e **expr.Expr) *expr.Expr { return *e })
	if err := s.checkRepeatable(input, s.pos, computed...); err != nil {
		return nil, nil, err
	}
	input, computed, err := s.withSubqueries(input, computed)
	if err == nil {
		input, computed, err = s.withSets(input, computed)
	}
	if err != nil {
		return nil, nil, err
	}
	a.Input = input
	for i, place := range a.exprs() {
		*place = computed[i]
	}
	// A subquery that can change can change any window.
	if in = input.Shape(); slices.ContainsFunc(a.Keys[len(keys)-bounds:], func(key *expr.Expr) bool { return !in.timeOf(key).isBound() }) {
		a.Bounds = 0
	}
	a.Emit = s.emit(a, in)
	if len(s.sets) > 1 {
		s.expandSets(a, common)
	}
	grouped := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		if grouped[i], err = s.overGroups(e, a, keys); err != nil {
			return nil, nil, err
		}
	}
	if s.having == nil {
		return a, grouped, nil
	}
	n, err := s.filter(a, grouped[outputs], s.pos)
	return n, grouped[:outputs], err
}

// withDependents returns the keys that all sets have, each once, with the columns that
// exprs read and that those fix: a window's other bound, or any column of a keyed row.
func (s *selection) withDependents(in Shape, exprs []*expr.Expr) (all []*expr.Expr) {
	for _, key := range s.keys {
		all, _ = withKey(all, key)
	}
	keyed := len(in.Key) > 0 && in.keyAmong(s.keys) != nil
	for c, ref := range in.references() {
		time := in.Columns[c].Time
		fixed := keyed || s.hasPrimaryKeyOf(c) || time.isBound() && slices.ContainsFunc(s.keys, func(key *expr.Expr) bool {
			other := in.timeOf(key)
			// Sessions of different keys can share one bound and not the other.
			shared := other.Grouped && other.Window.Kind == window.Session
			return other.Window == time.Window && other.fixesWindow() && !shared
		})
		reads := func(e *expr.Expr) bool { return e.Reads(func(column int) bool { return column == c }) }
		if fixed && slices.ContainsFunc(exprs, reads) && !slices.ContainsFunc(s.varying, ref.Equal) {
			all, _ = withKey(all, ref)
		}
	}
	return all
}

// hasPrimaryKeyOf reports whether the keys include the primary key of a column's table.
func (s *selection) hasPrimaryKeyOf(column int) bool {
	if column >= len(s.columns) {
		return false
	}
	offsets := s.columns[column].primaryKey
	return len(offsets) > 0 && !slices.ContainsFunc(offsets, func(offset int) bool {
		return !slices.ContainsFunc(s.keys, func(key *expr.Expr) bool { return key.Op == expr.OpColumn && key.Column == column+offset })
	})
}

// withPrimaryKey notes the primary key of n, whose columns s has, if that is a table.
func (s *scope) withPrimaryKey(n Node) *scope {
	if scan, ok := n.(*Scan); ok && scan.Relation.Kind == sql.TableObject {
		for i := range s.columns {
			s.columns[i].primaryKey = mapped(scan.Relation.Key, func(column int) int { return column - i })
		}
	}
	return s
}

// boundsLast moves the bounds of the input's latest window to the end of the keys,
// start first, and returns how many there are.
func boundsLast(in Shape, keys []*expr.Expr) ([]*expr.Expr, int) {
	var latest Time
	for _, key := range keys {
		if time := in.timeOf(key); time.isBound() && (latest.Window == nil || latest.Grouped && !time.Grouped) {
			latest = time
		}
	}
	bounds := 0
	for _, kind := range []TimeKind{WindowStart, WindowEnd} {
		i := slices.IndexFunc(keys, func(key *expr.Expr) bool {
			time := in.timeOf(key)
			return time.Kind == kind && time.Window == latest.Window
		})
		if i >= 0 {
			keys, bounds = slices.Concat(keys[:i], keys[i+1:], keys[i:i+1]), bounds+1
		}
	}
	return keys, bounds
}

func (b *binder) emit(a *Aggregate, in Shape) Emit {
	if a.Bounds == 0 {
		if b.continuous {
			return EmitUpdates
		}
		return EmitAtEnd
	}
	last := in.timeOf(a.Keys[len(a.Keys)-1])
	// Groups over windows that are themselves shown early follow them.
	follows := last.Grouped && !in.AppendOnly
	if b.continuous && (b.options.EmitUpdates || follows || !last.fixesWindow()) {
		return EmitUpdates
	}
	return EmitOnClose
}

// overGroups rewrites an expression over the input as one over a's columns.
func (s *selection) overGroups(e *expr.Expr, a *Aggregate, keys []*expr.Expr) (*expr.Expr, error) {
	// A constant is NULL in the sets that lack it only if it is that very key.
	if e.Op == expr.OpConstant && !slices.Contains(s.varying, e) {
		return e, nil
	}
	if i := slices.IndexFunc(keys, e.Equal); i >= 0 {
		if e.Type.Kind != sql.Interval {
			return expr.Column(i, e.Type), nil
		}
		// The key would show 24 hours as a day, so show one of the group's values.
		least := CallOf("min", e)
		if slices.ContainsFunc(s.varying, e.Equal) {
			absent, err := s.apply("is null", a.Keys[i])
			if err != nil {
				return nil, err
			}
			least.Filter = expr.Conditional(expr.OpCase, absent, expr.Bool(false), expr.Bool(true))
		}
		return expr.Column(len(keys)+addCall(&a.Calls, least), e.Type), nil
	}
	if _, ok := e.Placeholder.(groupingCall); ok {
		return s.missingKeys(e, a)
	}
	if e.Op == expr.OpColumn {
		if s.isAggregate(e.Column) {
			return expr.Column(len(keys)+e.Column-len(s.columns), e.Type), nil
		}
		return nil, sql.Errorf(sql.GroupingError,
			"column %q must appear in the GROUP BY clause or be used in an aggregate function",
			s.columns[e.Column].qualified()).At(s.places[e])
	}
	args := make([]*expr.Expr, len(e.Args))
	for i, arg := range e.Args {
		var err error
		if args[i], err = s.overGroups(arg, a, keys); err != nil {
			return nil, err
		}
	}
	return e.WithArgs(args), nil
}
