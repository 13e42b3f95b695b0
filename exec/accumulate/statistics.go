package accumulate

import (
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/sql"
)

// statistic is a function that is a quotient of moments, or the square root of one.
type statistic struct {
	needs []moment
	// fewest is how many rows it takes for a result.
	fewest int64
	// formula sets the sample's dividend and divisor. A divisor of zero makes NULL.
	formula func(s *sample)
	root    bool
}

// sample is one group's moments, and room to work with them.
type sample struct {
	count             int64
	n                 dyadic
	sums              [len(factorsOf)]dyadic
	dividend, divisor dyadic
	term, xy, xx, yy  dyadic
}

// centered sets z to n times the sum of products of two arguments' distances from their
// means.
func (s *sample) centered(z *dyadic, products moment) *dyadic {
	of := factorsOf[products]
	return z.mul(&s.n, &s.sums[products]).sub(s.term.mul(&s.sums[of[0]], &s.sums[of[1]]))
}

// spread is a centered sum of products over the number of rows less some.
func spread(products moment, less int64, root bool) statistic {
	return statistic{needsOf(products), less + 1, func(s *sample) {
		s.centered(&s.dividend, products)
		s.divisor.mul(&s.n, s.term.setInt(s.count-less))
	}, root}
}

// centeredSum is a centered sum of products.
func centeredSum(products moment) statistic {
	return statistic{needs: needsOf(products), fewest: 1, formula: func(s *sample) {
		s.centered(&s.dividend, products)
		s.divisor.setInt(s.count)
	}}
}

func needsOf(products moment) []moment {
	if products == sumXY {
		return []moment{sumY, sumX, sumXY}
	}
	return []moment{moment(factorsOf[products][0]), products}
}

var (
	allMoments  = []moment{sumY, sumX, sumYY, sumXX, sumXY}
	lineMoments = []moment{sumY, sumX, sumXX, sumXY}
)

var statistics = map[string]statistic{
	"var_pop":        spread(sumYY, 0, false),
	"var_samp":       spread(sumYY, 1, false),
	"variance":       spread(sumYY, 1, false),
	"stddev_pop":     spread(sumYY, 0, true),
	"stddev_samp":    spread(sumYY, 1, true),
	"stddev":         spread(sumYY, 1, true),
	"covar_pop":      spread(sumXY, 0, false),
	"covar_samp":     spread(sumXY, 1, false),
	"regr_sxx":       centeredSum(sumXX),
	"regr_syy":       centeredSum(sumYY),
	"regr_sxy":       centeredSum(sumXY),
	"corr":           {allMoments, 1, (*sample).correlation, true},
	"regr_r2":        {allMoments, 1, (*sample).determination, false},
	"regr_slope":     {lineMoments, 1, (*sample).slope, false},
	"regr_intercept": {lineMoments, 1, (*sample).intercept, false},
}

// correlation is the square of the coefficient, with the coefficient's sign.
func (s *sample) correlation() {
	s.centered(&s.xy, sumXY)
	if s.dividend.mul(&s.xy, &s.xy); s.xy.digits.Sign() < 0 {
		s.dividend.digits.Neg(&s.dividend.digits)
	}
	s.divisor.mul(s.centered(&s.xx, sumXX), s.centered(&s.yy, sumYY))
}

func (s *sample) determination() {
	s.correlation()
	s.dividend.digits.Abs(&s.dividend.digits)
	if s.yy.isZero() && !s.xx.isZero() {
		// A level line fits perfectly.
		s.dividend.setInt(1)
		s.divisor.setInt(1)
	}
}

func (s *sample) slope() {
	s.centered(&s.dividend, sumXY)
	s.centered(&s.divisor, sumXX)
}

func (s *sample) intercept() {
	s.dividend.mul(&s.sums[sumY], &s.sums[sumXX]).sub(s.term.mul(&s.sums[sumX], &s.sums[sumXY]))
	s.centered(&s.divisor, sumXX)
}

// meanOfOne is the mean of one of two arguments.
type meanOfOne struct {
	Accumulator
	arg int
}

func newMeanOfOne(s *state.Slots, arg int) meanOfOne {
	return meanOfOne{newSum(s, function.AggregateOf("avg", sql.Double.Type())), arg}
}

func (m meanOfOne) Add(slots, rows []int32, in Input) {
	m.Accumulator.Add(slots, rows, Input{Args: in.Args[m.arg:][:1], Weights: in.Weights})
}

func (m meanOfOne) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	m.Accumulator.Merge(slots, from.(meanOfOne).Accumulator, fromSlots, sign)
}
