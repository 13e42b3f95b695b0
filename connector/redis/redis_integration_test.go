//go:build integration && linux

package redis_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/streamsql/streamsql"
	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/redis"
	"github.com/streamsql/streamsql/internal/dbtest"
	"github.com/streamsql/streamsql/internal/kafkatest"
	"github.com/streamsql/streamsql/internal/redistest"
)

// rig is a database with a folder, and a Redis. In statements, THERE stands for the options that connect to that.
type rig struct {
	*dbtest.DB
	t      *testing.T
	server *redistest.Server
}

func newRig(t *testing.T, settings ...string) *rig {
	r := &rig{t: t, server: redistest.New(t, settings...)}
	r.DB = r.open(t.TempDir())
	return r
}

func (r *rig) open(folder string) *dbtest.DB {
	options := streamsql.Options{DataDir: folder, Connectors: []connector.Connector{redis.Connector()}}
	return dbtest.Open(r.t, options, "THERE", "connector = 'redis', url = 'redis://"+r.server.Address+"'", "ADDRESS", r.server.Address)
}

// there runs a command, and returns its reply as text.
func (r *rig) there(words ...any) string {
	r.t.Helper()
	reply, err := r.server.Do(r.t.Context(), words...).Result()
	if err != nil {
		r.t.Fatalf("%v: %v", words, err)
	}
	return fmt.Sprint(reply)
}

func (r *rig) hasThere(want string, words ...any) {
	r.t.Helper()
	if got := r.there(words...); got != want {
		r.t.Errorf("%v\ngot:  %s\nwant: %s", words, got, want)
	}
}

// count adds entries to the stream s whose ids and field n run from one number to another.
func (r *rig) count(from, to int) {
	r.t.Helper()
	pipe := r.server.Pipeline()
	for n := from; n <= to; n++ {
		pipe.XAdd(r.t.Context(), &goredis.XAddArgs{Stream: "s", ID: fmt.Sprintf("%d-%d", 1+n/3, n%3), Values: []any{"n", n}})
	}
	if _, err := pipe.Exec(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
}

func TestIntegrationFields(t *testing.T) {
	r := newRig(t)
	r.there("XADD", "s", "1738314000123-0", "Page", "/a \"b\"", "ms", "12", "at", "1738314000000", "doc", `{"a": [1]}`, "tags", `["x"]`, "raw", "\x00\xff", "other", "?")
	r.there("XADD", "s", "1738314000123-1", "page", "", "ms", "", "doc", "plain")
	r.there("XADD", "s", "1738314000124-0", "page", "\xff", "ms", "3")
	notices := r.Run(`CREATE STREAM s (page TEXT, ms INT, at TIMESTAMPTZ, doc JSONB, tags TEXT[], raw BYTEA, typo TEXT,
		id TEXT METADATA FROM 'id', added TIMESTAMPTZ METADATA FROM 'timestamp') WITH (THERE, stream = 's', timestamp_format = 'epoch_millis')`)
	if !strings.Contains(notices, `"typo"`) || strings.Contains(notices, "\n") {
		t.Errorf("the notices are %q", notices)
	}
	r.Has(`SELECT page, ms, at, doc -> 'a', doc ->> 0, tags, raw, id, added FROM s`,
		`("/a ""b""",12,"2025-01-31 09:00:00+00",[1],,{x},"\\x00ff",1738314000123-0,"2025-01-31 09:00:00.123+00")`,
		`("",,,,plain,,,1738314000123-1,"2025-01-31 09:00:00.123+00")`)
	r.Has(`SELECT sum(ms) FROM s`, "(15)")
	r.Has(`SELECT position, reason LIKE '%page%UTF8%' FROM streamsql.rejects`, "(s@1738314000124-0,t)")
}

func TestIntegrationWhatIsWrittenIsReadBack(t *testing.T) {
	const columns = `(id INT PRIMARY KEY, b BOOLEAN, d DOUBLE PRECISION, n NUMERIC(9, 2), t TEXT, bytes BYTEA, u UUID, day DATE, tod TIME,
		ts TIMESTAMP, tz TIMESTAMPTZ, span INTERVAL, jb JSONB, ints INT[], nested STRUCT(a TEXT, at TIMESTAMPTZ))`
	r := newRig(t)
	r.Run(`CREATE TABLE t ` + columns)
	for i, options := range []string{"", ", field = 'data'", ", field = 'data', format = 'csv'"} {
		r.Run(fmt.Sprintf(`CREATE SINK out%d FROM t WITH (THERE, stream = 's%[1]d' %s); CREATE TABLE copy%[1]d %[3]s WITH (THERE, stream = 's%[1]d' %[2]s)`, i, options, columns))
	}
	for _, change := range []string{
		`INSERT INTO t VALUES (1, true, 'NaN', -1.5, E'a"\\\né', '\x00ff', gen_random_uuid(), '2024-02-29', '23:59:59.5', '1969-12-31 23:59:59.5',
			'2025-03-04 05:06:07+05:30', '-1 year 3 days 04:05', '"text"', '{1,NULL}', ROW('x', '2025-01-01Z'));
		INSERT INTO t (id, t, bytes) VALUES (2, '', ''), (3, NULL, NULL)`,
		`UPDATE t SET id = id + 1, b = NULL`, `DELETE FROM t WHERE id = 3`,
	} {
		r.Run(change + `; FLUSH; FLUSH`)
		want, _ := r.Rows(`SELECT id, b, d, n, t, bytes, u, day, tod, ts, tz, span, jb, ints, nested FROM t`)
		for i := range 3 {
			r.Has(fmt.Sprint(`TABLE copy`, i), want...)
		}
	}
	r.Has(`SELECT reason FROM streamsql.rejects`)
}

func TestIntegrationInference(t *testing.T) {
	r := newRig(t)
	r.Refuses(`CREATE STREAM flat WITH (THERE, stream = 'flat')`, "has no entries")
	r.there("XADD", "flat", "*", "n", "1", "zip", "01234", "ok", "true")
	r.there("XADD", "whole", "*", "data", `{"n": 1, "tags": ["a"]}`)
	r.Run(`CREATE STREAM flat WITH (THERE, stream = 'flat'); CREATE STREAM whole WITH (THERE, stream = 'whole', field = 'data')`)
	r.Has(`SELECT n + 1, zip, NOT ok FROM flat`, "(2,01234,f)")
	r.there("XADD", "whole", "*", "payload", `{"n": 2}`)
	r.Has(`SELECT n + 1, tags[1] FROM whole`, "(2,a)")
	r.Has(`SELECT reason FROM streamsql.rejects`, `("the entry has no field ""data""")`)
}

func TestIntegrationPlaces(t *testing.T) {
	r := newRig(t)
	r.count(1, 2500)
	r.there("XTRIM", "s", "MAXLEN", 2400)
	for i, c := range []struct{ start, want string }{
		{"earliest", "(101,2401)"}, {"latest", "(2501,1)"}, {"701-1", "(2101,401)"}, {"2-0", "(101,2401)"}, {"1970-01-01 00:00:00.801Z", "(2400,102)"},
	} {
		r.Run(fmt.Sprintf(`CREATE STREAM s%d (n INT) WITH (THERE, stream = 's', start = '%s');
			CREATE VIEW v%[1]d AS SELECT min(n), count(*) FROM s%[1]d`, i, c.start))
		defer func() { r.Has(fmt.Sprint(`TABLE v`, i), c.want) }()
	}
	r.count(2501, 2501)
	r.Restart()
	r.Run(`FLUSH`)
	r.Has(`SELECT DISTINCT partition, position, lag FROM streamsql.sources`, "(s,834-2,0)")
	r.Has(`SELECT reason FROM streamsql.rejects`)

	r.Run(`CREATE STREAM again (n INT) WITH (THERE, stream = 's'); CREATE VIEW twice AS SELECT count(*) FROM again; FLUSH;
		PAUSE STREAM again; ALTER STREAM again SEEK '834-0'`)
	r.Run(`RESUME STREAM again; FLUSH`)
	r.Has(`TABLE twice`, "(2404)")
	r.Refuses(`ALTER STREAM again SEEK 'soon'`, "the id of the first entry")
	r.Refuses(`ALTER STREAM again SET (stream = 'other')`, "cannot be changed in place")
}

func TestIntegrationTrimming(t *testing.T) {
	const reasons = `SELECT reason FROM streamsql.rejects`
	r := newRig(t)
	r.Run(`CREATE STREAM s (n INT) WITH (THERE, stream = 's'); CREATE VIEW v AS SELECT count(*), max(n) FROM s`)
	r.count(1, 100)
	r.Run(`FLUSH`)
	// Single entries may go, and so may all that has been read.
	r.Run(`PAUSE STREAM s`)
	r.count(101, 200)
	r.Has(`SELECT lag FROM streamsql.sources`, "(100)")
	r.there("XDEL", "s", "67-2")
	r.Restart() // forgets what was read ahead
	r.Run(`RESUME STREAM s; FLUSH`)
	r.there("XTRIM", "s", "MAXLEN", 0)
	r.Restart()
	r.Run(`FLUSH`)
	r.Has(`SELECT v.*, lag FROM v, streamsql.sources`, "(199,199,0)")
	r.Has(reasons)

	var lost []string
	for _, c := range []struct {
		from, kept int
		reason     string
	}{{201, 30, "70 entries after 67-2"}, {301, 0, "100 entries after 101-0"}} {
		r.Run(`PAUSE STREAM s`)
		r.count(c.from, c.from+99)
		r.there("XTRIM", "s", "MAXLEN", c.kept)
		r.Restart()
		r.Run(`RESUME STREAM s; FLUSH`)
		lost = append(lost, `("`+c.reason+` were trimmed or deleted before they were read")`)
		r.Has(reasons, lost...)
	}
	r.Has(`TABLE v`, "(229,300)")

	r.Run(`ALTER STREAM s SET (on_error = 'fail'); PAUSE STREAM s`)
	r.there("DEL", "s")
	r.count(500, 500)
	r.Restart()
	r.Refuses(`RESUME STREAM s; FLUSH`, "the stream was deleted")
	r.Run(`RESUME STREAM s SKIP; FLUSH; PAUSE STREAM s`)
	r.Has(`TABLE v`, "(230,500)")
	r.there("DEL", "s")
	r.count(1, 2)
	r.Run(`RESUME STREAM s`)
	r.Gets(`SELECT last_error LIKE '%ends at 1-2, but has been read up to 167-2%' FROM streamsql.sources`, "(t)")
	r.Run(`ALTER STREAM s SEEK 'earliest'; RESUME STREAM s; FLUSH`)
	r.Has(`TABLE v`, "(232,500)")
}

// A bad record that one pipeline has met further on must not hide what another has missed.
func TestIntegrationTrimmingOvertakesOnePipeline(t *testing.T) {
	r := newRig(t)
	r.Run(`CREATE STREAM s (n INT) WITH (THERE, stream = 's'); CREATE VIEW v AS SELECT count(*) FROM s`)
	r.count(1, 20000)
	r.there("XADD", "s", "*", "_deleted", "true")
	r.Run(`FLUSH; ALTER STREAM s SET (max_rate = 100); CREATE VIEW slow WITH (pipeline = 'other') AS SELECT count(*) AS n FROM s`)
	r.Gets(`SELECT n > 0 FROM slow`, "(t)")
	r.Run(`PAUSE STREAM s; ALTER STREAM s SET (max_rate = 100000000)`)
	r.there("XTRIM", "s", "MAXLEN", 10)
	r.Restart()
	r.Run(`RESUME STREAM s; FLUSH`)
	r.Has(`SELECT n + CAST(split_part(reason, ' ', 1) AS INT) FROM slow, streamsql.rejects WHERE reason LIKE '%trimmed%'`, "(20000)")
}

func TestIntegrationHashes(t *testing.T) {
	r := newRig(t)
	r.there("SET", "t:x:y", "in the way")
	r.Run(`CREATE TABLE t (k INT PRIMARY KEY, a TEXT, b TEXT, at TIMESTAMPTZ);
		CREATE SINK out WITH (THERE, hashes = 't:', key = 'a, b') AS SELECT a, b, at FROM t;
		INSERT INTO t VALUES (1, 'x', 'y', '2025-01-31 09:00'), (2, 'p:q', 'r', NULL), (3, 'p', 'q:r', NULL), (4, NULL, 'z', NULL); FLUSH`)
	r.hasThere("[a x b y at 2025-01-31T09:00:00+00:00]", "HGETALL", "t:x:y")
	r.hasThere("p:q", "HGET", `t:p\:q:r`, "a")
	r.hasThere("p", "HGET", `t:p:q:r`, "a")
	r.Has(`SELECT position, reason FROM streamsql.rejects`, `("hashes ""t:""","its key has a NULL, which Redis cannot hold")`)
	r.Run(`UPDATE t SET at = NULL; DELETE FROM t WHERE k > 1; FLUSH; DROP SINK out`)
	r.hasThere("[a x b y]", "HGETALL", "t:x:y")
	r.hasThere("[t:x:y]", "KEYS", "*")
}

func TestIntegrationSinkTroubles(t *testing.T) {
	r, backup := newRig(t), t.TempDir()
	r.Run(`CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (THERE, stream = 'out', max_length = 200);
		INSERT INTO s SELECT generate_series(1, 1000); INSERT INTO s VALUES (NULL); FLUSH`)
	r.hasThere("201", "XLEN", "out") // whole nodes of 100 are trimmed

	r.there("CONFIG", "SET", "maxmemory", 1)
	r.Run(`INSERT INTO s VALUES (1)`)
	r.Gets(`SELECT status, last_error LIKE '%OOM%' FROM streamsql.sinks`, "(retrying,t)")
	r.there("CONFIG", "SET", "maxmemory", 0)
	r.Run(`FLUSH`)
	r.hasThere("202", "XLEN", "out")

	r.server.Kill()
	r.server.Start(t)
	r.Run(`INSERT INTO s VALUES (2); FLUSH; INSERT INTO s VALUES (3); FLUSH; BACKUP TO '` + backup + `'`)
	r.hasThere("2", "XLEN", "out")
	r.Has(`SELECT reason LIKE 'Redis has lost rows%' FROM streamsql.rejects`, "(t)")

	r.open(backup).Run(`INSERT INTO s VALUES (4); FLUSH`)
	r.Refuses(`INSERT INTO s VALUES (5); FLUSH`, "fenced")
	r.hasThere("3", "XLEN", "out")
	r.Run(`DROP SINK out`)
}

func TestIntegrationMaxLength(t *testing.T) {
	r := newRig(t)
	r.there("ACL", "SETUSER", "adder", "on", ">word", "~*", "+@all", "-xtrim")
	r.Run(`CREATE STREAM s (n INT);
		CREATE SINK out FROM s WITH (connector = 'redis', url = 'redis://adder:word@ADDRESS', stream = 'out', max_length = 200);
		INSERT INTO s SELECT generate_series(1, 30000); FLUSH`)
	r.hasThere("200", "XLEN", "out")
	r.Refuses(`CREATE SINK bare FROM s WITH (connector = 'redis', url = 'adder:word@ADDRESS', stream = 'out')`, `invalid value for option "url"`)
}

func TestIntegrationRestartFromAnOlderSnapshot(t *testing.T) {
	r := newRig(t)
	r.Run(`CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (THERE, stream = 'out'); INSERT INTO s VALUES (1); FLUSH`)
	r.there("SAVE")
	r.Run(`INSERT INTO s VALUES (2); FLUSH`)
	r.server.Kill()
	r.server.Start(t)
	r.Run(`INSERT INTO s VALUES (3); FLUSH; INSERT INTO s VALUES (4); FLUSH`)
	r.hasThere("3", "XLEN", "out")
	r.Has(`SELECT reason LIKE 'Redis has lost rows%' FROM streamsql.rejects`, "(t)")
}

func TestIntegrationRefusals(t *testing.T) {
	r := newRig(t)
	r.there("SET", "word", "x")
	r.there("ACL", "SETUSER", "ann", "on", ">open-sesame", "~*", "+@all")
	r.Run(`CREATE STREAM local (n INT); CREATE STREAM fine (n INT) WITH (connector = 'redis', url = 'ann@ADDRESS/3', password = 'open-sesame', stream = 'word')`)
	for statement, want := range map[string]string{
		`STREAM s (n INT) WITH (THERE, stream = 'word')`:                                                  `key "word" in Redis is no stream`,
		`STREAM s (n INT) WITH (THERE, stream = 's', format = 'json')`:                                    `needs the option "field"`,
		`STREAM s (n INT) WITH (THERE, stream = 's', start = 'soon')`:                                     "Use 'earliest'",
		`STREAM s (n INT, id INT METADATA FROM 'id') WITH (THERE, stream = 's')`:                          "must be of type text",
		`STREAM s (n INT) WITH (connector = 'redis', url = 'http://ADDRESS', stream = 's')`:               `invalid value for option "url"`,
		`STREAM s (n INT) WITH (connector = 'redis', url = 'redis://ann:mistaken@ADDRESS', stream = 's')`: "WRONGPASS",
		`SINK s FROM local WITH (THERE, stream = 'word')`:                                                 "is no stream",
		`SINK s FROM local WITH (THERE)`:                                                                  `"stream" and "hashes"`,
		`SINK s FROM local WITH (THERE, hashes = 'h:')`:                                                   "has no key",
		`SINK s FROM local WITH (THERE, hashes = 'h:', key = 'n', max_length = 1)`:                        `unknown option "max_length"`,
	} {
		r.Refuses(`CREATE `+statement, want)
	}
	newRig(t, "cluster-enabled yes").Refuses(`CREATE STREAM s (n INT) WITH (THERE, stream = 's')`, "cluster mode")
}

func TestIntegrationCommitsAreWholeOrNothing(t *testing.T) {
	r := newRig(t)
	r.there("ACL", "SETUSER", "some", "on", ">word", "~streamsql:*", "~h:1", "+@all")
	r.Run(`CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (THERE, stream = 'out');
		CREATE SINK keys FROM s WITH (connector = 'redis', url = 'redis://some:word@ADDRESS', hashes = 'h:', key = 'n')`)
	r.there("SET", "out", "no stream")
	r.Run(`INSERT INTO s VALUES (1), (2)`)
	r.Gets(`SELECT name, status, substring(last_error FROM 'WRONGTYPE|NOPERM') FROM streamsql.sinks`, "(out,failed,WRONGTYPE)", "(keys,retrying,NOPERM)")
	r.hasThere("[]", "KEYS", "h:*")
	r.there("DEL", "out")
	r.there("ACL", "SETUSER", "some", "~*")
	r.Run(`RESUME SINK out; FLUSH`)
	r.hasThere("2", "XLEN", "out")
	r.hasThere("2", "EXISTS", "h:1", "h:2")
}

func TestIntegrationTLSAndSockets(t *testing.T) {
	authority, folder := kafkatest.NewAuthority(t, "ca"), t.TempDir()
	own, secure := authority.Issue(t, "redis"), kafkatest.FreeAddress(t)
	for name, text := range map[string]string{"ca": authority.PEM, "cert": own.PEM, "key": own.KeyPEM} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r := newRig(t, "tls-port "+strings.TrimPrefix(secure, "127.0.0.1:"), "tls-cert-file "+folder+"/cert", "tls-key-file "+folder+"/key",
		"tls-auth-clients no", "unixsocket "+folder+"/s")
	const create = `CREATE STREAM %s (n INT) WITH (connector = 'redis', stream = 's', url = '%s'%s)`
	r.count(1, 3)
	r.Refuses(fmt.Sprintf(create, "unknown", "rediss://"+secure, ""), "certificate")
	r.Run(fmt.Sprintf(create, "secure", "rediss://"+secure, ", tls_ca = '"+folder+"/ca'"))
	r.Run(fmt.Sprintf(create, "near", "unix://"+folder+"/s?db=0", ""))
	r.Has(`SELECT count(*) FROM secure JOIN near USING (n)`, "(3)")
}
