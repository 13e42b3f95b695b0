package streamsql

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/metrics"
)

// countersIn returns each counter, and each histogram's count, by its name and labels.
func countersIn(g prometheus.Gatherer) map[string]float64 {
	all := map[string]float64{}
	for _, family := range must(g.Gather()) {
		for _, m := range family.GetMetric() {
			name := family.GetName()
			for _, label := range m.GetLabel() {
				name += " " + label.GetValue()
			}
			if m.GetCounter() != nil || m.GetHistogram() != nil {
				all[name] = m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
	}
	return all
}

// Those whose names start with tmp_ are replaced and dropped, and so their counters begin again.
const lookedAt = `CREATE STREAM clicks ` + topicColumns + ` WITH (connector = 'topic'); CREATE STREAM s ` + topicColumns + `;` + perMinute + `
	CREATE VIEW pairs WITH (state_ttl = '1 day') AS SELECT count(*) FROM s JOIN clicks USING (n);
	CREATE VIEW grouped WITH (pipeline = 'other') AS SELECT n % 3, count(*) FROM clicks GROUP BY 1;
	CREATE VIEW unclosed AS SELECT window_end, count(*) FROM TUMBLE(s, at, INTERVAL '1 day') GROUP BY window_end;
	CREATE SINK out FROM s WITH (connector = 'broker')`

func TestLookingWhileEverythingChanges(t *testing.T) {
	changes := []string{
		`ALTER VIEW grouped SET (salting = 'off')`, `ALTER VIEW grouped SET (salting = 'auto')`, `ALTER VIEW pairs SET (state_ttl = '2 days')`,
		`PAUSE v; RESUME v`, `PAUSE clicks; RESUME clicks`, `PAUSE out; RESUME out`, `ALTER SINK out SET (latency_target = '1s')`,
		`ALTER STREAM clicks SET (idle_timeout = '1 hour')`, `ALTER STREAM s ADD COLUMN IF NOT EXISTS more INT`, `CHECKPOINT`,
		`CREATE OR REPLACE VIEW tmp_v WITH (history = 'discard') AS SELECT n, count(*) FROM s GROUP BY n`,
		`CREATE OR REPLACE VIEW tmp_v WITH (history = 'discard') AS SELECT n, sum(1) AS count FROM s GROUP BY n`, `DROP VIEW IF EXISTS tmp_v`,
		`CREATE VIEW IF NOT EXISTS tmp_far WITH (pipeline = 'third') AS SELECT count(*) FROM clicks`, `DROP VIEW IF EXISTS tmp_far`,
		`BEGIN; CREATE VIEW tmp_tx AS SELECT * FROM unclosed; SELECT * FROM tmp_tx; COMMIT; DROP VIEW tmp_tx`,
	}
	forSeeds(t, *seeds/15, func(t *testing.T, r *rand.Rand) {
		log, broker := newTopic(2), newBroker()
		config := engine.Config{Tuning: randomTuning(r), StatusPatience: 1, Connectors: append(broker.config().Connectors, log.connector())}
		db := openDurable(t, config).DB
		mustExec(t, db, lookedAt)
		broker.setFault(flaky(r, 10))

		ctx, stop := context.WithCancel(t.Context())
		var lookers sync.WaitGroup
		defer lookers.Wait()
		defer stop()
		repeat := func(look func()) {
			lookers.Go(func() {
				for ctx.Err() == nil {
					look()
				}
			})
		}
		registry, highest := prometheus.NewPedanticRegistry(), map[string]float64{}
		registry.MustRegister(metrics.New(db.engine.NewSession()))
		repeat(func() {
			for name, now := range countersIn(registry) {
				if now < highest[name] && !strings.Contains(name, "tmp_") {
					t.Errorf("%s has fallen from %g to %g", name, highest[name], now)
				}
				highest[name] = now
			}
		})
		reader, closing := &DB{engine: db.engine, session: db.engine.NewSession()}, make(chan struct{})
		repeat(func() {
			for query := range strings.SplitSeq(`TABLE unclosed;TABLE streamsql.views;TABLE streamsql.sources;TABLE streamsql.storage;EXPLAIN ANALYZE out`, ";") {
				_, err := queryText(ctx, reader, query)
				select {
				case <-closing:
				default:
					if err != nil && !errors.Is(err, context.Canceled) {
						t.Errorf("%s: %v", query, err)
					}
				}
			}
		})

		const rounds = 20
		for n := range int64(rounds) {
			log.add(r.IntN(2), topicRecord{at: 40 * n, n: n})
			mustExec(t, db, fmt.Sprintf(`INSERT INTO s (at, n) VALUES ('2000-01-01', %d);`, n)+changes[r.IntN(len(changes))])
		}
		mustExec(t, db, `FLUSH`)
		expectRows(t, db, `SELECT count, (SELECT sum(count) FROM grouped) FROM pairs`, fmt.Sprint(rounds, rounds))
		close(closing)
		mustDo(t, db.Close())
	})
}
