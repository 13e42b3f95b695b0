//go:build integration && linux

package streamsql

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/internal/engine"
)

const (
	expressionsPerSeed = 300
	expressionRows     = 8
	// maxOperandSize keeps nested expressions readable.
	maxOperandSize = 400
)

// TestIntegrationRandomExpressions checks that random expressions have the type and the
// values that PostgreSQL gives them, or fail with the same class of SQLSTATE.
//
// Expressions grow from the bottom up. Only one that has agreed to the letter becomes an
// operand, so a disagreement is always the fault of the outermost call, and knownDifferences
// can be stated for that call alone.
func TestIntegrationRandomExpressions(t *testing.T) {
	server, forms := startPostgres(t), expressionForms(t)
	var (
		mu     sync.Mutex
		ran    int
		agreed = map[string]bool{}
	)
	t.Cleanup(func() {
		const enoughSeeds = 60
		for _, f := range forms {
			if ran >= enoughSeeds && !agreed[f.name] {
				agreed[f.name] = true
				t.Errorf("no call of %s had a value to compare", f.name)
			}
		}
	})
	forSeeds(t, *seeds, func(t *testing.T, r *rand.Rand) {
		x := newExpressionTrial(t, r, server)
		f := oneOf(r, forms)
		for range expressionsPerSeed {
			// A function that mostly fails gets more tries.
			if x.try(x.call(f)); x.agreed[f.name] || r.IntN(5) == 0 {
				f = oneOf(r, forms)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		ran++
		maps.Copy(agreed, x.agreed)
	})
}

// expressionTrial is the two databases of one seed, which hold the same table t.
type expressionTrial struct {
	*expressionMaker
	t      *testing.T
	db     *DB
	pg     postgresSession
	zone   string
	agreed map[string]bool // by the name of a form
}

func newExpressionTrial(t *testing.T, r *rand.Rand, server *postgres) *expressionTrial {
	x := &expressionTrial{
		expressionMaker: &expressionMaker{r: r}, t: t, agreed: map[string]bool{}, zone: oneOf(r, sessionZones),
		db: openTest(t, engine.Config{Tuning: randomTuning(r)}), pg: server.connect(t),
	}
	setup := "SET TimeZone = '" + x.zone + "'; " + x.table()
	x.pg.mustQuery(setup)
	mustExec(t, x.db, setup)
	return x
}

// outcome is a value in text form with its type, or an error.
type outcome struct {
	kind, text    string
	code, message string
}

func (o outcome) String() string {
	if o.code != "" {
		return "ERROR " + o.code + " " + o.message
	}
	return fmt.Sprintf("%s %.300q", o.kind, o.text)
}

func (x *expressionTrial) outcomes(lines []string, err error) []outcome {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return []outcome{{code: e.Code, message: e.Message}}
	} else if e, ok := errors.AsType[*Error](err); ok {
		return []outcome{{code: e.Code, message: e.Message}}
	} else if err != nil {
		x.t.Fatal(err)
	}
	all := make([]outcome, len(lines))
	for i, line := range lines {
		kind, text, _ := strings.Cut(line, ": ")
		all[i] = outcome{kind: shortTypeName.Replace(kind), text: text}
	}
	return all
}

// ask puts an expression to both databases.
func (x *expressionTrial) ask(expression, rest string) (got, want []outcome) {
	query := fmt.Sprintf("SELECT pg_typeof(%[1]s)::text || ':', %[1]s %s", expression, rest)
	return x.outcomes(queryText(x.t.Context(), x.db, query)), x.outcomes(x.pg.query(query))
}

func failed(outcomes []outcome) bool { return len(outcomes) > 0 && outcomes[0].code != "" }

func (x *expressionTrial) try(c call) {
	switch {
	case c.aggregate || c.returnsRows:
		x.tryAggregate(c)
	case c.constant:
		if got, want := x.ask(c.sql, ""); x.judge(c, []int{0}, got[0], want[0]) {
			x.keep(c, slices.Repeat(got, expressionRows), slices.Repeat(want, expressionRows))
		}
	default:
		x.tryColumns(c)
	}
}

// tryColumns computes all rows at once. If some fail it judges each alone, and then the
// others at once under a CASE.
func (x *expressionTrial) tryColumns(c call) {
	got, want := x.ask(c.sql, "FROM t ORDER BY id")
	if failed(got) || failed(want) {
		var sound []string
		for row := range expressionRows {
			got, want := x.ask(c.sql, "FROM t WHERE id = "+strconv.Itoa(row))
			if !x.judge(c, []int{row}, got[0], want[0]) {
				return
			}
			if !failed(got) && !failed(want) {
				sound = append(sound, strconv.Itoa(row))
			}
		}
		if len(sound) == 0 {
			return
		}
		c.sql = fmt.Sprintf("CASE WHEN id IN (%s) THEN %s END", strings.Join(sound, ", "), c.sql)
		got, want = x.ask(c.sql, "FROM t ORDER BY id")
	}
	for row := range min(len(got), len(want)) {
		if !x.judge(c, []int{row}, got[row], want[row]) {
			return
		}
	}
	x.keep(c, got, want)
}

// tryAggregate computes one value from a range of rows, or from all that a function returns for them.
func (x *expressionTrial) tryAggregate(c call) {
	first := x.r.IntN(expressionRows)
	last := first + x.r.IntN(expressionRows-first)
	if c.returnsRows {
		last = min(last, first+1) // one bad row fails them all
	}
	var rows []int
	for row := first; row <= last; row++ {
		rows = append(rows, row)
	}
	expression, from, groups := c.sql, "t", oneOf(x.r, []string{"", "GROUP BY id < 0"})
	if c.returnsRows {
		expression, from, groups = "array_agg(s::text ORDER BY id, ordinality)", "t, "+c.sql+" WITH ORDINALITY s", ""
	}
	got, want := x.ask(expression, fmt.Sprintf("FROM %s WHERE id BETWEEN %d AND %d %s", from, first, last, groups))
	x.judge(c, rows, got[0], want[0])
}

// judge compares the outcomes for some rows, and returns false if it has reported them.
func (x *expressionTrial) judge(c call, rows []int, got, want outcome) bool {
	d := disagreement{call: c, values: c.operandsAt(rows), got: got, want: want}
	switch {
	case got.code == "" && got == want:
		if want.text != "NULL" {
			x.agreed[c.name] = true
		}
	case got.code != "" && want.code != "" && got.code[:2] == want.code[:2]:
	case !slices.ContainsFunc(knownDifferences, func(known func(disagreement) bool) bool { return known(d) }):
		x.t.Errorf("%s: %s in %s\n\tof   %.200q\n\tgot  %v\n\twant %v", c.name, c.sql, x.zone, d.values, got, want)
		return false
	}
	return true
}

// keep makes an operand of an expression if it has agreed to the letter.
func (x *expressionTrial) keep(c call, got, rows []outcome) {
	telling := slices.ContainsFunc(rows, func(o outcome) bool { return o.text != "NULL" })
	if failed(rows) || !slices.Equal(got, rows) || !telling || len(c.sql) > maxOperandSize {
		return
	}
	t := term{sql: "(" + c.sql + ")", kind: rows[0].kind, constant: c.constant, grown: true}
	for _, o := range rows {
		t.values = append(t.values, o.text)
	}
	x.grown = append(x.grown, t)
}
