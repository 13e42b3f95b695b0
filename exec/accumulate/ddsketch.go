package accumulate

import (
	"math"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// ddSketch is a distribution of floats that are rounded to seven significant bits, and so
// by at most a 128th of themselves.
//
// That is a DDSketch whose logarithm is interpolated linearly between powers of two. Unlike
// math.Log it is the same on every machine, which a retraction relies on. Buckets are never
// collapsed, since that would depend on the order of the rows.
type ddSketch struct {
	count *Count
	// buckets are in order, and none has a count of zero.
	buckets *state.Lists[bucket]
}

type bucket struct{ index, count int64 }

const (
	bucketsPerOctave = 64
	// lowestOctave is below the exponent of the least float, so that only 0 has the index 0.
	lowestOctave = leastExponent - 1
	// Beyond the last finite bucket come those of infinity and of NaN.
	infiniteBucket = (1024-lowestOctave+1)*bucketsPerOctave + 1
	nanBucket      = infiniteBucket + 1
)

func newDDSketch(s *state.Slots) ddSketch { return ddSketch{NewCount(s), state.NewLists[bucket](s)} }

func bucketOf(x float64) int64 {
	switch {
	case x < 0:
		return -bucketOf(-x)
	case x == 0:
		return 0
	case math.IsNaN(x):
		return nanBucket
	case math.IsInf(x, 1):
		return infiniteBucket
	}
	fraction, exponent := math.Frexp(x)
	return int64(exponent-lowestOctave-1)*bucketsPerOctave + int64(math.RoundToEven(fraction*2*bucketsPerOctave))
}

func valueOfBucket(index int64) float64 {
	switch {
	case index < 0:
		return -valueOfBucket(-index)
	case index == 0:
		return 0
	case index == nanBucket:
		return math.NaN()
	case index == infiniteBucket:
		return math.Inf(1)
	}
	fraction := float64(bucketsPerOctave+index%bucketsPerOctave) / (2 * bucketsPerOctave)
	return min(math.Ldexp(fraction, int(index/bucketsPerOctave)+lowestOctave), math.MaxFloat64)
}

func (d ddSketch) Add(slots, rows []int32, in Input) {
	d.count.Add(slots, rows, in)
	values := in.Args[0].Floats()
	for i, row := range rows {
		if weight := in.Weights[row]; weight != 0 {
			d.add(slots[i], bucketOf(values[row]), weight)
		}
	}
}

func (d ddSketch) add(slot int32, index, weight int64) {
	buckets := d.buckets.Get(slot)
	at, n := 0, len(buckets)
	for left := n; left > 0; left /= 2 {
		if buckets[at+left/2].index < index {
			at += left - left/2
		}
	}
	switch {
	case at == n || buckets[at].index != index:
		buckets = d.buckets.Resize(slot, n+1)
		copy(buckets[at+1:], buckets[at:])
		buckets[at] = bucket{index, weight}
	case buckets[at].count == -weight:
		copy(buckets[at:], buckets[at+1:])
		d.buckets.Resize(slot, n-1)
	default:
		buckets[at].count += weight
	}
}

func (d ddSketch) merge(slots []int32, from distribution, fromSlots []int32, sign int64) {
	o := from.(ddSketch)
	d.count.Merge(slots, o.count, fromSlots, sign)
	for i, other := range fromSlots {
		for _, b := range o.buckets.Get(other) {
			d.add(slots[i], b.index, sign*b.count)
		}
	}
}

func (d ddSketch) total(slot int32) int64 { return d.count.Of(slot) }

func (d ddSketch) pick(slots []int32, positions []int64) *vector.Vector {
	var valid vector.Bitmap
	values := make([]float64, len(slots))
	for i, slot := range slots {
		position := positions[i]
		if position < 0 || position >= d.total(slot) {
			valid.SetNull(i, len(slots))
			continue
		}
		for _, b := range d.buckets.Get(slot) {
			if position -= b.count; position < 0 {
				values[i] = valueOfBucket(b.index)
				break
			}
		}
	}
	return vector.Of(sql.Double.Type(), values, valid)
}
