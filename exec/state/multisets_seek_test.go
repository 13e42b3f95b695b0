package state

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMultisetsSeek(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = "ab\xff"[r.IntN(3)]
		}
		return string(letters)
	}
	var (
		slots Slots
		sets  = NewMultisets(&slots)
		slot  = slots.New()
		// model is sorted, and has each copy of a key.
		model []string
	)
	for range 3000 {
		switch kind := r.IntN(20); {
		case kind == 0:
			from := r.IntN(len(model) + 1)
			to := min(len(model), from+r.IntN(9))
			sets.RemoveRange(slot, int64(from), int64(to))
			model = slices.Delete(model, from, to)
		case kind == 1:
			// Keys that are there lose a copy, and others get one.
			var deltas []Delta
			for _, key := range slices.Compact(slices.Sorted(slices.Values([]string{word(2), word(3), word(4), word(4), word(5)}))) {
				if i, found := slices.BinarySearch(model, key); found {
					model, deltas = slices.Delete(model, i, i+1), append(deltas, Delta{[]byte(key), -1})
				} else {
					model, deltas = slices.Insert(model, i, key), append(deltas, Delta{[]byte(key), 1})
				}
			}
			sets.AddSorted(slot, deltas)
		case r.IntN(100) < len(model):
			i := r.IntN(len(model))
			sets.Add(slot, []byte(model[i]), -1)
			model = slices.Delete(model, i, i+1)
		default:
			key := word(1 + r.IntN(4))
			sets.Add(slot, []byte(key), 2)
			model = append(model, key, key)
			slices.Sort(model)
		}
		if want := len(slices.Compact(slices.Clone(model))); sets.Len(slot) != want {
			t.Fatalf("got %d keys, want %d", sets.Len(slot), want)
		}
		prefix := word(r.IntN(4))
		from, _ := slices.BinarySearch(model, prefix)
		to := from
		for to < len(model) && strings.HasPrefix(model[to], prefix) {
			to++
		}
		backward := slices.Clone(model[:to])
		slices.Reverse(backward)
		for toward, want := range map[End][]string{Greatest: model[from:], Least: backward} {
			var got []string
			sets.Scan(slot, []byte(prefix), toward, func(key []byte, count int64) bool {
				got = append(got, slices.Repeat([]string{string(key)}, int(count))...)
				return true
			})
			if first, ok := sets.Seek(slot, []byte(prefix), toward); !slices.Equal(got, want) || ok != (len(want) > 0) || ok && string(first) != want[0] {
				t.Fatalf("from %q toward %d: got %q, first %q, want %q", prefix, toward, got, first, want)
			}
		}
		got := [3]int64{sets.Rank(slot, []byte(prefix), Least), sets.Rank(slot, []byte(prefix), Greatest), sets.Total(slot)}
		if want := [3]int64{int64(from), int64(to), int64(len(model))}; got != want {
			t.Fatalf("ranks of %q and total: got %d, want %d", prefix, got, want)
		}
		key, first, count := sets.Select(slot, int64(to))
		if (count == 0) != (to == len(model)) || count > 0 && (string(key) != model[to] || first != int64(to) || count != sets.Count(slot, key)) {
			t.Fatalf("position %d of %q: got %q at %d, %d times", to, model, key, first, count)
		}
	}
}
