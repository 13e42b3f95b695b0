package shell

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
	"github.com/streamsql/streamsql/sql"
)

// liveOrdered returns the table of a query whose columns are n, of some kind, and page.
func liveOrdered(query string, kind sql.Kind) *live {
	q, _ := emitsChanges(query + " EMIT CHANGES")
	columns := []render.Column{{Name: "n"}, {Name: "page"}}
	order := orderingOf(q, columns, []sql.Type{kind.Type(), sql.Text.Type()})
	return newLive(io.Discard, render.Layout{Columns: columns}, order, func() (int, int) { return 80, 24 })
}

func TestOrderByFindsItsColumns(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT * FROM t":                       "[]",
		"SELECT * FROM t ORDER BY 2, n":         "[1 0]",
		"SELECT * FROM t ORDER BY t.page":       "[1]",
		"SELECT * FROM t, u ORDER BY u.page":    "[]",
		"SELECT * FROM t ORDER BY page LIMIT 5": "[1]",
		"TABLE t UNION TABLE u ORDER BY n":      "[0]",
		"SELECT count(*) AS n, url AS page FROM t GROUP BY 2 ORDER BY COUNT( * ), url": "[0 1]",
		"SELECT sum(a) AS n, page FROM t GROUP BY 2 ORDER BY page, sum(b), n":          "[1]",
		"SELECT page AS n, n AS page FROM t ORDER BY n, t.n":                           "[0 1]",
	} {
		var got []int
		for _, key := range liveOrdered(query, sql.BigInt).rows.order {
			got = append(got, key.Column)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s", query, got, want)
		}
	}
}

func TestLiveTableFollowsOrderBy(t *testing.T) {
	l := liveOrdered("SELECT * FROM t ORDER BY n DESC, page", sql.BigInt)
	apply(t, l, "+ 9 b", "+ 10 c", "+ 9 a", "+ NULL d")
	expectAfterTick(t, l, "[[ d] [10 c] [9 a] [9 b]]")
	apply(t, l, "- 9 b", "- NULL d", "+ 11 b", "+ -1 d")
	expectAfterTick(t, l, "[[11 b] [10 c] [9 a] [-1 d]]")

	for n := range 3 * heldRows {
		apply(t, l, fmt.Sprintf("+ %d x", -n))
	}
	l.rows.settle()
	const want = " n  | page\n----+------\n 11 | b\n 10 | c\n(first 2 of 60004 rows)"
	if got := strings.Join(l.frame(80, 7, true), "\n"); got != want || len(l.rows.rows) > heldRows {
		t.Errorf("of %d rows, got\n%s", len(l.rows.rows), got)
	}
}

func TestValuesSortByTheirType(t *testing.T) {
	for kind, ascending := range map[sql.Kind][]string{
		sql.BigInt:      {"-9007199254740993", "-9007199254740992", "2", "10", "9007199254740992", "9007199254740993"},
		sql.Double:      {"-Infinity", "-0.5", "1e-05", "3", "Infinity", "NaN"},
		sql.Text:        {"", "10", "2", "B", "a"},
		sql.Date:        {"0044-03-15 BC", "0001-01-01", "9999-01-01", "10000-01-01"},
		sql.TimestampTZ: {"2025-10-26 02:30:00+02", "2025-10-26 02:10:00+01", "2025-10-26 02:10:00.5+01"},
		sql.Interval:    {"-1 days", "23:00:00", "2 days", "100:00:00", "1 mon"},
	} {
		order := liveOrdered("SELECT * FROM t ORDER BY n", kind).rows.order
		for i, text := range ascending[1:] {
			if order.compare(order.values([][]byte{[]byte(ascending[i])}), order.values([][]byte{[]byte(text)})) >= 0 {
				t.Errorf("%s is not before %s", ascending[i], text)
			}
		}
	}
}
