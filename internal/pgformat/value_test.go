package pgformat

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

var utc = value.NewZone(nil)

func codeOf(err error) sql.Code {
	if e, ok := errors.AsType[*sql.Error](err); ok {
		return e.Code
	}
	return ""
}

func randomText(r *rand.Rand) string {
	pieces := []string{"a", "é", "日", " ", ",", `"`, `\`, "{", "}", "(", ")", "\n", "\r", "\t", "NULL", `\N`, `\.`, "'", "|"}
	var text string
	for range r.IntN(5) {
		text += pieces[r.IntN(len(pieces))]
	}
	return text
}

func randomTime(r *rand.Rand) time.Time { return time.UnixMicro(r.Int64N(2e17) - 5e16).UTC() }

// samples has, for each type, a maker of values that pgtype can write.
var samples = []struct {
	t    sql.Type
	make func(*rand.Rand) any
}{
	{sql.Boolean.Type(), func(r *rand.Rand) any { return r.IntN(2) == 0 }},
	{sql.SmallInt.Type(), func(r *rand.Rand) any { return int16(r.Uint32()) }},
	{sql.Int.Type(), func(r *rand.Rand) any { return int32(r.Uint32()) }},
	{sql.BigInt.Type(), func(r *rand.Rand) any { return int64(r.Uint64()) >> r.IntN(64) }},
	{sql.Real.Type(), func(r *rand.Rand) any { return float32(r.NormFloat64() * 1e6) }},
	{sql.Double.Type(), func(r *rand.Rand) any { return r.NormFloat64() * math.Pow10(r.IntN(40)-20) }},
	{sql.NumericType(38, 0), randomNumeric(0)},
	{sql.NumericType(38, 2), randomNumeric(2)},
	{sql.NumericType(38, 9), randomNumeric(9)},
	{sql.NumericType(38, 38), randomNumeric(38)},
	{sql.Text.Type(), func(r *rand.Rand) any { return randomText(r) }},
	{sql.Bytea.Type(), func(r *rand.Rand) any { return []byte(randomText(r) + "\x00\xff") }},
	{sql.UUID.Type(), func(r *rand.Rand) any { return [16]byte{0: byte(r.Uint32()), 9: byte(r.Uint32())} }},
	{sql.Date.Type(), func(r *rand.Rand) any { return randomTime(r).Truncate(24 * time.Hour) }},
	{sql.Time.Type(), func(r *rand.Rand) any { return pgtype.Time{Microseconds: r.Int64N(value.Day), Valid: true} }},
	{sql.Timestamp.Type(), func(r *rand.Rand) any { return randomTime(r) }},
	{sql.TimestampTZ.Type(), func(r *rand.Rand) any { return randomTime(r) }},
	{sql.Interval.Type(), func(r *rand.Rand) any {
		return pgtype.Interval{Months: r.Int32N(99), Days: r.Int32N(99) - 50, Microseconds: r.Int64N(1e12), Valid: true}
	}},
	{sql.JSON.Type(), func(r *rand.Rand) any { return fmt.Sprintf(`{"b":  %d,"a":[]}`, r.Int32()) }},
	{sql.JSONB.Type(), func(r *rand.Rand) any { return fmt.Sprintf(`{"a": [%d, null]}`, r.Int32()) }},
}

func randomNumeric(scale int32) func(*rand.Rand) any {
	return func(r *rand.Rand) any {
		n := new(big.Int)
		for range r.IntN(sql.MaxPrecision + 1) {
			n.Add(n.Mul(n, big.NewInt(10)), big.NewInt(r.Int64N(10)*r.Int64N(2)))
		}
		if r.IntN(2) == 0 {
			n.Neg(n)
		}
		return pgtype.Numeric{Int: n, Exp: -scale, Valid: true}
	}
}

// randomArray makes arrays of some dimensions, of what one makes and of NULLs.
func randomArray(dimensions int, one func(*rand.Rand) any) func(*rand.Rand) any {
	return func(r *rand.Rand) any {
		a, n := pgtype.Array[any]{Dims: []pgtype.ArrayDimension{}, Valid: true}, 1
		if r.IntN(5) == 0 {
			return a
		}
		for range dimensions {
			length := 1 + r.IntN(3)
			a.Dims, n = append(a.Dims, pgtype.ArrayDimension{Length: int32(length), LowerBound: 1}), n*length
		}
		for a.Elements = make([]any, n); n > 0; n-- {
			if r.IntN(5) > 0 {
				a.Elements[n-1] = one(r)
			}
		}
		return a
	}
}

func decodeAll(t testing.TB, typ sql.Type, f Format, values [][]byte) *vector.Vector {
	t.Helper()
	d := newDecoder(typ, f, utc, 0)
	for _, data := range values {
		if err := d.add(data); err != nil {
			t.Fatalf("%s in format %d: %q: %v", typ, f, data, err)
		}
	}
	return d.finish(len(values))
}

// What pgtype writes in either format is read as the same value, and what is written of that
// means the same to pgtype.
func TestAgreesWithPgtype(t *testing.T) {
	r, m := rand.New(rand.NewPCG(1, 2)), pgtype.NewMap()
	for _, s := range samples {
		for dimensions, typ := range []sql.Type{s.t, sql.ArrayOf(s.t), sql.ArrayOf(sql.ArrayOf(s.t))} {
			oid, maker := Describe(typ).OID, s.make
			if dimensions > 0 {
				maker = randomArray(dimensions, s.make)
			}
			written := [2][][]byte{{nil}, {nil}}
			for range 100 {
				x := maker(r)
				for f := range written {
					data, err := m.Encode(oid, Format(f), x, []byte{})
					if err != nil {
						t.Fatal(typ, err)
					}
					written[f] = append(written[f], data)
				}
			}
			meaning := func(f Format, data []byte) string {
				var x any
				if err := m.Scan(oid, f, data, &x); err != nil {
					t.Fatalf("%s in format %d: %q: %v", typ, f, data, err)
				}
				return canonical(x)
			}
			for _, from := range []Format{Text, Binary} {
				v := decodeAll(t, typ, from, written[from])
				if !v.IsNull(0) || v.Type != typ || Check(v, Binary) != nil {
					t.Fatalf("%s: read a %s that starts with %q", typ, v.Type, v.AppendText(nil, 0, utc))
				}
				for _, to := range []Format{Text, Binary} {
					encode := NewEncoder(typ, to, utc)
					for row := 1; row < v.Len(); row++ {
						got, want := encode([]byte{}, v, row), written[Binary][row]
						if meaning(to, got) != meaning(Binary, want) || to == Binary && s.t.Kind != sql.Numeric && !bytes.Equal(got, want) {
							t.Fatalf("%s from format %d to %d: %q became %q", typ, from, to, written[from][row], got)
						}
					}
				}
			}
		}
	}
}

// canonical prints a value of pgtype's, whichever way it is represented.
func canonical(x any) string {
	switch x := x.(type) {
	case []any:
		var text strings.Builder
		for _, element := range x {
			text.WriteString(canonical(element) + ";")
		}
		return text.String()
	case time.Time:
		return x.UTC().String()
	case pgtype.Numeric:
		n, _ := new(big.Rat).SetString(fmt.Sprintf("%de%d", x.Int, x.Exp))
		return n.String()
	}
	return fmt.Sprintf("%#v", x)
}

var nestedType = sql.StructOf([]sql.StructField{
	{Name: "n", Type: sql.Int.Type()},
	{Name: "items", Type: sql.ArrayOf(sql.StructOf([]sql.StructField{{Name: "s", Type: sql.Text.Type()}}))},
})

func TestStructs(t *testing.T) {
	texts := [][]byte{[]byte(`(1,"{(a),NULL,()}")`), nil, []byte(`(,)`), []byte(`(2,{})`)}
	v, encode := decodeAll(t, nestedType, Text, texts), NewEncoder(nestedType, Binary, utc)
	binaries := [][]byte{encode(nil, v, 0), nil, encode(nil, v, 2), encode(nil, v, 3)}
	var x any
	if err := pgtype.NewMap().Scan(pgtype.RecordOID, Binary, binaries[0], &x); err != nil || fmt.Sprint(x) != "[1 [[a] <nil> [<nil>]]]" {
		t.Errorf("pgtype read %v, %v", x, err)
	}
	v = decodeAll(t, nestedType, Binary, binaries)
	for row, want := range texts {
		if got := v.AppendText(nil, row, utc); !bytes.Equal(got, want) {
			t.Errorf("%s became %s", want, got)
		}
	}
	// No damage to a value may do worse than fail.
	for i := range binaries[0] {
		if _, err := Parameter(nestedType, Binary, binaries[0][:i], utc); err == nil {
			t.Errorf("its first %d bytes were read", i)
		}
		for _, c := range []byte{0, 1, 0x7f, 0xff} {
			damaged := bytes.Clone(binaries[0])
			damaged[i] = c
			if v, err := Parameter(nestedType, Binary, damaged, utc); err == nil {
				v.AppendText(nil, 0, utc)
			}
		}
	}
}

func TestCatalogTypes(t *testing.T) {
	for _, c := range []struct {
		t            sql.Type
		text, binary string
	}{
		{sql.OID.Type(), "4294967295", "ffffffff"},
		{sql.RegClass.Type(), "1259", "000004eb"},
		{sql.Identifier.Type(), "id", "6964"},
		{sql.InternalChar.Type(), "r", "72"},
		{sql.InternalChar.Type(), "", "00"},
		{sql.Int2Vector.Type(), "1 2", "00000001 00000000 00000015 00000002 00000000 00000002 0001 00000002 0002"},
		{sql.ArrayOf(sql.OIDVector.Type()), `{""}`, "00000001 00000000 0000001e 00000001 00000001 0000000c 00000000 00000000 0000001a"},
	} {
		data := NewEncoder(c.t, Binary, utc)(nil, decodeAll(t, c.t, Text, [][]byte{[]byte(c.text)}), 0)
		back := NewEncoder(c.t, Text, utc)(nil, decodeAll(t, c.t, Binary, [][]byte{data}), 0)
		if hex.EncodeToString(data) != strings.ReplaceAll(c.binary, " ", "") || string(back) != c.text {
			t.Errorf("%s %q became %x and then %q", c.t, c.text, data, back)
		}
	}
}

func TestIrregularArraysHaveNoBinaryForm(t *testing.T) {
	for text, regular := range map[string]bool{"{{1},{2,3}}": false, "{{1},NULL}": false, "{{1},{NULL}}": true, "{{},{}}": true} {
		v := decodeAll(t, sql.ArrayOf(sql.ArrayOf(sql.Int.Type())), Text, [][]byte{nil, []byte(text)})
		if err := Check(v, Binary); (err == nil) != regular || Check(v, Text) != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestParameters(t *testing.T) {
	numeric, integers := sql.Numeric.Type(), sql.ArrayOf(sql.Int.Type())
	for _, c := range []struct {
		t    sql.Type
		f    Format
		data string // in hexadecimal if it is binary
		want string // the type and the value, or the code
	}{
		{numeric, Text, "1.50", "numeric(3,2) 1.50"},
		{sql.NumericType(3, 1), Text, "123.456", "numeric(6,3) 123.456"},
		{sql.ArrayOf(numeric), Text, "{100,NULL,0.25}", "numeric(5,2)[] {100.00,NULL,0.25}"},
		{numeric, Binary, "0002 0000 4000 0002 0001 1388", "numeric(3,2) -1.50"},
		{numeric, Binary, "0001 0002 0000 0001 0007", "numeric(10,1) 700000000.0"},
		{numeric, Binary, "0000 7fff 0000 0003", "numeric(3,3) 0.000"},
		{numeric, Binary, "0001 7fff 0000 0000 0001", "22003"},
		{numeric, Binary, "0000 0000 c000 0000", "22P02"},
		{numeric, Binary, "0000 0000 d000 0000", "22P02"},
		{numeric, Binary, "0000 0000 1000 0000", "22P03"},
		{numeric, Binary, "0001 0000 0000 0000 2710", "22P03"},
		{numeric, Binary, "0002 0000 0000 0000 0001", "22P03"},
		{sql.Type{}, Text, "12", "unknown 12"},
		{sql.Type{}, Binary, "3132", "unknown 12"},
		{sql.Type{Kind: sql.Text, Length: 1}, Text, "long", "text long"},
		{sql.Text.Type(), Binary, "", "text "},
		{sql.Text.Type(), Binary, "6100", "22021"},
		{sql.Int.Type(), Text, "\xff", "22021"},
		{sql.Int.Type(), 2, "1", "22023"},
		{sql.Int.Type(), Binary, "0001", "22P03"},
		{sql.Boolean.Type(), Binary, "", "22P03"},
		{sql.UUID.Type(), Binary, "00", "22P03"},
		{sql.Double.Type(), Binary, "fff0000000000000", "double precision -Infinity"},
		{sql.Real.Type(), Binary, "7fc00000", "real NaN"},
		{sql.Date.Type(), Binary, "7fffffff", "22008"},
		{sql.Timestamp.Type(), Binary, "8000000000000000", "22008"},
		{sql.Time.Type(), Binary, "ffffffffffffffff", "22008"},
		{sql.JSONB.Type(), Binary, "0231", "22P03"},
		{sql.JSON.Type(), Binary, "22ff22", "22021"},
		{sql.JSON.Type(), Binary, "7b", "22P02"},
		{integers, Binary, "00000001 00000000 00000017 00000000 00000001", "integer[] {}"},
		{integers, Binary, "00000001 00000000 00000017 7fffffff 00000001", "22P03"},
		{integers, Binary, "ffffffff 00000000 00000017", "22P03"},
		{integers, Binary, "00000000 00000000 00000014", "42804"},
		{sql.ArrayOf(sql.Text.Type()), Binary, "00000001 00000000 00000413 00000001 00000001 00000001 61", "text[] {a}"},
	} {
		data := []byte(c.data)
		if c.f == Binary {
			data, _ = hex.AppendDecode([]byte{}, []byte(strings.ReplaceAll(c.data, " ", "")))
		}
		v, err := Parameter(c.t, c.f, data, utc)
		got := string(codeOf(err))
		if err == nil {
			got = fmt.Sprintf("%s %s", v.Type, v.AppendText(nil, 0, utc))
		}
		if got != c.want {
			t.Errorf("%s from %q: got %s (%v), want %s", c.t, c.data, got, err, c.want)
		}
	}
}

func TestDescriptions(t *testing.T) {
	for typ, want := range map[sql.Type]Description{
		{}:                          {pgtype.TextOID, -1, -1},
		sql.Numeric.Type():          {pgtype.NumericOID, -1, -1},
		sql.NumericType(10, 2):      {pgtype.NumericOID, -1, 655366},
		{Kind: sql.Text, Length: 5}: {pgtype.VarcharOID, -1, 9},
		{Kind: sql.TimestampTZ, DroppedDigits: 6}:        {pgtype.TimestamptzOID, 8, 0},
		sql.ArrayOf(sql.Type{Kind: sql.Text, Length: 5}): {pgtype.VarcharArrayOID, -1, 9},
		sql.ArrayOf(sql.ArrayOf(sql.Int.Type())):         {pgtype.Int4ArrayOID, -1, -1},
		sql.ArrayOf(nestedType):                          {pgtype.RecordArrayOID, -1, -1},
	} {
		if got := Describe(typ); got != want {
			t.Errorf("%s is described as %v, not %v", typ, got, want)
		}
	}
	for oid, want := range map[uint32]string{
		0: "unknown", pgtype.RecordOID: "unknown", pgtype.VarcharArrayOID: "text[]", pgtype.InetOID: "0A000", pgtype.TimetzOID: "0A000", 1 << 30: "42704",
	} {
		if got, err := TypeOf(oid); err == nil && got.String() != want || err != nil && string(codeOf(err)) != want {
			t.Errorf("OID %d is %s (%v), not %s", oid, got, err, want)
		}
	}
}

func TestValuesDoNotAllocate(t *testing.T) {
	const rows = 1000
	for typ, text := range map[sql.Type]string{
		sql.NumericType(10, 2): "1.5", sql.TimestampTZ.Type(): "2025-01-31 09:15:00+01", sql.UUID.Type(): strings.Repeat("a", 32),
		sql.ArrayOf(sql.Text.Type()): `{a,"b c",NULL}`, nestedType: `(1,"{(a),(b)}")`,
	} {
		v := decodeAll(t, typ, Text, slices.Repeat([][]byte{[]byte(text)}, rows))
		for _, f := range []Format{Text, Binary} {
			var data []byte
			if n := testing.AllocsPerRun(1, func() {
				encode, d := NewEncoder(typ, f, utc), newDecoder(typ, f, utc, rows)
				for row := range rows {
					data = encode(data[:0], v, row)
					must(0, d.add(data))
				}
				d.finish(rows)
			}); n > rows/2 {
				t.Errorf("%s in format %d: %v allocations for %d rows", typ, f, n, rows)
			}
		}
	}
}

// BenchmarkCodecs compares the binary encoders with the plans of pgtype.
func BenchmarkCodecs(b *testing.B) {
	r, m := rand.New(rand.NewPCG(1, 2)), pgtype.NewMap()
	for _, s := range samples {
		oid, x := Describe(s.t).OID, s.make(r)
		data, _ := m.Encode(oid, Binary, x, nil)
		b.Run(s.t.String()+"/direct", func(b *testing.B) {
			v, _ := Parameter(s.t, Binary, data, utc)
			for encode, buffer := NewEncoder(s.t, Binary, utc), []byte{}; b.Loop(); {
				buffer = encode(buffer[:0], v, 0)
			}
		})
		b.Run(s.t.String()+"/pgtype", func(b *testing.B) {
			v, _ := Parameter(s.t, Binary, data, utc)
			box := func() any { return v.Value(0) }
			if m.PlanEncode(oid, Binary, box()) == nil {
				b.Skip("pgtype would need a conversion as well")
			}
			for plan, buffer := m.PlanEncode(oid, Binary, box()), []byte{}; b.Loop(); {
				buffer, _ = plan.Encode(box(), buffer[:0])
			}
		})
	}
}
