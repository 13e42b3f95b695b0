package vector

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/sql"
)

func TestKeyRoundTrip(t *testing.T) {
	forRandomVectors(t, func(t *testing.T, r *rand.Rand, v *Vector) {
		other := randomVector(r, pick(r, testTypes...), v.Len())
		keys := EncodeKeys([]*Vector{v, other, v}, v.Len())
		decoded := DecodeKeys(keys, []sql.Type{v.Type, other.Type})
		checkRows(t, "first column", decoded[0], rowsOf(v))
		checkRows(t, "second column", decoded[1], rowsOf(other))
		for row := range v.Len() {
			key, types := keys.At(row), []sql.Type{v.Type, other.Type, v.Type}
			if !IsKey(key, types) || IsKey(key[:r.IntN(len(key))], types) || IsKey(key, types[:2]) {
				t.Fatalf("IsKey does not tell %x from a part of it", key)
			}
		}
	})
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

// compareValues is the order of keys: SQL's, with ties between -0 and 0 and between
// intervals of one length broken.
func compareValues(v *Vector, i, j int) int {
	switch LayoutOf(v.Type) {
	case BoolLayout:
		return rank(v.Bools()[i]) - rank(v.Bools()[j])
	case IntLayout:
		return cmp.Compare(v.Ints()[i], v.Ints()[j])
	case FloatLayout:
		x, y := v.Floats()[i], v.Floats()[j]
		if math.IsNaN(x) || math.IsNaN(y) {
			return rank(math.IsNaN(x)) - rank(math.IsNaN(y))
		}
		return cmp.Or(cmp.Compare(x, y), rank(math.Signbit(y))-rank(math.Signbit(x)))
	case DecimalLayout:
		return v.Decimals()[i].Big().Cmp(v.Decimals()[j].Big())
	case IntervalLayout:
		x, y := v.Intervals()[i], v.Intervals()[j]
		return cmp.Or(x.Compare(y), cmp.Compare(uint32(x.Months), uint32(y.Months)), cmp.Compare(uint32(x.Days), uint32(y.Days)))
	}
	strings := v.Bytes()
	return bytes.Compare(strings.At(i), strings.At(j))
}

func compareRows(v *Vector, order Order, i, j int32) int {
	a, b := int(i), int(j)
	nulls := rank(v.IsNull(a)) - rank(v.IsNull(b))
	switch {
	case v.IsNull(a) || v.IsNull(b):
		if order.NullsFirst {
			return -nulls
		}
		return nulls
	case order.Descending:
		return compareValues(v, b, a)
	}
	return compareValues(v, a, b)
}

func TestKeysSortAsTheirRows(t *testing.T) {
	forRandomVectors(t, func(t *testing.T, r *rand.Rand, v *Vector) {
		other := randomVector(r, pick(r, testTypes...), v.Len())
		orders := []Order{{pick(r, true, false), pick(r, true, false)}, {pick(r, true, false), pick(r, true, false)}}
		want := Sequence(v.Len())
		slices.SortStableFunc(want, func(i, j int32) int {
			return cmp.Or(compareRows(v, orders[0], i, j), compareRows(other, orders[1], i, j))
		})
		if got := EncodeSortKeys([]*Vector{v, other}, orders, v.Len()).SortedRows(); !slices.Equal(got, want) {
			t.Fatalf("%+v of %v and %v:\n got %v\nwant %v", orders, rowsOf(v), rowsOf(other), got, want)
		}
	})
}

// State is looked up by the keys of later batches.
func TestKeyDoesNotDependOnOtherRows(t *testing.T) {
	forRandomVectors(t, func(t *testing.T, _ *rand.Rand, v *Vector) {
		keys := EncodeKeys([]*Vector{v}, v.Len())
		for row := range v.Len() {
			alone := v.Slice(row, row+1)
			if v.IsNull(row) {
				alone = Nulls(v.Type, 1)
			}
			if key := EncodeKeys([]*Vector{alone}, 1).Data; !bytes.Equal(key, keys.At(row)) {
				t.Fatalf("%v is %x alone and %x among others", rowsOf(alone), key, keys.At(row))
			}
			if LayoutOf(v.Type) != IntLayout {
				continue
			}
			x, ok := IntKey(keys.At(row))
			if ok == v.IsNull(row) || ok && (x != v.Ints()[row] || !bytes.Equal(AppendIntKey(nil, x), keys.At(row))) {
				t.Fatalf("the key of %v reads as %d, %t", rowsOf(alone), x, ok)
			}
		}
	})
}

func TestSortedRowsOfManyRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	keys := MakeBytes(0, 0)
	for range 20_000 {
		for range r.IntN(14) {
			keys.Data = append(keys.Data, pick[byte](r, 0, 0, 0, 0, 0, 0, 1, 255))
		}
		keys.EndRow()
	}
	expectSortedRows(t, keys)
}

func expectSortedRows(t *testing.T, keys Bytes) {
	t.Helper()
	want := Sequence(keys.Len())
	slices.SortStableFunc(want, func(a, b int32) int { return bytes.Compare(keys.At(int(a)), keys.At(int(b))) })
	if !slices.Equal(keys.SortedRows(), want) {
		t.Fatal("the rows are out of order")
	}
}

func TestSortedRowsWithLongCommonStarts(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		keys := MakeBytes(0, 0)
		for range 2 + r.IntN(6) {
			keys.Data = append(keys.Data, make([]byte, pick(r, 256, 768, 1792)-r.IntN(3))...)
			for range r.IntN(4) {
				keys.Data = append(keys.Data, pick[byte](r, 0, 1))
			}
			keys.EndRow()
		}
		expectSortedRows(t, keys)
	}
}

// Each head sets only the shortest apart. Reading all of the others each time would take minutes.
func TestSortOfStringsThatStartEachOther(t *testing.T) {
	const n, step = 2000, 512
	data, strings, rows := make([]byte, n*step), make([]Bytes, n), make([]Headed, n)
	for i := range rows {
		strings[i], rows[i].Part = Bytes{Offsets: []int64{0, int64(n-i) * step}, Data: data}, int32(i)
	}
	var s Sorter
	s.Use(strings)
	s.Sort(rows)
	for i, r := range rows {
		if int(r.Part) != n-1-i {
			t.Fatalf("string %d is in place %d", r.Part, i)
		}
	}
}

// A batch of strings is decoded in wide moves, and a lone string near the end of its key is not.
func TestStringsOfAllLengthsRoundTrip(t *testing.T) {
	r, text := rand.New(rand.NewPCG(2, 1)), sql.Text.Type()
	for round := range 200 {
		want := MakeBytes(0, 0)
		for range 1 + r.IntN(150) {
			for range r.IntN(pick(r, 3, 40, 40, 130)) {
				want.Data = append(want.Data, pick[byte](r, 1, 'a', 0xFF))
				if round%2 == 0 && r.IntN(200) == 0 {
					want.Data = append(want.Data, 0)
				}
			}
			want.EndRow()
		}
		v := OfBytes(text, want, nil)
		keys := EncodeKeys([]*Vector{v, v}, v.Len())
		for _, decoded := range DecodeKeys(keys, []sql.Type{text, text}) {
			if got := decoded.Bytes(); !slices.Equal(got.Offsets, want.Offsets) || !bytes.Equal(got.Data, want.Data) {
				t.Fatalf("round %d: got %v, want %v", round, got, want)
			}
		}
		for row := range v.Len() {
			if got, _ := appendString(nil, keys.At(row), 1); !bytes.Equal(got, want.At(row)) {
				t.Fatalf("round %d: got %x, want %x", round, got, want.At(row))
			}
		}
	}
}

func TestStringKeysOneByOne(t *testing.T) {
	forRandomVectors(t, func(t *testing.T, r *rand.Rand, v *Vector) {
		if LayoutOf(v.Type) != BytesLayout {
			return
		}
		values, keys := v.Bytes(), EncodeKeys([]*Vector{v.With(v.Type, nil)}, v.Len())
		for row := range v.Len() {
			s, other := values.At(row), r.IntN(v.Len())
			if key := AppendStringKey(nil, s); !bytes.Equal(key, keys.At(row)) {
				t.Fatalf("the key of %x is %x, want %x", s, key, keys.At(row))
			}
			if got, want := CompareStringKey(s, keys.At(other)), bytes.Compare(s, values.At(other)); got != want {
				t.Fatalf("%x and %x compare as %d, want %d", s, values.At(other), got, want)
			}
		}
	})
}
