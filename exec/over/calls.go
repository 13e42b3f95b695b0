package over

import (
	"slices"

	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// newCall returns a call that needs no accumulator.
func newCall(l *layout, c planner.OverCall) call {
	count := func(of func(*sequence, int64, span) int64) call { return &numbers[int64]{t: c.Type(), of: of} }
	fraction := func(of func(*sequence, int64, span) float64) call { return &numbers[float64]{t: c.Type(), of: of} }
	switch c.Func {
	case planner.RowNumber, planner.Rank:
		return count(func(_ *sequence, _ int64, frame span) int64 { return frame.from + 1 })
	case planner.DenseRank:
		return count(func(s *sequence, position int64, _ span) int64 { return s.groupOf(position) + 1 })
	case planner.OverAggregate:
		return count(func(_ *sequence, _ int64, frame span) int64 { return frame.len() })
	case planner.PercentRank:
		return fraction(func(s *sequence, position int64, all span) float64 {
			return float64(s.peersOf(position).from) / float64(max(1, all.len()-1))
		})
	case planner.CumeDist:
		return fraction(func(s *sequence, position int64, all span) float64 {
			return float64(s.peersOf(position).to) / float64(all.len())
		})
	}
	return &picker{
		layout: l, function: c.Func, t: c.Type(), value: l.operand(c.Value), n: l.operand(c.N), fallback: l.operand(c.Default),
		null: vector.EncodeKeys([]*vector.Vector{vector.Nulls(c.Type(), 1)}, 1).Data, keys: vector.MakeBytes(0, 0),
	}
}

// numbers is a call that follows from positions alone.
type numbers[T int64 | float64] struct {
	t      sql.Type
	of     func(s *sequence, position int64, frame span) T
	values []T
}

func (c *numbers[T]) add(s *sequence, position int64, frame span) {
	c.values = append(c.values, c.of(s, position, frame))
}

func (c *numbers[T]) finish() (*vector.Vector, []function.Failure) {
	values := vector.Of(c.t, slices.Clone(c.values), nil)
	c.values = c.values[:0]
	return values, nil
}

// picker is a call that has arguments, and is no aggregate. It gathers the keys of its results.
type picker struct {
	*layout
	function planner.OverFunction
	t        sql.Type
	// These are places among the operands, or -1.
	value, n, fallback int

	null     []byte
	keys     vector.Bytes
	failures []function.Failure
}

func (c *picker) add(s *sequence, position int64, frame span) {
	n, ok := c.argument(s, position)
	switch picked := c.pick(position, frame, n); {
	case !ok:
		c.keys.Append(c.null)
	case c.function == planner.Ntile:
		c.keys.Data = vector.AppendIntKey(c.keys.Data, tile(position, frame.len(), n))
		c.keys.EndRow()
	case frame.has(picked):
		c.keys.Append(c.operandOf(s.rows.at(picked), c.value))
	case c.fallback >= 0:
		c.keys.Append(c.operandOf(s.rows.at(position), c.fallback))
	default:
		c.keys.Append(c.null)
	}
}

// argument returns the call's N for a row, or false if that is NULL or wrong.
func (c *picker) argument(s *sequence, position int64) (int64, bool) {
	if c.n < 0 {
		return 1, true
	}
	if c.function == planner.Ntile {
		position = 0 // as in PostgreSQL, the first row decides
	}
	n, ok := vector.IntKey(c.operandOf(s.rows.at(position), c.n))
	if !ok {
		return 0, false
	}
	if err := c.function.CheckN(n); err != nil {
		c.failures = append(c.failures, function.Failure{Row: int32(c.keys.Len()), Err: err})
		return 0, false
	}
	return n, true
}

// pick returns the position of the row whose value is wanted. One that overflows is in no frame.
func (c *picker) pick(position int64, frame span, n int64) int64 {
	switch {
	case c.function == planner.LastValue:
		return frame.to - 1
	case c.function == planner.Lag && c.n >= 0:
		return position - n
	case c.function == planner.Lead && c.n >= 0:
		return position + n
	}
	return frame.from + n - 1
}

// tile deals rows into tiles, of which the first ones get one more if they do not divide.
func tile(position, rows, tiles int64) int64 {
	size, larger := rows/tiles, rows%tiles
	if position < larger*(size+1) {
		return position/(size+1) + 1
	}
	return (position-larger)/size + 1
}

func (c *picker) finish() (*vector.Vector, []function.Failure) {
	values, failures := vector.DecodeKeys(c.keys, []sql.Type{c.t})[0], c.failures
	c.keys, c.failures = truncated(c.keys), nil
	return values, failures
}
