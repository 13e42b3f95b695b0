package function

import (
	"math"
	"strings"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql/value"
)

var arithmetic = []definition{
	define("+", "Sum. Overflow is an error in every type.",
		numeric(always(addIntegers), bindDecimalSum(false), addFloats)...),
	define("-", "Difference.",
		numeric(always(subtractIntegers), bindDecimalSum(true), subtractFloats)...),
	define("*", "Product.",
		numeric(always(multiplyIntegers), bindDecimalProduct, multiplyFloats)...),
	define("/", "Quotient. Integers round toward zero.",
		numeric(bindIntegerDivision(false), bindDecimalQuotient, divideFloats)...),
	define("%, mod", "Remainder, with the sign of the dividend.",
		append(integral(2, bindIntegerDivision(true)), bound("numeric, numeric -> numeric", bindDecimalRemainder))...),
	define("+", "The number itself.", signed(relabel, relabel, relabel)...),
	define("-", "Negation.",
		signed(negateIntegers(false), total(value.Decimal.Neg), total(func(x float64) float64 { return -x }))...),
	define("abs, @", "Absolute value.", signed(negateIntegers(true), total(absDecimal), total(math.Abs))...),
	define("&", "Bitwise and.", integral(2, bitwise(func(x, y int64) int64 { return x & y }))...),
	define("|", "Bitwise or.", integral(2, bitwise(func(x, y int64) int64 { return x | y }))...),
	define("#", "Bitwise exclusive or.", integral(2, bitwise(func(x, y int64) int64 { return x ^ y }))...),
	define("~", "Bitwise not.", integral(1, always(total(func(x int64) int64 { return ^x })))...),
	define("<<", "Shift left. Bits that leave the type are lost.", shifts(func(x, n int64) int64 { return x << n })...),
	define(">>", "Shift right, keeping the sign.", shifts(func(x, n int64) int64 { return x >> n })...),
}

var integerNames = []string{"smallint", "int", "bigint"}

// integral returns the overloads that take and return one kind of integer.
func integral(arity int, bind binder) []overload {
	var all []overload
	for _, name := range integerNames {
		all = append(all, bound(strings.Repeat(name+", ", arity-1)+name+" -> "+name, bind))
	}
	return all
}

// numeric returns the overloads of an operator on two numbers.
func numeric(integers, decimals binder, floats Kernel) []overload {
	return append(integral(2, integers),
		bound("numeric, numeric -> numeric", decimals),
		on("real, real -> real", func(c *Call) *vector.Vector { return c.with(unary(toReal), floats(c)) }),
		// The mixed forms make a REAL and any other number meet in DOUBLE PRECISION.
		on("real, double -> double", floats),
		on("double, real -> double", floats),
		on("double, double -> double", floats),
	)
}

// signed returns the overloads of a function that changes at most a number's sign.
func signed(integers, decimals, floats Kernel) []overload {
	return append(integral(1, always(integers)),
		bound("numeric -> numeric", func(b *binding) error {
			b.Result, b.Kernel = b.Params[0], decimals
			return nil
		}).cheap(),
		on("real -> real", floats).cheap(),
		on("double -> double", floats).cheap(),
	)
}

func shifts(shift func(x, n int64) int64) []overload {
	var all []overload
	for _, name := range integerNames {
		all = append(all, on(name+", int -> "+name, shiftIntegers(shift)))
	}
	return all
}
