package planner

import (
	"cmp"
	"math"
	"time"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// farthest is more rows than a partition can have, and can be added to any position.
const farthest = math.MaxInt64 / 4

// frame binds a window's frame. It may cast the sort key to the type that RANGE needs.
func (s *scope) frame(spec *sql.WindowSpec, keys []*expr.Expr) (Frame, error) {
	f := spec.Frame
	if f == nil {
		f = &sql.Frame{Keyword: "RANGE", Start: sql.FrameBound{Direction: -1}}
	}
	if f.Keyword == "GROUPS" && len(keys) == 0 {
		return Frame{}, sql.Errorf(sql.WindowingError, "GROUPS mode requires an ORDER BY clause").At(spec.Pos)
	}
	bounds := [2]sql.FrameBound{f.Start, f.End}
	var offsets [2]*vector.Vector
	for i, bound := range bounds {
		var err error
		if offsets[i], err = s.frameOffset(f.Keyword, bound.Offset, keys); err != nil {
			return Frame{}, sql.ErrorAt(err, bound.Offset.Position())
		}
	}
	var edges [2]Edge
	for i, bound := range bounds {
		e := &edges[i]
		switch {
		case bound.Direction != 0 && offsets[i] == nil:
		case f.Keyword != "ROWS" && len(keys) == 0: // all rows are peers
		case f.Keyword == "ROWS":
			e.Kind = RowsEdge
		case offsets[i] == nil || signOf(offsets[i]) == 0:
			e.Kind = PeersEdge
		case f.Keyword == "GROUPS":
			e.Kind = GroupsEdge
		default:
			var err error
			if *e, err = s.rangeEdge(keys[0].Type, offsets[i], bound.Direction, spec.OrderBy[0].Descending); err != nil {
				return Frame{}, sql.ErrorAt(err, bound.Offset.Position())
			}
		}
		if f.Keyword != "RANGE" && offsets[i] != nil {
			e.Offset = int64(bound.Direction) * min(offsets[i].Ints()[0], farthest)
		}
	}
	return Frame{edges[0], edges[1]}, nil
}

// frameOffset computes an edge's offset, or returns nil if it has none.
func (s *scope) frameOffset(keyword string, offset sql.Expr, keys []*expr.Expr) (*vector.Vector, error) {
	if offset == nil {
		return nil, nil
	}
	e, err := s.in("window " + keyword).expr(offset)
	if err != nil {
		return nil, err
	}
	if e.Volatile() || e.Any(func(n *expr.Expr) bool { return n.Op == expr.OpColumn || n.Op == expr.OpPlaceholder }) {
		return nil, sql.Errorf(sql.InvalidColumnReference, "argument of %s must not contain variables", keyword)
	}
	t := sql.BigInt.Type()
	if keyword == "RANGE" {
		if t, err = s.rangeType(keys, e); err != nil {
			return nil, err
		}
	}
	if e, err = s.require(e, t, function.Assignment, keyword, offset.Position()); err != nil {
		return nil, err
	}
	v, err := s.evaluate(e)
	switch {
	case err != nil:
		return nil, err
	case v.IsNull(0):
		return nil, sql.Errorf(sql.NullValueNotAllowed, "frame offset must not be null")
	case signOf(v) < 0:
		return nil, sql.Errorf(sql.InvalidFrameOffset, "frame offset must not be negative")
	case t.Kind.IsFloat() && math.IsInf(v.Floats()[0], 0):
		return nil, sql.Unsupported(offset.Position(), "an infinite frame offset").WithHint("Write UNBOUNDED.")
	}
	return v, nil
}

// signOf returns the sign of a number or an interval, which for NaN is negative.
func signOf(v *vector.Vector) int {
	switch vector.LayoutOf(v.Type) {
	case vector.FloatLayout:
		return cmp.Compare(v.Floats()[0], 0)
	case vector.DecimalLayout:
		return v.Decimals()[0].Sign()
	case vector.IntervalLayout:
		return v.Intervals()[0].Compare(value.Interval{})
	}
	return cmp.Compare(v.Ints()[0], 0)
}

// rangeType returns the type of a RANGE's offset, and gives the sort key the type in which
// the two are added.
func (s *scope) rangeType(keys []*expr.Expr, offset *expr.Expr) (t sql.Type, err error) {
	if len(keys) != 1 {
		return t, sql.Errorf(sql.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	}
	key, kind, given := keys[0].Type, keys[0].Type.Kind, offset.Type.Kind
	switch {
	case kind.IsInteger():
		t = sql.BigInt.Type()
	case kind.IsFloat():
		t, key = sql.Double.Type(), sql.Double.Type()
	case kind == sql.Numeric:
		if t = key; given == sql.Numeric && offset.Type.Scale > key.Scale {
			key.Scale, key.Precision = offset.Type.Scale, sql.MaxPrecision
		}
		t.Scale, t.Precision = key.Scale, sql.MaxPrecision
	case kind == sql.Date:
		t, key = sql.Interval.Type(), sql.Timestamp.Type()
	case kind.IsTimestamp() || kind == sql.Time || kind == sql.Interval:
		t = sql.Interval.Type()
	default:
		return t, sql.Errorf(sql.FeatureNotSupported, "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s", kind)
	}
	if !s.canCast(offset, t, function.Implicit) {
		return t, sql.Errorf(sql.FeatureNotSupported,
			"RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s and offset type %s", kind, given).
			WithHint("Cast the offset value to an appropriate type.")
	}
	keys[0], err = s.cast(keys[0], key, function.Assignment, 0)
	return t, err
}

func (s *scope) rangeEdge(key sql.Type, offset *vector.Vector, direction int, descending bool) (Edge, error) {
	e := Edge{Kind: RangeEdge, Offset: int64(direction), written: expr.Constant(offset).Format(nil)}
	switch {
	case key.Kind.IsInteger():
		e.Offset *= offset.Ints()[0]
		return e, nil
	case key.Kind == sql.Time:
		e.Offset *= offset.Intervals()[0].Micros // as in PostgreSQL, days mean nothing to a time of day
		return e, nil
	case key.Kind.IsTimestamp():
		length, isFixed, err := s.longest(offset.Intervals()[0], key.Kind)
		if e.Offset *= length; isFixed || err != nil {
			return e, err
		}
	}
	operator := "+"
	if (direction < 0) != descending {
		operator = "-"
	}
	shift, err := s.apply(operator, expr.Column(0, key), expr.Constant(offset))
	if key.Kind == sql.Numeric {
		key.Precision = sql.MaxPrecision
	}
	if err == nil {
		shift, err = s.cast(shift, key, function.Assignment, 0)
	}
	if err != nil {
		return e, err
	}
	e.Shift = canonical(shift)
	return e, nil
}

// longest returns the most microseconds by which an interval can move a timestamp, and
// whether it always does.
func (s *scope) longest(iv value.Interval, kind sql.Kind) (length int64, isFixed bool, err error) {
	zoned := kind == sql.TimestampTZ && s.Zone != nil && s.Zone.String() != time.UTC.String()
	isFixed = iv.Months == 0 && (iv.Days == 0 || !zoned)
	if !isFixed && (iv.Months < 0 || iv.Days < 0 || iv.Micros < 0) {
		return 0, false, sql.Errorf(sql.FeatureNotSupported, "a frame offset with parts of both signs is not supported")
	}
	days := 31*int64(iv.Months) + int64(iv.Days)
	if !isFixed && zoned {
		days++
	}
	if max(days, -days) > farthest/value.Day || max(iv.Micros, -iv.Micros) > farthest {
		return 0, false, sql.Errorf(sql.InvalidFrameOffset, "frame offset is out of range")
	}
	return days*value.Day + iv.Micros, isFixed, nil
}
