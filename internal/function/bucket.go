package function

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"sort"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

var (
	errBucketCount     = sql.Errorf(sql.InvalidArgumentForWidthBucket, "count must be greater than zero")
	errBucketBounds    = sql.Errorf(sql.InvalidArgumentForWidthBucket, "lower bound cannot equal upper bound")
	errBucketNotFinite = sql.Errorf(sql.InvalidArgumentForWidthBucket, "the operand must be a number, and the bounds finite")
)

// bucket is width_bucket for any type, given how low compares with high, and x with
// each. It calls within for the bucket, from 0, of an x between the two.
func bucket(count int64, direction, toLow, toHigh int, within func() int64) (int64, error) {
	switch {
	case count <= 0:
		return 0, errBucketCount
	case direction == 0:
		return 0, errBucketBounds
	case toLow == direction:
		return 0, nil
	case toHigh == direction:
		return min(within()+1, count), nil
	case count == math.MaxInt32:
		return 0, errIntRange
	}
	return count + 1, nil
}

func floatBucket(c *Call) *vector.Vector {
	xs, lows, highs, counts := c.Args[0].Floats(), c.Args[1].Floats(), c.Args[2].Floats(), c.Args[3].Ints()
	return fill(c, func(i int) (int64, error) {
		x, low, high := xs[i], lows[i], highs[i]
		if math.IsNaN(x) || !isFinite(low) || !isFinite(high) {
			return 0, errBucketNotFinite
		}
		return bucket(counts[i], cmp.Compare(low, high), cmp.Compare(x, low), cmp.Compare(x, high), func() int64 {
			if position := float64(counts[i]) * (x - low); isFinite(position) && isFinite(high-low) {
				return int64(position / (high - low))
			}
			return int64(float64(counts[i]) * ((x/2 - low/2) / (high/2 - low/2)))
		})
	})
}

func bindDecimalBucket(b *binding) error {
	copy(b.Params, vector.Filled(3, commonDecimal(b.args[:3])))
	b.Kernel = func(c *Call) *vector.Vector {
		xs, lows, highs, counts := c.Args[0].Decimals(), c.Args[1].Decimals(), c.Args[2].Decimals(), c.Args[3].Ints()
		return fill(c, func(i int) (int64, error) {
			x, low, high := xs[i], lows[i], highs[i]
			return bucket(counts[i], low.Cmp(high), x.Cmp(low), x.Cmp(high), func() int64 {
				position, ok := x.Sub(low).Mul(value.DecimalFromInt(counts[i]))
				if width := high.Sub(low); ok && width.Fits(sql.MaxPrecision) {
					quotient, _ := position.QuoRem(width)
					return int64(quotient.Lo)
				}
				from, long, width := low.Big(), x.Big(), high.Big()
				long.Mul(long.Sub(long, from), big.NewInt(counts[i]))
				return long.Quo(long, width.Sub(width, from)).Int64()
			})
		})
	}
	return nil
}

func bucketAmong(c *Call) *vector.Vector {
	bounds, offsets := c.Args[1].Elements()
	values, limits := keysOf(c.Args[0]), keysOf(bounds)
	return fill(c, func(i int) (int64, error) {
		first, end := int(offsets[i]), int(offsets[i+1])
		for j := first; j < end; j++ {
			if bounds.IsNull(j) {
				return 0, sql.Errorf(sql.NullValueNotAllowed, "thresholds array must not contain NULLs")
			}
		}
		return int64(sort.Search(end-first, func(j int) bool { return bytes.Compare(values.At(i), limits.At(first+j)) < 0 })), nil
	})
}
