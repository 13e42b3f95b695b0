package vector

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRearrangingRows(t *testing.T) {
	forRandomVectors(t, func(t *testing.T, r *rand.Rand, v *Vector) {
		want := rowsOf(v)
		from, to := randomRange(r, v.Len())
		checkRows(t, "Slice", v.Slice(from, to), want[from:to])
		rows := randomRows(r, v.Len())
		checkRows(t, "Take", v.Take(rows), Gather(want, rows))
		checkRows(t, "Clone", v.Clone(), want)
		parts := []*Vector{v.Slice(to, v.Len()), Nulls(v.Type, 1), v.Slice(from, to), v}
		checkRows(t, "Concat", Concat(parts), slices.Concat(want[to:], []string{"NULL"}, want[from:to], want))
		if v.Len() > 0 {
			checkRows(t, "Repeat", v.Repeat(70), Filled(70, want[0]))
		}
	})
}
