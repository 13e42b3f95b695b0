package streamsql

import (
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

// seriesIn counts those of the metrics whose names have a prefix.
func seriesIn(g prometheus.Gatherer, prefix string) (count int) {
	for _, family := range must(g.Gather()) {
		if strings.HasPrefix(family.GetName(), prefix) {
			count += len(family.GetMetric())
		}
	}
	return count
}

func TestMetricsAreRegisteredFromOpenToClose(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	first := must(Open(t.Context(), Options{Metrics: registry}))
	if seriesIn(registry, "streamsql_up") != 1 || seriesIn(registry, "") != seriesIn(registry, "streamsql_") || seriesIn(prometheus.DefaultGatherer, "streamsql_") != 0 {
		t.Errorf("got %v", must(registry.Gather()))
	}

	options := Options{Metrics: registry, DataDir: t.TempDir()}
	_, err := Open(t.Context(), options)
	if e, ok := errors.AsType[*Error](err); !ok || !strings.Contains(e.Hint, "WrapRegistererWith") || seriesIn(registry, "streamsql_up") != 1 {
		t.Errorf("a second DB got %v", err)
	}
	if must(0, first.Close()); seriesIn(registry, "") != 0 {
		t.Error("metrics have outlasted their DB")
	}

	second := must(Open(t.Context(), options)) // the failure has not left the folder locked
	defer second.Close()
	if must(0, first.Close()); seriesIn(registry, "streamsql_up") != 1 {
		t.Error("closing a DB again has removed the metrics of another")
	}
}

func TestDBsShareARegistryByLabels(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	labeled := func(name, value string) Options {
		return Options{Metrics: prometheus.WrapRegistererWith(prometheus.Labels{name: value}, registry)}
	}
	a, b := must(Open(t.Context(), labeled("db", "a"))), must(Open(t.Context(), labeled("db", "b")))
	defer b.Close()
	both := seriesIn(registry, "streamsql_up")
	if must(0, a.Close()); both != 2 || seriesIn(registry, "streamsql_up") != 1 {
		t.Errorf("got %d, and then %d", both, seriesIn(registry, "streamsql_up"))
	}
	if _, err := Open(t.Context(), labeled("object", "c")); err == nil || !strings.Contains(err.Error(), "Options.Metrics") {
		t.Errorf("a label that is taken got %v", err)
	}
}

func TestScrapesWhileObjectsComeAndGo(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	db := must(Open(t.Context(), Options{Metrics: registry}))
	done := make(chan struct{})
	var scrapers sync.WaitGroup
	for range 2 {
		scrapers.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					must(registry.Gather())
				}
			}
		})
	}
	for range 10 {
		mustExec(t, db, `CREATE STREAM "a ""b"" \ {漢}" (n INT); CREATE VIEW v AS SELECT n, count(*) FROM "a ""b"" \ {漢}" GROUP BY n;
			CREATE SINK out FROM v WITH (connector = 'blackhole'); INSERT INTO "a ""b"" \ {漢}" VALUES (1); DROP STREAM "a ""b"" \ {漢}" CASCADE`)
	}
	eventually(t, func() bool { return seriesIn(registry, "streamsql_status") == 0 })
	must(0, db.Close())
	close(done)
	scrapers.Wait()
}

func TestLogger(t *testing.T) {
	var lines strings.Builder
	db := must(Open(t.Context(), Options{Logger: slog.New(slog.NewTextHandler(&lines, nil)).With("db", "a")}))
	mustExec(t, db, `CREATE STREAM s (word TEXT); CREATE VIEW v AS SELECT word::int FROM s; INSERT INTO s VALUES ('payload'); FLUSH`)
	must(0, db.Close())
	if got := lines.String(); !strings.Contains(got, `msg="rows were rejected" db=a object=v kind=view count=1 reason=expression`) || strings.Contains(got, "payload") {
		t.Errorf("got %s", got)
	}
}
