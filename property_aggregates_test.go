package streamsql

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/internal/engine"
)

// The values of v are so few and small that the sketches are exact.
const moreAggregatesSQL = `var_samp(f) AS c1, round(var_pop(v) * count(v) * count(v)) AS c2, regr_slope(f, v) AS c3,
	bit_and(v) AS c4, bit_or(v) AS c5, bit_xor(v) AS c6, arg_max(v, f) AS c7, any_value(v) AS c8,
	string_agg(v::text, ',' ORDER BY f DESC) AS c9, array_agg(DISTINCT v) FILTER (WHERE v > 0) AS c10,
	percentile_cont(0.25) WITHIN GROUP (ORDER BY v) AS c11, percentile_disc(0.5) WITHIN GROUP (ORDER BY v DESC) AS c12,
	mode() WITHIN GROUP (ORDER BY v) AS c13, approx_percentile(v, 0.75) AS c14, approx_count_distinct(v) AS c15,
	squares(v) AS c16, squares(DISTINCT v) AS c17, span(v) AS c18`

// moreAggregates computes moreAggregatesSQL.
func moreAggregates(events []event) string {
	var fs, pairedFs, vs []float64
	for _, e := range events {
		fs = append(fs, e.f)
	}
	first := "NULL"
	if n := int64(len(fs)); n > 1 {
		first = ratioText(comoment(fs, fs), big.NewRat(n-1, 1))
	}
	events = slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.v == nil })
	if len(events) == 0 {
		return first + strings.Repeat(" NULL", 13) + " 0 NULL NULL NULL"
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(b.f, a.f), cmp.Compare(intText(a.v), intText(b.v))) })
	var (
		values          []int
		texts, positive []string
		and, or, xor    = -1, 0, 0
		argMax          = math.MaxInt
		counts          = map[int]int{}
	)
	for _, e := range events {
		v := *e.v
		values, texts, vs, pairedFs = append(values, v), append(texts, intText(e.v)), append(vs, float64(v)), append(pairedFs, e.f)
		and, or, xor, counts[v] = and&v, or|v, xor^v, counts[v]+1
		if e.f == events[0].f {
			argMax = min(argMax, v)
		}
	}
	slices.Sort(values)
	n, mode, squares, distinctSquares, array := len(values), values[0], 0, 0, "NULL"
	for _, v := range distinct(values) {
		if squares, distinctSquares = squares+v*v*counts[v], distinctSquares+v*v; counts[v] > counts[mode] {
			mode = v
		}
		if v > 0 {
			positive = append(positive, strconv.Itoa(v))
			array = "{" + strings.Join(positive, ",") + "}"
		}
	}
	low, high := values[(n-1)/4], values[(n+2)/4]
	return strings.TrimSpace(fmt.Sprintln(first, ratioText(comoment(vs, vs), big.NewRat(1, int64(n))), ratioText(comoment(pairedFs, vs), comoment(vs, vs)),
		and, or, xor, argMax, values[0], strings.Join(texts, ","), array, float64(low)+float64((n-1)%4*(high-low))/4, values[n/2],
		mode, values[(3*n+3)/4-1], len(counts), squares, distinctSquares, values[n-1]-values[0]))
}

// comoment sums the products of the distances from the means.
func comoment(xs, ys []float64) *big.Rat {
	centered := func(values []float64) (out []*big.Rat) {
		mean := new(big.Rat)
		for _, x := range values {
			out = append(out, new(big.Rat).SetFloat64(x))
			mean.Add(mean, out[len(out)-1])
		}
		mean.Quo(mean, big.NewRat(int64(len(values)), 1))
		for _, x := range out {
			x.Sub(x, mean)
		}
		return out
	}
	sum, others := new(big.Rat), centered(ys)
	for i, x := range centered(xs) {
		sum.Add(sum, x.Mul(x, others[i]))
	}
	return sum
}

func ratioText(a, b *big.Rat) string {
	if b.Sign() == 0 {
		return "NULL"
	}
	x, _ := new(big.Rat).Quo(a, b).Float64()
	return floatText(x)
}

// eachSeedWithFunctions is eachSeed with two aggregates, of which only squares subtracts.
func eachSeedWithFunctions(t *testing.T, test func(t *testing.T, r *rand.Rand, db *subject)) {
	library, err := newLibrary([]Function{
		AggregateFunc("squares", Aggregator[int, int, int]{
			Row:      func(v int) (int, error) { return v * v, nil },
			Merge:    func(a, b int) int { return a + b },
			Subtract: func(a, b int) int { return a - b },
			Result:   func(sum int) (int, error) { return sum, nil },
		}),
		AggregateFunc("span", Aggregator[int32, [2]int32, int32]{
			Row:    func(v int32) ([2]int32, error) { return [2]int32{v, v}, nil },
			Merge:  func(a, b [2]int32) [2]int32 { return [2]int32{min(a[0], b[0]), max(a[1], b[1])} },
			Result: func(ends [2]int32) (int32, error) { return ends[1] - ends[0], nil },
		}),
	})
	if err != nil {
		t.Fatal(err)
	}
	forSeeds(t, *seeds/3, func(t *testing.T, r *rand.Rand) {
		d := openDurable(t, engine.Config{Library: library, Tuning: randomTuning(r), SpillEvery: []uint64{0, 2, 10}[r.IntN(3)], FS: vfs.NewMem()})
		test(t, r, &subject{DB: d.DB, durable: d})
	})
}

func TestAggregatesAndCubeOverChangingTable(t *testing.T) {
	const query = `SELECT grouping(k, v > 3), k, v > 3 AS large, ` + moreAggregatesSQL + ` FROM t GROUP BY CUBE (k, v > 3)`
	eachSeedWithFunctions(t, func(t *testing.T, r *rand.Rand, s *subject) {
		mustExec(t, s.DB, `CREATE TABLE t (id INT PRIMARY KEY, k TEXT, v INT, f DOUBLE PRECISION); CREATE VIEW cubed AS `+query)
		changes, table := s.follow(t, `SELECT * FROM cubed`), map[int]event{}
		for round := range 12 {
			mustExec(t, s.DB, changeAtRandom(r, table)+";"+changeAtRandom(r, table))
			s.disturb(t, r)
			groups := map[string][]event{"3 NULL NULL": nil}
			for _, e := range table {
				large := "NULL"
				if e.v != nil {
					large = strconv.FormatBool(*e.v > 3)[:1]
				}
				for _, key := range []string{"0 " + e.k + " " + large, "1 " + e.k + " NULL", "2 NULL " + large, "3 NULL NULL"} {
					groups[key] = append(groups[key], e)
				}
			}
			var want []string
			for key, events := range groups {
				want = append(want, key+" "+moreAggregates(events))
			}
			expectSet(t, s.DB, `SELECT * FROM cubed`, want)
			if changes.reach(t, want); round%4 == 0 {
				expectSet(t, s.DB, query, want)
			}
		}
		mustExec(t, s.DB, `DELETE FROM t; FLUSH`)
		expectRows(t, s.DB, `SELECT state_rows FROM streamsql.views`, "1")
	})
}

func TestAggregatesAndRollupOverWindows(t *testing.T) {
	eachSeedWithFunctions(t, func(t *testing.T, r *rand.Rand, s *subject) {
		w, p := randomWindowing(r), &partition{delay: r.IntN(8), now: -30, watermark: noWatermark}
		mustExec(t, s.DB, createStream(p.delay, "")+fmt.Sprintf(`CREATE VIEW w WITH (%s) AS
			SELECT grouping(k), window_start, window_end, k, %s FROM %s GROUP BY window_start, window_end, ROLLUP (k)`,
			w.options(), moreAggregatesSQL, w.from()))
		check := func(watermark int) {
			anonymous := slices.Clone(p.events)
			for i := range anonymous {
				anonymous[i].k = "NULL"
			}
			var want []string
			for level, events := range [][]event{p.events, anonymous} {
				groups, late := w.groups(events, watermark)
				for _, g := range groups {
					want = append(want, fmt.Sprint(level, " ", timeText(g.start), " ", timeText(g.end), " ", g.k, " ", moreAggregates(g.events)))
				}
				expectRows(t, s.DB, `FLUSH`)
				expectRows(t, s.DB, `SELECT late_rows FROM streamsql.views`, strconv.Itoa(late))
			}
			expectSet(t, s.DB, `SELECT * FROM w`, want)
		}
		for round := range 9 {
			var rows []string
			for range 1 + r.IntN(12) {
				e := p.next(r)
				rows = append(rows, fmt.Sprintf("('%s', %s)", timeText(e.ts), e.values()))
			}
			mustExec(t, s.DB, `INSERT INTO s VALUES `+strings.Join(rows, ", "))
			if s.disturb(t, r); round == 5 {
				check(p.watermark)
			}
		}
		mustExec(t, s.DB, `ALTER STREAM s ADVANCE WATERMARK TO '1971-01-01'`)
		check(math.MaxInt32)
		expectRows(t, s.DB, `SELECT state_rows, state_bytes FROM streamsql.views`, "0 0")
	})
}
