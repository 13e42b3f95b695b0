package server

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
)

// tattler is a sink that quotes its password in every error.
type tattler struct {
	password string
	// accepted is the password that works, and rows counts those written with it.
	accepted *atomic.Value
	rows     *atomic.Int64
}

func (s tattler) connector() connector.Connector {
	return connector.Connector{Name: "tattler", NewSink: func(c connector.SinkConfig) (connector.Sink, error) {
		sink := s
		if sink.password = c.Options.Required("password"); strings.HasSuffix(sink.password, "!") {
			c.Options.Refuse("password", "It has "+sink.password+".")
		}
		return sink, c.Options.Err()
	}}
}

func (s tattler) check() error {
	if s.accepted.Load() != s.password {
		return fmt.Errorf("%q is wrong", s.password)
	}
	return nil
}

func (s tattler) Open(context.Context) (connector.Writer, error) { return s, s.check() }
func (tattler) Commit(context.Context, uint64) error             { return nil }
func (tattler) Close() error                                     { return nil }

func (s tattler) Write(_ context.Context, c connector.Changes) error {
	err := s.check()
	if err == nil {
		s.rows.Add(c.Batch.NumRows())
	}
	return err
}

// keepsSecrets reads all that describes some objects. No answer so far may have had a secret.
func (v *visitor) keepsSecrets(objects ...string) {
	v.t.Helper()
	for _, name := range objects {
		v.answer("SHOW CREATE " + name)
		v.answer("DESCRIBE " + name)
		v.answer("EXPLAIN ANALYZE " + name)
	}
	tables := v.answer("SELECT table_schema || '.' || table_name FROM information_schema.tables")
	for table := range strings.SplitSeq(tables+"; streamsql.sources; streamsql.sinks; streamsql.views; streamsql.rejects; pg_class", "; ") {
		v.answer("SELECT * FROM " + table)
	}
	for line := range strings.Lines(v.told.String()) {
		if strings.Contains(line, "hunter") {
			v.t.Errorf("a secret is in %s", line)
		}
	}
}

func TestSecretOfASink(t *testing.T) {
	sink := tattler{accepted: new(atomic.Value), rows: new(atomic.Int64)}
	sink.accepted.Store("hunter1")
	config := engine.Config{DataDir: t.TempDir(), Connectors: []connector.Connector{sink.connector()}}
	g := newGuarded(t, config, Config{})
	v := g.as("ann", "").does("CREATE STREAM s (n INT)")
	v.gets("CREATE SINK out FROM s WITH (connector = 'tattler', password = 'hunter\"0')", "58030")
	v.gets("CREATE SINK out FROM s WITH (connector = 'tattler', password = 'hunter!')", "22023")
	v.does("CREATE SINK out FROM s WITH (connector = 'tattler', password = 'hunter1')", "INSERT INTO s VALUES (1)", "FLUSH")
	v.keepsSecrets("out")

	v.does("CREATE SECRET p AS 'hunter1'", "ALTER SINK out SET (password = SECRET p)")
	sink.accepted.Store("hunter2")
	v.does("INSERT INTO s VALUES (2)").gets("FLUSH", "58030")
	v.gets("ALTER SECRET p AS 'hunter!'", "22023")
	v.gets("SELECT last_error FROM streamsql.sinks", `"********" is wrong`)
	v.keepsSecrets("out")

	v.does("ALTER SECRET p AS 'hunter2'", "FLUSH")
	g.stop()
	newGuarded(t, config, Config{}).as("ann", "").does("INSERT INTO s VALUES (3)", "FLUSH")
	if n := sink.rows.Load(); n != 3 {
		t.Errorf("the sink got %d rows", n)
	}
}

func TestSecretOfASource(t *testing.T) {
	t.Chdir(t.TempDir())
	must(0, os.WriteFile("hunter1.json", []byte(`{"n": 1}`+"\n"+`{"n": "x"}`+"\n"), 0o600))
	v := newGuarded(t, engine.Config{}, Config{}).as("ann", "").does("CREATE SECRET p AS 'hunter1.json'", "CREATE SECRET other AS 'Hunter0'")
	v.gets("CREATE STREAM s (n INT) WITH (connector = 'file', path = SECRET other)", "58P01")
	v.gets("CREATE STREAM s (n INT) WITH (connector = 'file', path = SECRET p, format = SECRET other)", "22023")
	v.does("CREATE STREAM s (n INT) WITH (connector = 'file', path = SECRET p)", "CREATE VIEW v AS SELECT sum(n) FROM s")
	v.gets("SELECT * FROM v", "1")
	v.gets("SELECT position FROM streamsql.rejects", "********:2")
	v.gets("SELECT reloptions[2] FROM pg_class WHERE relname = 's'", "path=SECRET p")
	v.gets("CREATE STREAM m (n INT) WITH (connector = 'pg://ann:hunter1@db')", "42704")
	v.gets("CREATE STREAM m (file TEXT METADATA FROM 'path') WITH (connector = 'file', path = SECRET p)", "42P16")
	v.gets("ALTER STREAM s ADD file TEXT METADATA FROM 'path'", "42P16")
	v.does("CREATE STREAM m (file TEXT METADATA FROM 'path') WITH (connector = 'file', path = '*.json')")
	v.gets("ALTER STREAM m SET (path = SECRET p)", "42P16")
	v.does("DROP STREAM m")
	v.keepsSecrets("s", "v")

	must(0, os.Rename("hunter1.json", "hunter2.json"))
	v.gets("SELECT * FROM s", "58P01")
	v.gets("ALTER SECRET p AS 'hunter3.json'", "58P01")
	v.does("ALTER SECRET p AS 'hunter2.json'", "ALTER STREAM s ADD m INT")
	v.gets("SELECT n FROM s", "1")
	v.gets("SELECT * FROM v", "1")
	v.keepsSecrets("s", "v")
	if strings.Contains(v.told.String(), "Hunter") {
		t.Errorf("a secret is in %s", &v.told)
	}
}
