package streamsql

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
)

func openTest(t testing.TB, config engine.Config) *DB {
	t.Helper()
	db, err := open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return db
}

func mustExec(t testing.TB, db *DB, statements string, args ...any) Result {
	t.Helper()
	result, err := db.Exec(t.Context(), statements, args...)
	if err != nil {
		t.Fatalf("%s: %v", statements, err)
	}
	return result
}

// queryText returns a query's rows as a test file writes them.
func queryText(ctx context.Context, db *DB, query string, args ...any) ([]string, error) {
	rows, err := db.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return rowsText(rows)
}

func rowsText(rows *Rows) ([]string, error) {
	defer rows.Close()
	var lines []string
	values := make([]*string, len(rows.Columns()))
	dest := make([]any, len(values))
	for i := range dest {
		dest[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return nil, err
		}
		words := make([]string, len(values))
		for i, v := range values {
			switch {
			case v == nil:
				words[i] = "NULL"
			case *v == "":
				words[i] = "(empty)"
			default:
				words[i] = *v
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines, rows.Err()
}

func mustQuery(t testing.TB, db *DB, query string, args ...any) []string {
	t.Helper()
	lines, err := queryText(t.Context(), db, query, args...)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return lines
}

func expectRows(t testing.TB, db *DB, query string, want ...string) {
	t.Helper()
	if got := mustQuery(t, db, query); strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("%s\ngot:  %q\nwant: %q", query, got, want)
	}
}

// eventually waits for a condition that some other goroutine brings about.
func eventually(t testing.TB, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it has not happened")
		}
	}
}
