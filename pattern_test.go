package streamsql

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
)

// tick is a row of the stream in which patterns are found.
type tick struct{ ts, k, v int }

// rowPattern is a variable from 'a' to 'c', or else a group.
type rowPattern struct {
	variable                byte
	parts                   []*rowPattern
	alternatives, reluctant bool
	least, most             int
}

func randomRowPattern(r *rand.Rand, depth int) *rowPattern {
	p := &rowPattern{variable: "abc"[r.IntN(3)], least: 1, most: 1}
	if depth == 0 || depth < 2 && r.IntN(4) == 0 {
		p.variable, p.alternatives = 0, depth > 0 && r.IntN(2) == 0
		for range 2 + r.IntN(2) {
			p.parts = append(p.parts, randomRowPattern(r, depth+1))
		}
		// No group is empty.
		p.parts[r.IntN(len(p.parts))].least = 1
		for _, part := range p.parts {
			if p.alternatives {
				part.least = 1
			}
		}
	}
	if depth > 0 && r.IntN(2) == 0 {
		bounds := [][2]int{{0, math.MaxInt}, {1, math.MaxInt}, {2, math.MaxInt}, {0, 1}, {0, 2}, {1, 3}, {2, 2}}[r.IntN(7)]
		p.least, p.most, p.reluctant = bounds[0], bounds[1], r.IntN(3) == 0
		if p.parts != nil {
			p.most = min(p.most, 2)
		}
	}
	return p
}

func (p *rowPattern) String() string {
	text := string(p.variable)
	if p.parts != nil {
		parts := make([]string, len(p.parts))
		for i, part := range p.parts {
			parts[i] = part.String()
		}
		text = "(" + strings.Join(parts, map[bool]string{false: " ", true: "|"}[p.alternatives]) + ")"
	}
	if text += strings.Replace(fmt.Sprintf("{%d,%d}", p.least, p.most), strconv.Itoa(math.MaxInt), "", 1); p.reluctant {
		text += "?"
	}
	return text
}

// trial is a match so far, among the rows of a partition.
type trial struct {
	rows   []tick
	within int
	start  int
	labels string
}

// values returns those of a variable's rows.
func (m trial) values(variable byte) (values []int) {
	for i := range m.labels {
		if m.labels[i] == variable || variable == '*' {
			values = append(values, m.rows[m.start+i].v)
		}
	}
	return values
}

func (m trial) last() tick { return m.rows[m.start+len(m.labels)-1] }

func (m trial) sum(variable byte) (sum int) {
	for _, v := range m.values(variable) {
		sum += v
	}
	return sum
}

// patternConditions has X for the variable that is defined, and Y for some variable.
var patternConditions = []struct {
	text  string
	holds func(m trial, x, y byte) bool
}{
	{"true", func(trial, byte, byte) bool { return true }},
	{"X.v < 5", func(m trial, _, _ byte) bool { return m.last().v < 5 }},
	{"v % 3 > 0", func(m trial, _, _ byte) bool { return m.last().v%3 > 0 }},
	{"X.v >= PREV(X.v, 2)", func(m trial, _, _ byte) bool {
		at := m.start + len(m.labels) - 3
		return at >= 0 && m.last().ts-m.rows[at].ts <= m.within && m.last().v >= m.rows[at].v
	}},
	{"LAST(X.v, 1) IS NULL OR X.v > LAST(X.v, 1)", func(m trial, x, _ byte) bool {
		v := m.values(x)
		return len(v) < 2 || v[len(v)-1] > v[len(v)-2]
	}},
	{"X.v <= coalesce(FIRST(Y.v + 1), 6)", func(m trial, _, y byte) bool { return m.last().v <= append(m.values(y), 5)[0]+1 }},
	{"sum(X.v) < 12 AND count(*) < 6", func(m trial, x, _ byte) bool { return m.sum(x) < 12 && len(m.labels) < 6 }},
}

// recognizer finds matches by backtracking.
type recognizer struct {
	pattern    *rowPattern
	conditions map[byte]func(trial) bool
	within     int
	skip       string
	clause     string
	watermark  int
}

func randomRecognizer(r *rand.Rand) *recognizer {
	c := &recognizer{conditions: map[byte]func(trial) bool{}, within: math.MaxInt32}
	for text := ""; !strings.Contains(text, "a") || !strings.Contains(text, "b") || !strings.Contains(text, "c"); text = c.pattern.String() {
		c.pattern = randomRowPattern(r, 0)
	}
	var definitions []string
	choices := []int{4, len(patternConditions)}[r.IntN(2)]
	for _, x := range []byte("abc") {
		condition, y := patternConditions[r.IntN(choices)], "abc"[r.IntN(3)]
		c.conditions[x] = func(m trial) bool { return condition.holds(m, x, y) }
		definitions = append(definitions, strings.NewReplacer("X.", string(x)+".", "Y.", string(y)+".").Replace(string(x)+" AS "+condition.text))
	}
	within := ""
	if r.IntN(3) > 0 {
		c.within = 1 + r.IntN(15)
		within = fmt.Sprintf("WITHIN INTERVAL '%d seconds'", c.within)
	}
	c.skip = []string{"PAST LAST ROW", "TO NEXT ROW"}[r.IntN(2)]
	c.clause = fmt.Sprintf(`s MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts
		MEASURES FIRST(ts) AS began, MATCH_ROWTIME() AS ended, count(*) AS n, coalesce(sum(b.v), 0) AS total, CLASSIFIER() AS label
		AFTER MATCH SKIP %s PATTERN (%s) %s DEFINE %s)`, c.skip, c.pattern, within, strings.Join(definitions, ", "))
	return c
}

// patternOutcome is a match, or none, or else undecided.
type patternOutcome struct {
	match     *trial
	undecided bool
}

type continuation func(trial) patternOutcome

func (o patternOutcome) or(other func() patternOutcome) patternOutcome {
	if o.match != nil || o.undecided {
		return o
	}
	return other()
}

// take returns the match with one more row, or nil.
func (c *recognizer) take(m trial, variable byte) (_ *trial, undecided bool) {
	deadline, next := m.rows[m.start].ts+c.within, m.start+len(m.labels)
	if next == len(m.rows) {
		return nil, deadline >= c.watermark
	}
	if m.labels += string(variable); m.rows[next].ts > deadline || !c.conditions[variable](m) {
		return nil, false
	}
	return &m, false
}

func (c *recognizer) repeat(p *rowPattern, done int, m trial, then continuation) patternOutcome {
	again := func(m trial) patternOutcome { return c.repeat(p, done+1, m, then) }
	more, enough := func() patternOutcome { return c.once(p, p.parts, m, again) }, func() patternOutcome { return then(m) }
	switch {
	case done < p.least:
		return more()
	case done == p.most:
		return enough()
	case p.reluctant:
		return enough().or(more)
	case p.parts == nil && p.most > 1:
		if longer, _ := c.take(m, p.variable); longer != nil {
			return more()
		}
	}
	return more().or(enough)
}

func (c *recognizer) once(p *rowPattern, parts []*rowPattern, m trial, then continuation) patternOutcome {
	switch {
	case p.parts == nil:
		longer, undecided := c.take(m, p.variable)
		if longer == nil {
			return patternOutcome{undecided: undecided}
		}
		return then(*longer)
	case len(parts) == 1:
		return c.repeat(parts[0], 0, m, then)
	case p.alternatives:
		return c.repeat(parts[0], 0, m, then).or(func() patternOutcome { return c.once(p, parts[1:], m, then) })
	}
	return c.repeat(parts[0], 0, m, func(m trial) patternOutcome { return c.once(p, parts[1:], m, then) })
}

// matches returns those that a watermark decides, and how many end in each ten seconds.
func (c *recognizer) matches(ticks []tick, watermark int) (found []string, perWindow map[int]int) {
	c.watermark, perWindow = watermark, map[int]int{}
	partitions := map[int][]tick{}
	for _, t := range ticks {
		if t.ts < watermark {
			partitions[t.k] = append(partitions[t.k], t)
		}
	}
	for k, rows := range partitions {
		slices.SortFunc(rows, func(a, b tick) int { return cmp.Or(a.ts-b.ts, a.v-b.v) })
		for start := 0; start < len(rows); start++ {
			o := c.repeat(c.pattern, 0, trial{rows: rows, within: c.within, start: start}, func(m trial) patternOutcome { return patternOutcome{match: &m} })
			if o.undecided {
				break
			}
			if m := o.match; m != nil {
				n := len(m.labels)
				found = append(found, fmt.Sprintf("%d %s %s %d %d %c", k, timeText(rows[start].ts), timeText(m.last().ts), n, m.sum('b'), m.labels[n-1]))
				if perWindow[m.last().ts/10*10]++; c.skip == "PAST LAST ROW" {
					start += n - 1
				}
			}
		}
	}
	return found, perWindow
}

func TestPatternsOverDisorderedStream(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		db, c, delay, keys := s.DB, randomRecognizer(r), r.IntN(6), 1+r.IntN(4)
		t.Log(c.clause)
		mustExec(t, db, fmt.Sprintf(`
			CREATE STREAM s (ts TIMESTAMP, k INT, v INT, WATERMARK FOR ts AS ts - INTERVAL '%d seconds');
			CREATE VIEW found AS SELECT * FROM %s;
			CREATE VIEW counted AS SELECT window_start, count(*) FROM TUMBLE(found, ended, INTERVAL '10 seconds') GROUP BY window_start`, delay, c.clause))
		var ticks []tick
		now, watermark, late := 10, 0, 0
		for range 8 {
			var rows []string
			for range 1 + r.IntN(15) {
				now += r.IntN(2)
				e := tick{now - r.IntN(2)*r.IntN(5), r.IntN(keys), r.IntN(8)}
				if rows = append(rows, fmt.Sprintf("('%s', %d, %d)", timeText(e.ts), e.k, e.v)); e.ts < watermark {
					late++
				} else {
					ticks, watermark = append(ticks, e), max(watermark, e.ts-delay)
				}
			}
			mustExec(t, db, `INSERT INTO s VALUES `+strings.Join(rows, ", "))
			s.disturb(t, r)
			want, _ := c.matches(ticks, watermark)
			expectSet(t, db, `SELECT * FROM found`, want)
		}
		expectRows(t, db, `SELECT late_rows FROM streamsql.views WHERE name = 'found'`, strconv.Itoa(late))
		all, perWindow := c.matches(ticks, math.MaxInt)
		expectSet(t, db, `SELECT * FROM `+c.clause, all)
		if c.within == math.MaxInt32 {
			return
		}
		mustExec(t, db, `ALTER STREAM s ADVANCE WATERMARK TO '1971-01-01'`)
		s.disturb(t, r)
		var counts []string
		for start, n := range perWindow {
			counts = append(counts, fmt.Sprint(timeText(start), " ", n))
		}
		expectSet(t, db, `SELECT * FROM found`, all)
		expectSet(t, db, `SELECT * FROM counted`, counts)
		expectRows(t, db, `SELECT sum(state_rows) FROM streamsql.views`, "0")
	})
}

// More rows and partial matches fall due at once than a step may take.
func TestPatternsCatchUpOverManySteps(t *testing.T) {
	db := openDurable(t, patient(engine.Config{}))
	mustExec(t, db.DB, `
		CREATE STREAM s (ts TIMESTAMP, k INT, WATERMARK FOR ts AS ts - INTERVAL '1 day');
		CREATE VIEW runs AS SELECT count(*) AS n, sum(length) AS total FROM s MATCH_RECOGNIZE (
			PARTITION BY k ORDER BY ts MEASURES count(*) AS length AFTER MATCH SKIP PAST LAST ROW PATTERN (a+) WITHIN INTERVAL '1 hour');
		INSERT INTO s SELECT TIMESTAMP '2020-01-01' + i % 7 * INTERVAL '1 second', i / 2 FROM generate_series(0, 139999) i`)
	db.restart()
	mustExec(t, db.DB, `ALTER STREAM s ADVANCE WATERMARK TO '2020-01-01 00:01'`)
	expectRows(t, db.DB, `SELECT state_rows FROM streamsql.views`, "70001")
	mustExec(t, db.DB, `ALTER STREAM s ADVANCE WATERMARK TO '2020-01-02'`)
	expectRows(t, db.DB, `SELECT * FROM runs`, "70000 140000")
	expectRows(t, db.DB, `SELECT state_rows FROM streamsql.views`, "1")
}

func TestPatternsInProcessingTime(t *testing.T) {
	var clock manualClock
	db := openDurable(t, engine.Config{Clock: clock.now, Tuning: tinySteps})
	mustExec(t, db.DB, `
		CREATE STREAM s (v INT);
		CREATE VIEW rises AS SELECT * FROM s MATCH_RECOGNIZE (
			ORDER BY proctime() MEASURES a.v AS low, b.v AS high AFTER MATCH SKIP PAST LAST ROW
			PATTERN (a b+) WITHIN INTERVAL '1 minute' DEFINE b AS v > PREV(v));
		INSERT INTO s VALUES (9), (3), (4), (7), (1), (2)`)
	expectRows(t, db.DB, `SELECT * FROM rises`, "3 7")
	clock.advance(time.Minute)
	mustExec(t, db.DB, `INSERT INTO s VALUES (5)`)
	db.crash(rand.New(rand.NewPCG(1, 1)))
	clock.advance(time.Second)
	expectRows(t, db.DB, `SELECT * FROM rises`, "3 7", "1 5")
	clock.advance(time.Minute)
	expectRows(t, db.DB, `SELECT state_rows FROM streamsql.views`, "0")
}

func TestPatternLimits(t *testing.T) {
	db := openTest(t, engine.Config{})
	for _, c := range []struct {
		rows         int
		clause, want string
	}{
		{100_002, `PATTERN (a b+ c) DEFINE a AS n = 1`, "more than 100000 rows"},
		{20, `PATTERN ((a | b)+ c) DEFINE c AS n < a.n`, "more than 1000 ways"},
		{5000, `PATTERN ((a b)+ c) DEFINE c AS n < 0`, "too many partial matches"},
	} {
		query := fmt.Sprintf(`SELECT * FROM generate_series(1, %d) n MATCH_RECOGNIZE (ORDER BY proctime() MEASURES count(*) AS total %s)`, c.rows, c.clause)
		if _, err := db.Exec(t.Context(), query); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.clause, err, c.want)
		}
	}
}
