//go:build integration && linux

package postgres_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql"
	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/postgres"
	"github.com/streamsql/streamsql/internal/dbtest"
	"github.com/streamsql/streamsql/internal/pgtest"
)

// rig is a database here, with a folder, and an empty one in PostgreSQL. In statements, THERE stands
// for the options that connect to that.
type rig struct {
	*dbtest.DB
	t      *testing.T
	server *pgtest.Server
	url    string
}

// runAll gives each test a rig on one server.
func runAll(t *testing.T, tests map[string]func(*rig)) {
	server := pgtest.New(t, "wal_level=logical", "fsync=off", "max_replication_slots=40", "max_wal_senders=40")
	var names []string
	for name := range tests {
		names = append(names, name)
	}
	slices.Sort(names)
	for i, name := range names {
		t.Run(name, func(t *testing.T) {
			server.Start(t)
			r := &rig{t: t, server: server, url: server.Connection}
			r.there(fmt.Sprint("CREATE DATABASE db", i))
			r.url += fmt.Sprint(" dbname=db", i)
			r.DB = r.open(t.TempDir())
			tests[name](r)
		})
	}
}

func (r *rig) open(folder string) *dbtest.DB {
	options := streamsql.Options{DataDir: folder, Connectors: []connector.Connector{postgres.Connector()}}
	return dbtest.Open(r.t, options, "THERE", "connector = 'postgres', url = '"+r.url+"'", "URL", r.url)
}

func (r *rig) connect() *pgconn.PgConn {
	r.t.Helper()
	conn, err := pgconn.Connect(r.t.Context(), r.url)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// there runs statements in PostgreSQL, and returns the first column of their rows.
func (r *rig) there(statements string) (lines []string) {
	r.t.Helper()
	conn := r.connect()
	defer conn.Close(r.t.Context())
	results, err := conn.Exec(r.t.Context(), statements).ReadAll()
	if err != nil {
		r.t.Fatalf("%s: %v", statements, err)
	}
	for _, result := range results {
		for _, row := range result.Rows {
			lines = append(lines, string(row[0]))
		}
	}
	return lines
}

func (r *rig) rowsThere(query string) []string {
	r.t.Helper()
	return slices.Sorted(slices.Values(r.there(`SELECT q::text FROM (` + query + `) AS q`)))
}

// hasThere is Has in PostgreSQL.
func (r *rig) hasThere(query string, want ...string) {
	r.t.Helper()
	if got := r.rowsThere(query); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		r.t.Fatalf("%s\ngot:  %.2000s\nwant: %s", query, strings.Join(got, " "), strings.Join(want, " "))
	}
}

// awaitThere waits for a condition in PostgreSQL.
func (r *rig) awaitThere(condition string) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !slices.Equal(r.there(`SELECT `+condition), []string{"t"}); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("PostgreSQL never has: %s", condition)
		}
	}
}

// agrees checks that a query gives the same rows on both sides, after a FLUSH.
func (r *rig) agrees(query string) {
	r.t.Helper()
	r.Run(`FLUSH`)
	r.Has(query, r.rowsThere(query)...)
}

// ownSlots are those of the rig's database.
const ownSlots = `pg_replication_slots WHERE database = current_database()`

// allTypes are columns, and sampleRows some rows of them, that both sides have.
const (
	allTypes = `id INT PRIMARY KEY, b BOOLEAN, s SMALLINT, l BIGINT, r REAL, d DOUBLE PRECISION, n NUMERIC(20, 4), t TEXT, v VARCHAR(8), c VARCHAR,
		bytes BYTEA, u UUID, day DATE, tod TIME, ts TIMESTAMP, tz TIMESTAMPTZ, span INTERVAL, j JSON, jb JSONB, ints INT[], texts TEXT[]`
	sampleRows = `(1, true, -32768, 9223372036854775807, 0.1, 1e-300, -12345.6789, E'a''b"c\\d\né☃', 'short', 'ab',
			'\x00ff27', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '2024-02-29', '23:59:59.999999', '1969-12-31 23:59:59.5', '2025-03-04 05:06:07+05:30',
			'-1 year 2 mons -3 days 04:05:06.7', '{"b": 1,  "a": [null]}', '{"b": 1.50, "a": "x"}', '{1,NULL,3}', '{"a,b","",NULL,"NULL"}'),
		(2, false, 0, 0, 'NaN', '-Infinity', 0, '', '', '', '', NULL, '0001-01-01', '00:00', NULL, NULL, '0', 'null', '[]', '{}', '{}'),
		(3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`
)
