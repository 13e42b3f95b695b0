package streamsql

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
)

// TestRandomViews checks that views of all relational operators, stacked on one another and
// kept through crashes, equal their queries as another database computes them at once.
func TestRandomViews(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		reference := openTest(t, engine.Config{})
		checkRandomViews(t, r, s, func(statements string) []string {
			if strings.HasPrefix(statements, "WITH") {
				return mustQuery(t, reference, statements)
			}
			mustExec(t, reference, statements)
			return nil
		})
	})
}

// checkRandomViews gives a reference the same writes, and asks it queries that start with WITH.
func checkRandomViews(t *testing.T, r *rand.Rand, s *subject, reference func(statements string) []string) {
	const tables = `CREATE TABLE t (a INT PRIMARY KEY, b INT, c INT); CREATE TABLE u (a INT, b INT, c INT); CREATE STREAM s (a INT, b INT, c INT)`
	mustExec(t, s.DB, tables)
	reference(strings.Replace(tables, "STREAM", "TABLE", 1))
	maker, with := queryMaker{Rand: r, relations: []string{"t", "u", "s"}, names: new(int)}, "WITH nothing AS (SELECT 1)"
	answer := func(view string) []string {
		return slices.Sorted(slices.Values(reference(with + " SELECT * FROM " + view)))
	}
	var views, queries []string
	for round := range 10 {
		if len(views) < 4 && (round == 0 || r.IntN(2) == 0) {
			name, query := fmt.Sprint("v", len(views)), maker.query(r.IntN(3))
			t.Logf("CREATE VIEW %s AS %s;", name, query)
			mustExec(t, s.DB, "CREATE VIEW "+name+" AS "+query)
			views, queries, with = append(views, name), append(queries, query), with+", "+name+" AS ("+query+")"
			if len(answer(name)) < 30 && len(views) < 3 {
				maker.relations = append(maker.relations, name)
			}
		}
		last := views[len(views)-1]
		changes, commits := follow(t, s.DB, choose(r, "SELECT * FROM "+last, queries[len(views)-1])), [][]string{answer(last)}
		for range 1 + r.IntN(3) {
			writes := randomTransaction(r)
			t.Log(writes + ";")
			mustExec(t, s.DB, writes)
			reference(writes)
			commits = append(commits, answer(last))
		}
		if r.IntN(2) == 0 {
			changes.passThrough(t, commits)
		}
		changes.sub.Close()
		s.disturb(t, r)
		for i, view := range views {
			want := answer(view)
			if expectSet(t, s.DB, "SELECT * FROM "+view, want); round%3 == 0 {
				expectSet(t, s.DB, queries[i], want)
			}
		}
	}
}

// passThrough applies steps until the copy is the last of some sorted answers. Its snapshot
// has to be the first, and each step has to lead to a later one.
func (f *follower) passThrough(t *testing.T, answers [][]string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for last := answers[len(answers)-1]; ; {
		changes, err := f.sub.Next(ctx)
		if err != nil {
			t.Fatalf("%s\nhas %v, want %v: %v", f.query, f.rows, last, err)
		}
		f.apply(t, changes.Deleted, -1)
		f.apply(t, changes.Inserted, 1)
		var got []string
		for _, row := range slices.Sorted(maps.Keys(f.rows)) {
			got = append(got, slices.Repeat([]string{row}, f.rows[row])...)
		}
		at := slices.IndexFunc(answers, func(answer []string) bool { return slices.Equal(answer, got) })
		if at < 0 || changes.Snapshot && at > 0 {
			t.Fatalf("%s\nshowed %q, and the commits lead through %q", f.query, got, answers)
		}
		if answers = answers[at:]; slices.Equal(got, last) {
			return
		}
	}
}

func randomTransaction(r *rand.Rand) string {
	value := func() string { return choose(r, "NULL", "1", "1", "2", "2", "3", "4") }
	writes := []string{"BEGIN"}
	for range 1 + r.IntN(3) {
		table, column := choose(r, "t", "u"), choose(r, "b", "c")
		writes = append(writes, choose(r,
			fmt.Sprintf("INSERT INTO t VALUES (%d, %s, %s) ON CONFLICT (a) DO UPDATE SET b = excluded.b", r.IntN(6), value(), value()),
			fmt.Sprintf("INSERT INTO t VALUES (%d, %s, %s) ON CONFLICT DO NOTHING", r.IntN(6), value(), value()),
			fmt.Sprintf("INSERT INTO u VALUES (%s, %s, %s), (%[1]s, %[2]s, %[4]s)", value(), value(), value(), value()),
			fmt.Sprintf("INSERT INTO s VALUES (%s, %s, %s)", value(), value(), value()),
			fmt.Sprintf("UPDATE %s SET %s = %s WHERE a = %d", table, column, value(), 1+r.IntN(3)),
			fmt.Sprintf("DELETE FROM %s WHERE %s IS NOT DISTINCT FROM %s", table, column, value())))
	}
	return strings.Join(append(writes, "COMMIT"), "; ")
}
