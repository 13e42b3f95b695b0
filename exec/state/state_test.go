package state

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
)

func TestTableAgreesWithMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	table, want := NewTable(), map[string]int{}
	counts := NewColumn[int](table.Slots())
	for round := range 400 {
		keys, spread := vector.MakeBytes(0, 0), []int{5, 300, 20_000}[round/50%3]
		for range r.IntN(500) {
			key := fmt.Sprint(r.IntN(spread))
			keys.Append([]byte(key))
			want[key]++
		}
		slots, _ := table.Open(HashKeys(keys), vector.Sequence(keys.Len()))
		for _, slot := range slots {
			counts.Values[slot]++
		}
		doomed := slices.DeleteFunc(slices.Concat(table.All(), slots), func(int32) bool { return r.IntN(1+round%20) > 0 })
		for _, slot := range doomed {
			delete(want, string(table.Key(slot)))
		}
		if table.Delete(doomed); round%97 == 0 {
			table.Clear()
			clear(want)
		}
		got := map[string]int{}
		for _, slot := range table.All() {
			got[string(table.Key(slot))] = counts.Values[slot]
		}
		if !maps.Equal(got, want) || table.Len() != len(want) {
			t.Fatalf("round %d: table has %d keys, want %d, or their counts differ", round, table.Len(), len(want))
		}
	}
}

func TestTableKeepsKeysOfAnyLength(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 1))
	table, want := NewTable(), map[string]int32{}
	for round := range 40 {
		// Keys grow longer as the table does, with exceptions in every round.
		keys := vector.MakeBytes(0, 0)
		for range 1500 {
			length := r.IntN(2 + 2*round)
			if r.IntN(100) == 0 {
				length = r.IntN(300)
			}
			keys.Append(fmt.Appendf(nil, "%0*d", length, r.IntN(50_000))[:length])
		}
		slots, _ := table.Open(HashKeys(keys), vector.Sequence(keys.Len()))
		for row, slot := range slots {
			if before, ok := want[string(keys.At(row))]; ok && before != slot {
				t.Fatalf("round %d: %q moved from slot %d to %d", round, keys.At(row), before, slot)
			}
			want[string(keys.At(row))] = slot
		}
		doomed := slices.Clone(slots[:r.IntN(700)])
		for row := range doomed {
			delete(want, string(keys.At(row)))
		}
		if table.Delete(doomed); round%9 == 8 {
			kept := table.All()
			for slot, old := range kept {
				want[string(table.Key(old))] = int32(slot)
			}
			table.keep(kept)
		}
		for key, slot := range want {
			if string(table.Key(slot)) != key || !table.has([]byte(key)) || table.Len() != len(want) {
				t.Fatalf("round %d: slot %d of %d has %q, want %q of %d", round, slot, table.Len(), table.Key(slot), key, len(want))
			}
		}
	}
}

func TestListsKeepTheirValuesAndReuseTheirSpace(t *testing.T) {
	var slots Slots
	r, lists, want := rand.New(rand.NewPCG(2, 1)), NewLists[int](&slots), map[int32][]int{}
	for range 50 {
		want[slots.New()] = nil
	}
	for i := range 50_000 {
		slot := r.Int32N(50)
		if r.IntN(20) == 0 {
			slots.Free([]int32{slot})
			want[slots.New()] = nil
		}
		want[slot] = append(want[slot], i)
		lists.Resize(slot, len(want[slot]))[len(want[slot])-1] = i
		if other := r.Int32N(50); !slices.Equal(lists.Get(other), want[other]) {
			t.Fatalf("step %d: slot %d has %v, want %v", i, other, lists.Get(other), want[other])
		}
	}
	if size := slots.Size(); size > 64<<10 {
		t.Errorf("about a thousand integers take %d bytes", size)
	}
}

func TestMultisetsAgreeWithMaps(t *testing.T) {
	var slots Slots
	r, sets := rand.New(rand.NewPCG(3, 1)), NewMultisets(&slots)
	want := map[int32]map[string]int64{slots.New(): {}, slots.New(): {}, slots.New(): {}}
	for range 20_000 {
		slot, key, delta := r.Int32N(3), fmt.Sprint(r.IntN(40)), 2*r.Int64N(2)-1
		if before := sets.Add(slot, []byte(key), delta); before != want[slot][key] {
			t.Fatalf("count of %s was %d, want %d", key, before, want[slot][key])
		}
		if want[slot][key] += delta; want[slot][key] == 0 {
			delete(want[slot], key)
		}
		if r.IntN(200) == 0 {
			slots.Free([]int32{slot})
			clear(want[slots.New()])
		}
		var got []string
		sets.Each(slot, func(key []byte, _ int64) { got = append(got, string(key)) })
		least, found := sets.At(slot, Least)
		greatest, _ := sets.At(slot, Greatest)
		if !slices.Equal(got, slices.Sorted(maps.Keys(want[slot]))) || found != (len(got) > 0) ||
			found && (string(least) != got[0] || string(greatest) != got[len(got)-1]) {
			t.Fatalf("set is %v from %q to %q, want %v", got, least, greatest, want[slot])
		}
	}
}

func TestTimersComeDueOnce(t *testing.T) {
	var slots Slots
	r, timers, want := rand.New(rand.NewPCG(4, 1)), NewTimers(&slots), map[int32]int64{}
	for now := int64(-100); now < 2000; now += r.Int64N(4) {
		for range r.IntN(6) {
			slot := slots.New()
			want[slot] = now + 5*r.Int64N(4)
			timers.Set(slot, want[slot])
		}
		if now%16 == 0 {
			// These move some timers, and leave some as they are.
			many := slices.Sorted(maps.Keys(want))
			for range r.IntN(2 * setRows) {
				many = append(many, slots.New())
			}
			spread := 1 + r.Int64N(9)
			timers.SetEach(many, func(slot int32) int64 {
				want[slot] = now + r.Int64N(spread)
				return want[slot]
			})
		}
		if next, ok := timers.Next(); ok != (len(want) > 0) || ok && next != slices.Min(slices.Collect(maps.Values(want))) {
			t.Fatalf("next is %d, %t among %v", next, ok, want)
		}
		due := timers.Due(now)
		for _, slot := range due {
			if at, ok := want[slot]; !ok || at > now {
				t.Fatalf("slot %d came due at %d, among %v", slot, now, want)
			}
			delete(want, slot)
		}
		if slots.Free(due); slices.ContainsFunc(slices.Collect(maps.Values(want)), func(at int64) bool { return at <= now }) {
			t.Fatalf("%v still wait at %d", want, now)
		}
	}
}

// BenchmarkOpen looks up random keys of one or four integers, which are there or new.
func BenchmarkOpen(b *testing.B) {
	const vectorRows, total = 1024, 1 << 21
	for _, c := range []struct{ integers, distinct int }{{1, 1 << 10}, {4, 1 << 14}, {4, 1 << 17}, {1, 1 << 20}, {4, 1 << 40}} {
		r, all := rand.New(rand.NewPCG(1, 1)), vector.MakeBytes(total, 0)
		for range total {
			x := r.Int64N(int64(c.distinct))
			for range c.integers {
				all.Data = vector.AppendIntKey(all.Data, x)
			}
			all.EndRow()
		}
		keys, rows := HashKeys(all), vector.Sequence(total)
		b.Run(fmt.Sprintf("%d integers of %d", c.integers, c.distinct), func(b *testing.B) {
			table := NewTable()
			for b.Loop() {
				if c.distinct > total {
					table = NewTable()
				}
				for part := range slices.Chunk(rows, vectorRows) {
					table.Open(keys, part)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*total), "ns/key")
		})
	}
}
