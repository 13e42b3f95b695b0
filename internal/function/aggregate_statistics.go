package function

import "github.com/streamsql/streamsql/sql"

var (
	spreads = []string{
		"smallint -> numeric", "int -> numeric", "bigint -> numeric", "numeric -> numeric", "real -> double", "double -> double",
	}
	variances  = signatures(resultFrom(varianceType), spreads...)
	deviations = signatures(resultFrom(averageType), spreads...)
	ofPairs    = on("double, double -> double", nil)
)

var statisticalAggregates = []family{
	{traits: Aggregate{Strict: 1}, definitions: []definition{
		define("var_samp, variance", "The variance of a sample; NULL for one value.", variances...),
		define("var_pop", "The variance of a population.", variances...),
		define("stddev_samp, stddev", "The standard deviation of a sample; NULL for one value.", deviations...),
		define("stddev_pop", "The standard deviation of a population.", deviations...),
	}},
	{traits: Aggregate{Strict: 2}, definitions: []definition{
		define("corr", "The coefficient of correlation; NULL if either argument is the same throughout.", ofPairs),
		define("covar_samp, covar_pop", "The covariance of a sample, and of a population.", ofPairs),
		define("regr_slope, regr_intercept", "Of `(y, x)`, the least-squares line; NULL if `x` is the same throughout.", ofPairs),
		define("regr_r2", "The share of the variance of `y` that the line explains.", ofPairs),
		define("regr_avgx, regr_avgy", "The mean of `x`, and of `y`.", ofPairs),
		define("regr_sxx, regr_syy, regr_sxy", "The sums of the squares, and of the products, of the distances from those means.", ofPairs),
		define("regr_count", "The number of rows in which neither is NULL.", on("double, double -> bigint", nil)),
	}},
}

// varianceType has room for the square of a NUMERIC that was declared with many digits.
func varianceType(arg sql.Type) sql.Type {
	const fewest = 6
	t := averageType(arg)
	if arg.Precision > 0 {
		t.Scale = max(arg.Scale, min(t.Scale, max(fewest, sql.MaxPrecision-2*wholeDigits(arg))))
	}
	return t
}
