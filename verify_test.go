package streamsql

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// remote is a topic that verifies its sources, infers their columns and opens sinks. Each of
// those is a question, which a test may hold up.
type remote struct {
	*topic
	columns *arrow.Schema

	mu        sync.Mutex
	questions int
	configs   []connector.SourceConfig
	// held is nil unless the next question is to send on it twice.
	held chan struct{}
}

func newRemote() *remote {
	return &remote{topic: newTopic(1), columns: arrow.NewSchema([]arrow.Field{
		vector.ArrowField("At", sql.TimestampTZ.Type()), vector.ArrowField("n", sql.BigInt.Type()),
	}, nil)}
}

func (r *remote) config() engine.Config {
	return engine.Config{Connectors: []connector.Connector{{
		Name: "remote",
		NewSource: func(c connector.SourceConfig) (connector.Source, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.configs = append(r.configs, c)
			return remoteSource{topicSource{r.topic, c.Schema}, r, c.Options.String("password", "")}, nil
		},
		NewSink: func(connector.SinkConfig) (connector.Sink, error) { return remoteSink{r}, nil },
		Infer: func(ctx context.Context, c connector.SourceConfig) (*arrow.Schema, error) {
			_, err := r.ask(ctx, c.Options.String("password", ""))
			return r.columns, err
		},
	}}}
}

func (r *remote) ask(ctx context.Context, password string) (int, error) {
	r.mu.Lock()
	r.questions++
	n, held := r.questions, r.held
	r.held = nil
	r.mu.Unlock()
	for i := 0; held != nil && i < 2; i++ {
		select {
		case held <- struct{}{}:
		case <-ctx.Done():
			return n, fmt.Errorf("gave up: %v", ctx.Err()) //nolint:errorlint // not every connector wraps it
		}
	}
	if strings.HasPrefix(password, "wrong") {
		return n, fmt.Errorf("the password %s is refused", password)
	}
	_, err := r.Ends(ctx)
	return n, err
}

// asked returns the number of questions, and what the latest source was made from.
func (r *remote) asked() (int, connector.SourceConfig) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.questions, r.configs[len(r.configs)-1]
}

// stall runs a statement up to its first question. The result lets it go on, and waits for its end.
func (r *remote) stall(ctx context.Context, db *DB, statement string) (finish func() error) {
	held, done := make(chan struct{}), make(chan error, 1)
	r.mu.Lock()
	r.held = held
	r.mu.Unlock()
	go func() {
		_, err := db.Exec(ctx, statement)
		done <- err
	}()
	<-held
	return func() error {
		if ctx.Err() == nil {
			<-held
		}
		return <-done
	}
}

type remoteSource struct {
	topicSource
	remote   *remote
	password string
}

func (s remoteSource) Verify(ctx context.Context) (string, error) {
	n, err := s.remote.ask(ctx, s.password)
	return fmt.Sprint("memo ", n), err
}

type remoteSink struct{ *remote }

func (s remoteSink) Open(ctx context.Context) (connector.Writer, error) {
	_, err := s.ask(ctx, "")
	return &recorder{}, err
}

// expectState runs a statement that has to fail with a SQLSTATE.
func expectState(t *testing.T, db *DB, statement, code, text string) {
	t.Helper()
	_, err := queryText(t.Context(), db, statement)
	if e, ok := errors.AsType[*Error](err); !ok || e.Code != code || !strings.Contains(e.Message, text) {
		t.Fatalf("%s\ngot:  %#v\nwant: %s with %q", statement, err, code, text)
	}
}

// ensure runs a script as --init does.
func ensure(t *testing.T, db *DB, script string) error {
	for parsed, err := range sql.Statements(script) {
		if err == nil {
			_, err = db.engine.NewSession().Ensure(t.Context(), parsed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func TestMemoIsTheLatestAlsoAfterARestart(t *testing.T) {
	r := newRemote()
	db := openDurable(t, r.config())
	mustExec(t, db.DB, `CREATE SECRET pw AS 'first-one'`)
	for i, statement := range []string{
		`CREATE STREAM s (at TIMESTAMPTZ) WITH (connector = 'remote', password = 'open-sesame')`,
		`ALTER STREAM s ADD COLUMN n BIGINT`,
		`ALTER STREAM s SET (password = SECRET pw)`,
		`ALTER SECRET pw AS 'second-one'`,
		`ALTER STREAM s ADD COLUMN twice AS 2 * n`,
	} {
		mustExec(t, db.DB, statement)
		mustExec(t, db.DB, fmt.Sprintf(`ALTER STREAM s SET (max_rate = %d)`, 1000+i))
		for range 2 {
			if n, c := r.asked(); n != i+1 || c.Memo != fmt.Sprint("memo ", n) {
				t.Fatalf("%s: %d questions, and the memo %q", statement, n, c.Memo)
			}
			db.restart()
		}
	}
}

func TestWhatFailsToVerifyChangesNothing(t *testing.T) {
	r := newRemote()
	db := openTest(t, r.config())
	expectState(t, db, `CREATE STREAM s (at TIMESTAMPTZ) WITH (connector = 'remote', pasword = 'x')`, "22023", `unknown option "pasword"`)
	if n, _ := r.asked(); n != 0 {
		t.Errorf("%d questions despite an unknown option", n)
	}
	expectState(t, db, `CREATE STREAM s (at TIMESTAMPTZ) WITH (connector = 'remote', password = 'wrong-one')`, "58030", "password "+sql.Mask+" is refused")
	expectState(t, db, `CREATE STREAM s WITH (connector = 'remote', password = 'wrong-one')`, "58030", "password "+sql.Mask+" is refused")
	mustExec(t, db, `CREATE SECRET pw AS 'right-one'; CREATE STREAM s (at TIMESTAMPTZ) WITH (connector = 'remote', password = SECRET pw)`)
	before := mustQuery(t, db, `SHOW CREATE s`)
	expectState(t, db, `ALTER STREAM s SET (password = 'wrong-one')`, "58030", "is refused")
	expectState(t, db, `ALTER SECRET pw AS 'wrong-one'`, "58030", `stream "s" cannot take the new value of secret "pw": the password `+sql.Mask)
	r.change(func() { r.down = true })
	expectState(t, db, `ALTER STREAM s ADD COLUMN n BIGINT`, "58030", "the topic is down")
	r.change(func() { r.down = false })
	expectRows(t, db, `SHOW CREATE s`, before...)
	mustExec(t, db, `ALTER STREAM s ADD COLUMN n BIGINT`) // with the secret as it was
}

func TestConfigNamesTheKeyAmongTheSuppliedColumns(t *testing.T) {
	r := newRemote()
	db := openTest(t, r.config())
	for columns, want := range map[string][]int{
		`(one AS 1, at TIMESTAMPTZ, n BIGINT, PRIMARY KEY (n, at))`:    {1, 0},
		`(at TIMESTAMPTZ, n BIGINT, id AS n + 1, PRIMARY KEY (id, n))`: {1},
		`(at TIMESTAMPTZ, n BIGINT)`:                                   nil,
	} {
		mustExec(t, db, `CREATE TABLE t `+columns+` WITH (connector = 'remote'); DROP TABLE t`)
		if _, c := r.asked(); !c.Table || !slices.Equal(c.Key, want) {
			t.Errorf("%s: table %t with the key %v", columns, c.Table, c.Key)
		}
	}
}

func TestKnownDefinitionsNeedNoOutsideSystem(t *testing.T) {
	const script = `
		CREATE SECRET IF NOT EXISTS pw AS 'first-one';
		ALTER SECRET pw AS 'second-one';
		CREATE STREAM s (WATERMARK FOR at AS at) WITH (connector = 'remote', password = SECRET pw);
		CREATE TABLE t (PRIMARY KEY (n)) WITH (connector = 'remote');
		CREATE VIEW v AS SELECT s.n FROM s JOIN t USING (n);
		CREATE SINK out FROM v WITH (connector = 'remote')`
	r := newRemote()
	db := openDurable(t, r.config())
	mustExec(t, db.DB, script+`; ALTER TABLE t ADD COLUMN twice AS 2 * n`)
	r.change(func() { r.down = true })
	db.restart()
	if err := ensure(t, db.DB, script); err != nil {
		t.Fatal(err)
	}
	for _, kind := range []string{"STREAM s", "TABLE t", "VIEW v", "SINK out"} {
		word, name, _ := strings.Cut(kind, " ")
		start := strings.Index(script, "CREATE "+kind)
		statement, _, _ := strings.Cut(script[start:], ";")
		mustExec(t, db.DB, strings.Replace(statement, kind, word+" IF NOT EXISTS "+name, 1))
		if err := ensure(t, db.DB, strings.TrimPrefix(mustQuery(t, db.DB, `SHOW CREATE `+name)[0], name)); err != nil {
			t.Error(err)
		}
	}
	if err := ensure(t, db.DB, `CREATE STREAM s WITH (connector = 'remote')`); err == nil || !strings.Contains(err.Error(), "different definition") {
		t.Errorf("without its watermark: %v", err)
	}
	r.change(func() { r.down = false })
}

func TestSlowConnectorHoldsUpNobody(t *testing.T) {
	for _, statement := range []string{
		`CREATE STREAM other (at TIMESTAMPTZ) WITH (connector = 'remote')`,
		`CREATE STREAM other WITH (connector = 'remote')`,
		`CREATE SINK other FROM local WITH (connector = 'remote')`,
		`ALTER STREAM s SET (password = 'another-one')`,
		`ALTER STREAM s ADD COLUMN n BIGINT`,
		`ALTER SECRET pw AS 'another-one'`,
	} {
		r := newRemote()
		db := openTest(t, r.config())
		mustExec(t, db, `CREATE SECRET pw AS 'first-one'; CREATE TABLE local (n INT);
			CREATE STREAM s (at TIMESTAMPTZ) WITH (connector = 'remote', password = SECRET pw)`)
		ctx, cancel := context.WithCancel(t.Context())
		finish := r.stall(ctx, db, statement)
		cancel()
		if err := finish(); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: cancelled with %v", statement, err)
		}
		finish = r.stall(t.Context(), db, statement)
		mustExec(t, db, `CREATE VIEW v AS SELECT count(*) FROM s, local`)
		mustExec(t, db, `INSERT INTO local VALUES (1)`)
		expectRows(t, db, `SELECT * FROM v`, "0")
		if err := finish(); err != nil {
			t.Errorf("%s: %v", statement, err)
		}
		expectRows(t, db, `SELECT * FROM v`, "0")
	}
}

func TestAlterOpensNoLogWithTheCatalogLocked(t *testing.T) {
	r := newRemote()
	mustExec(t, openTest(t, r.config()), `CREATE STREAM s (at TIMESTAMPTZ) WITH (connector = 'remote'); ALTER STREAM s SET (password = 'open-sesame')`)
	r.change(func() {
		if r.opened > 0 {
			t.Errorf("%d readings were opened", r.opened)
		}
	})
}

func TestStatementThatWaitedSeesWhatCameBetween(t *testing.T) {
	for _, c := range []struct{ slow, between, want string }{
		{`CREATE STREAM other WITH (connector = 'remote')`, `CREATE TABLE other (n INT)`, "already exists"},
		{`CREATE STREAM other WITH (connector = 'remote', password = SECRET pw)`, `DROP SECRET pw CASCADE`, "does not exist"},
		{`CREATE SINK other FROM s WITH (connector = 'remote')`, `DROP STREAM s`, "does not exist"},
		{`ALTER STREAM s SET (password = 'another-one')`, `DROP STREAM s`, "does not exist"},
		{`ALTER STREAM s ADD COLUMN n BIGINT`, `DROP STREAM s`, "does not exist"},
		{`ALTER STREAM s SET (password = 'another-one')`, `ALTER STREAM s SET (max_rate = 77)`, "max_rate = '77'"},
		{`ALTER SECRET pw AS 'another-one'`, `ALTER STREAM s ADD COLUMN n BIGINT`, "n bigint"},
	} {
		r := newRemote()
		db := openDurable(t, r.config())
		mustExec(t, db.DB, `CREATE SECRET pw AS 'first-one'; CREATE STREAM s (at TIMESTAMPTZ) WITH (connector = 'remote', password = SECRET pw)`)
		finish := r.stall(t.Context(), db.DB, c.slow)
		mustExec(t, db.DB, c.between)
		err := finish()
		got := fmt.Sprint(err)
		if db.restart(); err == nil {
			got = mustQuery(t, db.DB, `SHOW CREATE s`)[0]
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s around %s: %s", c.slow, c.between, got)
		}
	}
}

func TestInferredColumnsAreWrittenOut(t *testing.T) {
	r := newRemote()
	item := sql.StructOf([]sql.StructField{{Name: "unitPrice", Type: sql.NumericType(6, 2)}})
	r.columns = arrow.NewSchema([]arrow.Field{
		vector.ArrowField("userId", sql.UUID.Type()), vector.ArrowField("Items", sql.ArrayOf(item)), vector.ArrowField("Order", sql.JSONB.Type()),
		vector.ArrowField("id", sql.Int.Type()), vector.ArrowField("ID", sql.Int.Type()), vector.ArrowField("at", sql.Text.Type()),
	}, nil)
	db := openDurable(t, r.config())
	mustExec(t, db.DB, `CREATE STREAM s (at AS now(), cost AS items[1].unitPrice) WITH (connector = 'remote');
		CREATE TABLE t (PRIMARY KEY ("userId")) WITH (connector = 'remote')`)
	r.columns = nil
	db.restart()
	const fields = `items struct(unitprice numeric(6,2))[], "order" jsonb, id integer, "ID" integer, `
	expectRows(t, db.DB, `SHOW CREATE s`, `s CREATE STREAM s (userid uuid, `+fields+`at AS now(), cost AS items[1].unitPrice) WITH (connector = 'remote')`)
	expectRows(t, db.DB, `SHOW CREATE t`, `t CREATE TABLE t ("userId" uuid, `+fields+`at text, PRIMARY KEY ("userId")) WITH (connector = 'remote')`)

	expectState(t, db.DB, `CREATE STREAM u WITH (connector = 'remote')`, "42P16", `connector "remote" cannot infer the columns of stream "u"`)
	expectState(t, db.DB, `CREATE TABLE u (PRIMARY KEY (n)) WITH (connector = 'generator')`, "42P16", `connector "generator" cannot infer`)
	mustExec(t, db.DB, `CREATE STREAM u (one AS 1) WITH (connector = 'remote')`)
	expectRows(t, db.DB, `SELECT count(*) FROM information_schema.columns WHERE table_name = 'u'`, "1")
}

func TestAListThatIsWholeGainsNoSampledColumns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events.jsonl")
	if err := os.WriteFile(path, []byte(`{"n": 7}`), 0o600); err != nil {
		t.Fatal(err)
	}
	db := openTest(t, engine.Config{})
	mustExec(t, db, fmt.Sprintf(`CREATE STREAM lines (line BIGINT METADATA FROM 'line') WITH (connector = 'file', path = '%s');
		CREATE STREAM wide (twice BIGINT AS (2 * n)) WITH (connector = 'file', path = '%[1]s')`, path))
	expectRows(t, db, `SELECT (SELECT l::text FROM lines l) || w::text FROM wide w`, "(1)(7,14)")
}
