package accumulate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// group is one slot of an accumulator.
type group struct {
	Accumulator
	slots state.Slots
	only  []int32
}

func newGroup(f *function.Aggregate, retracts bool) *group {
	g := &group{}
	g.Accumulator = New(&g.slots, Call{Func: f, Retracts: retracts})
	g.only = []int32{g.slots.New()}
	return g
}

func (g *group) add(weight int64, args ...*vector.Vector) *group {
	n := args[0].Len()
	g.Add(vector.Filled(n, g.only[0]), vector.Sequence(n), Input{Args: args, Weights: vector.Filled(n, weight)})
	return g
}

func (g *group) merge(from *group, sign int64) *group {
	g.Merge(g.only, from.Accumulator, from.only, sign)
	return g
}

func (g *group) result() any {
	v, failures := g.Result(g.only)
	if len(failures) > 0 {
		return nil
	}
	return v.Value(0)
}

func integers(from, to int) *vector.Vector {
	values := make([]int64, to-from)
	for i := range values {
		values[i] = int64(from + i)
	}
	return vector.Of(sql.BigInt.Type(), values, nil)
}

func TestDistinctEstimate(t *testing.T) {
	f := function.AggregateOf("approx_count_distinct", sql.BigInt.Type())
	for _, n := range []int{0, 1, 10, 1000, 1100, 10_000, 45_000, 300_000} {
		values, others := integers(0, n), integers(n/2, 2*n)
		plain := newGroup(f, false).add(1, values).add(2, values)
		want := plain.result().(int64)
		if math.Abs(float64(want)-float64(n)) > 0.025*float64(n) {
			t.Errorf("%d values are estimated as %d", n, want)
		}
		if size := plain.slots.Size(); size > 64<<10 {
			t.Errorf("%d values take %d bytes", n, size)
		}
		counted, pane := newGroup(f, true).add(-1, others).add(1, values).add(1, others), newGroup(f, false).add(1, others)
		for way, g := range map[string]*group{
			"retracted": counted,
			"merged":    newGroup(f, false).merge(newGroup(f, true).merge(counted, 1), 1),
			"slid":      newGroup(f, true).merge(pane, 1).merge(plain, 1).merge(pane, -1),
		} {
			if got := g.result(); got != want {
				t.Errorf("%d values, %s, are estimated as %d and not %d", n, way, got, want)
			}
		}
	}
}

func TestApproximatePercentile(t *testing.T) {
	r, double := rand.New(rand.NewPCG(1, 2)), sql.Double.Type()
	values := []float64{math.MaxFloat64, -math.MaxFloat64, 0, math.SmallestNonzeroFloat64}
	for range 100_000 {
		values = append(values, r.ExpFloat64()*1e6-1e4)
	}
	slices.Sort(values)
	for _, fraction := range []float64{0, 0.001, 0.01, 0.5, 0.999, 1} {
		args := []function.Arg{{Type: double}, {Type: double, Const: vector.Of(double, []float64{fraction}, nil)}}
		f, err := function.ResolveAggregate("approx_percentile", args, function.Env{})
		if err != nil {
			t.Fatal(err)
		}
		g := newGroup(f, false).add(1, vector.Of(double, values, nil))
		got, want := g.result().(float64), values[max(0, int(math.Ceil(fraction*float64(len(values))))-1)]
		if !(math.Abs(got-want) <= math.Abs(want)/128) {
			t.Errorf("at %g got %g, want about %g", fraction, got, want)
		}
		if size := g.slots.Size(); size > 256<<10 {
			t.Errorf("the sketch takes %d bytes", size)
		}
	}
}

func TestBucketsAreInOrderAndNearTheirValues(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	values := []float64{math.Inf(-1), -math.MaxFloat64, 0, math.SmallestNonzeroFloat64, math.MaxFloat64, math.Inf(1)}
	for range 20_000 {
		values = append(values, math.Ldexp(r.Float64()-0.5, r.IntN(2100)-1075))
	}
	slices.Sort(values)
	for i, x := range values {
		if got := valueOfBucket(bucketOf(x)); got != x && !(math.Abs(got-x) <= math.Abs(x)/128) {
			t.Fatalf("%g comes back as %g", x, got)
		}
		if i > 0 && bucketOf(x) < bucketOf(values[i-1]) || bucketOf(x) >= bucketOf(math.NaN()) {
			t.Fatalf("the bucket of %g is out of order", x)
		}
	}
}

func TestCollectingIsLimited(t *testing.T) {
	g := newGroup(function.AggregateOf("array_agg", sql.BigInt.Type()), true).add(1, integers(0, 2)).add(1<<60, integers(5, 6))
	if got := g.result(); got != nil {
		t.Errorf("got %.20v, want a failure", got)
	}
	if got := g.add(-1<<60, integers(5, 6)).result(); got == nil {
		t.Error("the failure outlasts the rows")
	}
}
