package vector

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/streamsql/streamsql/sql"
)

func TestLazyVectorsAreAsCopies(t *testing.T) {
	forRandomVectors(t, func(t *testing.T, r *rand.Rand, v *Vector) {
		expectSame := func(what string, got, want *Vector) {
			t.Helper()
			if got.Len() != want.Len() || got.values.size() != want.values.size() ||
				!reflect.DeepEqual(EncodeKeys([]*Vector{got}, got.Len()), EncodeKeys([]*Vector{want}, want.Len())) {
				t.Fatalf("%s differs from the copy", what)
			}
		}
		someRows := func(n int) []int32 {
			rows := make([]int32, r.IntN(2*n))
			for i := range rows {
				rows[i] = int32(r.IntN(n))
			}
			return rows
		}
		parts, places := []*Vector{v, randomVector(r, v.Type, 1+r.IntN(50))}, []Place{}
		all := Concat(parts)
		rows := append(someRows(all.Len()), 0)
		for _, row := range rows {
			if n := int32(v.Len()); row < n {
				places = append(places, Place{0, row})
			} else {
				places = append(places, Place{1, row - n})
			}
		}
		got, want := Collect(parts, places), all.Take(rows)
		again, from := someRows(len(rows)), r.IntN(len(rows))
		expectSame("a take", got.Take(again), want.Take(again))
		expectSame("a slice", got.Slice(from, len(rows)), want.Slice(from, len(rows)))
		for _, b := range []*Batch{NewBatch([]*Vector{got}, len(rows)), NewBatch([]*Vector{want}, len(rows))} {
			solid := b.TakeLazily(again).Solid().Columns[0]
			if _, isLazy := solid.values.(*lazyBytes); isLazy {
				t.Fatal("a solid batch has a lazy column")
			}
			expectSame("a lazy take", solid, want.Take(again))
		}
		expectSame("a concatenation", Concat([]*Vector{got, v}), Concat([]*Vector{want, v}))
		expectSame("the whole", got, want)
	})
}

func TestStackReadsLazyColumnsWhereTheyAre(t *testing.T) {
	forRandomVectors(t, func(t *testing.T, r *rand.Rand, v *Vector) {
		parts, places := []*Vector{randomVector(r, v.Type, 30), randomVector(r, v.Type, 30)}, make([]Place, 100)
		for i := range places {
			places[i] = Place{r.Int32N(2), r.Int32N(30)}
		}
		lazy, plain := NewBatch([]*Vector{Collect(parts, places)}, len(places)), NewBatch([]*Vector{v}, v.Len())
		sorted := func(batches ...*Batch) (Bytes, []int64) {
			var (
				stack    = NewStack(batches)
				distinct []Place
				weights  []int64
			)
			for place, weight := range stack.Distinct([]int{0}, InTurn) {
				distinct, weights = append(distinct, place), append(weights, weight)
			}
			return EncodeKeys(stack.Take(distinct), len(distinct)), weights
		}
		got, gotWeights := sorted(lazy, plain, lazy.Slice(10, 50))
		want, wantWeights := sorted(lazy.Solid(), plain, lazy.Solid().Slice(10, 50))
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(gotWeights, wantWeights) {
			t.Fatal("the rows differ from those of solid batches")
		}
	})
}

func TestSolidGivesUpSpareRoom(t *testing.T) {
	for room, isCopied := range map[int]bool{16: false, 1 << 20: true} {
		strings := MakeBytes(1, room)
		strings.Append([]byte("short"))
		b := NewBatch([]*Vector{OfBytes(sql.Text.Type(), strings, nil)}, 1)
		solid := b.Solid()
		if got := solid.Columns[0].Bytes(); (solid != b) != isCopied || string(got.At(0)) != "short" || cap(got.Data) > solid.Size() {
			t.Errorf("with room for %d bytes: got %q in room for %d", room, got.At(0), cap(got.Data))
		}
	}
}
