//go:build integration && linux

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

// troubled is a server between Kafka topics, as its operator sees it.
type troubled struct {
	*serverProcess
	http string
}

// showsInSQL waits until the rows of a query match a pattern.
func (s troubled) showsInSQL(t *testing.T, query, pattern string) {
	t.Helper()
	kafkatest.Eventually(t, query, func(ctx context.Context) error {
		got, err := s.try(ctx, query)
		if err == nil && !regexp.MustCompile(pattern).MatchString(got) {
			return fmt.Errorf("got %q, want %s", got, pattern)
		}
		return err
	})
}

// showsInMetrics waits until a series is from least to most.
func (s troubled) showsInMetrics(t *testing.T, series string, least, most float64) {
	t.Helper()
	kafkatest.Eventually(t, series, func(ctx context.Context) error {
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.http+"/metrics", nil)))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		_, rest, found := strings.Cut(string(text), "\n"+series+" ")
		if err != nil || !found {
			name, _, _ := strings.Cut(series, "{")
			return fmt.Errorf("it is not among %q (error: %w)", regexp.MustCompile(name+`\{.*`).FindAllString(string(text), -1), err)
		}
		if got := must(strconv.ParseFloat(strings.Fields(rest)[0], 64)); got < least || got > most {
			return fmt.Errorf("got %g, want from %g to %g", got, least, most)
		}
		return nil
	})
}

// TestIntegrationOfMonitoring brings about each common trouble, and finds it named in SQL and in the metrics.
func TestIntegrationOfMonitoring(t *testing.T) {
	const many = 1e9
	broker, s := kafkatest.Own(t, kafkatest.Config{}), troubled{http: kafkatest.FreeAddress(t)}
	in, out := broker.Topic(t, 4), broker.Topic(t, 1)
	s.serverProcess = startServer(t, buildBinary(t), "--http="+s.http, "--parallelism=2")
	s.await(t, `SELECT 1`, "1")
	from := `(at TIMESTAMPTZ, page TEXT, WATERMARK FOR at AS at) WITH (connector = 'kafka', brokers = '` + broker.Brokers + `', topic = '` + in + `', `
	must(s.try(t.Context(), `
		CREATE STREAM clicks `+from+`idle_timeout = '1 hour'); CREATE STREAM strict `+from+`on_error = 'fail');
		CREATE VIEW hits AS SELECT page, count(*) FROM clicks GROUP BY page;
		CREATE VIEW per_minute AS SELECT window_end, count(*) FROM TUMBLE(clicks, at, INTERVAL '1 minute') GROUP BY window_end;
		CREATE VIEW exact AS SELECT count(*) FROM strict;
		CREATE STREAM orders (n INT); CREATE VIEW total AS SELECT sum(n) FROM orders;
		CREATE SINK out FROM total WITH (connector = 'kafka', brokers = '`+broker.Brokers+`', topic = '`+out+`', envelope = 'debezium')`))
	click := func(partition int32, at, page string) []*kgo.Record {
		return kafkatest.Values(partition, `{"at":"2025-01-01T`+at+`Z","page":"`+page+`"}`)
	}

	t.Run("an idle partition", func(t *testing.T) {
		broker.Produce(t, in, slices.Concat(click(0, "10:09:00", "/"), click(1, "10:09:00", "/"), click(2, "10:09:00", "/"), click(3, "10:02:11", "/"))...)
		s.showsInSQL(t, `SELECT waiting_for FROM streamsql.views WHERE name = 'per_minute'`,
			`^partition 3 of clicks: silent for \d+ s, watermark 2025-01-01 10:02:11$`)
		s.showsInMetrics(t, `streamsql_waiting_seconds{cause="silence",culprit="clicks",kind="view",object="per_minute",partition="3"}`, 1, many)
		s.showsInMetrics(t, `streamsql_source_watermark_skew_seconds{kind="stream",object="clicks"}`, 409, 409)

		must(s.try(t.Context(), `ALTER STREAM clicks SET (idle_timeout = '1 second')`))
		s.await(t, `SELECT idle FROM streamsql.sources WHERE name = 'clicks' AND partition = '3'`, "t")
		s.showsInMetrics(t, `streamsql_partition_idle{kind="stream",object="clicks",partition="3"}`, 1, 1)
		s.await(t, `SELECT * FROM per_minute LIMIT 1`, "2025-01-01 10:03:00+00 1")
	})

	t.Run("a hot key", func(t *testing.T) {
		s.showsInMetrics(t, `streamsql_hot_keys{kind="view",object="hits"}`, 0, 0)
		// A key is hot only while rows come.
		ctx, stop := context.WithCancel(t.Context())
		client, stopped := broker.Client(t, kgo.DefaultProduceTopic(in)), make(chan struct{})
		defer func() { stop(); <-stopped }()
		go func() {
			defer close(stopped)
			for ctx.Err() == nil {
				var records []*kgo.Record
				for i := range 500 {
					records = slices.Concat(records, click(0, "10:09:00", "/sale"), click(0, "10:09:00", fmt.Sprint("/item/", i)))
				}
				client.ProduceSync(context.WithoutCancel(ctx), records...)
			}
		}()
		s.await(t, `SELECT key, share BETWEEN 0.4 AND 0.6, salts FROM streamsql.hot_keys WHERE view = 'hits'`, "/sale t 2")
		s.showsInSQL(t, `EXPLAIN ANALYZE hits`, `Hot keys:\n  '/sale': [\d.]+% of rows, 2 salts`)
		s.showsInMetrics(t, `streamsql_hot_key_share_ratio{kind="view",object="hits"}`, 0.4, 0.6)
	})

	t.Run("unbounded state", func(t *testing.T) {
		s.await(t, `SELECT name, state_rows, state_growth FROM streamsql.views WHERE state_growth IS NOT NULL`,
			"hits 502 state grows with every new key or distinct value, because no window frees it; state_ttl forgets idle groups")
		s.showsInMetrics(t, `streamsql_state_unbounded{kind="view",object="hits"}`, 1, 1)
		s.showsInMetrics(t, `streamsql_state_unbounded{kind="view",object="per_minute"}`, 0, 0)
		s.showsInMetrics(t, `streamsql_state_rows{kind="view",object="hits"}`, 502, 502)
	})

	t.Run("a poison record", func(t *testing.T) {
		broker.Produce(t, in, kafkatest.Values(2, `{"at":`)...)
		s.showsInSQL(t, `SELECT object, kind, position, record FROM streamsql.rejects WHERE kind <> 'late'`, `^clicks decode `+in+`\[2]@\d+ \{"at":$`)
		s.showsInMetrics(t, `streamsql_rejected_rows_total{kind="stream",object="clicks",reason="decode"}`, 1, 1)
		s.showsInSQL(t, `SELECT status, waiting_for FROM streamsql.views WHERE name = 'exact'`, `^failed stream strict: failed: `+in+`\[2]@\d+: invalid JSON`)
		s.showsInMetrics(t, `streamsql_waiting{cause="failure",culprit="strict",kind="view",object="exact",partition=""}`, 1, 1)
	})

	t.Run("a stalled sink", func(t *testing.T) {
		const waiting = `SELECT waiting_for FROM streamsql.views WHERE name = 'total'`
		s.await(t, `SELECT rows_out FROM streamsql.sinks`, "1")
		broker.Kill()
		must(s.try(t.Context(), `INSERT INTO orders VALUES (1)`))
		s.await(t, `SELECT status, pending_rows FROM streamsql.sinks`, "retrying 2")
		s.showsInSQL(t, waiting, `^sink out: cannot reach the Kafka broker at `+regexp.QuoteMeta(broker.Brokers))
		s.showsInMetrics(t, `streamsql_waiting{cause="sink",culprit="out",kind="view",object="total",partition=""}`, 1, 1)
		s.showsInMetrics(t, `streamsql_sink_pending_age_seconds{kind="sink",object="out"}`, 1, many)

		broker.Start(t)
		s.await(t, waiting, "")
		s.showsInMetrics(t, `streamsql_sink_delivered_rows_total{kind="sink",object="out"}`, 3, 3)
		s.showsInMetrics(t, `streamsql_latency_target_misses_total{kind="sink",object="out"}`, 1, 2)
	})
}
