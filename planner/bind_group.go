package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

func (s *selection) groupBy(items []sql.Expr) error {
	for _, item := range items {
		if row, ok := item.(*sql.Row); ok {
			if len(row.Fields) == 0 {
				// GROUP BY () makes one group, as HAVING alone does.
				s.having = expr.Bool(true)
			}
			if err := s.groupBy(row.Fields); err != nil {
				return err
			}
			continue
		}
		key, err := s.groupKey(item)
		if err != nil {
			return err
		}
		s.keys = append(s.keys, key)
	}
	return nil
}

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
		if i >= 0 {
			return s.exprs[i], nil
		}
	}
	return s.in("GROUP BY").value(item)
}

// grouping is what GROUP BY says besides its keys.
type grouping struct{}

// group returns the selection's aggregation, if it has one, and exprs over that.
func (s *selection) group(input Node, exprs []*expr.Expr) (Node, []*expr.Expr, error) {
	if len(s.keys) == 0 && len(*s.calls) == 0 && s.having == nil {
		return input, exprs, nil
	}
	in, outputs := input.Shape(), len(exprs)
	if s.having != nil {
		exprs = append(slices.Clip(exprs), s.having)
	}
	keys, bounds := boundsLast(in, withDependents(in, s.keys, exprs))
	a := &Aggregate{Input: input, Keys: mapped(keys, canonical), Calls: *s.calls, Bounds: bounds}
	a.Emit = s.emit(a, in)
	computed := mapped(a.exprs(), func(e **expr.Expr) *expr.Expr { return *e })
	if err := s.checkRepeatable(input, s.pos, computed...); err != nil {
		return nil, nil, err
	}
	input, computed, err := s.withSubqueries(input, computed)
	if err != nil {
		return nil, nil, err
	}
	a.Input = input
	for i, place := range a.exprs() {
		*place = computed[i]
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

// withDependents returns the keys, each once, with the columns that exprs read
// and that the keys fix: a window's other bound, or any column of a keyed row.
func withDependents(in Shape, keys, exprs []*expr.Expr) []*expr.Expr {
	var all []*expr.Expr
	add := func(key *expr.Expr) {
		if !slices.ContainsFunc(all, key.Equal) {
			all = append(all, key)
		}
	}
	for _, key := range keys {
		add(key)
	}
	keyed := len(in.Key) > 0 && in.keyAmong(keys) != nil
	for c, ref := range in.references() {
		time := in.Columns[c].Time
		fixed := keyed || time.isBound() && slices.ContainsFunc(keys, func(key *expr.Expr) bool {
			other := in.timeOf(key)
			// Sessions of different keys can share one bound and not the other.
			shared := other.Grouped && other.Window.Kind == window.Session
			return other.Window == time.Window && other.fixesWindow() && !shared
		})
		reads := func(e *expr.Expr) bool { return e.Reads(func(column int) bool { return column == c }) }
		if fixed && slices.ContainsFunc(exprs, reads) {
			add(ref)
		}
	}
	return all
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
	if e.Op == expr.OpConstant {
		return e, nil
	}
	if i := slices.IndexFunc(keys, e.Equal); i >= 0 {
		if e.Type.Kind != sql.Interval {
			return expr.Column(i, e.Type), nil
		}
		// The key would show 24 hours as a day, so show one of the group's values.
		return expr.Column(len(keys)+addCall(&a.Calls, CallOf("min", e)), e.Type), nil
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
