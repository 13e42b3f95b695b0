package streamsql

import (
	"context"
	dbsql "database/sql"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

// expectCode returns a copy of the error.
func expectCode(t *testing.T, err error, code string) Error {
	t.Helper()
	var e *Error
	if !errors.As(err, &e) || e.Code != code {
		t.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
	return *e
}

func TestErrorsSayWhereAndWhatInstead(t *testing.T) {
	db := openTest(t, engine.Config{})
	const script = `CREATE TABLE t (amount INT); SELECT amuont FROM t`
	_, err := db.Exec(t.Context(), script)
	if e := expectCode(t, err, "42703"); e.Position != strings.Index(script, "amuont")+1 || !strings.Contains(e.Hint, `"amount"`) {
		t.Errorf("got %#v", e)
	}
	expectRows(t, db, `SHOW TABLES`, "t")
}

func TestArgumentsStayValues(t *testing.T) {
	db := openTest(t, engine.Config{})
	const text = `'); DROP TABLE t; --`
	at := time.Date(2025, 1, 31, 9, 0, 0, 0, time.FixedZone("", 3600))
	mustExec(t, db, `CREATE TABLE t (s TEXT, n INT, at TIMESTAMPTZ, wait INTERVAL, raw BYTEA)`)
	if r := mustExec(t, db, `INSERT INTO t VALUES ($1, $2, $3, $4, $5), ($6, '2', $6, $6, $6)`, text, "1", at, 90*time.Second, []byte{0}, nil); r.RowsAffected != 2 {
		t.Errorf("%d rows affected", r.RowsAffected)
	}
	expectRows(t, db, `SELECT * FROM t`, text+` 1 2025-01-31 08:00:00+00 00:01:30 \x00`, "NULL 2 NULL NULL NULL")

	_, err := db.Query(t.Context(), `SELECT $1, $2`, 1)
	expectCode(t, err, "42P02")
	_, err = db.Query(t.Context(), `SELECT $1`, 1, 2)
	expectCode(t, err, "42P02")
	_, err = db.Query(t.Context(), `SELECT 1; SELECT 2`)
	expectCode(t, err, "42601")
}

func TestScan(t *testing.T) {
	db := openTest(t, engine.Config{})
	type label string
	for _, c := range []struct {
		value      string
		dest, want any // want is nil for an error
	}{
		{`300`, new(int16), int16(300)},
		{`300`, new(int8), nil},
		{`-1`, new(uint), nil},
		{`12.00`, new(int), 12},
		{`12.50`, new(int), nil},
		{`12.50`, new(float64), 12.5},
		{`12.50`, new(any), "12.50"},
		{`1e20::float8`, new(int64), nil},
		{`1.5e20::float8`, new(int64), nil},
		{`1e15::float8`, new(int64), int64(1e15)},
		{`true`, new(bool), true},
		{`'7'`, new(int), nil},
		{`'a'`, new(label), label("a")},
		{`'a'`, new([]byte), []byte("a")},
		{`DATE '2025-01-31'`, new(time.Time), time.Date(2025, 1, 31, 0, 0, 0, 0, time.UTC)},
		{`INTERVAL '1 day 1 second'`, new(time.Duration), 24*time.Hour + time.Second},
		{`INTERVAL '1 month'`, new(time.Duration), nil},
		{`NULL::int`, new(int), nil},
		{`NULL::int`, new(*int), (*int)(nil)},
		{`4`, new(*int), new(4)},
		{`NULL::int`, new(dbsql.NullInt64), dbsql.NullInt64{}},
		{`4`, 4, nil},
	} {
		rows, err := db.Query(t.Context(), `SELECT `+c.value)
		if err != nil || !rows.Next() {
			t.Fatal(c.value, err)
		}
		if err := rows.Scan(c.dest); (err != nil) != (c.want == nil) {
			t.Errorf("%s into %T: error %v", c.value, c.dest, err)
		} else if err == nil && !reflect.DeepEqual(reflect.ValueOf(c.dest).Elem().Interface(), c.want) {
			t.Errorf("%s into %T: got %v, want %v", c.value, c.dest, reflect.ValueOf(c.dest).Elem(), c.want)
		}
		rows.Close()
	}
}

func TestAppendIsAllOrNothing(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE TABLE t (id INT PRIMARY KEY, twice AS id * 2, name TEXT)`)
	if e := expectCode(t, db.Append(t.Context(), "t", []any{1, "a"}, []any{"x", "b"}), "22P02"); !strings.Contains(e.Message, `row 2, column "id"`) {
		t.Errorf("got %v", e)
	}
	expectCode(t, db.Append(t.Context(), "t", []any{1, "a"}, []any{1, "b"}), "23505")
	expectCode(t, db.Append(t.Context(), "t", []any{1}), "42601")
	expectCode(t, db.Append(t.Context(), "t", []any{nil, "a"}), "23502")
	if err := db.Append(t.Context(), "t", []any{3, nil}); err != nil {
		t.Fatal(err)
	}
	expectRows(t, db, `SELECT * FROM t`, "3 6 NULL")
}

func TestAppendRecordMatchesCastsAndCopies(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE STREAM s (day DATE, note TEXT DEFAULT 'none', n BIGINT, small SMALLINT)`)
	record := func(field string, n int64) arrow.RecordBatch {
		schema := arrow.NewSchema([]arrow.Field{{Name: field, Type: arrow.PrimitiveTypes.Int64}, {Name: "day", Type: arrow.BinaryTypes.String}}, nil)
		r, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(fmt.Sprintf(`[{%q: %d, "day": "2025-01-31"}]`, field, n)))
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	r := record("N", 7)
	if err := db.AppendRecord(t.Context(), "s", r); err != nil {
		t.Fatal(err)
	}
	r.Column(0).(*array.Int64).Int64Values()[0] = 8
	expectCode(t, db.AppendRecord(t.Context(), "s", record("small", 1<<20)), "22003")
	expectCode(t, db.AppendRecord(t.Context(), "s", record("other", 1)), "42703")
	expectRows(t, db, `SELECT * FROM s`, "2025-01-31 none 7 NULL")
}

func TestRowsKeepTheirSnapshot(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE TABLE t (n INT PRIMARY KEY); INSERT INTO t VALUES (1), (2); CREATE VIEW v AS SELECT n FROM t`)
	rows, err := db.Query(t.Context(), `SELECT n FROM v`)
	if err != nil {
		t.Fatal(err)
	}
	mustExec(t, db, `DELETE FROM t; FLUSH; DROP TABLE t CASCADE`)
	if got, err := rowsText(rows); err != nil || strings.Join(got, " ") != "1 2" {
		t.Errorf("got %v, %v", got, err)
	}
}

// Money moves between accounts while others watch the total.
func TestWritesAreAtomicAndVisibleAtOnce(t *testing.T) {
	db := openTest(t, engine.Config{Tuning: exec.Tuning{Workers: 3, VectorRows: 1, StepRows: 1, MinSample: 1}})
	mustExec(t, db, `
		CREATE TABLE accounts (id INT PRIMARY KEY, cents INT);
		INSERT INTO accounts VALUES (0, 100), (1, 100), (2, 100), (3, 100);
		CREATE VIEW balances AS SELECT id, sum(cents) AS cents FROM accounts GROUP BY id;
		CREATE VIEW total AS SELECT sum(cents) FROM balances`)
	total := follow(t, db, `SELECT * FROM total`)
	total.reach(t, []string{"400"})
	var writers sync.WaitGroup
	for id := 1; id <= 3; id++ {
		writers.Go(func() {
			for i := 1; i <= 50; i++ {
				_, err := db.Exec(t.Context(), `UPDATE accounts SET cents = cents + CASE id WHEN 0 THEN 1 ELSE -1 END WHERE id IN (0, $1)`, id)
				if err != nil {
					t.Error(err)
				}
				expectRows(t, db, fmt.Sprintf(`SELECT cents FROM balances WHERE id = %d`, id), fmt.Sprint(100-i))
				expectRows(t, db, `SELECT * FROM total`, "400")
			}
		})
	}
	writers.Wait()
	mustExec(t, db, `DROP VIEW total`)
	_, err := total.sub.Next(t.Context())
	expectCode(t, err, "42P01") // and no change before it
}

func TestSubscriptionEnds(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE STREAM s (n INT); INSERT INTO s VALUES (1)`)

	f := follow(t, db, `SELECT * FROM s`)
	f.reach(t, []string{"1"})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.sub.Next(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
	mustExec(t, db, `INSERT INTO s VALUES (2)`)
	f.reach(t, []string{"1", "2"})
	f.sub.Close()
	if _, err := f.sub.Next(t.Context()); !errors.Is(err, io.EOF) {
		t.Errorf("got %v after closing", err)
	}

	rows, err := db.Query(t.Context(), `SELECT sum(n) FROM s EMIT CHANGES LIMIT 3`)
	if err != nil {
		t.Fatal(err)
	}
	mustExec(t, db, `INSERT INTO s VALUES (4)`)
	if got, err := rowsText(rows); err != nil || strings.Join(got, ",") != "+ 3,- 3,+ 7" {
		t.Errorf("got %q, %v", got, err)
	}

	f = follow(t, db, `SELECT * FROM s`)
	f.reach(t, []string{"1", "2", "4"})
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	_, err = f.sub.Next(t.Context())
	expectCode(t, err, "57P01")
	_, err = db.Exec(t.Context(), `INSERT INTO s VALUES (5)`)
	expectCode(t, err, "57P01")
}

func TestSlowSubscriberIsEndedAndViewsGoOn(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE STREAM s (n INT); CREATE VIEW v AS SELECT count(*) FROM s`)
	f := follow(t, db, `SELECT repeat('x', 4000000 + n) FROM s`)
	for range 20 {
		mustExec(t, db, `INSERT INTO s VALUES (1); FLUSH`)
	}
	expectRows(t, db, `SELECT * FROM v`, "20")
	_, err := f.sub.Next(t.Context())
	expectCode(t, err, "53400")
}

func TestIdleStreamFollowsTheClock(t *testing.T) {
	var seconds atomic.Int64
	db := openTest(t, engine.Config{Clock: func() time.Time { return time.Unix(seconds.Load(), 0) }})
	mustExec(t, db, `
		CREATE STREAM s (ts TIMESTAMPTZ, WATERMARK FOR ts AS ts) WITH (idle_timeout = '10 seconds');
		CREATE VIEW v AS SELECT count(*) FROM TUMBLE(s, ts, INTERVAL '1 minute') GROUP BY window_end;
		INSERT INTO s VALUES ('1970-01-01 00:00:30')`)
	seconds.Store(39)
	expectRows(t, db, `SELECT * FROM v`)
	seconds.Store(40)
	expectRows(t, db, `SELECT * FROM v`, "1")
	mustExec(t, db, `INSERT INTO s VALUES ('1970-01-01 00:00:59')`)
	expectRows(t, db, `SELECT late_rows FROM streamsql.views`, "1")
}
