package vector

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/sql"
)

// checkRepeats checks Find against the rows' keys, and returns how many kinds it found.
func checkRepeats(t *testing.T, r *Repeats, columns []*Vector, n int) int {
	t.Helper()
	firsts, kinds := r.Find(columns, n)
	if firsts == nil {
		return n
	}
	if !slices.IsSorted(firsts) || len(kinds) != n {
		t.Fatalf("%d rows have the firsts %v and the kinds %v", n, firsts, kinds)
	}
	keys := EncodeKeys(columns, n)
	for row, kind := range kinds {
		if first := int(firsts[kind]); first > row || kinds[first] != kind || !bytes.Equal(keys.At(first), keys.At(row)) {
			t.Fatalf("row %d is %x, and its first, row %d, is %x", row, keys.At(row), first, keys.At(first))
		}
	}
	return len(firsts)
}

func TestRepeatsHaveTheSameKeys(t *testing.T) {
	var repeats Repeats
	forRandomVectors(t, func(t *testing.T, r *rand.Rand, v *Vector) {
		if v.Len() == 0 {
			return
		}
		const n = 1000
		few := min(v.Len(), pick(r, 1, 2, 12))
		columns := []*Vector{v, randomVector(r, pick(r, testTypes...), v.Len())}
		for i, c := range columns {
			rows := make([]int32, n+3)
			for row := range rows {
				rows[row] = r.Int32N(int32(few))
			}
			columns[i] = c.Take(rows).Slice(3, n+3)
		}
		if found := checkRepeats(t, &repeats, columns, n); found > n/2 {
			t.Fatalf("found %d kinds among %d", found, few*few)
		}
	})
}

func TestRepeatsTellSimilarStringsApart(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for longest := range 40 {
		// Each is zeros with at most one other byte, which may look like a length.
		b := MakeBytes(0, 0)
		for range 2000 {
			s := []byte(strings.Repeat("\x00", longest-r.IntN(min(longest+1, 3))))
			if len(s) > 0 {
				s[r.IntN(len(s))] = pick(r, 0, 1, 3, byte(longest))
			}
			b.Append(s)
		}
		if checkRepeats(t, &Repeats{}, []*Vector{OfBytes(sql.Text.Type(), b, nil)}, b.Len()) == b.Len() {
			t.Fatalf("no strings of up to %d bytes repeat", longest)
		}
	}
}

func TestRepeatsLookAgainAfterARest(t *testing.T) {
	const n = 100
	var repeats Repeats
	unique := make([]int64, n)
	for row := range unique {
		unique[row] = int64(row)
	}
	found := checkRepeats(t, &repeats, []*Vector{Of(sql.BigInt.Type(), unique, nil)}, n)
	batches := 0
	for ; found == n && batches <= restBatches; batches++ {
		found = checkRepeats(t, &repeats, []*Vector{Of(sql.BigInt.Type(), make([]int64, n), nil)}, n)
	}
	if found != 1 || batches != restBatches+1 {
		t.Errorf("found %d kinds after %d batches", found, batches)
	}
}
