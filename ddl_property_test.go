package streamsql

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/internal/engine"
)

// Every relation of a ddlRun has the columns k and n. A and B stand for two of them.
var ddlQueries = []string{
	`SELECT k, n FROM A WHERE n % 3 > 0`,
	`SELECT k, n, n + 1 AS more FROM A`,
	`SELECT k, sum(n)::bigint AS n FROM A GROUP BY k`,
	`SELECT k, max(n) AS n FROM A GROUP BY k`,
	`SELECT k, count(*) AS n, min(n) AS more FROM A GROUP BY k`,
	`SELECT k, twice(n) AS n FROM A`,
	`SELECT k, n FROM A UNION ALL SELECT k, -n FROM B`,
	`SELECT a.k, max(a.n + b.n) AS n FROM A AS a JOIN B AS b USING (k) GROUP BY a.k`,
	`SELECT k, n FROM A WHERE k IN (SELECT k FROM B WHERE n > 5)`,
	`SELECT k, n FROM A ORDER BY n, k LIMIT 3`,
	`SELECT k, max(n + 0 / (n - 13)) AS n FROM A GROUP BY k`,
	`SELECT 1 AS k, 2::bigint AS n`,
}

// ddlRun gives a database random statements.
type ddlRun struct {
	*durable
	t      *testing.T
	r      *rand.Rand
	ledger *ledger
	log    *ddlLog
}

// ddlLog is what several runs on one database have done.
type ddlLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *ddlLog) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, line)
}

// try runs statements that may be refused, but neither hang nor meet an internal error.
func (d *ddlRun) try(format string, args ...any) bool {
	text := fmt.Sprintf(format, args...)
	ctx, cancel := context.WithTimeout(d.t.Context(), time.Minute)
	defer cancel()
	_, err := d.Exec(ctx, text)
	d.log.add(fmt.Sprintf("%s; -- %v", text, err))
	if e, ok := errors.AsType[*Error](err); err != nil && (!ok || ctx.Err() != nil || strings.HasPrefix(e.Code, "XX")) {
		d.t.Errorf("%s: %v", text, err)
	}
	return err == nil
}

func (d *ddlRun) pick(from ...string) string { return from[d.r.IntN(len(from))] }

func (d *ddlRun) views() (names []string) {
	for _, line := range mustQuery(d.t, d.DB, `SHOW VIEWS`) {
		names = append(names, strings.Fields(line)[0])
	}
	return names
}

func (d *ddlRun) sinks() (names []string) {
	for _, line := range mustQuery(d.t, d.DB, `SHOW SINKS`) {
		names = append(names, strings.Fields(line)[0])
	}
	return names
}

func (d *ddlRun) change() {
	r, views := d.r, d.views()
	inputs, flows := slices.Concat([]string{"s", "s", "t", "t", "f"}, views, views), slices.Concat([]string{"f"}, views, d.sinks())
	query := strings.NewReplacer(" A ", " "+d.pick(inputs...)+" ", " B ", " "+d.pick(inputs...)+" ").Replace(d.pick(ddlQueries...) + " ")
	pipeline := d.pick("default", "default", "default", "default", "other")
	switch r.IntN(20) {
	case 0, 1, 2, 3, 4, 5, 6:
		d.try(`CREATE OR REPLACE VIEW v%d WITH (pipeline = '%s') AS %s`, r.IntN(4), pipeline, query)
	case 7, 8:
		d.try(`CREATE SINK out%d WITH (connector = 'ledger', pipeline = '%s') AS SELECT k, n FROM (%s) AS q`, r.Uint32(), pipeline, query)
	case 9:
		if name := d.pick(flows...); name != "f" {
			d.try(`DROP %s %s CASCADE`, map[byte]string{'v': "VIEW", 'o': "SINK"}[name[0]], name)
		}
	case 10, 11:
		d.try(`PAUSE %s`, d.pick(flows...))
	case 12, 13:
		d.try(`RESUME %s %s`, d.pick(append(flows, "s")...), d.pick("", "SKIP"))
	case 14:
		name := d.pick(flows...)
		d.try(`ALTER %s %s SET (salting = '%s', batch_rows = %d)`, map[byte]string{'v': "VIEW", 'o': "SINK", 'f': "VIEW"}[name[0]], name, d.pick("auto", "off"), 1+r.IntN(5))
	case 15:
		d.try(`ALTER %s ADD COLUMN c%d INT DEFAULT 1`, d.pick("STREAM s", "TABLE t", "STREAM f"), r.Uint32())
	case 16:
		d.try(`ALTER STREAM %s SET (on_error = '%s')`, d.pick("s", "s", "f"), d.pick("fail", "reject"))
	case 17:
		d.try(`%s`, d.pick(`DROP FUNCTION twice CASCADE`, `CREATE OR REPLACE FUNCTION twice(x BIGINT) RETURNS BIGINT RETURN 2 * x`))
	case 18:
		d.try(`SELECT * FROM %s, %s LIMIT 1`, d.pick(inputs...), d.pick(inputs...)+" AS b")
	case 19:
		d.try(`%s`, d.pick("FLUSH", "CHECKPOINT"))
	}
}

// work makes some changes and writes.
func (d *ddlRun) work(changes int) {
	for ; changes > 0 && !d.t.Failed(); changes-- {
		for range d.r.IntN(3) {
			d.write()
		}
		d.change()
	}
}

// crash comes after a wait, and keeps the old process from committing to the ledger while it ends.
func (d *ddlRun) crash(after time.Duration, ending func()) {
	refuse := func(with func() error) {
		d.ledger.mu.Lock()
		defer d.ledger.mu.Unlock()
		d.ledger.refuse = with
	}
	time.Sleep(after)
	refuse(func() error { return errors.New("it has crashed") })
	left := d.fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * d.r.IntN(3), RNG: d.r})
	d.log.add("-- crash")
	ending()
	_ = d.Close()
	refuse(nil)
	d.log.add("-- start")
	d.reopen(left)
}

func (d *ddlRun) write() {
	k, n := d.r.IntN(4), 8+d.r.IntN(8)
	d.try(`BEGIN; INSERT INTO s (k, n) VALUES (%d, %d); INSERT INTO t (k, n) VALUES (%[1]d, %[2]d) ON CONFLICT (k) DO UPDATE SET n = %[2]d; COMMIT`, k, n)
}

// check lets all go on, and compares each view and sink with a plain query.
func (d *ddlRun) check() {
	d.try(`ALTER STREAM s SET (on_error = 'reject'); ALTER STREAM f SET (on_error = 'reject')`)
	for _, name := range slices.Concat([]string{"s", "f"}, d.views(), d.sinks()) {
		d.try(`RESUME %s`, name)
	}
	if !d.try(`FLUSH`) {
		d.t.Fatal("something is still held up")
	}
	plain := func(name string) string {
		_, query, _ := strings.Cut(mustQuery(d.t, d.DB, `SHOW CREATE `+name)[0], " AS ")
		if strings.Contains(query, "n - 13") {
			query = strings.Replace(query, "GROUP", "WHERE n <> 13 GROUP", 1)
		}
		return `SELECT k, n FROM (` + query + `) AS q`
	}
	for _, name := range d.views() {
		expectSet(d.t, d.DB, plain(name), mustQuery(d.t, d.DB, `SELECT k, n FROM `+name))
	}
	for _, name := range d.sinks() {
		expectSet(d.t, d.DB, plain(name), d.ledger.lines(name))
	}
}

func TestRandomDefinitionsAndRepairs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.jsonl")
	if err := os.WriteFile(path, []byte(`{"k":1,"n":7}`+"\n"+`{"k":2,"n":13}`+"\n"+`{"k":1,"n":4}`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	forSeeds(t, *seeds/10, func(t *testing.T, r *rand.Rand) {
		d := &ddlRun{t: t, r: r, ledger: newLedger(), log: &ddlLog{}}
		d.durable = openDurable(t, engine.Config{Tuning: randomTuning(r), SpillEvery: []uint64{0, 0, 3}[r.IntN(3)], Connectors: d.ledger.connectors()})
		defer func() {
			if t.Failed() {
				t.Log(strings.Join(d.log.lines, "\n"))
			}
		}()
		mustExec(t, d.DB, `CREATE STREAM s (k INT, n BIGINT); CREATE TABLE t (k INT PRIMARY KEY, n BIGINT);
			CREATE STREAM f (k INT, n BIGINT) WITH (connector = 'file', format = 'json', path = '`+path+`');
			CREATE FUNCTION twice(x BIGINT) RETURNS BIGINT RETURN 2 * x`)
		for i := 0; i < 12 && !t.Failed(); i++ {
			var others sync.WaitGroup
			for range r.IntN(4) {
				other := *d
				other.r = rand.New(rand.NewPCG(r.Uint64(), 0))
				others.Go(func() { other.work(4) })
			}
			switch d.work(1 + r.IntN(3)); r.IntN(4) {
			case 0:
				others.Wait()
				d.try(`FLUSH`)
				d.log.add("-- restart")
				_ = d.Close() // it tells of sinks that are held up
				d.reopen(d.fs)
			case 1:
				others.Wait()
			default:
				d.crash(time.Duration(r.IntN(3000))*time.Microsecond, others.Wait)
			}
			if i%6 == 5 {
				d.check()
			}
		}
	})
}
