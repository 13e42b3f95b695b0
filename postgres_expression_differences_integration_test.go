//go:build integration && linux

package streamsql

import (
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// disagreement is a call, the values of its operands, and what each database made of it.
type disagreement struct {
	call
	values    []string
	got, want outcome
}

// knownDifferences excuse what docs/functions.md and docs/types.md say is different, and
// nothing else.
var knownDifferences = []func(disagreement) bool{
	oneScale, inexactNumeric, numericTooLong, numericNotFinite, beyondLastYear, lastDigitOfFloat, roundedOnce,
	checkedWhenPlanned, noWrapping, otherSpellings, calendarOfInterval, extremeOfAnyType, emptyJSONArraySorts,
	firstAlternative, trailingEscape, escapeOfNull, lastBucket, numberBeyondLayout, jsonHasNoEquality, raggedArray,
}

func (d disagreement) bothAre(kinds string) bool {
	return d.got.kind == d.want.kind && among(d.want.kind, kinds)
}

func (d disagreement) takes(kinds string) bool {
	return slices.ContainsFunc(d.operands, func(t term) bool { return among(t.kind, kinds) })
}

func digitsOf(number string) (whole, scale int) {
	before, after, _ := strings.Cut(strings.TrimLeft(number, "-0"), ".")
	return len(before), len(after)
}

var trailingZeros = regexp.MustCompile(`(\.\d*[1-9])0+\b|\.0+\b`)

// oneScale: where PostgreSQL's scale depends on the row or on the branch taken, ours does
// not, so the two differ in the zeros at their end.
func oneScale(d disagreement) bool {
	varies := among(d.name, "case coalesce greatest least nullif array array_append array_prepend array_cat array_remove array_replace || cast extract to_number") ||
		d.name == "generate_series" && strings.Contains(d.pattern, "0.75") ||
		among(d.name, "round trunc trim_scale") && (!d.constant || len(d.want.text) > 18)
	return varies && (d.bothAre("numeric numeric[]") || d.returnsRows) &&
		trailingZeros.ReplaceAllString(d.got.text, "$1") == trailingZeros.ReplaceAllString(d.want.text, "$1")
}

const (
	spreads = "var_samp variance var_pop stddev_samp stddev stddev_pop"
	inexact = "/ avg sqrt power pow ^ exp ln log log10 " + spreads
)

// inexactNumeric: a result that does not end is rounded to another scale than PostgreSQL's,
// and agrees with it as far as both go.
func inexactNumeric(d disagreement) bool {
	got, ok := new(big.Rat).SetString(d.got.text)
	want, alsoOK := new(big.Rat).SetString(d.want.text)
	if !ok || !alsoOK || !d.bothAre("numeric") {
		return false
	}
	_, ours := digitsOf(d.got.text)
	_, theirs := digitsOf(d.want.text)
	switch {
	case among(d.name, inexact) && ours >= 6:
	case among(d.name, inexact) && d.aggregate && d.operands[0].grown: // what fits beside its declared digits
	case d.name == "*" && (ours >= 18 || slices.Contains(d.values, "1e-45")): // a literal too long for any NUMERIC has 9
	case among(d.name, "cast to_number") && (!d.constant || theirs > 38) && ours == 9:
	case d.name == "extract" && d.values[0] == "julian" && ours >= 6:
	default:
		return false
	}
	// Each is within half a unit of its last place.
	half := func(scale int) *big.Rat {
		x, _ := new(big.Rat).SetString("5e-" + strconv.Itoa(scale+1))
		return x
	}
	return got.Abs(got.Sub(got, want)).Cmp(new(big.Rat).Add(half(ours), half(theirs))) <= 0
}

// numericTooLong: a NUMERIC has 38 digits, of which the result's scale takes some.
func numericTooLong(d disagreement) bool {
	whole, scale := digitsOf(d.want.text)
	if among(d.name, inexact) || d.name == "cast" && !d.constant {
		scale = max(scale, 16)
	}
	// Operands are first brought to one scale, which for a column is up to 10.
	common := 10
	for _, v := range d.values {
		_, s := digitsOf(v)
		common = max(common, s)
	}
	misaligned := d.takes("numeric") && d.greatest() >= math.Pow10(38-common) && strings.Contains(d.got.message, "numeric")
	return d.got.code == "22003" && (d.want.kind == "numeric" && whole+scale > 38 || misaligned)
}

// numericNotFinite: it has no NaN or infinity.
func numericNotFinite(d disagreement) bool {
	return d.got.code != "" && strings.Contains(d.got.message, "numeric") &&
		slices.ContainsFunc(d.values, func(v string) bool { return among(v, "NaN Infinity -Infinity -inf") })
}

var (
	distantYear = regexp.MustCompile(`^(\d{6,}-|-?infinity)`)
	ages        = regexp.MustCompile(`^\d{5,} years|\d{8,} days|\d{9,}:`)
)

// beyondLastYear: dates and timestamps end with the year 99999, and none is infinite.
func beyondLastYear(d disagreement) bool {
	distantEnd := d.name == "overlaps" && slices.ContainsFunc(d.values, ages.MatchString)
	return d.got.code == "22008" && (distantEnd || among(d.want.kind, "date timestamp timestamptz") && distantYear.MatchString(d.want.text))
}

func (d disagreement) floatsWithin(tolerance, magnitude float64) bool {
	got, err := strconv.ParseFloat(d.got.text, 64)
	want, alsoErr := strconv.ParseFloat(d.want.text, 64)
	return err == nil && alsoErr == nil && d.bothAre("real double") && !math.IsInf(want, 0) &&
		math.Abs(got-want) <= tolerance*max(math.Abs(want), magnitude)
}

// lastDigitOfFloat: our functions are not the C library's. For those of an angle in radians
// it is the last digit of the angle, once whole turns are taken from it.
func lastDigitOfFloat(d disagreement) bool {
	y, _ := strconv.ParseFloat(d.want.text, 64)
	switch {
	case among(d.name, "sin cos"):
		return d.floatsWithin(1e-15, 1)
	case among(d.name, "tan cot"):
		return d.floatsWithin(1e-15, 1+y*y)
	}
	return among(d.name, "cbrt ||/ power pow ^ exp ln log log10 asin acos atan atan2 sind cosd tand cotd "+
		"asind acosd atand atan2d sinh cosh tanh asinh acosh atanh") && d.floatsWithin(1e-15, 0x1p-1019)
}

// greatest returns the size of the greatest operand that is a finite number.
func (d disagreement) greatest() (size float64) {
	for _, text := range d.values {
		if x, _ := strconv.ParseFloat(text, 64); !math.IsNaN(x) && !math.IsInf(x, 0) {
			size = max(size, math.Abs(x))
		}
	}
	return size
}

// roundedOnce: the totals of aggregates are exact until their end. PostgreSQL rounds at each row,
// by a share of the greatest value, and may overflow on the way.
func roundedOnce(d disagreement) bool {
	size, tolerance := d.greatest(), 1e-13
	if d.got.kind == "real" {
		tolerance = 1e-6
	}
	switch {
	case !d.aggregate:
		return false
	case among(d.name, "sum avg") && d.got.kind == "interval":
		return d.want.code == "22008"
	case among(d.name, "sum avg"):
		return d.floatsWithin(tolerance, size) || d.want.code == "22003" && (size > 1e150 || size > 1e38 && d.takes("real"))
	}
	return (among(d.name, spreads+" corr covar_samp covar_pop") || strings.HasPrefix(d.name, "regr_")) && d.floatsWithin(tolerance, max(size*size, 1))
}

// checkedWhenPlanned: a constant pattern, unit, layout, zone or step is checked even if another
// argument is NULL.
func checkedWhenPlanned(d disagreement) bool {
	checked := slices.ContainsFunc(d.operands, func(t term) bool { return t.constant && t.vocabulary && t.kind == "text" })
	return d.got.code != "" && d.got.code[:2] != "XX" && d.want.text == "NULL" && slices.Contains(d.values, "NULL") &&
		(checked || d.name == "date_bin" && d.operands[0].constant || d.name == "generate_series" && d.operands[len(d.operands)-1].constant)
}

// firstAlternative: with a part that is not greedy, as that before the group of SUBSTRING
// ... SIMILAR is, the first alternative that fits wins.
func firstAlternative(d disagreement) bool {
	return strings.Contains(d.pattern, "SIMILAR {similar} ESCAPE") && d.bothAre("text") &&
		strings.Contains(d.values[1], "|") && strings.Contains(d.values[1], `#"`) && d.got.text != "NULL" && d.want.text != "NULL"
}

// escapeOfNull: an ESCAPE is checked even if the text is a constant NULL.
func escapeOfNull(d disagreement) bool {
	return strings.Contains(d.pattern, "ESCAPE") && d.got.code == "22025" && d.operands[0].constant && d.values[0] == "NULL"
}

// noWrapping: PostgreSQL 15 lets the parts of make_interval, the least count of right and
// the seconds of a zone's offset wrap around.
func noWrapping(d disagreement) bool {
	return d.name == "make_interval" && d.got.code == "22008" && d.greatest() > math.MaxInt32/13 ||
		d.name == "timezone" && longOffset.MatchString(d.values[0]) ||
		d.name == "right" && d.values[1] == "-2147483648" && d.got.text == "(empty)"
}

var (
	longOffset  = regexp.MustCompile(`^-?([6-9]\d{5}|\d{7,}):`)
	unclearDate = regexp.MustCompile(`^\W*\d\d?\W+\d\d?\W+\d+`)
	dated       = regexp.MustCompile(`\d{4}[-\d]*[T ]`)
)

// otherSpellings: a date whose order is a guess, a hexadecimal float and an interval amid
// stray punctuation are refused, and a TIME is read from any timestamp.
func otherSpellings(d disagreement) bool {
	to := func(kind string) bool { return d.name == "cast" && strings.Contains(d.pattern, "AS "+kind) }
	if d.got.code == "" {
		return to("time") && d.got.kind == "time" && dated.MatchString(d.values[0])
	}
	return (to("date") || to("time")) && unclearDate.MatchString(d.values[0]) ||
		(to("real") || to("float8")) && strings.HasPrefix(d.values[0], "0x") ||
		to("interval") && strings.ContainsAny(d.values[0], `{}[]"\_%'`)
}

// trailingEscape: a LIKE pattern that ends in its escape character is an error whatever the text.
func trailingEscape(d disagreement) bool {
	return d.want.code == "" && d.got.message == "LIKE pattern must not end with escape character"
}

// lastBucket: PostgreSQL 15 may round a float that is just within the bounds to the bucket beyond.
func lastBucket(d disagreement) bool {
	beyond, _ := strconv.Atoi(d.want.text)
	return d.name == "width_bucket" && len(d.values) == 4 && d.takes("double real") &&
		d.got.text == d.values[3] && (d.got.text == strconv.Itoa(beyond-1) || beyond == math.MinInt32) &&
		d.values[0] != d.values[2] && d.greatest() > 1e9
}

// numberBeyondLayout: NaN, infinity and a number that V, RN or TH cannot spell are shown as #.
func numberBeyondLayout(d disagreement) bool {
	return d.name == "to_char" && strings.Contains(d.got.text, "#") &&
		(among(d.values[0], "NaN Infinity -Infinity") || among(d.values[1], "99V99 RN FMrn 999th FM999TH"))
}

// jsonHasNoEquality: comparing JSON is refused when planned, not once two elements meet.
func jsonHasNoEquality(d disagreement) bool {
	return d.got.code == "42883" && d.takes("json[]") && strings.Contains(d.got.message, "operator")
}

// raggedArray: the rows of an array of arrays may be NULL or differ in length.
func raggedArray(d disagreement) bool {
	return d.got.code == "" && strings.HasPrefix(d.want.message, "cannot accumulate")
}

// calendarOfInterval: an interval has no weeks, month names, Julian day or ISO year to print.
func calendarOfInterval(d disagreement) bool {
	return d.name == "to_char" && d.got.code == "22007" && d.takes("interval time") &&
		strings.ContainsAny(strings.ReplaceAll(d.values[1], "MI", ""), "IWJR")
}

// extremeOfAnyType: min and max take every type that sorts.
func extremeOfAnyType(d disagreement) bool {
	return among(d.name, "min max") && d.want.code == "42883" && d.takes("boolean bytea uuid jsonb")
}

// emptyJSONArraySorts: with the other arrays, not before null.
func emptyJSONArraySorts(d disagreement) bool {
	return among(d.name, "< > <= >= between any row greatest least min max width_bucket") && d.takes("jsonb jsonb[]") &&
		slices.ContainsFunc(d.values, func(v string) bool { return strings.Contains(v, "[]") })
}
