//go:build integration && linux

package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

// BenchmarkIdle reports what a server takes while nothing arrives. Run it with -benchtime 1x.
func BenchmarkIdle(b *testing.B) {
	const views = `CREATE VIEW totals AS SELECT k, count(*) FROM s GROUP BY k;
		CREATE VIEW minutes AS SELECT window_start, count(*) FROM TUMBLE(s, at, INTERVAL '1 minute') GROUP BY window_start;`
	binary, cluster := buildBinary(b), kafkatest.Real(b)
	in, out := cluster.Topic(b, 4), cluster.Topic(b, 4)
	cluster.Produce(b, in, kafkatest.Values(0, `{"at": "2024-01-01", "k": 1}`)...)
	for _, c := range []struct{ name, schema string }{
		{"empty", ``},
		{"local", `CREATE STREAM s (at TIMESTAMPTZ, k INT, WATERMARK FOR at AS at);` + views + `INSERT INTO s VALUES (now(), 1);`},
		{"kafka", fmt.Sprintf(`CREATE STREAM s (at TIMESTAMPTZ, k INT, WATERMARK FOR at AS at) WITH (%[1]s, topic = '%[2]s');`+views+
			`CREATE SINK out FROM totals WITH (%[1]s, topic = '%[3]s');`, "connector = 'kafka', brokers = '"+cluster.Brokers+"'", in, out)},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := startServer(b, binary, "--http", kafkatest.FreeAddress(b))
			s.await(b, `SELECT 1`, "1")
			must(s.try(b.Context(), c.schema+`FLUSH`))
			time.Sleep(15 * time.Second) // for the checkpoint that follows
			before := processorTime(s.Pid)
			for b.Loop() {
				time.Sleep(30 * time.Second)
			}
			b.ReportMetric(100*float64(processorTime(s.Pid)-before)/float64(b.Elapsed()), "%core")
			b.ReportMetric(float64(statusOf(s.Pid, "VmRSS"))/1e6, "MB")
			b.ReportMetric(float64(statusOf(s.Pid, "RssAnon"))/1e6, "MB-own") // the rest is pages of the binary
			b.ReportMetric(0, "ns/op")
		})
	}
}
