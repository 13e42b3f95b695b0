package streamsql

import (
	"context"
	dbsql "database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func openPool(t *testing.T, name, setup string) *dbsql.DB {
	t.Helper()
	db := must(dbsql.Open("streamsql", name))
	t.Cleanup(func() { _ = db.Close() })
	must(db.Exec(setup))
	return db
}

func scalar(t *testing.T, row *dbsql.Row) (text string) {
	t.Helper()
	if err := row.Scan(&text); err != nil {
		t.Fatal(err)
	}
	return text
}

func TestDriverPoolOwnsOneEngine(t *testing.T) {
	name := t.TempDir() + "?parallelism=1&memory_limit=64MiB&min_free_disk=0"
	db := openPool(t, name, `CREATE TABLE t (k INT); INSERT INTO t VALUES (1)`)
	one, other := must(db.Conn(t.Context())), must(db.Conn(t.Context()))
	must(one.ExecContext(t.Context(), `SET TIME ZONE 'Asia/Tokyo'; INSERT INTO t VALUES (2)`))
	if got := scalar(t, other.QueryRowContext(t.Context(), `SELECT count(*) || ' ' || '2026-01-01 00:00Z'::timestamptz FROM t`)); got != "2 2026-01-01 00:00:00+00" {
		t.Error(got)
	}
	_, err := dbsql.Open("streamsql", name)
	expectCode(t, err, "55006")
	if err := errors.Join(one.Close(), other.Close(), db.Ping(), db.Close()); err != nil {
		t.Fatal(err)
	}
	if got := scalar(t, openPool(t, name, "").QueryRow(`SELECT sum(k) FROM t`)); got != "3" {
		t.Error(got)
	}
}

func TestDriverRefusesBadDataSources(t *testing.T) {
	for name, want := range map[string]string{
		"?paralelism=2": "the options are", "?parallelism=x": "whole number", "?memory_limit=1kB": "at least", "?memory_limit=x": "a size",
		"?a=%": "escape", "postgres://db.invalid/x": "PostgreSQL driver",
	} {
		if _, err := dbsql.Open("streamsql", name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDriverValuesAndColumnTypes(t *testing.T) {
	db := openPool(t, "", `CREATE TABLE t (b BOOL, i INT, f REAL, n NUMERIC(6, 2), s VARCHAR(9), y BYTEA, at TIMESTAMPTZ, j JSONB, a INT[], d INTERVAL)`)
	insert := must(db.Prepare(`INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`))
	defer insert.Close()
	r := must(insert.Exec(true, 7, 0.5, "1.5", dbsql.NullString{String: "x", Valid: true}, []byte{1}, noon, json.RawMessage(`{"a":1}`), []int{1, 2}, time.Hour))
	if n := must(r.RowsAffected()); n != 1 {
		t.Errorf("%d rows affected", n)
	}
	rows := must(db.Query(`TABLE t`))
	defer rows.Close()
	var names []string
	var dest, got []any
	types := must(rows.ColumnTypes())
	for _, c := range types {
		names, dest = append(names, c.DatabaseTypeName()), append(dest, reflect.New(c.ScanType()).Interface())
	}
	rows.Next()
	if err := errors.Join(rows.Scan(dest...), rows.Err()); err != nil {
		t.Fatal(err)
	}
	for _, d := range dest {
		got = append(got, reflect.ValueOf(d).Elem().Interface())
	}
	if want := []any{true, int64(7), 0.5, "1.50", "x", []byte{1}, noon, []byte(`{"a": 1}`), "{1,2}", "01:00:00"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
	precision, scale, _ := types[3].DecimalSize()
	length, _ := types[4].Length()
	if got := fmt.Sprint(names, precision, scale, length); got != "[BOOL INT4 FLOAT4 NUMERIC VARCHAR BYTEA TIMESTAMPTZ JSONB _INT4 INTERVAL] 6 2 9" {
		t.Error(got)
	}
}

func TestDriverTakesBytesForWhatTheirPlaceWants(t *testing.T) {
	db := openPool(t, "", `CREATE TABLE t (j JSONB, s TEXT, n NUMERIC(3, 1), y BYTEA, none JSON)`)
	const insert = `INSERT INTO t VALUES ($1, $2, $3, $4, $5)`
	must(db.Exec(insert, []byte(`{"a":1}`), []byte("é"), []byte("1.5"), []byte{0xff}, []byte(nil)))
	row := db.QueryRow(`SELECT concat_ws(' ', j, s, n, y, none IS NULL) FROM t WHERE s = $1 AND ($2 IS NULL OR y = $2)`, []byte("é"), []byte{0xff})
	if got := scalar(t, row); got != `{"a": 1} é 1.5 \xff t` {
		t.Error(got)
	}
	_, err := db.Exec(insert, nil, []byte{0xff}, nil, nil, nil)
	expectCode(t, err, "22021")
}

func TestDriverErrors(t *testing.T) {
	db := openPool(t, "", `CREATE TABLE t (k INT PRIMARY KEY)`)
	_, err := db.Prepare(`SELECT * FROM missing`)
	expectCode(t, err, "42P01")
	_, err = db.Exec(`INSERT INTO t VALUES (1); INSERT INTO t VALUES (1)`)
	expectCode(t, err, "23505")
	_, err = db.Exec(`INSERT INTO t VALUES ($1)`, dbsql.Named("k", 1))
	expectCode(t, err, "0A000")
	expectCode(t, db.QueryRow(`SELECT 1 / n FROM generate_series(0, 1) AS n`).Scan(new(int)), "22012")
	must(db.Exec(`BEGIN; INSERT INTO t VALUES (2)`))
	if got := scalar(t, db.QueryRow(`SELECT count(*) FROM t`)); got != "0" {
		t.Errorf("%s rows are left", got)
	}
}

func TestDriverTransactions(t *testing.T) {
	db := openPool(t, "", `CREATE TABLE t (k INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0)`)
	tx := must(db.BeginTx(t.Context(), &dbsql.TxOptions{Isolation: dbsql.LevelRepeatableRead}))
	scalar(t, tx.QueryRow(`SELECT n FROM t`))
	must(db.Exec(`UPDATE t SET n = 1`))
	must(tx.Exec(`UPDATE t SET n = n + 10`))
	expectCode(t, tx.Commit(), "40001")

	tx = must(db.BeginTx(t.Context(), &dbsql.TxOptions{ReadOnly: true}))
	_, err := tx.Exec(`DELETE FROM t`)
	expectCode(t, err, "25006")
	expectCode(t, tx.Commit(), "25P02")

	_, err = db.BeginTx(t.Context(), &dbsql.TxOptions{Isolation: dbsql.LevelLinearizable})
	expectCode(t, err, "0A000")

	for _, end := range []func(*dbsql.Tx) error{(*dbsql.Tx).Rollback, (*dbsql.Tx).Commit} {
		tx = must(db.Begin())
		must(tx.Exec(`UPDATE t SET n = n + 1`))
		if err := end(tx); err != nil {
			t.Fatal(err)
		}
	}
	if got := scalar(t, db.QueryRow(`SELECT n FROM t`)); got != "2" {
		t.Error(got)
	}
}

func TestDriverContextEndsASubscription(t *testing.T) {
	db := openPool(t, "", `CREATE STREAM s (n INT)`)
	ctx, cancel := context.WithCancel(t.Context())
	rows := must(db.QueryContext(ctx, `SELECT n FROM s EMIT CHANGES`))
	defer rows.Close()
	must(db.Exec(`INSERT INTO s VALUES (1)`))
	if !rows.Next() {
		t.Fatal(rows.Err())
	}
	go cancel()
	if rows.Next() || !errors.Is(rows.Err(), context.Canceled) {
		t.Errorf("it ended with %v", rows.Err())
	}
}
