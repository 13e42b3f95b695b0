package streamsql

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/monitor"
)

func TestExplainAnalyzeOfARunningView(t *testing.T) {
	db := openTest(t, patient(engine.Config{Tuning: exec.DefaultTuning(2)}))
	s := newSkewed(t, db)
	mustExec(t, db, `CREATE TABLE t (k INT PRIMARY KEY, n INT); INSERT INTO t VALUES (7, 1), (8, 1), (9, 1);
		CREATE VIEW v AS SELECT k, count(*) FROM e GROUP BY k;
		CREATE SINK out WITH (connector = 'blackhole', batch_rows = 500) AS SELECT n, max(count) FROM v JOIN t USING (k) GROUP BY n`)
	for range 5 {
		s.step(4000, s.hot(7, 0.5))
	}
	const d, stage = `[\d.]+[nµm]?s`, `p50 [\d.]+[nµm]?s, p99 [\d.]+[nµm]?s`
	groups := mustQuery(t, db, `SELECT count(*) FROM v`)[0]
	for name, patterns := range map[string][]string{
		"v": {
			`Status: running, \d+ rows a second, 0 queued`,
			`  scan e: 20000 rows in, 20000 out, ` + d + ` \(\d+%\)`,
			`  aggregate: \d+ rows in, \d+ out, ` + d + ` \(\d+%\), state ` + groups + ` rows in [\d.]+ KiB`,
			`  Unbounded: state grows with every new key`,
			`Hot keys:\n  '7': (4[5-9]|5[0-4])\.\d% of rows, 2 salts\nStep size: up to \d+ rows, in \w+ mode: .* ` + d,
			`Latency of the last \d+ steps: ` + stage + `, target 100ms`,
			`  source wait: ` + stage + `, budget 20ms.*\n  queue: .*30ms.*\n  compute: .*30ms.*\n  commit: .*10ms.*\nTarget missed: by \d+ of \d+ steps`,
			`Slowest recent steps:\n  [\d:.]+, \d+ rows: ` + d + ` = source wait 0s \+ queue ` + d + ` \+ compute ` + d + ` \+ commit ` + d + `$`,
		},
		"out": {
			`  scan t: 3 rows in`, `  join: .*, state \d{4,} rows`, `  aggregate: .*, state 1 rows`, `  sink: \d+ rows in, \d+ out`,
			`Step size: up to 500 rows, in fixed mode: batch_rows says so`, `  sink: ` + stage + `, budget 10ms`, ` \+ sink ` + d + `$`,
		},
	} {
		text := strings.Join(mustQuery(t, db, `EXPLAIN ANALYZE `+name), "\n")
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
				t.Errorf("want %s in\n%s", pattern, text)
			}
		}
		if strings.Count(text, "<- bottleneck") != 1 {
			t.Errorf("want one bottleneck in\n%s", text)
		}
	}
	expectRows(t, db, `SELECT view, bool_and(abs(latency_ms - source_wait_ms - queue_ms - compute_ms - commit_ms - sink_ms) < 0.01), bool_and(sink_ms = 0)
		FROM streamsql.slow_steps GROUP BY view ORDER BY 1`, "out t f", "v t t")
}

func TestLatencyGoesToTheStageThatTookIt(t *testing.T) {
	const delay = 50 * time.Millisecond
	gate := make(chan struct{})
	w := openWatched(t, 1, withGate(t, gate))
	mustExec(t, w.DB, `CREATE STREAM s (n BIGINT); CREATE VIEW slow WITH (latency_target = '10ms') AS SELECT sum(gate(n)) FROM s;
		CREATE VIEW above AS SELECT * FROM slow; CREATE VIEW after_ AS SELECT n FROM s; FLUSH; INSERT INTO s VALUES (1), (2)`)
	gate <- struct{}{}
	time.Sleep(delay)
	close(gate)
	mustExec(t, w.DB, `FLUSH`)
	s := snapshotOf(t, w.DB)
	for name, stage := range map[string]monitor.Stage{"slow": monitor.Compute, "above": monitor.Compute, "after_": monitor.Queue} {
		if latency := s.Flow(name).Latency; latency.Total.Count != 1 || latency.ByStage[stage].Sum < delay {
			t.Errorf("%s has %d traces, with %v of %v in %s", name, latency.Total.Count, latency.ByStage[stage].Sum, latency.Total.Sum, stage)
		}
	}
	expectRows(t, w.DB, `SELECT target_misses FROM streamsql.views WHERE name = 'slow'`, "1")
	awaitMatch(t, w.DB, `EXPLAIN ANALYZE slow`, `(?s)rows in.*<- bottleneck.*compute: [^\n]*budget 3ms  <- over`)
}

func TestAllThatIsLeftOutIsCounted(t *testing.T) {
	w := openWatched(t, 1, nil)
	mustExec(t, w.DB, `CREATE STREAM clicks `+topicColumns+` WITH (connector = 'topic');`+perMinute+`
		CREATE VIEW halves AS SELECT 1 / (n - 2) FROM clicks;
		CREATE SINK out WITH (connector = 'broker', refuses = '3') AS SELECT n FROM clicks`)
	w.topic.add(0, topicRecord{at: 600, n: 1}, topicRecord{at: 600, n: -1}, topicRecord{at: 1, n: 2}, topicRecord{at: 2, n: 2}, topicRecord{at: 3, n: 3})
	mustExec(t, w.DB, `FLUSH`)
	s := snapshotOf(t, w.DB)
	got := fmt.Sprint(s.Inputs[0].Rows, s.Inputs[0].Rejected, s.Flow("v").Late, s.Flow("halves").Rejected, s.Flow("halves").RowsOut, s.Flow("out").Rejected)
	if want := "5 {1 0 0} 3 {0 2 0} 2 {0 0 1}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	expectRows(t, w.DB, `SELECT name, late_rows, rejected_rows FROM streamsql.views ORDER BY 1`, "halves 0 2", "v 3 0")
	awaitMatch(t, w.DB, `EXPLAIN ANALYZE v`, `Left out: 3 late rows and 0 rejected`)
}

func TestExpiryIsCounted(t *testing.T) {
	w := openWatched(t, 1, nil)
	mustExec(t, w.DB, `CREATE STREAM s (n INT) WITH (retention = '1 hour');
		CREATE VIEW grouped WITH (state_ttl = '1 minute') AS SELECT n, count(*) FROM s GROUP BY n;
		CREATE VIEW joined WITH (state_ttl = '1 minute') AS SELECT n FROM s JOIN s o USING (n);
		CREATE VIEW unbounded AS SELECT n FROM s JOIN s o USING (n);
		INSERT INTO s VALUES (1), (1), (2); FLUSH`)
	w.clock.advance(2 * time.Hour)
	awaitRows(t, w.DB, `SELECT name, expired_rows, state_rows > 0, left(state_growth, 21) FROM streamsql.views ORDER BY 1`,
		"grouped 2 f NULL", "joined 6 f NULL", "unbounded 0 t a join's state grows ")
	eventually(t, func() bool { return snapshotOf(t, w.DB).Inputs[0].ExpiredRows == 3 })
}

func TestDuplicatesAreCounted(t *testing.T) {
	w := openWatched(t, 1, nil)
	// FLUSH does not wait for the commit of an empty snapshot, which would take the fault.
	mustExec(t, w.DB, `CREATE STREAM s (n INT, absent INT); CREATE SINK out FROM s WITH (connector = 'broker'); INSERT INTO s VALUES (0); FLUSH`)
	w.broker.failAt("answer", 1, errDown)
	pushOnce(t, w.DB, 1)
	pushOnce(t, w.DB, 1)
	mustExec(t, w.DB, `FLUSH`)
	eventually(t, func() bool { return snapshotOf(t, w.DB).Flow("out").Duplicates == 1 })
	if s := snapshotOf(t, w.DB); s.Inputs[0].Rows != 2 || s.Inputs[0].Duplicates != 1 || s.Flow("out").Retries != 1 {
		t.Errorf("the stream has %+v, and the sink %+v", s.Inputs[0].InputCounts, s.Flow("out").Counts)
	}
	expectRows(t, w.DB, `SELECT position, lag, lag_seconds FROM streamsql.sources`, "2 0 0")
}

func TestCheckpointsAndSpillsAreMeasured(t *testing.T) {
	db := openDurable(t, engine.Config{MemoryLimit: engine.MinMemoryLimit})
	mustExec(t, db.DB, `CREATE STREAM s (n BIGINT); CREATE VIEW v AS SELECT n, count(*) FROM s GROUP BY n`)
	before := snapshotOf(t, db.DB).Checkpoints
	for i := range 10 {
		mustExec(t, db.DB, `INSERT INTO s SELECT generate_series($1::bigint, $1 + 19999)`, i*20_000)
	}
	mustExec(t, db.DB, `FLUSH; CHECKPOINT`)
	s := snapshotOf(t, db.DB)
	if c := s.Checkpoints; before.Spills != 0 || c.Time.Count <= before.Time.Count || c.Bytes < 1<<20 || c.LastBytes == 0 || c.Spills == 0 || c.SpilledBytes == 0 {
		t.Errorf("got %+v after %+v", c, before)
	}
	if v := s.Flow("v"); v.DiskBytes == 0 || v.StateRows != 200_000 || !s.Durable || s.MemoryUsed == 0 {
		t.Errorf("the view has %d bytes on disk and %d rows of state; %d bytes of memory are used", v.DiskBytes, v.StateRows, s.MemoryUsed)
	}
	// A count that came back from a checkpoint could be less than one that a scrape has seen.
	db.crash(rand.New(rand.NewPCG(1, 1)))
	if v := snapshotOf(t, db.DB).Flow("v"); v.RowsIn != 0 || v.RowsEver != 200_000 {
		t.Errorf("after a crash it has had %d rows, and %d ever", v.RowsIn, v.RowsEver)
	}
}

func TestCountsOutlastOtherOptions(t *testing.T) {
	w := openWatched(t, 1, nil)
	mustExec(t, w.DB, `CREATE STREAM s (n INT); CREATE VIEW v AS SELECT n, count(*) FROM s GROUP BY n; INSERT INTO s VALUES (1), (2); FLUSH`)
	busy := func() (sum time.Duration) {
		for _, o := range snapshotOf(t, w.DB).Flow("v").Operators {
			sum += o.Total().Busy
		}
		return sum
	}
	for i, salting := range []string{"off", "auto"} {
		before := busy()
		mustExec(t, w.DB, `ALTER VIEW v SET (salting = '`+salting+`'); INSERT INTO s VALUES (3); FLUSH`)
		expectRows(t, w.DB, `SELECT sum(rows_in) FROM streamsql.operators WHERE kind = 'scan'`, fmt.Sprint(3+i))
		if after := busy(); after < before {
			t.Errorf("with salting %s the operators' time has fallen from %v to %v", salting, before, after)
		}
	}
}

func TestScrapesLeaveTheBuffersOfJoins(t *testing.T) {
	w := openWatched(t, 1, nil)
	mustExec(t, w.DB, `CREATE STREAM a (n INT); CREATE STREAM b (n INT); CREATE VIEW v AS SELECT n FROM a JOIN b USING (n);
		INSERT INTO a VALUES (1), (1), (1); FLUSH`)
	if rows := snapshotOf(t, w.DB).Flow("v").StateRows; rows != 3 {
		t.Errorf("the buffer has %d rows", rows)
	}
	expectRows(t, w.DB, `SELECT state_rows FROM streamsql.views`, "1")
}

func TestLagIsThatOfTheSlowestReader(t *testing.T) {
	w := openWatched(t, 1, nil)
	mustExec(t, w.DB, createTopic+createTotal+`CREATE VIEW far WITH (pipeline = 'far') AS SELECT count(*) FROM s; FLUSH; PAUSE far`)
	const lag = `SELECT position, lag FROM streamsql.sources`
	w.produce(0, 1, 1)
	awaitRows(t, w.DB, `SELECT rows FROM total`, "2")
	expectRows(t, w.DB, lag, "0 3")
	mustExec(t, w.DB, `RESUME far; FLUSH`)
	expectRows(t, w.DB, lag, "3 0")

	mustExec(t, w.DB, `DROP VIEW total; DROP VIEW far`)
	w.produce(0, 1)
	expectRows(t, w.DB, `SELECT lag, lag_seconds FROM streamsql.sources`, "NULL NULL")
}

func TestPendingRowsAgeAfterARestart(t *testing.T) {
	t.Parallel()
	b := newBroker()
	db := openDurable(t, b.config())
	mustExec(t, db.DB, `CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (connector = 'broker'); FLUSH`)
	b.failAt("commit", -1, errDown)
	mustExec(t, db.DB, `INSERT INTO s VALUES (1)`)
	db.crash(rand.New(rand.NewPCG(1, 1)))
	var out *monitor.Flow
	eventually(t, func() bool {
		out = snapshotOf(t, db.DB).Flow("out")
		return out.Retries >= 3
	})
	if s := out.Sink; s.PendingRows != 1 || s.Outage == 0 || s.PendingFor < s.Outage {
		t.Errorf("got %+v", s)
	}
	b.setFault(nil)
}

func TestAWindowAloneIsNoHotKey(t *testing.T) {
	w := openWatched(t, 1, func(c *engine.Config) { c.Tuning = exec.DefaultTuning(2) })
	mustExec(t, w.DB, `CREATE STREAM clicks `+topicColumns+`;`+perMinute+`CREATE VIEW keyed AS SELECT n, count(*) FROM clicks GROUP BY n`)
	for range 3 {
		mustExec(t, w.DB, `INSERT INTO clicks SELECT now(), 1 FROM generate_series(1, 4000); FLUSH`)
	}
	expectRows(t, w.DB, `SELECT view, key FROM streamsql.hot_keys`, "keyed 1")
}
