package streamsql

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// This file computes window functions over events by their definitions, a row at a time.

// overWindow is PARTITION BY k ORDER BY ts, with some calls.
type overWindow struct {
	descending bool
	calls      []overCall
}

// overCall has a frame from start to end, which may be unbounded.
type overCall struct {
	name, unit    string
	n, start, end int
}

const unbounded = 1000

var (
	rankings     = []string{"row_number", "rank", "dense_rank"}
	endingCalls  = append([]string{"lag", "lead", "first_value", "last_value", "nth_value", "sum", "min", "count", "kinds"}, rankings...)
	allOverCalls = append([]string{"ntile", "cume_dist"}, endingCalls...)
)

// randomOver returns calls whose frames end, unless it is told that they need not.
func randomOver(r *rand.Rand, endless bool) (w overWindow) {
	names, offsets := endingCalls, []int{-unbounded, -unbounded, -7, -3, -1, 0, 0, 0, 1, 4}
	if endless {
		names, w.descending = allOverCalls, r.IntN(2) == 0
	}
	for range 1 + r.IntN(3) {
		c := overCall{name: names[r.IntN(len(names))], unit: []string{"ROWS", "RANGE", "GROUPS"}[r.IntN(3)], n: 1 + r.IntN(3)}
		if c.start, c.end = offsets[r.IntN(len(offsets))], offsets[2+r.IntN(len(offsets)-2)]; endless && r.IntN(5) == 0 {
			c.end = unbounded
		}
		if endless && r.IntN(8) == 0 {
			c.name, c.start, c.end = "min", -unbounded, unbounded
		}
		if cmp.Compare(c.start, 0) > cmp.Compare(c.end, 0) {
			c.start, c.end = c.end, c.start
		}
		w.calls = append(w.calls, c)
	}
	return w
}

func (c overCall) edge(offset int) string {
	side, distance := " FOLLOWING", strconv.Itoa(max(offset, -offset))
	switch {
	case offset == 0:
		return "CURRENT ROW"
	case distance == strconv.Itoa(unbounded):
		distance = "UNBOUNDED"
	case c.unit == "RANGE":
		distance = "'" + distance + " seconds'"
	}
	if offset < 0 {
		side = " PRECEDING"
	}
	return distance + side
}

func (c overCall) sql() string {
	call := cmp.Or(map[string]string{
		"lag": "lag(v, N, -9)", "lead": "lead(v, N)", "first_value": "first_value(v)", "last_value": "last_value(v)",
		"nth_value": "nth_value(v, N)", "sum": "sum(v)", "min": "min(v) FILTER (WHERE v > 0)", "count": "count(*)",
		"kinds": "count(DISTINCT v)", "ntile": "ntile(N)",
	}[c.name], c.name+"()")
	call = fmt.Sprintf("%s OVER (w %s BETWEEN %s AND %s)", strings.Replace(call, " N", " "+strconv.Itoa(c.n), 1), c.unit, c.edge(c.start), c.edge(c.end))
	if c.name == "cume_dist" {
		return "floor(" + call + " * 997.3)::int"
	}
	return strings.Replace(call, "(N)", fmt.Sprintf("(%d)", c.n), 1)
}

// query selects ts, k, v and the calls.
func (w overWindow) query(from, partition string) string {
	items, order := "ts, k, v", "ts"
	for i, c := range w.calls {
		items += fmt.Sprintf(", %s AS c%d", c.sql(), i)
	}
	if w.descending {
		order += " DESC"
	}
	return fmt.Sprintf(`SELECT %s FROM %s WINDOW w AS (PARTITION BY %s ORDER BY %s)`, items, from, partition, order)
}

// overRow is an event in its partition.
type overRow struct {
	event
	// at says where the row is, in each unit of a frame.
	at map[string]int
}

func (w overWindow) partitions(events []event, key func(event) string) map[string][]overRow {
	sign := 1
	if w.descending {
		sign = -1
	}
	valueOf := func(e event) int { return *cmp.Or(e.v, new(math.MaxInt)) }
	all := map[string][]overRow{}
	for _, e := range slices.SortedFunc(slices.Values(events), func(a, b event) int {
		return cmp.Or(sign*(a.ts-b.ts), cmp.Compare(valueOf(a), valueOf(b)))
	}) {
		rows, group := all[key(e)], 0
		if n := len(rows); n > 0 {
			if group = rows[n-1].at["GROUPS"]; rows[n-1].ts != e.ts {
				group++
			}
		}
		all[key(e)] = append(rows, overRow{e, map[string]int{"ROWS": len(rows), "RANGE": sign * e.ts, "GROUPS": group}})
	}
	return all
}

// rows returns the answer's rows, but for those that need a time from the watermark on.
func (w overWindow) rows(events []event, key func(event) string, watermark int) (lines []string) {
	for _, rows := range w.partitions(events, key) {
		for i, row := range rows {
			line, ready := fmt.Sprint(timeText(row.ts), " ", row.k, " ", intText(row.v)), row.ts < watermark
			for _, c := range w.calls {
				line, ready = line+" "+c.value(rows, i), ready && (watermark == math.MaxInt32 || c.isReady(rows, i, watermark))
			}
			if ready {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func (c overCall) isReady(rows []overRow, i, watermark int) bool {
	switch {
	case c.name == "lead":
		c.unit, c.end = "ROWS", c.n
	case c.name == "lag" || slices.Contains(rankings, c.name) || c.end <= 0:
		return true
	}
	if c.unit == "RANGE" {
		return rows[i].ts+c.end < watermark
	}
	return slices.ContainsFunc(rows, func(o overRow) bool { return o.at[c.unit] == rows[i].at[c.unit]+c.end && o.ts < watermark })
}

func (c overCall) value(rows []overRow, i int) string {
	var (
		frame           []overRow
		values          []int
		before, through int
	)
	for _, o := range rows {
		if d := o.at[c.unit] - rows[i].at[c.unit]; (c.start == -unbounded || d >= c.start) && (c.end == unbounded || d <= c.end) {
			if frame = append(frame, o); o.v != nil {
				values = append(values, *o.v)
			}
		}
		if d := o.at["RANGE"] - rows[i].at["RANGE"]; d < 0 {
			before, through = before+1, through+1
		} else if d == 0 {
			through++
		}
	}
	pick := func(rows []overRow, i int, otherwise string) string {
		if i < 0 || i >= len(rows) {
			return otherwise
		}
		return intText(rows[i].v)
	}
	// Tiles are dealt a row each in turn, and then take their rows in order.
	var tiles []int
	for n := range rows {
		tiles = append(tiles, n%c.n+1)
	}
	slices.Sort(tiles)
	least := "NULL"
	if positive := slices.DeleteFunc(slices.Clone(values), func(v int) bool { return v <= 0 }); len(positive) > 0 {
		least = strconv.Itoa(slices.Min(positive))
	}
	return fmt.Sprint(map[string]any{
		"row_number": i + 1, "rank": before + 1, "dense_rank": rows[i].at["GROUPS"] + 1, "ntile": tiles[i],
		"cume_dist": int(float64(through) / float64(len(rows)) * 997.3),
		"lag":       pick(rows, i-c.n, "-9"), "lead": pick(rows, i+c.n, "NULL"), "first_value": pick(frame, 0, "NULL"),
		"last_value": pick(frame, len(frame)-1, "NULL"), "nth_value": pick(frame, c.n-1, "NULL"),
		"sum": sumText(values), "min": least, "count": len(frame), "kinds": len(distinct(values)),
	}[c.name])
}

// topN is the rows whose one ranking is in a range.
type topN struct {
	overWindow
	from, to int
	numbered bool
}

func randomTop(r *rand.Rand) topN {
	call := overCall{name: rankings[r.IntN(5)%3], unit: "ROWS", n: 1}
	t := topN{overWindow: overWindow{r.IntN(2) == 0, []overCall{call}}, from: 1 + r.IntN(2)*r.IntN(4), numbered: r.IntN(2) == 0}
	t.to = t.from + []int{0, 0, 1, 3, 17}[r.IntN(5)]
	return t
}

func (t topN) query(from, partition string) string {
	columns := map[bool]string{true: "*", false: "ts, k, v"}[t.numbered]
	return fmt.Sprintf(`SELECT %s FROM (%s) r WHERE c0 BETWEEN %d AND %d`, columns, t.overWindow.query(from, partition), t.from, t.to)
}

func (t topN) rows(events []event, key func(event) string, watermark int) (lines []string) {
	for _, line := range t.overWindow.rows(events, key, watermark) {
		last := strings.LastIndex(line, " ")
		if rank := atoi(line[last+1:]); rank < t.from || rank > t.to {
			continue
		}
		if !t.numbered {
			line = line[:last]
		}
		lines = append(lines, line)
	}
	return lines
}
