//go:build integration && linux

package postgres_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestIntegrationSink(t *testing.T) {
	runAll(t, map[string]func(*rig){
		"types":        writesAllTypes,
		"conversions":  convertsToTheTable,
		"constraints":  isolatesBadRows,
		"shift":        shiftsUniqueValues,
		"lost commits": reportsLostCommits,
		"strict":       stopsAtABadRow,
		"names":        writesAwkwardNames,
		"large step":   writesALargeStep,
		"many sinks":   sharesConnections,
		"another copy": fencesAnotherCopy,
		"refusals":     refusesWhatCannotBeWritten,
	})
}

func writesAllTypes(r *rig) {
	r.there(`CREATE TABLE t (` + allTypes + `)`)
	r.Run(`CREATE TABLE t (` + allTypes + `); CREATE SINK out FROM t WITH (THERE, table = 't'); INSERT INTO t VALUES ` + sampleRows)
	r.agrees(`TABLE t`)
	r.Run(`UPDATE t SET id = id + 1; DELETE FROM t WHERE id = 4`)
	r.agrees(`TABLE t`)
	r.hasThere(`SELECT name FROM streamsql_markers`, "(out)")
	r.Run(`DROP SINK out`)
	r.hasThere(`TABLE streamsql_markers`)
}

func convertsToTheTable(r *rig) {
	r.there(`CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN code AS VARCHAR(3);
		CREATE TABLE t (serial INT GENERATED ALWAYS AS IDENTITY, "Whole" INT, cents NUMERIC(5, 2), at TIMESTAMPTZ, wall TIMESTAMP, m mood, c code, doc JSONB, list JSON)`)
	r.Run(`SET TIME ZONE 'Asia/Tokyo';
		CREATE STREAM s (whole NUMERIC, cents DOUBLE PRECISION, at TIMESTAMP, wall TIMESTAMPTZ, m TEXT, c TEXT, doc STRUCT(a INT), list INT[]);
		CREATE SINK out FROM s WITH (THERE, table = 't');
		INSERT INTO s VALUES (2.5, 1.239, '2025-01-01 09:00', '2025-01-01 00:00Z', 'ok', 'abc', ROW(1), '{1,2}');
		INSERT INTO s (c) VALUES ('long'); INSERT INTO s (m) VALUES ('bad'); FLUSH`)
	r.hasThere(`SELECT "Whole", cents, at, wall, m, c, doc -> 'a', list FROM t`, `(3,1.24,"2025-01-01 00:00:00+00","2025-01-01 09:00:00",ok,abc,1,"[1,2]")`)
	r.Has(`SELECT kind, substring(reason FROM 'too long|enum') FROM streamsql.rejects`, `(sink,"too long")`, "(sink,enum)")
}

func isolatesBadRows(r *rig) {
	r.there(`CREATE TABLE parents (n INT PRIMARY KEY); INSERT INTO parents SELECT generate_series(-1, 1000);
		CREATE TABLE t (id SMALLINT UNIQUE, place INT UNIQUE CHECK (place >= 0) REFERENCES parents DEFERRABLE INITIALLY DEFERRED)`)
	r.Run(`CREATE TABLE t (k INT PRIMARY KEY, id INT, place INT);
		CREATE SINK out WITH (THERE, table = 't', key = 'id') AS SELECT id, place FROM t;
		INSERT INTO t SELECT n, n, n FROM generate_series(1, 1000) n; FLUSH;
		UPDATE t SET place = 1001 - place; FLUSH`)
	r.agrees(`SELECT id, place FROM t`)
	r.Has(`SELECT reason FROM streamsql.rejects`)

	r.Run(`BEGIN; UPDATE t SET place = -1 WHERE id = 5; UPDATE t SET place = 5000 WHERE id = 700; DELETE FROM t WHERE id = 6;
		INSERT INTO t VALUES (0, NULL, 0), (-1, 99999, 0), (-2, 2000, 1); COMMIT; FLUSH; DELETE FROM t WHERE k IN (0, -1); FLUSH`)
	r.hasThere(`SELECT count(*), count(*) FILTER (WHERE id IN (5, 6, 700)) FROM t`, "(997,0)")
	r.Has(`SELECT position, record::jsonb ->> 'id', substring(reason FROM 'check|foreign key|NULL|range|unique') FROM streamsql.rejects`,
		`("table public.t",5,check)`, `("table public.t",700,"foreign key")`, `("table public.t",,NULL)`, `("table public.t",99999,range)`, `("table public.t",2000,unique)`)
}

// shiftsUniqueValues must delete no row, which would take others with it.
func shiftsUniqueValues(r *rig) {
	r.there(`CREATE TABLE t (id INT PRIMARY KEY, place INT UNIQUE); CREATE TABLE children (id INT REFERENCES t ON DELETE CASCADE)`)
	r.Run(`CREATE TABLE t (id INT PRIMARY KEY, place INT); CREATE SINK out FROM t WITH (THERE, table = 't');
		INSERT INTO t SELECT n, n FROM generate_series(1, 50) n; FLUSH`)
	r.there(`INSERT INTO children SELECT id FROM t`)
	for _, shift := range []string{"+ 1", "- 1"} {
		r.Run(`UPDATE t SET place = place ` + shift)
		r.agrees(`TABLE t`)
		r.hasThere(`SELECT count(*) FROM children`, "(50)")
	}
}

func reportsLostCommits(r *rig) {
	r.there(`CREATE TABLE t (n INT)`)
	r.Run(`CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (THERE, table = 't'); INSERT INTO s VALUES (1); FLUSH`)
	step := r.there(`SELECT step FROM streamsql_markers`)[0]
	r.Run(`INSERT INTO s VALUES (2); FLUSH`)
	r.there(`DELETE FROM t WHERE n = 2; UPDATE streamsql_markers SET step = ` + step)
	r.Run(`INSERT INTO s VALUES (3); FLUSH; INSERT INTO s VALUES (4); FLUSH`)
	r.hasThere(`TABLE t`, "(1)", "(3)", "(4)")
	r.Has(`SELECT reason LIKE 'PostgreSQL has lost rows%' FROM streamsql.rejects`, "(t)")
}

func stopsAtABadRow(r *rig) {
	r.there(`CREATE TABLE t (n INT CHECK (n > 0))`)
	r.Run(`CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (THERE, table = 't', on_error = 'fail'); INSERT INTO s VALUES (1), (0), (2), (2)`)
	r.Refuses(`FLUSH`, "violates check constraint")
	r.hasThere(`TABLE t`)
	r.Run(`RESUME SINK out SKIP; FLUSH`)
	r.hasThere(`TABLE t`, "(1)", "(2)", "(2)")
}

func writesAwkwardNames(r *rig) {
	const table, column, note = `"a; 'b"."c ""d"" $1"`, `"x""); DROP TABLE --"`, `'''); DROP TABLE x; --'`
	r.there(`CREATE SCHEMA "a; 'b"; CREATE TABLE ` + table + ` (` + column + ` TEXT PRIMARY KEY)`)
	r.Run(`CREATE TABLE t (` + column + ` TEXT PRIMARY KEY); INSERT INTO t VALUES (` + note + `), ('gone');
		CREATE SINK out FROM t WITH (THERE, table = '` + strings.ReplaceAll(table, "'", "''") + `'); FLUSH;
		DELETE FROM t WHERE ` + column + ` = 'gone'; FLUSH`)
	r.hasThere(`SELECT `+column+` = `+note+` FROM `+table, "(t)")
	r.hasThere(`SELECT count(*) FROM "a; 'b".streamsql_markers`, "(1)")
}

// writesALargeStep has more changes than a writer holds. No update may become a deletion.
func writesALargeStep(r *rig) {
	r.there(`CREATE TABLE t (id INT PRIMARY KEY, pad TEXT); CREATE TABLE children (id INT REFERENCES t ON DELETE CASCADE)`)
	r.Run(`CREATE TABLE t (id INT PRIMARY KEY, pad TEXT); CREATE SINK out FROM t WITH (THERE, table = 't');
		INSERT INTO t SELECT generate_series(1, 20000), repeat('x', 1000); FLUSH`)
	r.there(`CREATE INDEX ON children (id); INSERT INTO children SELECT id FROM t`)
	r.Run(`UPDATE t SET pad = repeat('a', 1000)`)
	r.agrees(`SELECT count(*), min(left(pad, 1)), max(left(pad, 1)) FROM t`)
	r.hasThere(`SELECT count(*) FROM children`, "(20000)")
}

func sharesConnections(r *rig) {
	r.there(`CREATE TABLE t (sink INT, n INT)`)
	r.Run(`CREATE STREAM s (n INT)`)
	for i := range 12 {
		r.Run(fmt.Sprintf(`CREATE SINK out%d WITH (THERE, table = 't', max_connections = 2) AS SELECT %[1]d AS sink, n FROM s`, i))
	}
	for range 10 {
		r.Run(`INSERT INTO s SELECT generate_series(1, 100)`)
		r.hasThere(`SELECT count(*) <= 2 FROM pg_stat_activity WHERE application_name = 'streamsql' AND datname = current_database()`, "(t)")
	}
	r.Run(`FLUSH`)
	r.hasThere(`SELECT count(*) FROM t`, "(12000)")
}

func fencesAnotherCopy(r *rig) {
	backup := r.t.TempDir()
	r.there(`CREATE TABLE t (n INT)`)
	r.Run(`CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (THERE, table = 't'); INSERT INTO s VALUES (1); FLUSH; BACKUP TO '` + backup + `'`)
	r.open(backup).Run(`INSERT INTO s VALUES (2); FLUSH`)
	r.Refuses(`INSERT INTO s VALUES (3); FLUSH`, "fenced")
	r.hasThere(`TABLE t`, "(1)", "(2)")
	r.Run(`DROP SINK out`)
}

func refusesWhatCannotBeWritten(r *rig) {
	r.there(`CREATE TABLE bare (page TEXT, n BIGINT); CREATE USER guest; GRANT SELECT ON bare TO guest`)
	r.Run(`CREATE STREAM s (page TEXT); CREATE VIEW hits AS SELECT page, count(*) AS n FROM s GROUP BY page`)
	const asGuest = `FROM s WITH (connector = 'postgres', url = 'URL user=guest', table = 'bare')`
	for statement, want := range map[string]string{
		`FROM hits WITH (THERE, table = 'totals')`:                          "CREATE TABLE totals (page text, n bigint, PRIMARY KEY (page))",
		`FROM hits WITH (THERE, table = 'bare')`:                            `ADD UNIQUE ("page")`,
		`FROM hits WITH (THERE, table = 'bare', envelope = 'debezium')`:     "'append' or 'upsert'",
		`WITH (THERE, table = 'bare') AS SELECT page AS pages FROM s`:       `Did you mean "page"?`,
		`WITH (THERE, table = 'bare') AS SELECT count(*) AS n FROM s`:       "select a constant",
		`FROM s WITH (connector = 'postgres', url = 'x=y', table = 'bare')`: `invalid value for option "url"`,
		asGuest: "permission denied for table bare",
	} {
		r.Refuses(`CREATE SINK out `+statement, want)
	}
	r.there(`GRANT INSERT ON bare TO guest`)
	r.Refuses(`CREATE SINK out `+asGuest, "cannot create the table of markers")
}
