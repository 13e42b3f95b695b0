package streamsql

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/window"
)

func TestJoinsOverChangingTables(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		on, names := oneOf(r, joinConditions), [2]string{"t", oneOf(r, []string{"u", "u", "t"})}
		oracle := nestedLoops{kind: oneOf(r, joinKinds), matches: on.holds, text: func(e event) string { return e.k }}
		query, tables := oracle.kind.query(names[0], names[1], "k", on.sql), map[string]map[int]event{"t": {}, "u": {}}
		t.Log(query)
		mustExec(t, s.DB, `
			CREATE TABLE t (id INT PRIMARY KEY, k TEXT, v INT, f DOUBLE PRECISION);
			CREATE TABLE u (id INT PRIMARY KEY, k TEXT, v INT, f DOUBLE PRECISION);
			CREATE VIEW joined AS `+query+`;
			CREATE VIEW stacked AS SELECT count(*) FROM (`+query+`) j JOIN u ON u.v = j.av`)
		changes := s.follow(t, query)
		for range 5 {
			for range 1 + r.IntN(3) {
				name := oneOf(r, names[:])
				mustExec(t, s.DB, strings.Replace(changeAtRandom(r, tables[name]), " t ", " "+name+" ", 1))
			}
			s.disturb(t, r)
			want, stacked := oracle.rows(slices.Collect(maps.Values(tables[names[0]])), slices.Collect(maps.Values(tables[names[1]]))), 0
			for _, row := range want {
				for _, e := range tables["u"] {
					if e.v != nil && intText(e.v) == strings.Fields(row)[2] {
						stacked++
					}
				}
			}
			expectSet(t, s.DB, `TABLE joined`, want)
			expectSet(t, s.DB, query, want)
			expectRows(t, s.DB, `TABLE stacked`, fmt.Sprint(stacked))
			changes.reach(t, want)
		}
		mustExec(t, s.DB, `DELETE FROM t; DELETE FROM u`)
		expectNoState(t, s.DB, "joined")
	})
}

func TestJoinsOverIntervals(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		streams, on := newTwoStreams(t, r, s.DB), oneOf(r, joinConditions)
		// A right row is at most reach[0] later than a left one, and at most reach[1] earlier.
		reach := [2]int{r.IntN(12) - 3, r.IntN(12) - 3}
		freed := oneOf(r, [][2]bool{{true, true}, {true, true}, {true, true}, {true, true}, {true, false}, {false, true}, {}})
		for side, names := range [][2]string{{"l", "r"}, {"r", "l"}} {
			if form := oneOf(r, []string{
				"%[2]s.ts <= %[1]s.ts + INTERVAL '%[3]d seconds'", "%[1]s.ts >= %[2]s.ts - INTERVAL '%[3]d seconds'",
				"%[2]s.ts - %[1]s.ts <= INTERVAL '%[3]d seconds'",
			}); freed[side] {
				on.sql += " AND " + fmt.Sprintf(form, names[0], names[1], reach[side])
			}
		}
		oracle := nestedLoops{kind: oneOf(r, joinKinds), text: eventTime, matches: func(l, r event) bool {
			return on.holds(l, r) && (!freed[0] || r.ts-l.ts <= reach[0]) && (!freed[1] || l.ts-r.ts <= reach[1])
		}}
		atEnd, query := oracle, oracle.kind.query("s0", "s1", "ts", on.sql)
		oracle.waits = func(side int, e event) bool { return freed[side] && e.ts+reach[side] >= streams[1-side].watermark }
		t.Log(query)
		mustExec(t, s.DB, `CREATE VIEW joined AS `+query)
		if freed[0] && freed[1] {
			mustExec(t, s.DB, `CREATE VIEW stacked AS SELECT window_end, count(*) FROM TUMBLE(joined, a, INTERVAL '5 seconds') GROUP BY window_end`)
		}
		check := func() {
			inputs := [2][]event{streams[0].events, streams[1].events}
			for side := range inputs {
				if freed[1-side] {
					inputs[side] = streams[side].onTime()
				}
			}
			expectSet(t, s.DB, `TABLE joined`, oracle.rows(inputs[0], inputs[1]))
			all := atEnd.rows(inputs[0], inputs[1])
			if expectSet(t, s.DB, query, all); freed[0] && freed[1] {
				expectSet(t, s.DB, `TABLE stacked`, closedCounts(all, inputs[0], min(streams[0].watermark, streams[1].watermark-reach[0])))
			}
		}
		for range 10 {
			streams.write(t, r, s.DB)
			s.disturb(t, r)
			check()
		}
		streams.advance(t, s.DB, 0, 10_000)
		streams.advance(t, s.DB, 1, 10_000)
		if check(); freed[0] && freed[1] {
			expectNoState(t, s.DB, "joined")
		}
	})
}

// closedCounts counts rows, which start with the time of an event, in the windows of five
// seconds that a watermark has closed.
func closedCounts(rows []string, events []event, watermark int) (counts []string) {
	ends, totals := map[string]int{}, map[int]int{}
	for _, e := range events {
		ends[eventTime(e)] = int(window.FloorDiv(int64(e.ts), 5))*5 + 5
	}
	for _, row := range rows {
		if end, ok := ends[strings.Join(strings.Fields(row)[:2], " ")]; ok && end <= watermark {
			totals[end]++
		}
	}
	for end, n := range totals {
		counts = append(counts, fmt.Sprint(timeText(end), " ", n))
	}
	return counts
}

func TestJoinsOverWindows(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		streams, on, size := newTwoStreams(t, r, s.DB), oneOf(r, joinConditions), oneOf(r, []int{4, 8})
		isGrouped, updates := r.IntN(2) == 0, r.IntN(2) == 0
		from := func(stream string) string {
			windows := fmt.Sprintf("HOP(%s, ts, INTERVAL '4 seconds', INTERVAL '%d seconds')", stream, size)
			if isGrouped {
				return "(SELECT window_start, window_end, k, max(v) AS v FROM " + windows + " GROUP BY window_start, window_end, k)"
			}
			return "(SELECT * FROM " + windows + ")"
		}
		same := oneOf(r, []string{"l.window_end = r.window_end", "l.window_start = r.window_start", "l.window_start = r.window_start AND l.window_end = r.window_end"})
		oracle := nestedLoops{kind: oneOf(r, joinKinds), text: eventTime, matches: func(l, r event) bool { return l.ts == r.ts && on.holds(l, r) }}
		if !isGrouped || !updates {
			oracle.waits = func(side int, e event) bool { return e.ts > streams[1-side].watermark }
		}
		query, options := oracle.kind.query(from("s0"), from("s1"), "window_end", same+" AND "+on.sql), ""
		if t.Log(query, updates); updates {
			options = `WITH (emit = 'updates')`
		}
		mustExec(t, s.DB, `CREATE VIEW joined `+options+` AS `+query)
		for round := range 10 {
			if streams.write(t, r, s.DB); round == 9 {
				streams.advance(t, s.DB, 0, 10_000)
				streams.advance(t, s.DB, 1, 10_000)
			}
			s.disturb(t, r)
			var inputs [2][]event
			for side, p := range streams {
				if inputs[side] = inWindows(p.events, size); isGrouped {
					inputs[side] = slices.DeleteFunc(greatestOfEach(inputs[side]), func(e event) bool { return !updates && e.ts > p.watermark })
				}
			}
			expectSet(t, s.DB, `TABLE joined`, oracle.rows(inputs[0], inputs[1]))
		}
		expectNoState(t, s.DB, "joined")
	})
}

// inWindows returns a copy of each event for the windows, four seconds apart, for which it
// is on time. Its time is the window's end.
func inWindows(events []event, size int) (copies []event) {
	for _, e := range events {
		for end := int(window.FloorDiv(int64(e.ts), 4))*4 + 4; end-size <= e.ts; end += 4 {
			if end > e.watermark {
				copies = append(copies, event{ts: end, k: e.k, v: e.v})
			}
		}
	}
	return copies
}

func greatestOfEach(events []event) []event {
	groups := map[string]event{}
	for _, e := range events {
		if key := fmt.Sprint(e.ts, e.k); groups[key].v == nil || valueIsLess(groups[key], e) {
			groups[key] = e
		}
	}
	return slices.Collect(maps.Values(groups))
}

func TestAsOfJoinOverDisorderedStreams(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		streams, kind, symbol := newTwoStreams(t, r, s.DB), oneOf(r, []string{"", "LEFT"}), oneOf(r, []string{"<", "<=", ">", ">="})
		query := fmt.Sprintf(`SELECT l.ts AS a, l.k, r.ts AS b, r.v FROM s0 l ASOF %s JOIN s1 r ON l.k = r.k AND r.ts %s l.ts`, kind, symbol)
		t.Log(query)
		mustExec(t, s.DB, `CREATE VIEW joined AS `+query+`;
			CREATE VIEW stacked AS SELECT window_end, count(*) FROM TUMBLE(joined, a, INTERVAL '5 seconds') GROUP BY window_end`)
		for range 12 {
			streams.write(t, r, s.DB)
			s.disturb(t, r)
			var now, atEnd []string
			earliest := min(streams[0].watermark, streams[1].watermark)
			for _, l := range streams[0].onTime() {
				version, row := nearestVersion(l, streams[1].onTime(), symbol), eventTime(l)+" "+l.k+" NULL NULL"
				if version != nil {
					row = fmt.Sprint(eventTime(l), " ", l.k, " ", eventTime(*version), " ", intText(version.v))
				} else if kind == "" && (symbol[0] == '<' || l.k == "NULL") {
					continue
				}
				if version != nil || kind == "LEFT" {
					atEnd = append(atEnd, row)
				}
				if l.ts < min(streams[0].watermark, streams[1].watermark) && (symbol[0] == '<' || version != nil && version.ts < streams[1].watermark) {
					now = append(now, row)
				} else {
					earliest = min(earliest, l.ts)
				}
			}
			expectSet(t, s.DB, `TABLE joined`, now)
			expectSet(t, s.DB, query, atEnd)
			expectSet(t, s.DB, `TABLE stacked`, closedCounts(atEnd, streams[0].events, earliest))
		}
	})
}

// nearestVersion breaks ties by v, with NULL as the greatest.
func nearestVersion(l event, versions []event, symbol string) *event {
	versions = slices.DeleteFunc(versions, func(r event) bool {
		return !sameKey(l, r) || !map[string]bool{"<": r.ts < l.ts, "<=": r.ts <= l.ts, ">": r.ts > l.ts, ">=": r.ts >= l.ts}[symbol]
	})
	if len(versions) == 0 {
		return nil
	}
	order := func(a, b event) int { return cmp.Or(a.ts-b.ts, *cmp.Or(a.v, new(99))-*cmp.Or(b.v, new(99))) }
	if symbol[0] == '<' {
		return new(slices.MaxFunc(versions, order))
	}
	return new(slices.MinFunc(versions, order))
}

func TestLookupJoinOverChangingTable(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		on, table, p := oneOf(r, joinConditions), map[int]event{}, &partition{now: -30, watermark: noWatermark}
		oracle := nestedLoops{kind: oneOf(r, joinKinds[:2]), matches: on.holds, text: func(e event) string { return e.k }}
		query := oracle.kind.query("s", oneOf(r, []string{"t", "copy"})+" FOR SYSTEM_TIME AS OF proctime()", "k", on.sql)
		t.Log(query)
		mustExec(t, s.DB, createStream(0, "")+`
			CREATE TABLE t (id INT PRIMARY KEY, k TEXT, v INT, f DOUBLE PRECISION);
			CREATE VIEW copy AS TABLE t;
			CREATE VIEW joined AS `+query)
		var want []string
		for range 3 {
			var script []string
			for range 1 + r.IntN(3) {
				script = append(script, changeAtRandom(r, table))
				var rows []string
				for range 1 + r.IntN(20) {
					e := p.next(r)
					rows = append(rows, fmt.Sprintf("('%s', %s)", timeText(e.ts), e.values()))
					want = append(want, oracle.rows([]event{e}, slices.Collect(maps.Values(table)))...)
				}
				script = append(script, `INSERT INTO s VALUES `+strings.Join(rows, ", "))
			}
			mustExec(t, s.DB, strings.Join(script, ";"))
			s.disturb(t, r)
			expectSet(t, s.DB, `TABLE joined`, want)
			expectSet(t, s.DB, query, oracle.rows(p.events, slices.Collect(maps.Values(table))))
		}
		mustExec(t, s.DB, `DELETE FROM t`)
		expectNoState(t, s.DB, "joined")
	})
}
