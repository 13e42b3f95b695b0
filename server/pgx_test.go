package server

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

func stateOf(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

func TestPgx(t *testing.T) {
	type row struct {
		K    int32
		V    *string
		At   time.Time
		Tags []int64
		Raw  []byte
		X    float64
		OK   bool
	}
	const insert = `INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7)`
	for _, mode := range []pgx.QueryExecMode{
		pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol,
	} {
		t.Run(mode.String(), func(t *testing.T) {
			ctx, conn := t.Context(), newFixture(t, Config{}).pgx(mode)
			must(0, conn.Ping(ctx))
			must(conn.Exec(ctx, `CREATE TABLE t (k INT PRIMARY KEY, v TEXT, at TIMESTAMPTZ, tags BIGINT[], raw BYTEA, x FLOAT8, ok BOOLEAN)`))
			for _, want := range []row{
				{1, new("it's é"), time.Unix(1700000000, 5000).UTC(), []int64{1, -2}, []byte{0, 255}, -1.5, true},
				{2, nil, time.Unix(0, 0).UTC(), []int64{}, []byte{}, 0, false},
			} {
				must(conn.Exec(ctx, insert, want.K, want.V, want.At, want.Tags, want.Raw, want.X, want.OK))
				got := must(pgx.CollectExactlyOneRow(must(conn.Query(ctx, `SELECT * FROM t WHERE k = $1`, want.K)), pgx.RowToStructByPos[row]))
				if got.At = got.At.UTC(); !reflect.DeepEqual(got, want) {
					t.Errorf("got %v, want %v", got, want)
				}
			}

			send := func(keys ...int) error {
				var b pgx.Batch
				for _, k := range keys {
					b.Queue(`INSERT INTO t (k) VALUES ($1)`, k)
				}
				return conn.SendBatch(ctx, &b).Close()
			}
			must(0, send(3, 4))
			if err := send(5, 1, 6); stateOf(err) != "23505" {
				t.Errorf("got %v", err)
			}

			must(0, pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
				if err := pgx.BeginFunc(ctx, tx, func(inner pgx.Tx) error {
					_, err := inner.Exec(ctx, `INSERT INTO t (k) VALUES ($1)`, 1)
					return err
				}); stateOf(err) != "23505" {
					t.Errorf("got %v", err)
				}
				_, err := tx.Exec(ctx, `DELETE FROM t WHERE k = $1`, 2)
				return err
			}))
			keys := must(pgx.CollectRows(must(conn.Query(ctx, `SELECT k FROM t ORDER BY k`)), pgx.RowTo[int]))
			if !reflect.DeepEqual(keys, []int{1, 3, 4}) {
				t.Errorf("got %v", keys)
			}
		})
	}
}

func TestPgxErrorFields(t *testing.T) {
	conn := newFixture(t, Config{}).pgx(pgx.QueryExecModeCacheStatement)
	must(conn.Exec(t.Context(), `CREATE TABLE t (k INT PRIMARY KEY, total INT); INSERT INTO t VALUES (1)`))
	for statement, want := range map[string]pgconn.PgError{
		`SELECT totl FROM t`:       {Code: "42703", Message: `column "totl" does not exist`, Hint: `Did you mean "total"?`, Position: 8},
		`INSERT INTO t VALUES (1)`: {Code: "23505", Detail: "Key (k)=(1) already exists.", ConstraintName: "t_pkey"},
	} {
		_, err := conn.Exec(t.Context(), statement)
		got, _ := errors.AsType[*pgconn.PgError](err)
		if want.Severity, want.SeverityUnlocalized = "ERROR", "ERROR"; got != nil && want.Message == "" {
			want.Message = got.Message
		}
		if got == nil || *got != want {
			t.Errorf("%s: got %#v", statement, got)
		}
	}
}

func TestColumnsTellTheirOrigins(t *testing.T) {
	ctx, conn := t.Context(), newFixture(t, Config{}).pgx(pgx.QueryExecModeCacheStatement)
	must(conn.Exec(ctx, `CREATE TABLE t (k INT PRIMARY KEY, n INT); CREATE VIEW v AS SELECT n FROM t`))
	for query, want := range map[string][]string{
		`SELECT n AS m, k, k + 1 FROM t WHERE k = 1`:                                              {"t.n", "t.k", ""},
		`SELECT * FROM v LEFT JOIN t ON k = v.n ORDER BY t.n + 1 LIMIT 1`:                         {"v.n", "t.k", "t.n"},
		`WITH w AS (SELECT n, max(k) FROM t GROUP BY n) SELECT DISTINCT * FROM w`:                 {"t.n", ""},
		`SELECT k FROM t UNION ALL SELECT NULL`:                                                   {""},
		`WITH RECURSIVE r AS (SELECT k FROM t UNION ALL SELECT NULL::int FROM r) SELECT k FROM r`: {""},
		`SELECT relname FROM pg_class`:                                                            {"pg_class.relname"},
	} {
		var got []string
		for _, f := range must(conn.Prepare(ctx, "", query)).Fields {
			const name = `SELECT coalesce(max(attrelid::regclass::text || '.' || attname), '') FROM pg_attribute WHERE attrelid = $1 AND attnum = $2`
			got = append(got, must(pgx.CollectOneRow(must(conn.Query(ctx, name, f.TableOID, f.TableAttributeNumber)), pgx.RowTo[string])))
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q", query, got)
		}
	}
}

func TestDriversCanTellAStaleStatement(t *testing.T) {
	ctx, conn := t.Context(), newFixture(t, Config{}).pgx(pgx.QueryExecModeCacheStatement)
	must(conn.Exec(ctx, `CREATE TABLE t (k INT PRIMARY KEY)`))
	must(conn.Prepare(ctx, "all", `SELECT * FROM t`))
	must(conn.Exec(ctx, `ALTER TABLE t ADD COLUMN n INT`))
	_, err := conn.Exec(ctx, "all")
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != "0A000" || e.Routine != "RevalidateCachedQuery" {
		t.Errorf("got %#v", err)
	}
}

func TestDeclaredArraysTakeTheDimensionsOfTheirPlaces(t *testing.T) {
	ctx, conn := t.Context(), newFixture(t, Config{}).pgx(pgx.QueryExecModeCacheStatement)
	must(conn.Exec(ctx, `CREATE TABLE t (grid INT[][], line INT[], n INT)`))
	run := func(statement string) *pgconn.Result {
		values, oids := [][]byte{[]byte("{{1,2},{3,4}}"), []byte("{5}")}, []uint32{pgtype.Int2ArrayOID, pgtype.Int2ArrayOID}
		return conn.PgConn().ExecParams(ctx, statement, values, oids, nil, nil).Read()
	}
	must(0, run(`INSERT INTO t VALUES ($1, $2)`).Err)
	if r := run(`SELECT grid FROM t WHERE grid = $1 AND line = $2`); len(r.Rows) != 1 || string(r.Rows[0][0]) != "{{1,2},{3,4}}" {
		t.Errorf("got %s, %v", r.Rows, r.Err)
	}
	if err := run(`INSERT INTO t (grid, n) VALUES ($1, $2)`).Err; stateOf(err) != "42804" {
		t.Errorf("got %v", err)
	}
}

func TestPgxPipeline(t *testing.T) {
	conn := newFixture(t, Config{}).pgx(pgx.QueryExecModeCacheStatement).PgConn()
	pipeline := conn.StartPipeline(t.Context())
	divisors := []string{"2", "0", "3"}
	for _, divisor := range divisors {
		pipeline.SendQueryParams(`SELECT 6 / $1`, [][]byte{[]byte(divisor)}, nil, nil, nil)
		pipeline.SendPipelineSync()
	}
	must(0, pipeline.Flush())
	var got []string
	for synced := 0; synced < len(divisors); {
		next, err := pipeline.GetResults()
		if reader, ok := next.(*pgconn.ResultReader); ok {
			result := reader.Read()
			if err = result.Err; err == nil {
				got = append(got, string(result.Rows[0][0]))
			}
		} else if _, ok := next.(*pgconn.PipelineSync); ok {
			synced++
		}
		if err != nil {
			got = append(got, stateOf(err))
		}
	}
	if must(0, pipeline.Close()); !reflect.DeepEqual(got, []string{"3", "22012", "2"}) {
		t.Errorf("got %v", got)
	}
}

// BenchmarkPointRead sends what pgbench does for a prepared read by key.
func BenchmarkPointRead(b *testing.B) {
	p := newFixture(b, Config{}).dial().logIn()
	p.run(`CREATE TABLE t (k INT PRIMARY KEY, v INT); INSERT INTO t SELECT n, n FROM generate_series(1, 100000) n`)
	p.send(parseAs("s", `SELECT v FROM t WHERE k = $1`), syncMessage).expect("ParseComplete; ready I")
	request := encodeAll(bindTo("", "s", "777"), describeAs('P', ""), executeAll, syncMessage)
	b.ReportAllocs()
	for b.Loop() {
		must(p.Write(request))
		for ready := false; !ready; {
			_, ready = must(p.in.Receive()).(*pgproto3.ReadyForQuery)
		}
	}
}
