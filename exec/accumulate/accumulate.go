// Package accumulate holds the running states of aggregate functions.
//
// Every accumulator is exact: its result depends on which rows it holds, and not
// on their order or on how they were split among accumulators that were merged.
// That is why step sizes, workers and salting change no answer.
//
// It is a stage of the engine, not a supported API.
package accumulate

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Accumulator is one aggregate call's state for every slot of a state.Slots.
type Accumulator interface {
	// Add folds row rows[i] of the input into slots[i].
	Add(slots, rows []int32, in Input)
	// Merge folds fromSlots[i] of an accumulator for the same call into slots[i],
	// or with a sign of -1 takes it out again. It only reads from.
	Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64)
	// Result returns the function's value for each slot.
	Result(slots []int32) (*vector.Vector, []function.Failure)
}

// Call says what to accumulate.
type Call struct {
	Func     *function.Aggregate
	Distinct bool
	// Retracts says that rows may be taken out again.
	Retracts bool
}

// IsAdditive reports whether the call's accumulator is a few sums, and so merges in constant
// time, whatever the signs of its rows.
func (c Call) IsAdditive() bool {
	_, isStatistic := statistics[c.Func.Name]
	return !c.Distinct && (isStatistic || slices.Contains([]string{"count", "sum", "avg"}, c.Func.Name))
}

// New adds an accumulator to the entries of s.
func New(s *state.Slots, c Call) Accumulator {
	if c.Distinct {
		return newDistinct(s, c)
	}
	if c.Func.Folder != nil {
		return newCustom(s, c)
	}
	if join, ok := joiners[c.Func.Name]; ok {
		return &collector{c.Func, state.NewMultisets(s), join}
	}
	if stat, ok := statistics[c.Func.Name]; ok {
		return newMoments(s, c.Func, stat)
	}
	switch c.Func.Name {
	case "count", "regr_count":
		return NewCount(s)
	case "sum", "avg":
		return newSum(s, c.Func)
	case "min", "any_value", "bool_and", "every":
		return newExtreme(s, c, state.Least)
	case "max", "bool_or":
		return newExtreme(s, c, state.Greatest)
	case "arg_min", "min_by":
		return newFirst(s, c, false)
	case "arg_max", "max_by":
		return newFirst(s, c, true)
	case "bit_and", "bit_or", "bit_xor":
		return newBitwise(s, c)
	case "regr_avgy":
		return newMeanOfOne(s, 0)
	case "regr_avgx":
		return newMeanOfOne(s, 1)
	case "percentile_cont", "percentile_disc":
		return newPercentile(c.Func, allValues{c.Func.Params[0], state.NewMultisets(s)})
	case "approx_percentile":
		return newPercentile(c.Func, newDDSketch(s))
	case "approx_count_distinct":
		return newHyperLogLog(s, c)
	case "mode":
		return newMode(s, c.Func)
	}
	panic(fmt.Sprintf("no accumulator for %s", c.Func.Name))
}

// Count counts rows.
type Count struct{ counts *state.Column[int64] }

// NewCount adds a count to the entries of s.
func NewCount(s *state.Slots) *Count { return &Count{state.NewColumn[int64](s)} }

// Of returns a slot's count.
func (c *Count) Of(slot int32) int64 { return c.counts.Values[slot] }

// Add implements Accumulator.
func (c *Count) Add(slots, rows []int32, in Input) {
	counts, weights, slots := c.counts.Values, in.Weights, slots[:len(rows)]
	for i, row := range rows {
		counts[slots[i]] += weights[row]
	}
}

// Merge implements Accumulator.
func (c *Count) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	counts, others := c.counts.Values, from.(*Count).counts.Values
	for i, other := range fromSlots {
		counts[slots[i]] += sign * others[other]
	}
}

// Result implements Accumulator.
func (c *Count) Result(slots []int32) (*vector.Vector, []function.Failure) {
	return vector.Of(sql.BigInt.Type(), vector.Gather(c.counts.Values, slots), nil), nil
}

// Echo returns an accumulator that is given the same rows as c, and so need not count them.
// It is stored as a Count of its own.
func (c *Count) Echo(s *state.Slots) Accumulator {
	c.counts.StoreAgain(s)
	return echo{c}
}

type echo struct{ *Count }

func (echo) Add(_, _ []int32, _ Input)                  {}
func (echo) Merge([]int32, Accumulator, []int32, int64) {}
