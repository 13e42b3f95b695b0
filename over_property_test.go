package streamsql

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// orderedQuery is an overWindow or a topN.
type orderedQuery interface {
	query(from, partition string) string
	rows(events []event, key func(event) string, watermark int) []string
}

func byK(e event) string { return e.k }

func TestRankingOverChangingTable(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		queries := []orderedQuery{randomOver(r, true), randomOver(r, false), randomTop(r), randomTop(r)}
		mustExec(t, s.DB, `CREATE TABLE t (id INT PRIMARY KEY, ts TIMESTAMP, k TEXT, v INT)`)
		for i, q := range queries {
			t.Log(q.query("t", "k"))
			mustExec(t, s.DB, fmt.Sprintf(`CREATE VIEW v%d AS %s`, i, q.query("t", "k")))
		}
		changes, table := s.follow(t, queries[2].query("t", "k")), map[int]event{}
		spread := []int{3, 15, 60}[r.IntN(3)]
		for round := range 6 {
			var rows []string
			for _, id := range r.Perm(60)[:1+r.IntN(2)*r.IntN(25)] {
				e := randomEvent(r, r.IntN(spread))
				table[id], rows = e, append(rows, fmt.Sprintf("(%d, '%s', nullif('%s', 'NULL'), %s)", id, timeText(e.ts), e.k, intText(e.v)))
			}
			mustExec(t, s.DB, `INSERT INTO t VALUES `+strings.Join(rows, ", ")+
				` ON CONFLICT (id) DO UPDATE SET ts = excluded.ts, k = excluded.k, v = excluded.v`)
			if every, remainder := 2+r.IntN(30), r.IntN(2); r.IntN(3) == 0 {
				maps.DeleteFunc(table, func(id int, _ event) bool { return id%every == remainder })
				mustExec(t, s.DB, `DELETE FROM t WHERE id % $1 = $2`, every, remainder)
			}
			s.disturb(t, r)
			for i, q := range queries {
				want := q.rows(slices.Collect(maps.Values(table)), byK, math.MaxInt32)
				if expectSet(t, s.DB, fmt.Sprintf(`SELECT * FROM v%d`, i), want); round == 5 {
					expectSet(t, s.DB, q.query("t", "k"), want)
				}
				if i == 2 {
					changes.reach(t, want)
				}
			}
		}
		mustExec(t, s.DB, `DELETE FROM t; FLUSH`)
		expectRows(t, s.DB, `SELECT sum(state_rows) FROM streamsql.views`, "0")
	})
}

// insertEvents adds a few events to the stream s, and may move its watermark.
func insertEvents(t *testing.T, r *rand.Rand, db *DB, p *partition) {
	var rows []string
	for range 1 + r.IntN(24) {
		e := p.next(r)
		rows = append(rows, fmt.Sprintf("('%s', %s)", timeText(e.ts), e.values()))
	}
	if mustExec(t, db, `INSERT INTO s VALUES `+strings.Join(rows, ", ")); r.IntN(6) == 0 {
		to := p.now + r.IntN(10) - 5
		mustExec(t, db, `ALTER STREAM s ADVANCE WATERMARK TO $1`, timeText(to))
		p.watermark = max(p.watermark, to)
	}
}

func TestRankingOverDisorderedStream(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		p := &partition{delay: r.IntN(12), now: -30, watermark: noWatermark}
		first, latest := randomTop(r), randomTop(r)
		first.descending, latest.descending = false, true
		timed := []orderedQuery{randomOver(r, false), randomOver(r, false), first}
		mustExec(t, s.DB, createStream(p.delay, "")+`CREATE VIEW latest AS `+latest.query("s", "k"))
		for i, q := range timed {
			t.Log(q.query("s", "k"))
			mustExec(t, s.DB, fmt.Sprintf(`CREATE VIEW v%d AS %s; CREATE SINK s%[1]d FROM v%[1]d WITH (connector = 'blackhole', envelope = 'append')`,
				i, q.query("s", "k")))
		}
		var onTime []event
		for range 6 {
			insertEvents(t, r, s.DB, p)
			s.disturb(t, r)
			onTime = slices.DeleteFunc(slices.Clone(p.events), func(e event) bool { return e.ts < e.watermark })
			for i, q := range timed {
				expectSet(t, s.DB, fmt.Sprintf(`SELECT * FROM v%d`, i), q.rows(onTime, byK, p.watermark))
			}
			expectSet(t, s.DB, `SELECT * FROM latest`, latest.rows(p.events, byK, math.MaxInt32))
			expectRows(t, s.DB, `SELECT late_rows FROM streamsql.views WHERE name = 'v0'`, strconv.Itoa(len(p.events)-len(onTime)))
		}
		for _, q := range timed {
			expectSet(t, s.DB, q.query("s", "k"), q.rows(onTime, byK, math.MaxInt32))
		}
	})
}

func TestRankingOverWindows(t *testing.T) {
	const size, from = 20, `TUMBLE(s, ts, INTERVAL '20 seconds')`
	endOf := func(e event) int { return (e.ts+100*size)/size*size - 99*size }
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		p := &partition{delay: r.IntN(8), now: -30, watermark: noWatermark}
		queries, early, lateness := []orderedQuery{randomOver(r, true), randomTop(r)}, r.IntN(3) == 0, r.IntN(2)*r.IntN(15)
		options := fmt.Sprintf(`emit = '%s', allowed_lateness = '%ds'`, map[bool]string{true: "updates", false: "final"}[early], lateness)
		mustExec(t, s.DB, createStream(p.delay, ""))
		for i, q := range queries {
			query := q.query(from, []string{"k, window_end", "window_start, k"}[r.IntN(2)])
			t.Log(options, query)
			mustExec(t, s.DB, fmt.Sprintf(`CREATE VIEW v%d WITH (%s) AS %s`, i, options, query))
		}
		for round := range 5 {
			if insertEvents(t, r, s.DB, p); round == 4 {
				mustExec(t, s.DB, `ALTER STREAM s ADVANCE WATERMARK TO '1971-01-01'`)
				p.watermark = math.MaxInt32
			}
			s.disturb(t, r)
			shown := slices.DeleteFunc(slices.Clone(p.events), func(e event) bool {
				return e.watermark >= endOf(e)+lateness || !early && endOf(e) > p.watermark
			})
			for i, q := range queries {
				want := q.rows(shown, func(e event) string { return fmt.Sprint(endOf(e), e.k) }, math.MaxInt32)
				expectSet(t, s.DB, fmt.Sprintf(`SELECT * FROM v%d`, i), want)
			}
		}
		expectRows(t, s.DB, `SELECT sum(state_rows), sum(state_bytes) FROM streamsql.views`, "0 0")
	})
}

// The events' times count up, so the order of their arrival is that of ts.
func TestRankingOverProcessingTime(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		w := randomOver(r, false)
		for i := range w.calls {
			if c := &w.calls[i]; c.unit == "RANGE" {
				c.unit = "ROWS"
			}
		}
		top := randomTop(r)
		byClock := func(q orderedQuery) string {
			return strings.Replace(q.query("s", "k"), "ORDER BY ts", "ORDER BY proctime()", 1)
		}
		t.Log(byClock(w), byClock(top))
		mustExec(t, s.DB, createStream(0, "")+`CREATE VIEW w AS `+byClock(w)+`; CREATE VIEW top AS `+byClock(top))
		var events []event
		for range 4 {
			var rows []string
			for range 1 + r.IntN(12) {
				e := randomEvent(r, len(events))
				events, rows = append(events, e), append(rows, fmt.Sprintf("('%s', %s)", timeText(e.ts), e.values()))
			}
			mustExec(t, s.DB, `INSERT INTO s VALUES `+strings.Join(rows, ", "))
			s.disturb(t, r)
			expectSet(t, s.DB, `SELECT * FROM w`, w.rows(events, byK, len(events)))
			expectSet(t, s.DB, `SELECT * FROM top`, top.rows(events, byK, len(events)))
		}
		expectSet(t, s.DB, byClock(w), w.rows(events, byK, math.MaxInt32))
	})
}

// The rows of a stream are sifted by their sort keys, and those of a table are all kept.
func TestRankingOfStreamAgreesWithTable(t *testing.T) {
	orders := []string{`v`, `v DESC`, `v NULLS FIRST, word DESC`, `word`, `word DESC NULLS LAST, v`, `v > 2, x DESC`, `x`, `k`}
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		const columns = `k INT, v INT, word TEXT, x DOUBLE PRECISION, data BYTEA`
		mustExec(t, s.DB, `CREATE STREAM s (`+columns+`); CREATE TABLE t (id INT PRIMARY KEY, `+columns+`)`)
		const views = 5
		for i := range views {
			call := fmt.Sprintf(`%s() OVER (PARTITION BY k ORDER BY %s)`,
				[]string{"row_number", "row_number", "row_number", "rank", "dense_rank"}[i], orders[r.IntN(len(orders))])
			for _, from := range []string{"s", "t"} {
				mustExec(t, s.DB, fmt.Sprintf(`CREATE VIEW %s%d AS SELECT k, v, word, x, data%s FROM (SELECT *, %s AS place FROM (SELECT k, v, word, x, data FROM %[1]s WHERE v IS DISTINCT FROM 2 OR x < 1) a) b
					WHERE place BETWEEN %[5]d AND %d`, from, i, []string{", place", ""}[i%2], call, 1+i/2, []int{16, 1, 4, 20, 3}[i]))
			}
		}
		maybe := func(values ...string) string { return append(values, "NULL")[r.IntN(len(values)+1)] }
		for round := range 5 {
			var rows, numbered []string
			for range 1 + r.IntN(2)*r.IntN(120) {
				row := strings.Join([]string{
					maybe("1", "1", "1", strconv.Itoa(r.IntN(9))), maybe("2", strconv.Itoa(r.IntN(50)-9)),
					maybe(`''`, `'a'`, fmt.Sprintf(`'a long shared start %d'`, r.IntN(9))), maybe(`'NaN'`, `-1.5`, `0`), maybe(`'\x0001'`),
				}, ", ")
				for range 1 + r.IntN(2)*r.IntN(3) {
					rows, numbered = append(rows, "("+row+")"), append(numbered, fmt.Sprintf("(%d, %s)", 1000*round+len(rows), row))
				}
			}
			mustExec(t, s.DB, `INSERT INTO s VALUES `+strings.Join(rows, ", ")+`; INSERT INTO t VALUES `+strings.Join(numbered, ", "))
			s.disturb(t, r)
			for i := range views {
				expectSet(t, s.DB, fmt.Sprint(`TABLE s`, i), mustQuery(t, s.DB, fmt.Sprint(`TABLE t`, i)))
			}
		}
	})
}
