package streamsql

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/streamsql/streamsql/internal/engine"
)

var crashSeeds = flag.Int("crash-seeds", 24, "how many seeds TestCrashes tries")

// The views of TestCrashes, which have to equal their queries.
var crashViews = map[string]string{
	"by_key":   `SELECT k, count(*) AS n, count(DISTINCT id % 7) AS kinds, sum(id) AS total FROM events GROUP BY k`,
	"sizes":    `SELECT n, count(*) FROM by_key GROUP BY n`,
	"balances": `SELECT sum(balance), min(balance), max(balance), count(*) FROM accounts`,
	"paid":     `SELECT coalesce(sum(amount), 0) FROM payments`,
	"pairs":    `SELECT kinds, balance FROM by_key JOIN accounts ON k = id`,
	"lines":    `SELECT part, count(*), sum(n) FROM files GROUP BY part`,
}

const (
	crashSchema = `
		CREATE STREAM events (id BIGINT, k INT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '2 seconds');
		CREATE TABLE accounts (id INT PRIMARY KEY, balance BIGINT);
		INSERT INTO accounts VALUES (0, 100), (1, 100), (2, 100), (3, 100);
		CREATE STREAM payments (amount INT); CREATE TABLE tills (id INT PRIMARY KEY, cash INT);
		CREATE VIEW paid AS SELECT coalesce(sum(amount), 0) FROM payments;
		CREATE STREAM files (part INT, n INT) WITH (connector = 'file', path = '%[1]s', format = 'csv', max_rate = 4000);
		CREATE TABLE loaded (part INT, n INT) WITH (connector = 'file', path = '%[1]s', format = 'csv');
		CREATE VIEW by_key AS %[2]s; CREATE VIEW sizes AS %[3]s; CREATE VIEW balances AS %[4]s; CREATE VIEW lines AS %[5]s;
		CREATE VIEW hops AS %[6]s; CREATE VIEW pairs AS %[7]s; CREATE SINK paired FROM pairs WITH (connector = 'ledger');
		CREATE VIEW arrivals AS SELECT window_end, count(*) AS n
			FROM TUMBLE(events, proctime(), INTERVAL '5 milliseconds') GROUP BY window_end;
		CREATE SINK hopped WITH (connector = 'ledger') AS SELECT k, count FROM hops;
		CREATE SINK ids WITH (connector = 'ledger', pipeline = 'export') AS SELECT id FROM events;
		CREATE SINK totals FROM by_key WITH (connector = 'ledger');
		CREATE SINK copied WITH (connector = 'ledger') AS SELECT part, n FROM files;
		CREATE VIEW inverses AS SELECT id / k FROM events;
		CREATE SINK dead WITH (connector = 'ledger') AS SELECT object FROM streamsql.rejects WHERE kind <> 'late';
		CREATE SINK timed WITH (connector = 'ledger') AS SELECT n FROM arrivals`
	hopsQuery = `SELECT window_end, k, count(*) FROM HOP(events, ts, INTERVAL '2 seconds', INTERVAL '6 seconds') GROUP BY window_end, k`

	crashFiles, linesPerFile = 3, 200
	// idsPerWrite spaces the ids of writes, so that a row tells which it was in.
	idsPerWrite = 100

	maxRowsPerWrite, maxSpillsPerHistory = 8, 100
)

// crashRun is what one seed of TestCrashes has done, and has been told.
type crashRun struct {
	t      *testing.T
	r      *rand.Rand
	fs     *crashableFS
	ledger *ledger
	clock  atomic.Int64

	mu sync.Mutex
	// sizes has the rows of each write that was tried, and kept says which must be there.
	sizes []int
	kept  map[int]bool
	// arrivals has the rows that this view was last seen to have.
	arrivals []string
	// subscribed is how many events the latest subscription started with.
	subscribed int
	// paid is the sum of the payments that were acknowledged.
	paid int
	// extras lists the objects whose CREATE, and no DROP, was acknowledged.
	extras []string
	named  int
}

// TestCrashes stops a busy database at random operations of its file system, and loses
// what was not synced.
func TestCrashes(t *testing.T) {
	forSeeds(t, *crashSeeds, func(t *testing.T, r *rand.Rand) {
		c := &crashRun{t: t, r: r, fs: newCrashableFS(), ledger: newLedger(), kept: map[int]bool{}}
		db := openTest(t, c.config(c.fs, 0))
		mustExec(t, db, fmt.Sprintf(crashSchema, c.writeFiles(),
			crashViews["by_key"], crashViews["sizes"], crashViews["balances"], crashViews["lines"], hopsQuery, crashViews["pairs"]))
		c.lose(db)
		for round := range 6 {
			c.runUntilFault()
			if round == 5 || r.IntN(3) == 0 {
				c.check(round == 5)
			}
		}
	})
}

func (c *crashRun) writeFiles() (pattern string) {
	dir := c.t.TempDir()
	for part := range crashFiles {
		text := "part,n\n"
		for n := range linesPerFile {
			if text += fmt.Sprintf("%d,%d\n", part, n); n == linesPerFile/2 {
				text += "bad,bad\n"
			}
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(part, ".csv")), []byte(text), 0o600); err != nil {
			c.t.Fatal(err)
		}
	}
	return filepath.ToSlash(dir)
}

// config returns a random one for a database that may take some more writes.
func (c *crashRun) config(fs vfs.FS, moreWrites int) engine.Config {
	tuning, spillEvery := randomTuning(c.r), []int{0, 1, 4, 20}[c.r.IntN(4)]
	if spillEvery > 0 && tuning.StepRows > 0 {
		// Views read the whole history again and again. With a spill for each row of a long one that takes minutes.
		steps := (len(c.sizes) + moreWrites) * maxRowsPerWrite / tuning.StepRows
		spillEvery = max(spillEvery, steps/maxSpillsPerHistory)
	}
	return engine.Config{
		DataDir: "data", FS: fs, Tuning: tuning, SpillEvery: uint64(spillEvery),
		Connectors: c.ledger.connectors(), Clock: func() time.Time { return time.Unix(1e9, c.clock.Add(1e5)) },
	}
}

// lose ends a database as a crash would, once its sinks can commit no more.
func (c *crashRun) lose(db *DB) {
	c.ledger.mu.Lock()
	c.ledger.refuse = func() error { return errors.New("the machine has stopped") }
	c.ledger.mu.Unlock()
	c.fs = c.fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * c.r.IntN(3), RNG: c.r})
	if db != nil {
		_ = db.Close() // nobody would see it
	}
	c.ledger.refuse = nil
}

// runUntilFault opens the database, and works it until a little after the fault.
func (c *crashRun) runUntilFault() {
	operations := c.r.Int64N(1 << c.r.IntN(11))
	if testing.Short() {
		operations %= 256 // under the race detector, Pebble takes a stack trace for each table that a read opens
	}
	f := newFault(operations, c.r.IntN(4) == 0, c.r.IntN(2) == 0)
	if luck := rand.New(rand.NewPCG(c.r.Uint64(), 0)); c.r.IntN(3) == 0 {
		failure := []error{errors.New("no answer"), errDown}[luck.IntN(2)]
		c.ledger.refuse = func() error { return []error{failure, nil}[min(1, luck.IntN(20))] }
	}
	db, err := open(c.config(errorfs.Wrap(c.fs, f), int(operations)))
	if err != nil {
		c.expected(err, f)
		c.lose(nil)
		return
	}
	defer c.lose(db)
	var users sync.WaitGroup
	for _, work := range []func(context.Context, *rand.Rand, *DB) error{c.append, c.append, c.transfer, c.pay, c.look, c.subscribe, c.define, c.repair} {
		r := rand.New(rand.NewPCG(c.r.Uint64(), 0))
		users.Go(func() {
			for afterFault := 0; afterFault < 3 && !c.t.Failed(); {
				ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
				if c.expected(work(ctx, r, db), f); ctx.Err() != nil {
					c.t.Error("the database hangs")
					_ = pprof.Lookup("goroutine").WriteTo(c.t.Output(), 1) // the test fails anyway
				}
				if cancel(); f.hasStruck() {
					afterFault++
				}
			}
		})
	}
	if users.Wait(); c.t.Failed() {
		c.t.FailNow()
	}
}

func (c *crashRun) expected(err error, f *fault) {
	if e := (*Error)(nil); err != nil && (!f.hasStruck() || !errors.As(err, &e) || e.Code != "58030") {
		c.t.Errorf("an error that the fault does not explain: %#v", err)
	}
}

func (c *crashRun) append(ctx context.Context, r *rand.Rand, db *DB) error {
	rows := make([][]any, 1+r.IntN(maxRowsPerWrite))
	c.mu.Lock()
	write := len(c.sizes)
	c.sizes = append(c.sizes, len(rows))
	c.mu.Unlock()
	for i := range rows {
		rows[i] = []any{write*idsPerWrite + i, r.IntN(20), time.Unix(int64(write/4-r.IntN(5)), 0).UTC()}
	}
	err := db.Append(ctx, "events", rows...)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept[write] = c.kept[write] || err == nil
	return err
}

func (*crashRun) transfer(ctx context.Context, r *rand.Rand, db *DB) error {
	_, err := db.Exec(ctx, `UPDATE accounts SET balance = balance + CASE WHEN id = $1 THEN 7 ELSE -7 END WHERE id IN ($1, $2)`, r.IntN(2), 2+r.IntN(2))
	return err
}

// pay writes to a stream and to a table in one transaction.
func (c *crashRun) pay(ctx context.Context, r *rand.Rand, db *DB) error {
	amount := 1 + r.IntN(100)
	_, err := db.Exec(ctx, `BEGIN; INSERT INTO payments VALUES ($1);
		INSERT INTO tills VALUES ($2, $1) ON CONFLICT (id) DO UPDATE SET cash = tills.cash + $1; COMMIT`, amount, r.IntN(3))
	if err == nil {
		c.paid += amount
	}
	return err
}

// look notes what a reader is shown, which is as good as acknowledged.
func (c *crashRun) look(ctx context.Context, _ *rand.Rand, db *DB) error {
	writes, err := queryText(ctx, db, `SELECT DISTINCT id / $1 FROM events`, idsPerWrite)
	if err != nil {
		return err
	}
	gap, err := queryText(ctx, db, `SELECT coalesce(sum(cash), 0) - (TABLE paid) FROM tills`)
	if err != nil {
		return err
	}
	if gap[0] != "0" {
		c.t.Errorf("half of a transaction is visible: the tills are off by %s", gap[0])
	}
	arrivals, err := queryText(ctx, db, `SELECT * FROM arrivals ORDER BY 1`)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, write := range writes {
		c.kept[atoi(write)] = true
	}
	if err != nil {
		return err
	}
	if len(arrivals) < len(c.arrivals) || !slices.Equal(arrivals[:len(c.arrivals)], c.arrivals) {
		c.t.Errorf("a view has gone back from %q to %q", c.arrivals, arrivals)
	}
	c.arrivals = arrivals
	return nil
}

// subscribe sends a marker through the flows, and takes a snapshot as look would.
func (c *crashRun) subscribe(ctx context.Context, _ *rand.Rand, db *DB) error {
	sub, err := db.Subscribe(ctx, `SELECT coalesce(sum(n), 0) FROM by_key`)
	if err != nil {
		return err
	}
	defer sub.Close()
	snapshot, err := sub.Next(ctx)
	if err != nil {
		return err
	}
	lines, err := rowsText(snapshot.Inserted)
	if err != nil {
		return err
	}
	if atoi(lines[0]) < c.subscribed {
		c.t.Errorf("a view has gone back from %d rows to %s", c.subscribed, lines[0])
	}
	c.subscribed = atoi(lines[0])
	return nil
}

func atoi(text string) int {
	n, _ := strconv.Atoi(text) // a wrong number fails the test
	return n
}

// extraQueries are those of the objects that come and go, in turn.
var extraQueries = []string{`SELECT id FROM events`, `SELECT k, n FROM by_key`, `SELECT id, balance FROM accounts`}

// define creates or drops a view or a sink while its input changes.
func (c *crashRun) define(ctx context.Context, r *rand.Rand, db *DB) error {
	time.Sleep(time.Duration(r.IntN(10)) * time.Millisecond)
	if len(c.extras) > 3 {
		name := c.extras[0]
		c.extras = c.extras[1:]
		_, err := db.Exec(ctx, `DROP `+name[:4]+` `+name)
		return err
	}
	c.named++
	name, with := fmt.Sprint("view", c.named), ""
	if r.IntN(2) == 0 {
		name, with = fmt.Sprint("sink", c.named), `WITH (connector = 'ledger')`
	}
	_, err := db.Exec(ctx, fmt.Sprintf(`CREATE %s %s %s AS %s`, name[:4], name, with, extraQueries[c.named%len(extraQueries)]))
	if err == nil {
		c.extras = append(c.extras, name)
	}
	return err
}

// byKeyVersions are what by_key is replaced with in turn.
var byKeyVersions = []string{crashViews["by_key"], strings.Replace(crashViews["by_key"], "id % 7", "id % 3", 1)}

// pausable is what no user of TestCrashes expects to be current.
var pausable = []string{"sizes", "balances", "lines", "hops", "ids", "totals", "copied", "timed", "files", "pairs"}

// repair replaces, pauses, resumes or tunes an object while its input changes.
func (c *crashRun) repair(ctx context.Context, r *rand.Rand, db *DB) error {
	time.Sleep(time.Duration(r.IntN(10)) * time.Millisecond)
	name := pausable[r.IntN(len(pausable))]
	_, err := db.Exec(ctx, []string{
		`PAUSE ` + name, `RESUME ` + name, `RESUME ` + name,
		`CREATE OR REPLACE VIEW by_key AS ` + byKeyVersions[r.IntN(2)],
		`CREATE OR REPLACE VIEW hops WITH (history = 'keep') AS ` + hopsQuery,
		fmt.Sprintf(`ALTER VIEW by_key SET (salting = '%s')`, []string{"auto", "off"}[r.IntN(2)]),
		fmt.Sprintf(`ALTER STREAM files SET (max_rate = %d)`, 3000+r.IntN(2000)),
	}[r.IntN(7)])
	return err
}

// undoRepairs checks that by_key is one whole version, and makes it the first.
func (c *crashRun) undoRepairs(db *DB) {
	_, query, _ := strings.Cut(mustQuery(c.t, db, `SHOW CREATE by_key`)[0], " AS ")
	expectSet(c.t, db, `TABLE by_key`, mustQuery(c.t, db, query))
	mustExec(c.t, db, `RESUME `+strings.Join(pausable, `; RESUME `)+`; CREATE OR REPLACE VIEW by_key AS `+byKeyVersions[0])
}

// check opens the database without faults. Only the last check waits for the files.
func (c *crashRun) check(last bool) {
	t, db := c.t, openTest(c.t, c.config(c.fs, 0))
	if err := c.look(t.Context(), nil, db); err != nil {
		t.Fatal(err)
	}
	c.undoRepairs(db)
	var ids []string
	for write, size := range c.sizes {
		for i := 0; i < size && c.kept[write]; i++ {
			ids = append(ids, strconv.Itoa(write*idsPerWrite+i))
		}
	}
	expectSet(t, db, `SELECT id FROM events`, ids)
	expectRows(t, db, `SELECT sum(balance) FROM accounts`, "400")
	paid := mustQuery(t, db, `SELECT * FROM paid`)[0]
	if expectRows(t, db, `SELECT coalesce(sum(cash), 0) FROM tills`, paid); atoi(paid) < c.paid {
		t.Errorf("%s is left of the %d that was paid", paid, c.paid)
	}
	for name, query := range crashViews {
		if last || name != "lines" {
			expectSet(t, db, `SELECT * FROM `+name, mustQuery(t, db, query))
		}
	}
	mustExec(t, db, `CREATE OR REPLACE VIEW fresh AS `+hopsQuery)
	expectSet(t, db, `SELECT * FROM hops`, mustQuery(t, db, `SELECT * FROM fresh`))
	if !last {
		c.lose(db)
		return
	}

	c.clock.Add(int64(time.Second))
	mustExec(t, db, `FLUSH`)
	expectRows(t, db, `SELECT coalesce(sum(n), 0) FROM arrivals`, strconv.Itoa(len(ids)))
	expectRows(t, db, `SELECT count(*), count(DISTINCT part * 1000 + n) FROM loaded`, fmt.Sprint(crashFiles*linesPerFile, crashFiles*linesPerFile))
	expectRows(t, db, `SELECT object, count(*) FROM streamsql.rejects WHERE kind = 'decode' GROUP BY 1 ORDER BY 1`,
		fmt.Sprint("files ", crashFiles), fmt.Sprint("loaded ", crashFiles))
	for sink, query := range map[string]string{
		"ids": `SELECT id FROM events`, "totals": `SELECT * FROM by_key`, "copied": `SELECT * FROM loaded`, "timed": `SELECT n FROM arrivals`,
		"paired": `SELECT * FROM pairs`, "hopped": `SELECT k, count FROM fresh`,
		"dead": `SELECT 'inverses' FROM events WHERE k = 0 UNION ALL SELECT object FROM streamsql.rejects WHERE kind = 'decode'`,
	} {
		expectSet(t, db, query, c.ledger.lines(sink))
	}
	for _, name := range c.extras {
		got := c.ledger.lines(name)
		if strings.HasPrefix(name, "view") {
			got = mustQuery(t, db, `SELECT * FROM `+name)
		}
		expectSet(t, db, extraQueries[atoi(name[4:])%len(extraQueries)], got)
	}
}
