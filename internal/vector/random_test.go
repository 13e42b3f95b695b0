package vector

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

var testTypes = []sql.Type{
	sql.Boolean.Type(), sql.SmallInt.Type(), sql.Int.Type(), sql.BigInt.Type(), sql.Real.Type(), sql.Double.Type(),
	sql.Numeric.Type(), sql.NumericType(38, 0), sql.NumericType(38, 38), sql.NumericType(5, 2),
	sql.Text.Type(), {Kind: sql.Text, Length: 20}, sql.Bytea.Type(), sql.UUID.Type(),
	sql.Date.Type(), sql.Time.Type(), sql.Timestamp.Type(), sql.TimestampTZ.Type(), {Kind: sql.Timestamp, DroppedDigits: 3},
	sql.Interval.Type(),
}

// forRandomVectors calls check with vectors of every type, on a fixed seed.
func forRandomVectors(t *testing.T, check func(t *testing.T, r *rand.Rand, v *Vector)) {
	for i, typ := range testTypes {
		t.Run(typ.String(), func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, uint64(i)))
			check(t, r, randomVector(r, typ, 0))
			for range 30 {
				check(t, r, randomVector(r, typ, r.IntN(200)))
			}
		})
	}
}

// randomVector returns a slice of a longer vector. Its NULLs, if any, hide values.
func randomVector(r *rand.Rand, t sql.Type, n int) *Vector {
	skip := r.IntN(2) * r.IntN(100)
	total := skip + n + r.IntN(3)
	b := NewBuilder(t, 0)
	var valid Bitmap
	nulls := r.IntN(3) > 0
	for row := range total {
		if nulls && r.IntN(10) == 0 {
			b.AppendNull()
		} else {
			appendRandom(r, b)
		}
		if nulls && r.IntN(10) == 0 {
			valid.SetNull(row, total)
		}
	}
	v := b.Finish()
	return v.With(t, v.Valid.And(valid)).Slice(skip, skip+n)
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomInt favours the bounds and small numbers, so that values repeat.
func randomInt(r *rand.Rand, least, most int64) int64 {
	return min(max(pick(r, least, most, r.Int64N(5)-2, int64(r.Uint64())>>r.IntN(64), int64(r.Uint64())%most), least), most)
}

func appendRandom(r *rand.Rand, b *Builder) {
	switch t := b.Type; t.Kind {
	case sql.Boolean:
		b.Bools = append(b.Bools, r.IntN(2) == 0)
	case sql.SmallInt, sql.Int, sql.BigInt:
		least, most := value.IntRange(t.Kind)
		b.Ints = append(b.Ints, randomInt(r, least, most))
	case sql.Date:
		b.Ints = append(b.Ints, randomInt(r, value.MinDate, value.MaxDate))
	case sql.Time:
		b.Ints = append(b.Ints, randomInt(r, 0, value.Day))
	case sql.Timestamp, sql.TimestampTZ:
		micros := randomInt(r, value.MinTimestamp+value.Day, value.MaxTimestamp-value.Day)
		b.Ints = append(b.Ints, value.RoundToPrecision(micros, t))
	case sql.Real, sql.Double:
		x := pick(r, 0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), r.NormFloat64(), math.Float64frombits(r.Uint64()))
		if t.Kind == sql.Real {
			x = float64(float32(x))
		}
		b.Floats = append(b.Floats, x)
	case sql.Numeric:
		x := value.DecimalFromProduct(randomInt(r, math.MinInt64, math.MaxInt64), randomInt(r, 1, math.MaxInt64))
		for !x.Fits(t.Digits()) {
			x = x.Truncate(1)
		}
		b.Decimals = append(b.Decimals, x)
	case sql.Interval:
		const reach = math.MaxInt64 / nanosPerMicro
		part := func() int32 { return int32(randomInt(r, math.MinInt32, math.MaxInt32)) }
		b.Intervals = append(b.Intervals, value.Interval{Months: part(), Days: part(), Micros: randomInt(r, -reach, reach)})
	case sql.UUID:
		for range uuidSize {
			b.Bytes.Data = append(b.Bytes.Data, pick[byte](r, 0, 1, 0xab, 0xff))
		}
		b.Bytes.EndRow()
	default:
		pieces := []string{"a", "b", "é", " ", `\`}
		if t.Kind == sql.Bytea {
			pieces = []string{"\x00", "\x01", "\xff", "a"}
		}
		for range r.IntN(1 + r.IntN(14)) {
			b.Bytes.Data = append(b.Bytes.Data, pick(r, pieces...)...)
		}
		b.Bytes.EndRow()
	}
}

// rowsOf shows each row's stored value, without the conversions under test.
func rowsOf(v *Vector) []string {
	rows := make([]string, v.Len())
	for i := range rows {
		switch layout := LayoutOf(v.Type); {
		case v.IsNull(i):
			rows[i] = "NULL"
		case layout == BoolLayout:
			rows[i] = fmt.Sprint(v.Bools()[i])
		case layout == IntLayout:
			rows[i] = fmt.Sprint(v.Ints()[i])
		case layout == FloatLayout:
			rows[i] = fmt.Sprint(v.Floats()[i])
		case layout == DecimalLayout:
			rows[i] = v.Decimals()[i].Big().String()
		case layout == IntervalLayout:
			rows[i] = fmt.Sprint(v.Intervals()[i])
		default:
			strings := v.Bytes()
			rows[i] = fmt.Sprintf("%q", strings.At(i))
		}
	}
	return rows
}

func checkRows(t *testing.T, what string, v *Vector, want []string) {
	t.Helper()
	if got := rowsOf(v); !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func randomRows(r *rand.Rand, n int) []int32 {
	rows := make([]int32, r.IntN(2*n+1))
	for i := range rows {
		rows[i] = r.Int32N(int32(n))
	}
	return rows
}

func randomRange(r *rand.Rand, n int) (from, to int) {
	a, b := r.IntN(n+1), r.IntN(n+1)
	return min(a, b), max(a, b)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// outcome returns the text of a builder's only row, or the SQLSTATE of err.
func outcome(t *testing.T, b *Builder, err error) string {
	t.Helper()
	if (err == nil) != (b.Len() == 1) {
		t.Fatalf("%d rows after error %v", b.Len(), err)
	}
	if err != nil {
		return "ERROR " + string(sql.AsError(err, "").Code)
	}
	return string(b.Finish().AppendText(nil, 0, value.NewZone(nil)))
}
