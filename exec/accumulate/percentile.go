package accumulate

import (
	"math"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// percentile picks values by their positions.
type percentile struct {
	*function.Aggregate
	distribution
	fractions *vector.Vector
	// continuous says to interpolate.
	continuous bool
}

// distribution holds each slot's values in ascending order.
type distribution interface {
	Add(slots, rows []int32, in Input)
	merge(slots []int32, from distribution, fromSlots []int32, sign int64)
	total(slot int32) int64
	// pick returns the value of slots[i] at positions[i], or NULL if it has none there.
	pick(slots []int32, positions []int64) *vector.Vector
}

func newPercentile(f *function.Aggregate, values distribution) *percentile {
	return &percentile{f, values, f.Fractions(), f.Name == "percentile_cont"}
}

func (p *percentile) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	p.merge(slots, from.(*percentile).distribution, fromSlots, sign)
}

func (p *percentile) Result(slots []int32) (*vector.Vector, []function.Failure) {
	// Each slot has a row here for each fraction.
	each := p.fractions.Len()
	n := len(slots) * each
	owners, lows, highs, between := make([]int32, n), make([]int64, n), make([]int64, n), make([]float64, n)
	for row := range n {
		owners[row] = slots[row/each]
		if p.fractions.IsNull(row % each) {
			lows[row], highs[row] = -1, -1
		} else {
			lows[row], highs[row], between[row] = p.locate(p.fractions.Floats()[row%each], p.total(owners[row]))
		}
	}
	var failures []function.Failure
	values := p.pick(owners, lows)
	if p.continuous {
		values, failures = interpolate(values, p.pick(owners, highs), between)
	}
	if p.Direct[0].Type.Kind != sql.ArrayKind {
		return values, failures
	}
	for i := range failures {
		failures[i].Row /= int32(each)
	}
	return p.arrays(slots, values), failures
}

// locate returns the positions, among some values, between which a fraction falls, and how
// far it is from the first.
func (p *percentile) locate(fraction float64, count int64) (low, high int64, between float64) {
	if position := float64(fraction * float64(count-1)); p.continuous {
		low, high, between = int64(position), int64(math.Ceil(position)), position-math.Floor(position)
	} else {
		low = max(0, int64(math.Ceil(fraction*float64(count)))-1)
	}
	if p.Descending {
		return count - 1 - low, count - 1 - high, between
	}
	return low, high, between
}

func (p *percentile) arrays(slots []int32, values *vector.Vector) *vector.Vector {
	var valid vector.Bitmap
	offsets := make([]int64, len(slots)+1)
	for i, slot := range slots {
		if offsets[i+1] = offsets[i] + int64(p.fractions.Len()); p.total(slot) <= 0 || p.Direct[0].IsNull(0) {
			valid.SetNull(i, len(slots))
		}
	}
	return vector.ArrayOf(values, offsets, valid)
}

// interpolate returns the floats or intervals some fraction of the way from low to high.
func interpolate(low, high *vector.Vector, fractions []float64) (*vector.Vector, []function.Failure) {
	if low.Type.Kind == sql.Interval {
		var failures []function.Failure
		apply := func(operator string, a, b *vector.Vector) *vector.Vector {
			f, _ := function.Resolve(operator, []function.Arg{{Type: a.Type}, {Type: b.Type}}, function.Env{})
			result, failed := f.Apply([]*vector.Vector{a, b}, a.Len(), 0)
			failures = append(failures, failed...)
			return result
		}
		result := apply("+", low, apply("*", apply("-", high, low), vector.Of(sql.Double.Type(), fractions, nil)))
		return result, failures
	}
	values, highs := low.Floats(), high.Floats()
	for i, f := range fractions {
		if f > 0 {
			// The conversion keeps a machine from fusing the two roundings.
			values[i] += float64(f * (highs[i] - values[i]))
		}
	}
	return low, nil
}

// allValues is the exact distribution. It finds a position in logarithmic time.
type allValues struct {
	t    sql.Type
	sets *state.Multisets
}

func (a allValues) Add(slots, rows []int32, in Input) {
	in, rows = in.narrow(rows)
	addKeys(a.sets, slots, rows, in.keys(), in.Weights)
}

func (a allValues) merge(slots []int32, from distribution, fromSlots []int32, sign int64) {
	mergeSets(a.sets, slots, from.(allValues).sets, fromSlots, sign)
}

func (a allValues) total(slot int32) int64 { return a.sets.Total(slot) }

func (a allValues) pick(slots []int32, positions []int64) *vector.Vector {
	return decodeSlots(a.t, vector.Sequence(len(slots)), func(i int32) []byte {
		key, _, _ := a.sets.Select(slots[i], positions[i])
		return key
	})
}
