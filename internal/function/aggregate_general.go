package function

import "github.com/streamsql/streamsql/sql"

var generalAggregates = []family{
	{traits: Aggregate{Strict: 1}, definitions: []definition{
		define("count", "The number of values. `count(*)` is the number of rows.", bound("any? -> bigint", uncast)),
		define("sum", "The sum, computed exactly and rounded once.", signatures(resultFrom(sumType),
			"smallint -> bigint", "int -> bigint", "bigint -> numeric", "numeric -> numeric",
			"real -> real", "double -> double", "interval -> interval")...),
		define("avg", "The mean.", signatures(resultFrom(averageType),
			"smallint -> numeric", "int -> numeric", "bigint -> numeric", "numeric -> numeric",
			"real -> double", "double -> double", "interval -> interval")...),
		define("bit_xor", "The bitwise exclusive or.", integerFolds...),
	}},
	{traits: Aggregate{Strict: 1, Extreme: true}, definitions: []definition{
		define("min, max", "The least or greatest value.", bound("any -> any", likeFirst).compares()),
		define("bool_and, every", "Whether all values are true.", on("boolean -> boolean", nil)),
		define("bool_or", "Whether some value is true.", on("boolean -> boolean", nil)),
		define("bit_and, bit_or", "The bitwise and, and the bitwise or.", integerFolds...),
		define("any_value", "One of the values. So that the order of rows cannot matter, it is the least.", bound("any -> any", likeFirst)),
	}},
	{traits: Aggregate{Strict: 2, Extreme: true}, definitions: []definition{
		define("arg_min, min_by", "The first argument in the row with the least second; among ties, the least.", bound("any, any -> any", likeFirst)),
		define("arg_max, max_by", "The first argument in the row with the greatest second; among ties, the least.", bound("any, any -> any", likeFirst)),
	}},
}

var integerFolds = signatures(nil, "smallint -> smallint", "int -> int", "bigint -> bigint")

// uncast leaves even a literal as it is.
func uncast(b *binding) error {
	for i, a := range b.args {
		b.Params[i] = a.Type
	}
	return nil
}

func sumType(arg sql.Type) sql.Type {
	switch arg.Kind {
	case sql.SmallInt, sql.Int:
		return sql.BigInt.Type()
	case sql.BigInt, sql.Numeric:
		return sql.Type{Kind: sql.Numeric, Scale: arg.Scale}
	}
	return arg
}

func averageType(arg sql.Type) sql.Type {
	const wanted = 16
	switch {
	case arg.Kind.IsFloat():
		return sql.Double.Type()
	case arg.Kind == sql.Interval:
		return arg
	case arg.Precision > 0:
		fits := sql.MaxPrecision - (arg.Precision - arg.Scale)
		return sql.Type{Kind: sql.Numeric, Scale: max(arg.Scale, min(wanted, fits))}
	}
	return sql.Type{Kind: sql.Numeric, Scale: max(arg.Scale, wanted)}
}
