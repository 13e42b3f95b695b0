package function

import (
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var collectingAggregates = []family{
	{traits: Aggregate{Strict: 1, Ordered: true}, definitions: []definition{
		define("string_agg", "The values joined, each but the first after its row's second argument.",
			signatures(nil, "text, text -> text", "bytea, bytea -> bytea")...),
	}},
	{traits: Aggregate{Ordered: true}, definitions: []definition{
		define("array_agg", "An array of the values, NULLs included.", bound("any -> any[]", resultFrom(sql.ArrayOf))),
		define("json_agg", "A JSON array of the values, NULLs included.", on("any -> json", nil)),
		define("jsonb_agg", "The same as JSONB.", on("any -> jsonb", nil)),
	}},
	{traits: Aggregate{Ordered: true}, finish: checkFieldNames, definitions: []definition{
		define("json_object_agg", "A JSON object of keys and values. A row whose key is NULL fails.", on("any, any -> json", nil)),
		define("jsonb_object_agg", "The same as JSONB, in which the last value for a key stays.", on("any, any -> jsonb", nil)),
	}},
}

func checkFieldNames(a *Aggregate, _ *binding) error {
	key := a.Params[0]
	if key.Kind.IsNested() || key.Kind.IsJSON() {
		return sql.Errorf(sql.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
	}
	errNoName := sql.Errorf(sql.InvalidParameterValue, "field name must not be null")
	a.Prepare = &Scalar{Name: "field_name", Params: []sql.Type{key}, Result: key, Lenient: true, Kernel: func(c *Call) *vector.Vector {
		for row := range c.Args[0].Valid.Nulls(c.Len) {
			c.Fail(row, errNoName)
		}
		return c.Args[0]
	}}
	return nil
}

var orderedSetAggregates = []family{
	{traits: Aggregate{Strict: 1, WithinGroup: Always}, finish: takeFractions, definitions: []definition{
		define("percentile_cont", "`percentile_cont(f) WITHIN GROUP (ORDER BY x)`: the value a fraction `f` of the way, interpolated.",
			signatures(percentileTypes, "double, double -> double", "interval, double -> interval",
				"double, double[] -> double[]", "interval, double[] -> interval[]")...),
		define("percentile_disc", "`percentile_disc(f) WITHIN GROUP (ORDER BY x)`: the first value that is at least that far.",
			signatures(percentileTypes, "any, double -> any", "any, double[] -> any[]")...),
	}},
	{traits: Aggregate{Strict: 1, WithinGroup: Always}, definitions: []definition{
		define("mode", "`mode() WITHIN GROUP (ORDER BY x)`: the most frequent value; among ties, the first.", bound("any -> any", likeFirst)),
	}},
	{traits: Aggregate{Strict: 1, WithinGroup: Optional}, finish: takeFractions, definitions: []definition{
		define("approx_percentile", "`approx_percentile(x, f)`, or with `WITHIN GROUP`: `percentile_disc` to within 0.8% of its value, by a DDSketch.",
			signatures(percentileTypes, "double, double -> double", "double, double[] -> double[]")...),
	}},
	{traits: Aggregate{Strict: 1, Extreme: true}, definitions: []definition{
		define("approx_count_distinct", "The number of distinct values with a standard error of 0.8%, by a HyperLogLog of at most 16 KiB.",
			on("any -> bigint", nil)),
	}},
}

// percentileTypes gives an array of results for an array of fractions.
func percentileTypes(b *binding) error {
	if b.Result = b.Params[0]; b.Params[1].Kind == sql.ArrayKind {
		b.Result = sql.ArrayOf(b.Result)
	}
	return nil
}

// takeFractions makes the second argument a direct one.
func takeFractions(a *Aggregate, b *binding) error {
	arg := b.args[1]
	if arg.Const == nil {
		return sql.Unsupported(0, "a fraction of "+a.Name+" that is not a constant")
	}
	cast, err := Cast(arg, b.Params[1], Implicit, b.env)
	if err != nil {
		return err
	}
	direct, failures := cast.Apply([]*vector.Vector{arg.Const}, 1, 0)
	if len(failures) > 0 {
		return failures[0].Err
	}
	a.Params, a.Direct = slices.Clip(a.Params[:1]), []*vector.Vector{direct}
	fractions := a.Fractions()
	for i, f := range fractions.Floats() {
		if inRange := f >= 0 && f <= 1; !inRange && !fractions.IsNull(i) {
			return sql.Errorf(sql.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", f)
		}
	}
	return nil
}

// Fractions returns those of a percentile, which may have one or an array.
func (a *Aggregate) Fractions() *vector.Vector {
	fractions := a.Direct[0]
	if fractions.Type.Kind == sql.ArrayKind {
		fractions, _ = fractions.Elements()
	}
	return fractions
}
