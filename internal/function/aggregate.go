package function

import "github.com/streamsql/streamsql/sql"

// Aggregate is one overload of an aggregate function. Its accumulator is in
// package exec/accumulate.
type Aggregate struct {
	Name string
	// Param is the type to which the planner casts the argument.
	Param  sql.Type
	Result sql.Type
	// Extreme says that the result is one of the arguments, whatever their counts.
	Extreme bool
}

// AggregateNames lists the aggregate functions.
var AggregateNames = []string{"avg", "bool_and", "bool_or", "count", "every", "max", "min", "sum"}

// ResolveAggregate returns the overload of an aggregate function for an argument
// type, or false if there is none.
func ResolveAggregate(name string, arg sql.Type) (*Aggregate, bool) {
	a := &Aggregate{Name: name, Param: arg, Result: arg}
	switch name {
	case "count":
		a.Result = sql.BigInt.Type()
	case "min", "max":
		if a.Extreme = true; arg.Kind == sql.Unknown {
			a.Param, a.Result = sql.Text.Type(), sql.Text.Type()
		}
	case "bool_and", "every", "bool_or":
		a.Extreme, a.Param, a.Result = true, sql.Boolean.Type(), sql.Boolean.Type()
		return a, arg.Kind == sql.Boolean || arg.Kind == sql.Unknown
	case "sum":
		a.Result = sumType(arg)
		return a, arg.Kind.IsNumber() || arg.Kind == sql.Interval
	case "avg":
		a.Result = averageType(arg)
		return a, arg.Kind.IsNumber() || arg.Kind == sql.Interval
	default:
		return nil, false
	}
	return a, true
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
