package function

import "github.com/streamsql/streamsql/internal/vector"

var predicates = []definition{
	define("not", "Negation.", on("boolean -> boolean", not).cheap()),
	define("is null", "Whether the value is NULL.", on("any -> boolean", isNull).lenient().cheap()),
	define("is true", "Whether the value is true, and so not NULL.", on("boolean -> boolean", is(true)).lenient().cheap()),
	define("is false", "Whether the value is false, and so not NULL.", on("boolean -> boolean", is(false)).lenient().cheap()),
	define("num_nulls", "How many arguments are NULL.", on("any... -> int", countArgs(true)).lenient()),
	define("num_nonnulls", "How many arguments are not NULL.", on("any... -> int", countArgs(false)).lenient()),
}

func not(c *Call) *vector.Vector {
	out := make([]bool, c.Len)
	for i, x := range c.Args[0].Bools() {
		out[i] = !x
	}
	return vector.Of(c.Result, out, c.Valid)
}

func isNull(c *Call) *vector.Vector {
	out := make([]bool, c.Len)
	for i := range c.Args[0].Valid.Nulls(c.Len) {
		out[i] = true
	}
	return vector.Of(c.Result, out, nil)
}

func is(truth bool) Kernel {
	return func(c *Call) *vector.Vector {
		out := make([]bool, c.Len)
		for i, x := range c.Args[0].Bools() {
			out[i] = x == truth
		}
		for i := range c.Args[0].Valid.Nulls(c.Len) {
			out[i] = false
		}
		return vector.Of(c.Result, out, nil)
	}
}

func countArgs(null bool) Kernel {
	return func(c *Call) *vector.Vector {
		out := make([]int64, c.Len)
		for _, a := range c.Args {
			for i := range out {
				out[i] += boolToInt(a.IsNull(i) == null)
			}
		}
		return vector.Of(c.Result, out, nil)
	}
}
