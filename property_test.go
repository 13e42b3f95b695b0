package streamsql

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestViewsOverChangingTable(t *testing.T) {
	const byKey = `SELECT k, ` + aggregatesSQL + ` FROM t GROUP BY k`
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		db := s.DB
		mustExec(t, db, `
			CREATE TABLE t (id INT PRIMARY KEY, k TEXT, v INT, f DOUBLE PRECISION);
			CREATE VIEW by_key AS `+byKey+`;
			CREATE VIEW overall AS SELECT `+aggregatesSQL+` FROM t WHERE k <> 'a';
			CREATE VIEW sizes AS SELECT n, count(*) AS keys FROM by_key GROUP BY n HAVING n > 1;
			CREATE VIEW pairs AS SELECT DISTINCT k, v FROM t`)
		changes, table := s.follow(t, `SELECT * FROM by_key`), map[int]event{}
		for round := range 25 {
			for range 1 + r.IntN(3) {
				mustExec(t, db, changeAtRandom(r, table))
			}
			s.disturb(t, r)
			groups, others, pairs, sizes := map[string][]event{}, []event{}, map[string]bool{}, map[int]int{}
			for _, e := range table {
				groups[e.k], pairs[e.k+" "+intText(e.v)] = append(groups[e.k], e), true
				if e.k != "a" && e.k != "NULL" {
					others = append(others, e)
				}
			}
			var histogram []string
			for _, g := range groups {
				sizes[len(g)]++
			}
			for n, keys := range sizes {
				if n > 1 {
					histogram = append(histogram, fmt.Sprint(n, keys))
				}
			}
			expectSet(t, db, `SELECT * FROM by_key`, grouped(groups))
			expectSet(t, db, byKey, grouped(groups))
			expectSet(t, db, `SELECT * FROM overall`, grouped(map[string][]event{"": others}))
			expectSet(t, db, `SELECT * FROM sizes`, histogram)
			expectSet(t, db, `SELECT * FROM pairs`, slices.Collect(maps.Keys(pairs)))
			changes.reach(t, grouped(groups))
			if round == 12 {
				mustExec(t, db, `CREATE VIEW newcomer AS `+byKey)
			}
			if round >= 12 {
				expectSet(t, db, `SELECT * FROM newcomer`, grouped(groups))
			}
		}
		mustExec(t, db, `DELETE FROM t; FLUSH`)
		expectRows(t, db, `SELECT name, state_rows FROM streamsql.views WHERE state_rows > 0`, "overall 1")
	})
}

// changeAtRandom changes table, and returns the statement that does the same.
func changeAtRandom(r *rand.Rand, table map[int]event) string {
	const ids = 40
	switch id, remainder := r.IntN(ids), r.IntN(3); r.IntN(7) {
	case 0:
		maps.DeleteFunc(table, func(id int, _ event) bool { return id%3 == remainder })
		return fmt.Sprintf(`DELETE FROM t WHERE id %% 3 = %d`, remainder)
	case 1:
		delete(table, id)
		return fmt.Sprintf(`DELETE FROM t WHERE id = %d`, id)
	case 2:
		for id, e := range table {
			if e.v != nil && *e.v > remainder {
				table[id] = event{k: "b", v: new(*e.v - 2), f: e.f}
			}
		}
		return fmt.Sprintf(`UPDATE t SET k = 'b', v = v - 2 WHERE v > %d`, remainder)
	}
	var rows []string
	replace := r.IntN(3) > 0
	for _, id := range r.Perm(ids)[:1+r.IntN(15)] {
		e := randomEvent(r, 0)
		if _, taken := table[id]; replace || !taken {
			table[id] = e
		}
		rows = append(rows, fmt.Sprintf("(%d, %s)", id, e.values()))
	}
	action := `NOTHING`
	if replace {
		action = `UPDATE SET k = excluded.k, v = excluded.v, f = excluded.f`
	}
	return fmt.Sprintf(`INSERT INTO t VALUES %s ON CONFLICT (id) DO %s`, strings.Join(rows, ", "), action)
}

// partition makes events that are mostly in order, and tracks their watermark.
type partition struct {
	delay, now, watermark int
	events                []event
}

func (p *partition) next(r *rand.Rand) event {
	if p.now += r.IntN(3); r.IntN(30) == 0 {
		p.now += 40
	}
	e := randomEvent(r, p.now)
	if r.IntN(3) == 0 {
		e.ts -= r.IntN(25)
	}
	e.watermark, p.watermark = p.watermark, max(p.watermark, e.ts-p.delay)
	p.events = append(p.events, e)
	return e
}

func createStream(delay int, with string) string {
	return fmt.Sprintf(`CREATE STREAM s (ts TIMESTAMP, k TEXT, v INT, f DOUBLE PRECISION,
		WATERMARK FOR ts AS ts - INTERVAL '%d seconds') %s;`, delay, with)
}

func (w windowing) query() string {
	return fmt.Sprintf(`SELECT window_start, window_end, k, %s FROM %s GROUP BY window_start, window_end, k`, aggregatesSQL, w.from())
}

func (w windowing) createView(name string) string {
	return fmt.Sprintf(`CREATE VIEW %s WITH (%s) AS %s;`, name, w.options(), w.query())
}

func windowRows(groups []windowGroup) []string {
	byKey := map[string][]event{}
	for _, g := range groups {
		byKey[fmt.Sprint(timeText(g.start), " ", timeText(g.end), " ", g.k)] = g.events
	}
	return grouped(byKey)
}

// totalsBy returns "bound count" for windows that are grouped once more.
func totalsBy(groups []windowGroup, bound func(windowGroup) int) (rows []string) {
	totals := map[int]int{}
	for _, g := range groups {
		totals[bound(g)] += len(g.events)
	}
	for at, n := range totals {
		rows = append(rows, fmt.Sprint(timeText(at), " ", n))
	}
	return rows
}

func TestWindowsOverDisorderedStream(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		db := s.DB
		w, p := randomWindowing(r), &partition{delay: r.IntN(8), now: -30, watermark: noWatermark}
		t.Log(w.createView("w"))
		mustExec(t, db, createStream(p.delay, "")+w.createView("w")+`
			CREATE VIEW by_end AS SELECT window_end, sum(n) FROM w GROUP BY window_end;
			CREATE VIEW by_start AS SELECT window_start, sum(n) FROM w GROUP BY window_start;
			CREATE VIEW stacked AS SELECT window_end, sum(n), min(n), count(DISTINCT n)
				FROM HOP(w, window_start, INTERVAL '10 seconds', INTERVAL '30 seconds') GROUP BY window_end`)
		changes := s.follow(t, `SELECT * FROM w`)
		for range 20 {
			var rows []string
			for range 1 + r.IntN(12) {
				e := p.next(r)
				rows = append(rows, fmt.Sprintf("('%s', %s)", timeText(e.ts), e.values()))
			}
			if mustExec(t, db, `INSERT INTO s VALUES `+strings.Join(rows, ", ")); r.IntN(6) == 0 {
				to := p.now + r.IntN(10) - 5
				mustExec(t, db, `ALTER STREAM s ADVANCE WATERMARK TO $1`, timeText(to))
				p.watermark = max(p.watermark, to)
			}
			s.disturb(t, r)
			groups, late := w.groups(p.events, p.watermark)
			expectSet(t, db, `SELECT * FROM w`, windowRows(groups))
			expectRows(t, db, `SELECT late_rows FROM streamsql.views WHERE name = 'w'`, strconv.Itoa(late))
			changes.reach(t, windowRows(groups))
			if !w.updates {
				expectSet(t, db, `SELECT * FROM by_end`, totalsBy(groups, func(g windowGroup) int { return g.end }))
			}
		}
		groups, _ := w.groups(p.events, p.watermark)
		mustExec(t, db, w.createView("newcomer"))
		s.disturb(t, r)
		expectSet(t, db, `SELECT * FROM newcomer`, windowRows(groups))

		// Sessions of other keys may still be open, so only now is all of it known.
		mustExec(t, db, `ALTER STREAM s ADVANCE WATERMARK TO '1971-01-01'`)
		s.disturb(t, r)
		groups, _ = w.groups(p.events, math.MaxInt32)
		expectSet(t, db, `SELECT * FROM w`, windowRows(groups))
		expectSet(t, db, `SELECT * FROM by_end`, totalsBy(groups, func(g windowGroup) int { return g.end }))
		expectSet(t, db, `SELECT * FROM by_start`, totalsBy(groups, func(g windowGroup) int { return g.start }))
		expectSet(t, db, `SELECT * FROM stacked`, stackedRows(groups))
		expectSet(t, db, `SELECT * FROM newcomer`, windowRows(groups))
		expectRows(t, db, `SELECT sum(state_rows), sum(state_bytes) FROM streamsql.views`, "0 0")

		w.lateness = 0
		groups, _ = w.groups(p.events, math.MaxInt32)
		expectSet(t, db, w.query(), windowRows(groups))
	})
}

// stackedRows is the view stacked, over the given windows.
func stackedRows(groups []windowGroup) (rows []string) {
	sizes := map[int][]int{}
	for _, g := range groups {
		for end := g.start + 1; end <= g.start+30; end++ {
			if end%10 == 0 {
				sizes[end] = append(sizes[end], len(g.events))
			}
		}
	}
	for end, ns := range sizes {
		rows = append(rows, fmt.Sprint(timeText(end), " ", sumText(ns), " ", slices.Min(ns), len(distinct(ns))))
	}
	return rows
}

// Each file has a watermark of its own, so no race between them decides lateness.
func TestWindowsOverFiles(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		db := s.DB
		w, delay, dir := randomWindowing(r), r.IntN(8), t.TempDir()
		var events []event
		for file := range 1 + r.IntN(4) {
			p, lines := &partition{delay: delay, now: r.IntN(100), watermark: noWatermark}, "ts,k,v,f\n"
			for range r.IntN(80) {
				e := p.next(r)
				lines += fmt.Sprintf("%s,%s,%s,%g\n", timeText(e.ts), e.k, intText(e.v), e.f)
			}
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(file, ".csv")), []byte(lines), 0o600); err != nil {
				t.Fatal(err)
			}
			events = append(events, p.events...)
		}
		with := fmt.Sprintf(`WITH (connector = 'file', path = '%s/*.csv', format = 'csv', null = 'NULL')`, filepath.ToSlash(dir))
		mustExec(t, db, createStream(delay, with)+w.createView("w"))
		for range 10 {
			time.Sleep(time.Duration(r.IntN(2000)) * time.Microsecond)
			s.disturb(t, r)
		}
		groups, late := w.groups(events, math.MaxInt32)
		expectSet(t, db, `SELECT * FROM w`, windowRows(groups))
		expectRows(t, db, `SELECT status, late_rows FROM streamsql.views`, fmt.Sprint("finished ", late))
	})
}
