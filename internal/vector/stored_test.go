package vector

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
)

func TestStoredBatchComesBack(t *testing.T) {
	forRandomVectors(t, func(t *testing.T, r *rand.Rand, v *Vector) {
		b := NewBatch([]*Vector{randomVector(r, pick(r, testTypes...), v.Len()), v}, v.Len())
		if b.Len > 0 && r.IntN(2) == 0 {
			b.Weights, b.Watermarks = Filled(b.Len, -r.Int64N(9)), Filled(b.Len, r.Int64())
		}
		record := b.AppendStored(nil)
		d := wire.NewDecoder(record)
		got := ReadStoredColumns(&d, typesOf(b), []int{1})
		if err := d.End(); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(EncodeKeys(got.Columns, got.Len), EncodeKeys([]*Vector{v}, b.Len)) ||
			!slices.Equal(got.Weights, b.Weights) || !slices.Equal(got.Watermarks, b.Watermarks) {
			t.Fatalf("got %+v, want %+v", got, b)
		}
		short := wire.NewDecoder(record[:r.IntN(len(record))])
		if ReadStored(&short, typesOf(b)); short.End() == nil {
			t.Fatal("a batch that was cut short was read")
		}
	})
}

func TestKeyLength(t *testing.T) {
	forRandomVectors(t, func(t *testing.T, r *rand.Rand, v *Vector) {
		b := NewBatch([]*Vector{v, randomVector(r, pick(r, testTypes...), v.Len())}, v.Len())
		first, both := EncodeKeys(b.Columns[:1], b.Len), EncodeKeys(b.Columns, b.Len)
		for row := range b.Len {
			if got := KeyLength(both.At(row), typesOf(b)[:1]); got != len(first.At(row)) {
				t.Fatalf("the first value of %x has %d bytes, not %d", both.At(row), len(first.At(row)), got)
			}
		}
	})
}

func typesOf(b *Batch) (types []sql.Type) {
	for _, c := range b.Columns {
		types = append(types, c.Type)
	}
	return types
}
