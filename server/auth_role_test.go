package server

import (
	"os"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
)

// staffed returns a server with a user of each role, whose password is its name.
func staffed(t *testing.T) (g *guarded, admin, writer, reader *visitor) {
	t.Chdir(t.TempDir())
	must(0, os.WriteFile("in.json", []byte(`{"n": 1}`+"\n"+`{"n": "private"}`+"\n"), 0o600))
	g = newGuarded(t, engine.Config{}, Config{})
	g.as("first", "").does("CREATE USER a PASSWORD 'a' ROLE admin", "CREATE USER w PASSWORD 'w' ROLE write", "CREATE USER r PASSWORD 'r'")
	return g, g.as("a", "a"), g.as("w", "w"), g.as("r", "r")
}

func TestRoles(t *testing.T) {
	_, admin, writer, reader := staffed(t)
	admin.does("CREATE STREAM fed (n INT) WITH (connector = 'file', path = 'in.json')", "CREATE TABLE t (n INT PRIMARY KEY)",
		"CREATE SCHEMA x", "CREATE VIEW x.v AS SELECT n FROM t", "CREATE SINK out FROM x.v WITH (connector = 'blackhole')")
	reader.does("SELECT * FROM fed", "EXPLAIN ANALYZE SELECT * FROM t", "EXPLAIN SINK out", "SET TIME ZONE 'UTC'", "SHOW CREATE fed", "SHOW USERS",
		"SELECT * FROM t, LATERAL (SELECT 1) s LIMIT 0", "FLUSH", "BEGIN", "SAVEPOINT s", "COMMIT", "SELECT * FROM streamsql.views")
	for _, text := range []string{
		"INSERT INTO t VALUES (1)", "UPDATE t SET n = 2", "DELETE FROM t", "TRUNCATE t", "ALTER TABLE t ADD m INT",
		"CREATE STREAM s (LIKE fed)", "ALTER STREAM s SET (retention = '1 day')", "CREATE VIEW v AS SELECT n FROM fed", "PAUSE v", "RESUME v",
		"CREATE OR REPLACE VIEW v AS SELECT n FROM fed WHERE n > 0", "DROP VIEW v", "CREATE FUNCTION f() RETURNS INT RETURN 1", "DROP FUNCTION f",
		"COMMENT ON TABLE t IS 'c'", "CREATE SCHEMA y", "DROP SCHEMA y",
	} {
		reader.gets(text, "42501")
		writer.does(text)
	}
	for _, text := range []string{
		"CREATE STREAM other (n INT) WITH ('connector' = 'file', path = 'in.json')", "CREATE SINK other FROM t WITH (connector = 'blackhole')",
		"EXPLAIN CREATE SINK other FROM t WITH (connector = 'blackhole')", "ALTER STREAM fed SET (path = 'x')", "ALTER STREAM fed ADD secret TEXT",
		"ALTER STREAM fed SEEK 'earliest'", "PAUSE fed", "RESUME out", "DROP STREAM fed", "DROP SINK out", "DROP TABLE t CASCADE", "DROP SCHEMA x CASCADE",
		"BACKUP TO 'b'", "CHECKPOINT", "CREATE SECRET s AS 'x'", "ALTER SECRET s AS 'x'", "DROP SECRET s", "CREATE USER u", "DROP USER a",
		"ALTER USER a PASSWORD 'x'", "ALTER USER CURRENT_USER PASSWORD 'x' ADMIN", "ALTER USER CURRENT_USER PASSWORD NULL", "GRANT admin TO CURRENT_USER",
	} {
		reader.gets(text, "42501")
		writer.gets(text, "42501")
	}
	reader.gets("EXPLAIN ANALYZE DELETE FROM t", "42501")
	reader.gets("COPY t FROM STDIN", "42501")
	reader.gets("COPY (DELETE FROM t RETURNING n) TO STDOUT", "42501")
	reader.does("COPY t TO STDOUT", "COPY (SELECT 1) TO STDOUT", "DECLARE c CURSOR WITH HOLD FOR TABLE t", "FETCH c", "PREPARE p AS DELETE FROM t")
	writer.does("INSERT INTO t VALUES (5)")
	reader.gets("EXECUTE p", "42501")
	if reader.answer("EXPLAIN ANALYZE EXECUTE p"); admin.answer("SELECT count(*) FROM t") != "1" {
		t.Error("EXPLAIN ANALYZE let a reader delete")
	}
	reader.does("DISCARD ALL")
	must(writer.PgConn().CopyFrom(t.Context(), strings.NewReader("7\n"), "COPY t (n) FROM STDIN"))
	writer.gets("ALTER STREAM s SET (connector = 'file', path = 'in.json')", "0A000")
}

func TestOnlyAdminsSeeRejectedBytes(t *testing.T) {
	_, admin, writer, _ := staffed(t)
	admin.does("CREATE STREAM lax (n INT) WITH (connector = 'file', path = 'in.json')", "SELECT * FROM lax",
		"CREATE STREAM strict (n INT) WITH (connector = 'file', path = 'in.json', on_error = 'fail')", "CREATE VIEW v AS SELECT * FROM strict")
	for _, text := range []string{
		"SELECT * FROM strict", "SELECT * FROM v", "SELECT * FROM strict EMIT CHANGES", "FLUSH", "SELECT last_error FROM streamsql.views",
		"SELECT last_error FROM streamsql.sources", "SELECT position, reason FROM streamsql.rejects", "SELECT position, record FROM streamsql.rejects",
	} {
		for _, v := range []*visitor{admin, writer} {
			v.told.Reset()
			v.answer(text)
			if told := v.told.String(); !strings.Contains(told, "in.json:2") || strings.Contains(told, "private") != (v == admin) {
				t.Errorf("%s: %s is told %s", text, v.Config().User, told)
			}
		}
	}
	writer.gets("SELECT count(record_bytes) FROM streamsql.rejects", "0")
	writer.gets("CREATE VIEW leak AS SELECT kind FROM streamsql.rejects", "42501")
	writer.gets("SELECT kind FROM streamsql.rejects EMIT CHANGES", "42501")
	if writer.answer("FLUSH"); !strings.Contains(writer.told.String(), `view "v" has failed: in.json:2: the record is bad`) {
		t.Errorf("FLUSH does not name the view: %s", &writer.told)
	}
}

func TestOnlyAdminsSeeWhyAReaderOfRejectsHasFailed(t *testing.T) {
	_, admin, writer, _ := staffed(t)
	admin.does("CREATE SINK dead WITH (connector = 'blackhole', on_error = 'fail') AS SELECT record::int FROM streamsql.rejects",
		"CREATE STREAM lax (n INT) WITH (connector = 'file', path = 'in.json')", "CREATE VIEW v AS SELECT * FROM lax")
	for _, text := range []string{"FLUSH", "SELECT last_error FROM streamsql.sinks", "SELECT waiting_for FROM streamsql.sinks", "EXPLAIN ANALYZE dead"} {
		for _, v := range []*visitor{admin, writer} {
			v.told.Reset()
			v.answer(text)
			if told := v.told.String(); strings.Contains(told, "private") != (v == admin) {
				t.Errorf("%s: %s is told %s", text, v.Config().User, told)
			}
		}
	}
}

func TestChangesHoldForOpenSessions(t *testing.T) {
	g, admin, writer, reader := staffed(t)
	writer.does("CREATE TABLE t (n INT)", "INSERT INTO t VALUES (1)")
	must(writer.Prepare(t.Context(), "add", "INSERT INTO t VALUES (2)"))
	admin.does("REVOKE write FROM w", "GRANT write TO r")
	writer.gets("add", "42501")
	reader.does("INSERT INTO t VALUES (3)", "ALTER USER r PASSWORD 'new'")
	g.refuses("r", "r", "28P01")
	g.as("r", "new")

	changes := must(reader.Query(t.Context(), "SELECT * FROM t EMIT CHANGES"))
	changes.Next()
	admin.does("DROP USER r", "CREATE USER r PASSWORD 'other' ADMIN")
	for changes.Next() {
	}
	if code := stateOf(changes.Err()); code != "57P01" {
		t.Errorf("the subscription of a dropped user ended with %s", code)
	}
	g.refuses("r", "new", "28P01")
}

func TestNobodyIsLockedOutOrLetIn(t *testing.T) {
	g := newGuarded(t, engine.Config{}, Config{})
	first := g.as("first", "").does("CREATE USER r PASSWORD 'r'")
	if !strings.Contains(first.told.String(), "no admin has one") {
		t.Errorf("the first password came with the notices %q", &first.told)
	}
	first.gets("DROP USER r", "55000")
	first.gets("ALTER USER r PASSWORD NULL", "55000")
	first.does("CREATE USER a PASSWORD 'a' SUPERUSER", "CREATE USER passwordless ADMIN", "DROP USER r")
	first.gets("DROP USER a", "55000")
	admin := g.as("a", "a")
	for _, text := range []string{"ALTER USER a NOSUPERUSER", "GRANT write TO a", "REVOKE admin FROM a", "ALTER USER a PASSWORD NULL"} {
		admin.gets(text, "55000")
	}
	admin.gets("DROP USER a", "55006")
	admin.does("ALTER USER passwordless PASSWORD 'p'", "ALTER USER a READ ONLY")
	admin.gets("ALTER USER a ADMIN", "42501")
}
