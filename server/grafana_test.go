package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// TestGrafana sends SQL of the forms that Grafana's PostgreSQL data source makes, through its driver.
func TestGrafana(t *testing.T) {
	ctx, conn := t.Context(), newFixture(t, Config{}).pgx(pgx.QueryExecModeCacheStatement)
	must(conn.Exec(ctx, `CREATE STREAM load (at TIMESTAMPTZ, unix BIGINT, cpu INT, WATERMARK FOR at AS at);
		CREATE VIEW peaks AS SELECT window_start, max(cpu) AS cpu FROM TUMBLE(load, at, INTERVAL '1 minute') GROUP BY window_start, window_end;
		CREATE SCHEMA ops; CREATE TABLE ops.hosts (name TEXT PRIMARY KEY);
		INSERT INTO load SELECT to_timestamp(30 * n), 30 * n, n FROM generate_series(0, 20) n`))
	must(0, conn.Ping(ctx))
	answer := func(query string) string {
		return fmt.Sprintf("%s", must(conn.PgConn().Exec(ctx, query).ReadAll())[0].Rows)
	}
	const (
		shown  = `BETWEEN '1970-01-01T00:01:00.000000001Z' AND '1970-01-01T00:03:10.5Z'`
		path   = `string_to_array(current_setting('search_path'), ',')`
		onPath = `table_schema IN (SELECT CASE trim(p[n]) WHEN '"$user"' THEN user ELSE trim(p[n]) END
			FROM generate_series(array_lower(` + path + `, 1), array_upper(` + path + `, 1)) n, ` + path + ` p)`
		panel = `SELECT floor(extract(epoch from window_start)/120)*120 AS "time", sum(cpu) FROM peaks WHERE window_start ` + shown + ` GROUP BY 1 ORDER BY 1`
	)
	for query, want := range map[string]string{
		// The settings page and the query builder
		`SELECT current_setting('server_version_num')::int / 100`:           "[[1500]]",
		`SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'`: "[]",
		`SELECT CASE WHEN ` + onPath + ` THEN '' ELSE table_schema || '.' END || quote_ident(table_name) FROM information_schema.tables
			WHERE table_schema IN ('public', 'ops') ORDER BY CASE WHEN ` + onPath + ` THEN 0 ELSE 1 END, 1`: "[[load] [peaks] [ops.hosts]]",
		`SELECT column_name, data_type FROM information_schema.columns
			WHERE table_schema = (parse_ident('ops.hosts'))[1] AND table_name = (parse_ident('ops.hosts'))[2]`: "[[name text]]",

		// $__time, $__timeEpoch and $__timeGroup with $__timeFilter, then $__unixEpochGroup with $__unixEpochFilter
		`SELECT window_start AS "time" FROM peaks WHERE window_start ` + shown + ` ORDER BY time LIMIT 1`:  "[[1970-01-01 00:01:00+00]]",
		`SELECT extract(epoch from at) as "time" FROM load WHERE at ` + shown + ` ORDER BY 1 DESC LIMIT 1`: "[[180.000000]]",
		panel: "[[0 3] [120 12]]",
		`SELECT floor(extract(epoch from at)/0.5)*0.5 FROM load WHERE cpu = 1`:                                   "[[30.0]]",
		`SELECT floor(extract(epoch from at)/2.592e+06)*2.592e+06 AS "time", count(*) FROM load GROUP BY "time"`: "[[0 21]]",
		`SELECT floor((unix)/60)*60, count(*) FROM load WHERE unix >= 60 AND unix <= 120 GROUP BY 1 ORDER BY 1`:  "[[60 2] [120 1]]",
	} {
		if got := answer(query); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
	if plan := answer("EXPLAIN " + panel); !strings.Contains(plan, "range of (window_start") {
		t.Errorf("the panel reads the whole view: %s", plan)
	}
}
