package value

import (
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestMulRounded(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	random := func() Decimal { return Decimal{Lo: r.Uint64(), Hi: int64(r.Uint64()) >> 2}.Truncate(r.IntN(38)) }
	for range 20000 {
		x, y, digits := random(), random(), 1+r.IntN(60)
		want, fits := DecimalFromRatio(new(big.Int).Mul(x.Big(), y.Big()), big.NewInt(1), -digits)
		if got, ok := x.MulRounded(y, digits); ok != fits || ok && got != want {
			t.Fatalf("%v * %v less %d digits = %v, %t; want %v, %t", x.Big(), y.Big(), digits, got.Big(), ok, want.Big(), fits)
		}
	}
}
