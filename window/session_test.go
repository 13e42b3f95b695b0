package window

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSessionsDoNotDependOnArrivalOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		gap := 1 + r.Int64N(10)
		var times []int64
		var got []Span
		for range r.IntN(40) {
			at := r.Int64N(200) - 100
			times = append(times, at)
			merged := Span{at, at}
			from, to := merged.Touching(gap, len(got), func(i int) Span { return got[i] })
			for _, session := range got[from:to] {
				merged = merged.Union(session)
			}
			got = slices.Replace(got, from, to, merged)
		}

		var want []Span
		for _, at := range slices.Sorted(slices.Values(times)) {
			if n := len(want); n > 0 && at-want[n-1].Last <= gap {
				want[n-1].Last = at
			} else {
				want = append(want, Span{at, at})
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%v with gap %d: got %v, want %v", times, gap, got, want)
		}
	}
}
