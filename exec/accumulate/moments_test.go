package accumulate

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func exactVariance(values []*big.Rat, weights []int64) *big.Rat {
	var n, mean, sum, term big.Rat
	for i, x := range values {
		weight := big.NewRat(weights[i], 1)
		n.Add(&n, weight)
		mean.Add(&mean, term.Mul(x, weight))
	}
	mean.Quo(&mean, &n)
	for i, x := range values {
		term.Sub(x, &mean)
		sum.Add(&sum, term.Mul(term.Mul(&term, &term), big.NewRat(weights[i], 1)))
	}
	return sum.Quo(&sum, &n)
}

func randomWeight(r *rand.Rand) int64 { return 1 + r.Int64N(1<<r.IntN(58)) }

func TestFloatVarianceIsCorrectlyRounded(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var (
			values  []float64
			exact   []*big.Rat
			weights []int64
			center  = math.Ldexp(r.NormFloat64(), r.IntN(950)-400)
		)
		for range 1 + r.IntN(8) {
			x := center + math.Ldexp(center*r.NormFloat64(), 5-r.IntN(60))
			values, exact, weights = append(values, x), append(exact, new(big.Rat).SetFloat64(x)), append(weights, randomWeight(r))
		}
		want, _ := exactVariance(exact, weights).Float64()
		// A row that has come and gone leaves no trace.
		values, weights = append(values, 1e300, 1e300), append(weights, -3, 3)
		got := total(r, "var_pop", vector.Of(sql.Double.Type(), values, nil), weights)
		if got == nil && !math.IsInf(want, 0) || got != nil && got.Floats()[0] != want {
			t.Fatalf("%v with weights %v: got %v, want %g", values, weights, got, want)
		}
	}
}

func TestDecimalDeviationIsCorrectlyRounded(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var (
			values  []value.Decimal
			exact   []*big.Rat
			weights []int64
			center  = value.DecimalFromProduct(r.Int64()-r.Int64(), r.Int64()>>r.IntN(63))
		)
		for range 1 + r.IntN(8) {
			x := center.Add(value.DecimalFromProduct(r.Int64()-r.Int64(), r.Int64N(1<<r.IntN(40))))
			values, exact, weights = append(values, x), append(exact, new(big.Rat).SetInt(x.Big())), append(weights, randomWeight(r))
		}
		// The argument and the result have one scale, so its digits can be taken for an integer.
		root := new(big.Float).SetPrec(500).SetRat(exactVariance(exact, weights))
		want, _ := root.Add(root.Sqrt(root), big.NewFloat(0.5)).Int(nil)
		got := total(r, "stddev_pop", vector.Of(sql.NumericType(38, 20), values, nil), weights)
		if got == nil || got.Decimals()[0].Big().Cmp(want) != 0 {
			t.Fatalf("%v with weights %v: got %v, want %v", values, weights, got, want)
		}
	}
}
