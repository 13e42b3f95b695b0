package accumulate

import (
	"math"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// percentile picks values by their positions, each in logarithmic time.
type percentile struct {
	*function.Aggregate
	values    *state.Multisets
	fractions *vector.Vector
	// continuous says to interpolate, and sketch to keep only the buckets of the values.
	continuous, sketch bool
}

func newPercentile(s *state.Slots, f *function.Aggregate) *percentile {
	return &percentile{
		Aggregate: f, values: state.NewMultisets(s), fractions: f.Fractions(),
		continuous: f.Name == "percentile_cont", sketch: f.Name == "approx_percentile",
	}
}

func (p *percentile) Add(slots, rows []int32, in Input) {
	values := in.Args[0]
	if p.sketch {
		exact, buckets := values.Floats(), make([]float64, values.Len())
		for _, row := range rows {
			buckets[row] = bucketOf(exact[row])
		}
		values = vector.Of(values.Type, buckets, nil)
	}
	addKeys(p.values, slots, rows, keysOf(values), in.Weights)
}

// bucketOf rounds x to seven significant bits, and so by at most a 128th of itself.
//
// This is the mapping of a DDSketch whose logarithm is interpolated linearly between powers
// of two. Unlike math.Log it is the same on every machine, which a retraction relies on.
func bucketOf(x float64) float64 {
	const steps = 1 << 7
	if x == 0 || !isFinite(x) {
		return x
	}
	fraction, exponent := math.Frexp(x)
	return max(-math.MaxFloat64, min(math.Ldexp(math.RoundToEven(fraction*steps)/steps, exponent), math.MaxFloat64))
}

func (p *percentile) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	mergeSets(p.values, slots, from.(*percentile).values, fromSlots, sign)
}

func (p *percentile) Result(slots []int32) (*vector.Vector, []function.Failure) {
	// Each slot has a row here for each fraction.
	each := p.fractions.Len()
	rows := vector.Sequence(len(slots) * each)
	lows, highs, between := make([]int64, len(rows)), make([]int64, len(rows)), make([]float64, len(rows))
	for row := range rows {
		count, f := p.values.Total(slots[row/each]), p.fractions.Floats()[row%each]
		switch position := f * float64(count-1); {
		case p.fractions.IsNull(row % each):
			lows[row], highs[row] = -1, -1
		case p.continuous:
			lows[row], highs[row], between[row] = int64(position), int64(math.Ceil(position)), position-math.Floor(position)
		default:
			lows[row] = max(0, int64(math.Ceil(f*float64(count)))-1)
		}
	}
	pick := func(positions []int64) *vector.Vector {
		return decodeSlots(p.Params[0], rows, func(row int32) []byte { return p.at(slots[int(row)/each], positions[row]) })
	}
	var failures []function.Failure
	values := pick(lows)
	if p.continuous {
		values, failures = interpolate(values, pick(highs), between)
	}
	if p.Direct[0].Type.Kind != sql.ArrayKind {
		return values, failures
	}
	for i := range failures {
		failures[i].Row /= int32(each)
	}
	return p.arrays(slots, values), failures
}

// at returns nothing if there is no such position.
func (p *percentile) at(slot int32, position int64) []byte {
	if p.Descending {
		position = p.values.Total(slot) - 1 - position
	}
	key, _, _ := p.values.Select(slot, position)
	return key
}

func (p *percentile) arrays(slots []int32, values *vector.Vector) *vector.Vector {
	var valid vector.Bitmap
	offsets := make([]int64, len(slots)+1)
	for i, slot := range slots {
		if offsets[i+1] = offsets[i] + int64(p.fractions.Len()); p.values.Total(slot) <= 0 || p.Direct[0].IsNull(0) {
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
