package streamsql

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
)

func failsWith(t *testing.T, db *DB, statements, code string) {
	t.Helper()
	_, err := db.Exec(t.Context(), statements)
	if e, ok := errors.AsType[*Error](err); !ok || e.Code != code {
		t.Fatalf("%.100s: got %v, want %s", statements, err, code)
	}
}

func TestStatementTimeoutOfADB(t *testing.T) {
	db := openTest(t, engine.Config{})
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := queryText(ctx, db, `SELECT pg_sleep(1e9)`); err != context.DeadlineExceeded { //nolint:errorlint // it must not be wrapped
		t.Fatal(err)
	}
	mustExec(t, db, `CREATE STREAM s (n BIGINT); SET statement_timeout = 1`)
	failsWith(t, db, `SELECT pg_sleep(1e9)`, "57014")
	failsWith(t, db, `INSERT INTO s SELECT count(*) FROM generate_series(1, 1e15::bigint)`, "57014")
}

func TestGoroutinesShareASession(t *testing.T) {
	const goroutines, each = 4, 50
	db := openTest(t, engine.Config{})
	mustExec(t, db, `DECLARE shared CURSOR WITH HOLD FOR SELECT generate_series(1, $1::int)`, goroutines*each*3)
	var (
		running sync.WaitGroup
		fetched sync.Map
		count   atomic.Int64
	)
	for g := range goroutines {
		running.Go(func() {
			for i := range each {
				// Each transaction has cursors of its own, and its COMMIT undoes no other's settings.
				_, err := db.Exec(t.Context(), fmt.Sprintf(`BEGIN; DECLARE own CURSOR FOR SELECT 1; SELECT set_config('app.g%d', '%d', false);
					PREPARE p%[1]d AS SELECT $1::int; EXECUTE p%[1]d(1); FETCH own; TABLE pg_cursors; DEALLOCATE p%[1]d; COMMIT`, g, i))
				rows, fetchErr := queryText(t.Context(), db, `FETCH 3 shared`)
				if err := errors.Join(err, fetchErr); err != nil {
					t.Error(err)
					return
				}
				for _, row := range rows {
					if _, again := fetched.Swap(row, true); !again {
						count.Add(1)
					}
				}
			}
		})
	}
	if running.Wait(); count.Load() != goroutines*each*3 {
		t.Errorf("fetched %d distinct rows", count.Load())
	}
	for g := range goroutines {
		expectRows(t, db, fmt.Sprintf(`SHOW app.g%d`, g), fmt.Sprint(each-1))
	}
}

func TestCursorOutlivesTheContextsOfItsStatements(t *testing.T) {
	db := openTest(t, engine.Config{})
	for _, statement := range []string{`DECLARE c CURSOR WITH HOLD FOR SELECT g, pg_sleep(1e-9) FROM generate_series(1, 5000) g`, `MOVE 4998 c`} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := db.Exec(ctx, statement)
		if cancel(); err != nil {
			t.Fatal(err)
		}
	}
	if r := mustExec(t, db, `MOVE ALL c`); r.RowsAffected != 2 {
		t.Errorf("%d rows were left", r.RowsAffected)
	}
}

func TestClosingACursorEndsAFetchThatWaits(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `SET fetch_timeout = 0; CREATE STREAM s (n INT); DECLARE c CURSOR WITH HOLD FOR TABLE s EMIT CHANGES`)
	rows, err := db.Query(t.Context(), `FETCH c`)
	if err != nil {
		t.Fatal(err)
	}
	got := make(chan bool)
	go func() { got <- rows.Next() }()
	if mustExec(t, db, `CLOSE c`); <-got {
		t.Error("a row came from nowhere")
	}
}

func TestExecRefusesPreparedChanges(t *testing.T) {
	failsWith(t, openTest(t, engine.Config{}), `CREATE STREAM s (n INT); PREPARE p AS TABLE s EMIT CHANGES; EXECUTE p`, "0A000")
}

func TestSessionsHoldOnlySoMuch(t *testing.T) {
	db := openTest(t, engine.Config{})
	for _, c := range []struct {
		statement, undo string
		most            int
	}{
		{`DECLARE c%d CURSOR WITH HOLD FOR VALUES (1);`, `CLOSE c0`, 1000},
		{`PREPARE p%d AS VALUES (1);`, `DEALLOCATE p0`, 10_000},
	} {
		var script strings.Builder
		for i := range c.most {
			fmt.Fprintf(&script, c.statement, i)
		}
		mustExec(t, db, script.String())
		failsWith(t, db, fmt.Sprintf(c.statement, c.most), "54000")
		mustExec(t, db, c.undo+";"+fmt.Sprintf(c.statement, c.most))
	}
}

func TestCursorsCountTheRowsThatTheyPin(t *testing.T) {
	const (
		cursors = 8
		refill  = `DROP TABLE IF EXISTS t; CREATE TABLE t (n INT PRIMARY KEY, pad TEXT);
			INSERT INTO t SELECT g, repeat('x', 1000) FROM generate_series(1, 400) g;`
	)
	// room returns how many large statements can be prepared beside the cursors.
	room := func(before, after string) (n int) {
		db := openTest(t, engine.Config{MemoryLimit: engine.MinMemoryLimit})
		mustExec(t, db, refill)
		for i := range cursors {
			mustExec(t, db, fmt.Sprintf(`%s DECLARE c%d CURSOR WITH HOLD FOR TABLE t; %s`, before, i, after))
		}
		for ; ; n++ {
			statement := fmt.Sprintf(`PREPARE p%d AS SELECT '%10000s'`, n, "")
			if _, err := db.Exec(t.Context(), statement); err != nil {
				failsWith(t, db, statement, "53200")
				return n
			}
		}
	}
	if closed, alike, apart := room(refill, `CLOSE ALL`), room("", ""), room(refill, ""); closed <= alike || alike-apart < 3*(closed-alike) {
		t.Errorf("room for %d beside closed cursors, %d beside those of one table, and %d beside those of a table each", closed, alike, apart)
	}
}

func TestAttendAllocatesNothing(t *testing.T) {
	for _, timeout := range []string{"0", "1h"} {
		s, err := openTest(t, engine.Config{}).engine.Connect(engine.Login{User: "u", Settings: map[string]string{"statement_timeout": timeout}})
		if err != nil {
			t.Fatal(err)
		}
		if n := testing.AllocsPerRun(1000, func() {
			ctx, done := s.Attend(t.Context(), "SELECT 1")
			err = done(ctx.Err())
			s.Cancel() // too late for this statement, and not meant for the next
			s.Reports()
		}); n != 0 || err != nil {
			t.Errorf("with a timeout of %s: %v allocations, %v", timeout, n, err)
		}
		s.Close()
	}
}
