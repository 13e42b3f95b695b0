package streamsql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// joinKind is a way to show which rows of relations l and r match.
type joinKind string

var joinKinds = []joinKind{"INNER", "LEFT", "RIGHT", "FULL", "semi", "anti", "mark"}

// query shows the given column of each side, with their keys and values.
func (k joinKind) query(l, r, column, on string) string {
	shown := fmt.Sprintf("l.%s AS a, l.k AS ak, l.v AS av", column)
	exists := fmt.Sprintf("EXISTS (SELECT 1 FROM %s r WHERE %s)", r, on)
	switch k {
	case "semi":
		return fmt.Sprintf("SELECT %s FROM %s l WHERE %s", shown, l, exists)
	case "anti":
		return fmt.Sprintf("SELECT %s FROM %s l WHERE NOT %s", shown, l, exists)
	case "mark":
		return fmt.Sprintf("SELECT %s, %s AS found FROM %s l", shown, exists, l)
	}
	return fmt.Sprintf("SELECT %s, r.%s AS b, r.k AS bk, r.v AS bv FROM %s l %s JOIN %s r ON %s", shown, column, l, k, r, on)
}

// joinCondition is SQL over l and r, with the same in Go.
type joinCondition struct {
	sql   string
	holds func(l, r event) bool
}

func sameKey(l, r event) bool { return l.k == r.k && l.k != "NULL" }

func valueIsLess(l, r event) bool { return l.v != nil && r.v != nil && *l.v < *r.v }

var joinConditions = []joinCondition{
	{"l.k = r.k", sameKey},
	{"l.k IS NOT DISTINCT FROM r.k", func(l, r event) bool { return l.k == r.k }},
	{"r.k = l.k AND l.v = r.v + 1", func(l, r event) bool { return sameKey(l, r) && l.v != nil && r.v != nil && *l.v == *r.v+1 }},
	{"l.k = r.k AND l.v < r.v", func(l, r event) bool { return sameKey(l, r) && valueIsLess(l, r) }},
	{"l.v < r.v", valueIsLess},
	{"l.k = r.k AND l.v > 1 AND r.v < 5", func(l, r event) bool { return sameKey(l, r) && l.v != nil && r.v != nil && *l.v > 1 && *r.v < 5 }},
	{"(l.k = r.k OR l.v IS NULL)", func(l, r event) bool { return sameKey(l, r) || l.v == nil }},
}

func oneOf[T any](r *rand.Rand, choices []T) T { return choices[r.IntN(len(choices))] }

// nestedLoops is a join by its definition.
type nestedLoops struct {
	kind    joinKind
	matches func(l, r event) bool
	// text writes the column that the query shows.
	text func(event) string
	// waits, if set, says whether a row of a side is not yet shown as unmatched.
	waits func(side int, e event) bool
}

func (n nestedLoops) rows(left, right []event) (rows []string) {
	const padding = "NULL NULL NULL"
	text := func(e event) string { return n.text(e) + " " + e.k + " " + intText(e.v) }
	waits := func(side int, e event) bool { return n.waits != nil && n.waits(side, e) }
	hasPairs, rightMatched := strings.ToUpper(string(n.kind)) == string(n.kind), make([]bool, len(right))
	for _, l := range left {
		matched := false
		for i, r := range right {
			if !n.matches(l, r) {
				continue
			}
			if matched, rightMatched[i] = true, true; hasPairs {
				rows = append(rows, text(l)+" "+text(r))
			}
		}
		endings := map[joinKind]string{"semi": "", "mark": " t"}
		if !matched {
			endings = map[joinKind]string{"LEFT": " " + padding, "FULL": " " + padding, "anti": "", "mark": " f"}
		}
		if ending, ok := endings[n.kind]; ok && (matched || !waits(0, l)) {
			rows = append(rows, text(l)+ending)
		}
	}
	for i, r := range right {
		if !rightMatched[i] && (n.kind == "RIGHT" || n.kind == "FULL") && !waits(1, r) {
			rows = append(rows, padding+" "+text(r))
		}
	}
	return rows
}

func eventTime(e event) string { return timeText(e.ts) }

// twoStreams is the streams s0 and s1 of a test.
type twoStreams [2]*partition

func newTwoStreams(t *testing.T, r *rand.Rand, db *DB) (streams twoStreams) {
	for i := range streams {
		streams[i] = &partition{delay: r.IntN(8), now: -30, watermark: noWatermark}
		mustExec(t, db, strings.Replace(createStream(streams[i].delay, ""), " s ", fmt.Sprintf(" s%d ", i), 1))
	}
	return streams
}

// write adds events to one stream or both, and sometimes moves a watermark.
func (streams twoStreams) write(t *testing.T, r *rand.Rand, db *DB) {
	for range 1 + r.IntN(2) {
		i := r.IntN(2)
		p := streams[i]
		p.now = max(p.now, streams[1-i].now-20)
		var rows []string
		for range 1 + r.IntN(8) {
			e := p.next(r)
			rows = append(rows, fmt.Sprintf("('%s', %s)", timeText(e.ts), e.values()))
		}
		if mustExec(t, db, fmt.Sprintf(`INSERT INTO s%d VALUES %s`, i, strings.Join(rows, ", "))); r.IntN(6) == 0 {
			streams.advance(t, db, i, p.now+r.IntN(10)-5)
		}
	}
}

func (streams twoStreams) advance(t *testing.T, db *DB, i, to int) {
	mustExec(t, db, fmt.Sprintf(`ALTER STREAM s%d ADVANCE WATERMARK TO '%s'`, i, timeText(to)))
	streams[i].watermark = max(streams[i].watermark, to)
}

func (p *partition) onTime() (events []event) {
	for _, e := range p.events {
		if e.ts >= e.watermark {
			events = append(events, e)
		}
	}
	return events
}

func expectNoState(t *testing.T, db *DB, view string) {
	t.Helper()
	mustExec(t, db, `FLUSH`)
	expectRows(t, db, `SELECT state_rows FROM streamsql.views WHERE name = '`+view+`'`, "0")
}
