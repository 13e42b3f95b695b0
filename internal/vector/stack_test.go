package vector

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

func atOnce(tasks int, do func(int)) {
	var running sync.WaitGroup
	for task := range tasks {
		running.Go(func() { do(task) })
	}
	running.Wait()
}

// randomChanges returns batches that draw their values from a few, so that rows tie and repeat.
func randomChanges(r *rand.Rand, most int) []*Batch {
	pools, batches := make([]*Vector, r.IntN(5)), make([]*Batch, 1+r.IntN(4))
	for c := range pools {
		pools[c] = randomVector(r, pick(r, testTypes...), pick(r, 1, 3, 40, 1+most/4))
	}
	for i := range batches {
		b := NewBatch(nil, r.IntN(most))
		for _, pool := range pools {
			rows := make([]int32, b.Len)
			for row := range rows {
				rows[row] = r.Int32N(int32(pool.Len()))
			}
			b.Columns = append(b.Columns, pool.Take(rows))
		}
		if r.IntN(2) == 0 {
			for range b.Len {
				b.Weights = append(b.Weights, pick[int64](r, -2, -1, 1, 1))
			}
		}
		if batches[i] = b; r.IntN(2) == 0 {
			batches[i] = b.Select(slices.DeleteFunc(Sequence(b.Len), func(int32) bool { return r.IntN(3) == 0 }))
		}
	}
	return batches
}

func TestStackSortsAndAddsUpAsKeysDo(t *testing.T) {
	for seed := range 300 {
		r := rand.New(rand.NewPCG(1, uint64(seed)))
		most := pick(r, 3, 100, 600)
		if seed%25 == 0 {
			most = 4 * taskRows
		}
		batches := randomChanges(r, most)
		all, order, want := ConcatBatches(batches), r.Perm(len(batches[0].Columns)), map[string]int64{}
		keys := EncodeKeys(all.Pick(order).Columns, all.Len)
		for row := range all.Len {
			want[string(keys.At(row))] += all.Weight(row)
		}

		var (
			stack   = NewStack(batches)
			places  []Place
			weights []int64
		)
		for place, weight := range stack.Distinct(order, pick[Spread](r, InTurn, atOnce)) {
			places, weights = append(places, place), append(weights, weight)
		}
		if len(places) != len(want) {
			t.Fatalf("seed %d: got %d rows, want %d", seed, len(places), len(want))
		}
		got := EncodeKeys(NewBatch(stack.Take(places), len(places)).Pick(order).Columns, len(places))
		for row, weight := range weights {
			if wanted, ok := want[string(got.At(row))]; !ok || weight != wanted {
				t.Fatalf("seed %d: %x has the weight %d, want %d", seed, got.At(row), weight, wanted)
			}
			if row > 0 && bytes.Compare(got.At(row-1), got.At(row)) >= 0 {
				t.Fatalf("seed %d: %x comes before %x", seed, got.At(row-1), got.At(row))
			}
		}
	}
}

func TestSorterFollowsKeysAndKeepsHeads(t *testing.T) {
	var s Sorter
	forRandomVectors(t, func(t *testing.T, r *rand.Rand, v *Vector) {
		var (
			orders  = []Order{{pick(r, true, false), pick(r, true, false)}}
			strings []Bytes
			rows    []Headed
		)
		for i, part := range []*Vector{v, randomVector(r, v.Type, r.IntN(100))} {
			keys := EncodeSortKeys([]*Vector{part, randomVector(r, testTypes[0], part.Len())}, orders, part.Len())
			for row := range keys.Len() {
				rows = append(rows, Headed{KeyHead(keys.At(row)), Place{int32(i), int32(row)}})
			}
			strings = append(strings, keys)
		}
		want := slices.Clone(rows)
		slices.SortStableFunc(want, func(a, b Headed) int {
			return bytes.Compare(stackedBytes(strings).at(a.Place), stackedBytes(strings).at(b.Place))
		})
		s.Use(strings)
		if s.Sort(rows); !slices.Equal(rows, want) {
			t.Fatalf("%+v:\n got %v\nwant %v", orders, rows, want)
		}
	})
}

func TestKeyWriterAgreesWithEncodeKeys(t *testing.T) {
	forRandomVectors(t, func(t *testing.T, r *rand.Rand, v *Vector) {
		b, rows := NewBatch([]*Vector{v, randomVector(r, pick(r, testTypes...), v.Len())}, v.Len()), randomRows(r, v.Len())
		want, lengths := EncodeKeys(b.Take(rows).Columns, len(rows)), make([]int64, len(rows))
		w := NewKeyWriter(b.Columns, rows, lengths)
		for i, length := range lengths {
			if int(length) != len(want.At(i)) {
				t.Fatalf("%x is said to take %d bytes", want.At(i), length)
			}
		}
		data, at := make([]byte, want.Total()), slices.Clone(want.Offsets[:len(rows)])
		if w.Write(data, at); !bytes.Equal(data, want.Data) || !slices.Equal(at, want.Offsets[1:]) {
			t.Fatalf("\n got %x to %v\nwant %x to %v", data, at, want.Data, want.Offsets[1:])
		}
	})
}
