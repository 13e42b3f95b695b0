package main

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
)

// query is a GROUP BY k, with the same in Go.
type query struct {
	name string
	windowing
	calls
}

type windowing struct {
	from string
	// split calls group for each window of one key's rows, which are in the order of time. It is
	// nil without windows.
	split func(rows []event, group func(rows []event, bounds ...int64))
}

type calls struct {
	list    string
	compute func(rows []event) []int64
}

var (
	whole   = windowing{from: `events`}
	tumble  = windowing{`TUMBLE(events, ts, INTERVAL '2 seconds')`, hopping(2*second, 2*second)}
	hop     = windowing{`HOP(events, ts, INTERVAL '2 seconds', INTERVAL '6 seconds')`, hopping(2*second, 6*second)}
	session = windowing{`SESSION(events, ts, INTERVAL '1 second')`, sessions(second)}

	totals = calls{`count(*), sum(v)::BIGINT, max(v)`, func(rows []event) []int64 {
		var sum, most int64
		for _, e := range rows {
			sum, most = sum+e.v, max(most, e.v)
		}
		return []int64{int64(len(rows)), sum, most}
	}}
	distinctValues = distinct("v", func(e event) int64 { return e.v })
	distinctUsual  = distinct("usual", func(e event) int64 { return e.usual })

	plain   = query{"plain", whole, totals}
	tumbled = query{"TUMBLE", tumble, totals}
	queries = []query{
		plain, tumbled, {"HOP", hop, totals}, {"SESSION", session, totals},
		{"DISTINCT", whole, distinctValues}, {"DISTINCT, hot value", whole, distinctUsual}, {"DISTINCT in HOP", hop, distinctValues},
	}
)

func hopping(slide, size int64) func([]event, func([]event, ...int64)) {
	return func(rows []event, group func([]event, ...int64)) {
		from := func(ts int64) int { return sort.Search(len(rows), func(i int) bool { return rows[i].ts >= ts }) }
		for start := rows[0].ts/slide*slide - size + slide; start <= rows[len(rows)-1].ts; start += slide {
			if within := rows[from(start):from(start+size)]; len(within) > 0 {
				group(within, start, start+size)
			}
		}
	}
}

func sessions(gap int64) func([]event, func([]event, ...int64)) {
	return func(rows []event, group func([]event, ...int64)) {
		first := 0
		for i, e := range rows {
			if i+1 == len(rows) || rows[i+1].ts > e.ts+gap {
				group(rows[first:i+1], rows[first].ts, e.ts+gap)
				first = i + 1
			}
		}
	}
}

func distinct(column string, of func(event) int64) calls {
	return calls{`count(DISTINCT ` + column + `)`, func(rows []event) []int64 {
		seen := map[int64]bool{}
		for _, e := range rows {
			seen[of(e)] = true
		}
		return []int64{int64(len(seen))}
	}}
}

// create returns the statement for a view of the query.
func (q query) create(view, options string) string {
	by := "k"
	if q.split != nil {
		by = "k, window_start, window_end"
	}
	return fmt.Sprintf(`CREATE VIEW %s WITH (%s) AS SELECT %s, %s FROM %s GROUP BY %s`, view, options, by, q.list, q.from, by)
}

// byKey returns each key's rows.
func byKey(events []event) (groups [][]event) {
	events = slices.Clone(events)
	slices.SortFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.k, b.k), cmp.Compare(a.ts, b.ts)) })
	first := 0
	for i, e := range events {
		if i+1 == len(events) || events[i+1].k != e.k {
			groups, first = append(groups, events[first:i+1]), i+1
		}
	}
	return groups
}

// recompute returns what a view of the query must hold once all windows have closed.
func (q query) recompute(groups [][]event) (d digest) {
	add := func(rows []event, bounds ...int64) { d.add(slices.Concat([]int64{rows[0].k}, bounds, q.compute(rows))) }
	for _, rows := range groups {
		if q.split == nil {
			add(rows)
		} else {
			q.split(rows, add)
		}
	}
	return d
}

// digest stands for rows of integers, in any order.
type digest struct {
	rows   int
	hashes uint64
}

func (d *digest) add(row []int64) {
	hash := uint64(1)
	for _, x := range row {
		hash = (hash ^ uint64(x)) * 0x9e3779b97f4a7c15
		hash ^= hash >> 29
	}
	d.rows, d.hashes = d.rows+1, d.hashes+hash
}
