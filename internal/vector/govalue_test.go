package vector

import (
	dbsql "database/sql"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/streamsql/streamsql/sql"
)

func TestGoValueRoundTrip(t *testing.T) {
	forRandomVectors(t, func(t *testing.T, _ *rand.Rand, v *Vector) {
		b := NewBuilder(v.Type, 0)
		for row := range v.Len() {
			must(t, b.AppendValue(v.Value(row), nil))
		}
		checkRows(t, "through Go values", b.Finish(), rowsOf(v))
	})
}

func TestAppendValue(t *testing.T) {
	type label string
	evening := time.Date(2025, 1, 31, 23, 15, 0, 1999, time.FixedZone("", -5*3600))
	for _, c := range []struct {
		x    any
		kind sql.Kind
		want string
	}{
		{new(7), sql.SmallInt, "7"},
		{(*int)(nil), sql.Int, ""},
		{40000, sql.SmallInt, "ERROR 22003"},
		{uint64(math.MaxUint64), sql.BigInt, "ERROR 22003"},
		{uint64(math.MaxUint64), sql.Numeric, "18446744073709551615.000000000"},
		{float64(1 << 62), sql.BigInt, "4611686018427387904"},
		{2.5, sql.Int, "ERROR 22P02"},
		{float32(0.1), sql.Numeric, "0.100000000"},
		{1e300, sql.Real, "ERROR 22003"},
		{"12", sql.Int, "12"},
		{label("a"), sql.Text, "a"},
		{[]byte(`\x00`), sql.Bytea, `\x5c783030`},
		{[16]byte{15: 1}, sql.UUID, "00000000-0000-0000-0000-000000000001"},
		{dbsql.NullInt64{Int64: 3, Valid: true}, sql.Int, "3"},
		{dbsql.NullString{}, sql.Text, ""},
		{90 * time.Minute, sql.Interval, "01:30:00"},
		{evening, sql.TimestampTZ, "2025-02-01 04:15:00.000001+00"},
		{evening, sql.Timestamp, "2025-01-31 23:15:00.000001"},
		{evening, sql.Date, "2025-01-31"},
		{evening, sql.Time, "23:15:00.000001"},
		{evening.AddDate(100_000, 0, 0), sql.Date, "ERROR 22008"},
		{true, sql.Int, "ERROR 42804"},
		{1, sql.Text, "ERROR 42804"},
		{[]int{1}, sql.Text, "ERROR 42804"},
	} {
		b := NewBuilder(c.kind.Type(), 1)
		if got := outcome(t, b, b.AppendValue(c.x, nil)); got != c.want {
			t.Errorf("%T %v as %s: got %q, want %q", c.x, c.x, c.kind, got, c.want)
		}
	}
}

func TestFromValueChoosesTheType(t *testing.T) {
	for x, want := range map[any]sql.Kind{
		nil: sql.Unknown, "a": sql.Unknown, true: sql.Boolean, int8(1): sql.SmallInt, uint16(1): sql.Int, 1: sql.BigInt,
		uint64(math.MaxUint64): sql.Numeric, float32(1): sql.Real, 1.0: sql.Double, [16]byte{}: sql.UUID,
		time.Second: sql.Interval, time.Time{}: sql.TimestampTZ,
	} {
		if v, err := FromValue(x); err != nil || v.Type.Kind != want || v.Len() != 1 {
			t.Errorf("%T: got %v, %v; want %s", x, v, err, want)
		}
	}
}
