package accumulate

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// total spreads weighted values over three partials and merges those. It returns
// nil if the result is out of range.
func total(r *rand.Rand, name string, values *vector.Vector, weights []int64) *vector.Vector {
	var slots state.Slots
	f := function.AggregateOf(name, values.Type)
	a := New(&slots, Call{Func: f, Retracts: true})
	partials, whole := []int32{slots.New(), slots.New(), slots.New()}, slots.New()
	targets := make([]int32, len(weights))
	for i := range targets {
		targets[i] = partials[r.IntN(3)]
	}
	a.Add(targets, vector.Sequence(len(weights)), Input{Args: []*vector.Vector{values}, Weights: weights})
	a.Merge([]int32{whole, whole, whole, whole}, a, append(partials, partials[0]), 1)
	a.Merge([]int32{whole}, a, partials[:1], -1)
	result, failures := a.Result([]int32{whole})
	if len(failures) > 0 {
		return nil
	}
	return result
}

func TestFloatSumIsCorrectlyRounded(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var (
			values, weights = []float64{0}, []int64{1 << 50}
			exact           = new(big.Rat)
			center, spread  = r.IntN(2098) - 1074, []int{1, 60, 2000}[r.IntN(3)]
		)
		for range 1 + r.IntN(8) {
			x := math.Ldexp(2*r.Float64()-1, min(1024, center+r.IntN(spread)-spread/2))
			weight := []int64{1, 1, -1, 3, -1 << 40}[r.IntN(5)]
			values, weights = append(values, x), append(weights, weight)
			exact.Add(exact, new(big.Rat).Mul(new(big.Rat).SetFloat64(x), big.NewRat(weight, 1)))
		}
		want, _ := exact.Float64()
		got := total(r, "sum", vector.Of(sql.Double.Type(), values, nil), weights)
		if (got == nil) != math.IsInf(want, 0) || got != nil && got.Floats()[0] != want {
			t.Fatalf("sum of %v times %v is %v, want %v", values, weights, got, want)
		}
	}
}

func TestSumsAtTheEdges(t *testing.T) {
	nines := strings.Repeat("9", 38)
	for _, c := range []struct {
		name    string
		t       sql.Type
		values  []string
		weights []int64
		want    string
	}{
		{"sum", sql.Double.Type(), []string{"Infinity", "1"}, []int64{1, 1}, "Infinity"},
		{"sum", sql.Double.Type(), []string{"Infinity", "-Infinity"}, []int64{1, 1}, "NaN"},
		{"sum", sql.Double.Type(), []string{"NaN", "2", "NaN"}, []int64{1, 1, -1}, "2"},
		{"avg", sql.Double.Type(), []string{"1.5e308"}, []int64{4}, "1.5e+308"},
		{"sum", sql.Real.Type(), []string{"3e38"}, []int64{2}, "out of range"},
		{"sum", sql.BigInt.Type(), []string{"9223372036854775807"}, []int64{2}, "18446744073709551614"},
		{"sum", sql.Int.Type(), []string{"2147483647"}, []int64{1 << 40}, "out of range"},
		{"avg", sql.Int.Type(), []string{"1", "-2"}, []int64{1, 2}, "-1.0000000000000000"},
		{"sum", sql.NumericType(38, 0), []string{nines}, []int64{2}, "out of range"},
		{"sum", sql.NumericType(38, 0), []string{nines, "-" + nines}, []int64{1000, 999}, nines},
		{"avg", sql.NumericType(38, 0), []string{"-" + nines}, []int64{1000}, "-" + nines},
		{"avg", sql.Interval.Type(), []string{"1 mon", "1 day"}, []int64{1, 1}, "15 days 12:00:00"},
		{"sum", sql.Interval.Type(), []string{"100000000 years"}, []int64{2}, "out of range"},
	} {
		b := vector.NewBuilder(c.t, 0)
		for _, text := range c.values {
			if err := b.AppendText([]byte(text), value.NewZone(nil)); err != nil {
				t.Fatal(err)
			}
		}
		got := "out of range"
		if result := total(rand.New(rand.NewPCG(1, 1)), c.name, b.Finish(), c.weights); result != nil {
			got = string(result.AppendText(nil, 0, nil))
		}
		if got != c.want {
			t.Errorf("%s of %v times %v is %s, want %s", c.name, c.values, c.weights, got, c.want)
		}
	}
}
