package vector

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func TestArrowRoundTrip(t *testing.T) {
	forRandomVectors(t, func(t *testing.T, r *rand.Rand, v *Vector) {
		field, a := ArrowField("c", v.Type), v.Arrow()
		if typ, err := TypeOf(field); err != nil || typ != v.Type || !arrow.TypeEqual(a.DataType(), field.Type) {
			t.Fatalf("the field %v has type %v, %v; the array %v", field, typ, err, a.DataType())
		}
		nulls := 0
		for range v.Valid.Nulls(v.Len()) {
			nulls++
		}
		if a.NullN() != nulls {
			t.Fatalf("got %d NULLs, want %d", a.NullN(), nulls)
		}
		from, to := randomRange(r, v.Len())
		back, err := FromArrow(array.NewSlice(a, int64(from), int64(to)), v.Type)
		must(t, err)
		checkRows(t, "through Arrow", back, rowsOf(v)[from:to])
	})
}

func TestFromArrowsOwnArrays(t *testing.T) {
	for _, c := range []struct {
		typ        arrow.DataType
		json, want string
	}{
		{arrow.BinaryTypes.String, `["a", null, "é"]`, `"a" NULL "é"`},
		{arrow.BinaryTypes.String, `["", ""]`, `"" ""`},
		{arrow.BinaryTypes.Binary, `["AP8="]`, `"\x00\xff"`},
		{arrow.FixedWidthTypes.Boolean, `[true, null, false]`, "true NULL false"},
		{&arrow.Decimal128Type{Precision: 5, Scale: 2}, `["-1.25"]`, "-125"},
		{arrow.FixedWidthTypes.Timestamp_s, `[-2, null]`, "-2000000 NULL"},
		{arrow.FixedWidthTypes.Timestamp_ms, `[3]`, "3000"},
		{arrow.FixedWidthTypes.Timestamp_ns, `[1999, -1]`, "1 -1"},
	} {
		a, _, err := array.FromJSON(memory.DefaultAllocator, c.typ, strings.NewReader(c.json))
		must(t, err)
		typ, err := TypeOf(arrow.Field{Type: c.typ})
		must(t, err)
		v, err := FromArrow(a, typ)
		must(t, err)
		checkRows(t, c.typ.String(), v, strings.Fields(c.want))
	}
}

func TestArrowRefusals(t *testing.T) {
	if _, err := TypeOf(arrow.Field{Type: arrow.ListOf(arrow.FixedWidthTypes.Float16)}); err == nil {
		t.Error("a list of half floats has a type")
	}
	if _, err := FromArrow(Nulls(sql.NumericType(5, 2), 1).Arrow(), sql.NumericType(5, 3)); err == nil {
		t.Error("a decimal was read at another scale")
	}
	far, _, err := array.FromJSON(memory.DefaultAllocator, arrow.FixedWidthTypes.Timestamp_s, strings.NewReader("[1000000000000000]"))
	must(t, err)
	if _, err := FromArrow(far, sql.TimestampTZ.Type()); err == nil {
		t.Error("a timestamp out of range was read")
	}
}

func TestLongIntervalKeepsItsLengthInArrow(t *testing.T) {
	long := value.Interval{Months: 1, Micros: math.MinInt64}
	back, err := FromArrow(Of(sql.Interval.Type(), []value.Interval{long}, nil).Arrow(), sql.Interval.Type())
	if err != nil || back.Intervals()[0].Compare(long) != 0 {
		t.Errorf("got %v, %v", back, err)
	}
}
