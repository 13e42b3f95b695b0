package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// over binds a call that has OVER, or needs it. It returns nil for any other.
func (s *scope) over(c *sql.Call) (*expr.Expr, error) {
	switch needsOver := slices.Contains(overFunctions, c.Name); {
	case needsOver && c.WithinGroup:
		return nil, sql.Unsupported(c.Pos, c.Name+" WITHIN GROUP")
	case needsOver && c.Over == nil:
		return nil, sql.Errorf(sql.WrongObjectType, "window function %s requires an OVER clause", c.Name)
	case c.Over == nil:
		return nil, nil
	case s.clause != "":
		return nil, misplacedOver(s.clause)
	}
	spec, err := resolveWindow(c.Over, s.windows)
	if err != nil {
		return nil, err
	}
	// The operands are computed for all rows, wherever the call stands.
	inner := *s
	inner.guarded = false
	h := &heldOver{pos: c.Pos, partitions: len(spec.PartitionBy)}
	args, err := inner.windowKeys(h, spec)
	if err != nil {
		return nil, err
	}
	frame, err := inner.frame(spec, args[h.partitions:])
	if err != nil {
		return nil, err
	}
	if h.OverCall, err = inner.overCall(c, frame); err != nil {
		return nil, err
	}
	args = append(args, contents(h.exprs())...)
	if pos, ok := findOver(args...); ok {
		return nil, sql.Errorf(sql.WindowingError, "window function calls cannot be nested").At(pos)
	}
	if slices.ContainsFunc(args, expr.Holds[setCall]) {
		return nil, misplacedSet("a window function")
	}
	return expr.Hold(h, h.Type(), args...), nil
}

// resolveWindow returns a window with what it takes from a named one.
func resolveWindow(spec *sql.WindowSpec, named []sql.NamedWindow) (*sql.WindowSpec, error) {
	if spec.Base == "" {
		return spec, nil
	}
	i := slices.IndexFunc(named, func(w sql.NamedWindow) bool { return w.Name.Name == spec.Base })
	if i < 0 {
		return nil, sql.Errorf(sql.UndefinedObject, "window %q does not exist", spec.Base).At(spec.Pos).
			Suggest(spec.Base, mapped(named, func(w sql.NamedWindow) string { return w.Name.Name }))
	}
	base, err := resolveWindow(named[i].Spec, named[:i])
	switch {
	case err != nil:
		return nil, err
	case len(spec.PartitionBy) > 0:
		return nil, sql.Errorf(sql.WindowingError, "cannot override PARTITION BY clause of window %q", spec.Base).At(spec.Pos)
	case len(spec.OrderBy) > 0 && len(base.OrderBy) > 0:
		return nil, sql.Errorf(sql.WindowingError, "cannot override ORDER BY clause of window %q", spec.Base).At(spec.Pos)
	case len(spec.OrderBy) == 0 && spec.Frame == nil:
		return base, nil
	case base.Frame != nil:
		return nil, sql.Errorf(sql.WindowingError, "cannot copy window %q because it has a frame clause", spec.Base).At(spec.Pos)
	}
	return &sql.WindowSpec{Pos: spec.Pos, PartitionBy: base.PartitionBy, OrderBy: slices.Concat(base.OrderBy, spec.OrderBy), Frame: spec.Frame}, nil
}

// windowKeys binds the partition's keys and then the sort keys.
func (s *scope) windowKeys(h *heldOver, spec *sql.WindowSpec) (keys []*expr.Expr, err error) {
	written := slices.Clip(spec.PartitionBy)
	for _, item := range spec.OrderBy {
		written = append(written, item.Expr)
		h.orders = append(h.orders, vector.Order{Descending: item.Descending, NullsFirst: item.NullsFirst})
	}
	if err := s.checkKeys(len(written), "a window", spec.Pos); err != nil {
		return nil, err
	}
	keys = make([]*expr.Expr, len(written))
	for i, e := range written {
		if keys[i], err = s.value(e); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// overArity has the least and the most arguments of the functions that take any.
var overArity = map[OverFunction][2]int{Ntile: {1, 1}, Lag: {1, 3}, Lead: {1, 3}, FirstValue: {1, 1}, LastValue: {1, 1}, NthValue: {2, 2}}

// overCall binds a call's function and arguments.
func (s *scope) overCall(c *sql.Call, frame Frame) (OverCall, error) {
	if s.namesAggregate(c.Name) {
		aggregate, err := s.aggregateCall(c)
		return OverCall{Func: OverAggregate, Aggregate: aggregate, Frame: frame}, err
	}
	args, err := s.exprs(c.Args)
	f := slices.Index(overFunctions, c.Name)
	call, arity := OverCall{Func: OverFunction(f), Frame: frame}, overArity[OverFunction(f)]
	switch {
	case err != nil:
		return call, err
	case f < 0 && function.Exists(c.Name):
		return call, sql.Errorf(sql.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", c.Name)
	case f < 0:
		return call, undefinedFunction(c, args).Suggest(c.Name, slices.Concat(overFunctions, function.AggregateNames))
	case c.Distinct || c.Filter != nil || len(c.OrderBy) > 0:
		return call, sql.Unsupported(c.Pos, "DISTINCT, FILTER or ORDER BY in a window function that is no aggregate")
	case len(args) < arity[0] || len(args) > arity[1]:
		return call, undefinedFunction(c, args)
	}
	if err := s.overArguments(&call, c, args); err != nil {
		return call, err
	}
	switch call.Func {
	case RowNumber, DenseRank:
		call.Frame = currentRow
	case Rank:
		call.Frame = Frame{Edge{Kind: PeersEdge}, currentRow.End}
	case PercentRank, CumeDist, Ntile:
		call.Frame = wholePartition
	case Lag, Lead:
		call.aim()
	}
	return call, nil
}

func (s *scope) overArguments(call *OverCall, c *sql.Call, args []*expr.Expr) (err error) {
	written := c.Args
	if call.Func >= Lag {
		values, writtenValues := args[:1], written[:1]
		if len(args) == 3 {
			values, writtenValues = []*expr.Expr{args[0], args[2]}, []sql.Expr{written[0], written[2]}
		}
		if values, err = s.unify(values, writtenValues, c.Name); err != nil {
			return err
		}
		if call.Value, args, written = values[0], args[1:], written[1:]; len(values) > 1 {
			call.Default = values[1]
		}
	}
	if len(args) == 0 {
		return nil
	}
	if call.N, err = s.require(args[0], sql.BigInt.Type(), function.Implicit, c.Name, written[0].Position()); err != nil {
		return err
	}
	if n := call.N; n.Op == expr.OpConstant && !n.Value.IsNull(0) {
		return sql.ErrorAt(call.Func.CheckN(n.Value.Ints()[0]), written[0].Position())
	}
	return nil
}

// CheckN returns an error if the function cannot take a value as its N.
func (f OverFunction) CheckN(n int64) error {
	switch {
	case n <= 0 && f == Ntile:
		return sql.Errorf(sql.InvalidArgumentForNtile, "argument of ntile must be greater than zero")
	case n <= 0 && f == NthValue:
		return sql.Errorf(sql.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")
	}
	return nil
}

// aim gives a lag or a lead the frame that holds its row.
func (c *OverCall) aim() {
	offset := int64(1)
	switch {
	case c.N == nil:
	case c.N.Op != expr.OpConstant:
		c.Frame = wholePartition
		return
	case c.N.Value.IsNull(0):
		c.Frame = currentRow
		return
	default:
		offset = min(max(c.N.Value.Ints()[0], -farthest), farthest)
	}
	if c.Func == Lag {
		offset = -offset
	}
	edge := Edge{Kind: RowsEdge, Offset: offset}
	c.N, c.Frame = nil, Frame{edge, edge}
}
