package volatile

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/window"
)

var clockType = sql.TimestampTZ.Type()

// The clock is taken to stay between 1970 and about 2500, in milliseconds.
const (
	earliest = 0
	latest   = 1 << 44
)

// bound finds when a condition turns, by trying it with a clock of its own for each row.
// What it finds depends on the row alone, so a retraction finds the same.
type bound struct {
	planner.TimeBound
	// Both programs read the clock as a last column. The second is nil unless the condition
	// compares two timestamps or intervals, which it computes.
	condition, sides *expr.Program
}

func newBound(b planner.TimeBound, columns int) *bound {
	condition := b.Condition.Rewrite(func(e *expr.Expr) *expr.Expr {
		if e.Op == expr.OpCall && e.Func.Volatile {
			return expr.Column(columns, clockType)
		}
		return e
	})
	bd := &bound{TimeBound: b, condition: expr.Compile(condition)}
	if args := condition.Args; len(args) == 2 && (args[0].Type.Kind.IsTimestamp() || args[0].Type.Kind == sql.Interval) {
		bd.sides = expr.Compile(args...)
	}
	return bd
}

// at returns a dense batch with a time for each row, given in milliseconds.
func at(b *vector.Batch, millis []int64) *vector.Batch {
	times := make([]int64, len(millis))
	for row, t := range millis {
		times[row] = t * value.Millisecond
	}
	return vector.NewBatch(append(slices.Clip(b.Columns), vector.Of(clockType, times, nil)), b.Len)
}

// hasTurned tries the condition. A time at which it fails counts as one after the turn.
func (bd *bound) hasTurned(b *vector.Batch, millis []int64) ([]bool, []function.Failure) {
	results, failures := bd.condition.Run(at(b, millis), 0)
	turned := make([]bool, b.Len)
	for row, holds := range expr.Truths(results[0]) {
		turned[row] = holds == bd.Opens
	}
	for _, f := range failures {
		turned[f.Row] = true
	}
	return turned, failures
}

// turns returns the first whole millisecond at which the condition has turned for each row,
// which may be window.Beginning or window.End. It reports the rows on which that always fails.
func (bd *bound) turns(b *vector.Batch) ([]int64, []function.Failure) {
	// The turn is after low, and no later than high.
	low, high := vector.Filled(b.Len, int64(earliest-1)), vector.Filled(b.Len, int64(latest+1))
	guesses := bd.guess(b)
	open, rows := b, vector.Sequence(b.Len)
	for round := 0; len(rows) > 0; round++ {
		probes := make([]int64, len(rows))
		for i, row := range rows {
			// A guess is tried, then its neighbour on the side of the turn, and then the middle.
			if probes[i] = (low[row] + high[row]) / 2; guesses != nil && round < 2 {
				probes[i] = min(max(guesses[row], low[row]+1), high[row]-1)
			}
		}
		turned, _ := bd.hasTurned(open, probes)
		unknown := make([]int32, 0, len(rows))
		for i, row := range rows {
			if turned[i] {
				high[row] = probes[i]
			} else {
				low[row] = probes[i]
			}
			if high[row]-low[row] > 1 {
				unknown = append(unknown, int32(i))
			}
		}
		if len(unknown) < len(rows) {
			open, rows = open.Take(unknown), vector.Gather(rows, unknown)
		}
	}
	var failures []function.Failure
	if slices.Contains(high, earliest) {
		_, failures = bd.hasTurned(b, make([]int64, b.Len))
		failures = slices.DeleteFunc(failures, func(f function.Failure) bool { return high[f.Row] != earliest })
	}
	for row, t := range high {
		switch t {
		case earliest:
			high[row] = window.Beginning
		case latest + 1:
			high[row] = window.End
		default:
			high[row] = t * value.Millisecond
		}
	}
	return high, failures
}

// guess returns when the two sides meet if they approach at the pace of the clock, or nil.
// The second try corrects for the calendar.
func (bd *bound) guess(b *vector.Batch) []int64 {
	if bd.sides == nil {
		return nil
	}
	guesses, leftRises := make([]int64, b.Len), bd.Opens == (bd.Condition.Func.Name[0] == '>')
	for range 2 {
		sides, failures := bd.sides.Run(at(b, guesses), 0)
		left, right := micros(sides[0]), micros(sides[1])
		for row := range guesses {
			if len(failures) > 0 && int(failures[0].Row) == row {
				failures = failures[1:]
				continue
			}
			if sides[0].IsNull(row) || sides[1].IsNull(row) {
				continue
			}
			gap := left[row] - right[row]
			if leftRises {
				gap = -gap
			}
			guesses[row] = min(max(guesses[row]+window.FloorDiv(gap, value.Millisecond), earliest), latest)
		}
	}
	return guesses
}

func micros(v *vector.Vector) []int64 {
	if v.Type.Kind != sql.Interval {
		return v.Ints()
	}
	lengths := make([]int64, v.Len())
	for row, iv := range v.Intervals() {
		lengths[row] = (30*int64(iv.Months)+int64(iv.Days))*value.Day + iv.Micros
	}
	return lengths
}
