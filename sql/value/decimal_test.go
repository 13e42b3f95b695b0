package value

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/sql"
)

func randomDecimal(r *rand.Rand) Decimal {
	digits := make([]byte, 1+r.IntN(sql.MaxPrecision))
	alphabet := []string{"0123456789", "09", "05", "9"}[r.IntN(4)]
	for i := range digits {
		digits[i] = alphabet[r.IntN(len(alphabet))]
	}
	b, _ := new(big.Int).SetString([]string{"", "-"}[r.IntN(2)]+string(digits), 10)
	d, _ := DecimalFromBig(b)
	return d
}

func shiftedRat(d Decimal, digits int) *big.Rat {
	power, _ := new(big.Rat).SetString("1e" + big.NewInt(int64(digits)).String())
	return power.Mul(power, new(big.Rat).SetInt(d.Big()))
}

func TestDecimalAgreesWithRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		a, b, shift := randomDecimal(r), randomDecimal(r), r.IntN(85)-42
		expect := func(op string, exact *big.Rat) func(Decimal, bool) {
			return func(got Decimal, ok bool) {
				want, _ := new(big.Int).SetString(exact.FloatString(0), 10)
				fits := len(strings.TrimPrefix(want.String(), "-")) <= sql.MaxPrecision
				if ok != fits || ok && got.Big().Cmp(want) != 0 {
					t.Fatalf("%s of %v, %v, shift %d = %v, %v; want %v", op, a.Big(), b.Big(), shift, got.Big(), ok, want)
				}
			}
		}
		x, y := shiftedRat(a, 0), shiftedRat(b, 0)
		expect("Add", new(big.Rat).Add(x, y))(a.Add(b), a.Add(b).Fits(38))
		expect("Sub", new(big.Rat).Sub(x, y))(a.Sub(b), a.Sub(b).Fits(38))
		expect("Mul", new(big.Rat).Mul(x, y))(a.Mul(b))
		expect("Rescale", shiftedRat(a, shift))(a.Rescale(0, shift))
		expect("Cmp", big.NewRat(int64(x.Cmp(y)), 1))(DecimalFromInt(int64(a.Cmp(b))), true)
		i, j := int64(a.Lo), int64(b.Lo)
		expect("Product", new(big.Rat).Mul(big.NewRat(i, 1), big.NewRat(j, 1)))(DecimalFromProduct(i, j), true)
		if b.Sign() != 0 {
			expect("Div", new(big.Rat).Quo(shiftedRat(a, shift), y))(a.Div(b, shift))
			q, rem := a.QuoRem(b)
			expect("Quo", new(big.Rat).SetInt(new(big.Int).Quo(a.Big(), b.Big())))(q, true)
			expect("Rem", new(big.Rat).SetInt(new(big.Int).Rem(a.Big(), b.Big())))(rem, true)
		}

		scale := r.IntN(39)
		exact := shiftedRat(a, -scale)
		text := AppendDecimal(nil, a, scale)
		if string(text) != exact.FloatString(scale) {
			t.Fatalf("AppendDecimal = %s, want %s", text, exact.FloatString(scale))
		}
		if want, _ := exact.Float64(); a.Float64(scale) != want {
			t.Fatalf("Float64(%s) = %v, want %v", text, a.Float64(scale), want)
		}
		to := r.IntN(39)
		parsed, err := ParseDecimal(text, sql.NumericType(38, to))
		expect("ParseDecimal", shiftedRat(a, to-scale))(parsed, err == nil)
	}
}

func TestParseDecimal(t *testing.T) {
	for text, want := range map[string]string{
		" +12.345 ": "12.35", "-.005": "-0.01", "5.": "5.00", "1E2": "100.00", "5e-3": "0.01", "5e-4": "0.00",
		"0e999999999999": "0.00", "1e-999999999999": "0.00", strings.Repeat("0", 60) + "1": "1.00",
		"9999.995": "22003", "1e999999999999": "22003",
		"": "22P02", ".": "22P02", "1e": "22P02", "e1": "22P02", "1 2": "22P02", "--1": "22P02", "NaN": "22P02",
	} {
		d, err := ParseDecimal([]byte(text), sql.NumericType(6, 2))
		got := string(AppendDecimal(nil, d, 2))
		if err != nil {
			got = string(sql.AsError(err, sql.InternalError).Code)
		}
		if got != want {
			t.Errorf("ParseDecimal(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestParseDecimalLiteral(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0 numeric(1,0)", "0.908": "0.908 numeric(3,3)", "-1.50": "-1.50 numeric(3,2)",
		"1.5e3": "1500 numeric(4,0)", "1e-3": "0.001 numeric(3,3)", "1e38": "22003", "1e-39": "22003",
	} {
		d, typ, err := ParseDecimalLiteral(text)
		got := string(AppendDecimal(nil, d, typ.Scale)) + " " + typ.String()
		if err != nil {
			got = string(sql.AsError(err, sql.InternalError).Code)
		}
		if got != want {
			t.Errorf("ParseDecimalLiteral(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestDecimalDoesNotAllocate(t *testing.T) {
	text, typ, buffer := []byte("-123456789012345678901234.5678"), sql.NumericType(38, 6), make([]byte, 0, 64)
	allocations := testing.AllocsPerRun(10, func() {
		d, _ := ParseDecimal(text, typ)
		d, _ = d.Div(DecimalFromInt(7), 4)
		d.Float64(10)
		AppendDecimal(buffer, d, 10)
	})
	if allocations != 0 {
		t.Errorf("%v allocations, want none", allocations)
	}
}
