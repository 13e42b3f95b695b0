//go:build integration && linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/internal/kafkatest"
	"github.com/streamsql/streamsql/internal/pgtest"
)

func monitoringFile(name string) string {
	return must(filepath.Abs(filepath.Join("../../examples/monitoring", name)))
}

func monitoringText(name string) string { return string(must(os.ReadFile(monitoringFile(name)))) }

// prometheusProgram finds prometheus or promtool in the folder PROMETHEUS_BIN, or else on the path.
func prometheusProgram(t *testing.T, name string) string {
	path, err := exec.LookPath(filepath.Join(os.Getenv("PROMETHEUS_BIN"), name))
	if err != nil {
		t.Fatalf("%s, whose folder PROMETHEUS_BIN can point to: %v", name, err)
	}
	return path
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), prometheusProgram(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %q: %v\n%s", args, err, out)
	}
}

func TestIntegrationAlerts(t *testing.T) {
	promtool(t, "", "check", "config", monitoringFile("prometheus.yml"))
	promtool(t, "", "check", "rules", "--lint-fatal", monitoringFile("alerts.yml"))
	promtool(t, "", "test", "rules", monitoringFile("alerts_test.yml"))

	tests, docs := monitoringText("alerts_test.yml"), string(must(os.ReadFile("../../docs/metrics.md")))
	alerts := regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(monitoringText("alerts.yml"), -1)
	for _, alert := range alerts {
		quiet, firing := regexp.MustCompile(`alertname: `+alert[1]+`,.*exp_alerts: \[\]`), regexp.MustCompile(`alertname: `+alert[1]+`\n.*\n.*\n.*exp_labels`)
		if !quiet.MatchString(tests) || !firing.MatchString(tests) || !strings.Contains(docs, "| `"+alert[1]+"` |") {
			t.Errorf("%s needs a test in which it is quiet, one in which it fires, and a line in the docs", alert[1])
		}
	}
	if documented := strings.Count(docs, "| `StreamSQL"); documented != len(alerts) {
		t.Errorf("the docs have %d alerts of %d", documented, len(alerts))
	}
}

// troubledServer starts one that has a series for every metric. It returns the address for HTTP.
func troubledServer(t *testing.T) string {
	postgres, folder := pgtest.Start(t, "wal_level=logical", "fsync=off"), t.TempDir()
	conn := must(pgconn.Connect(t.Context(), postgres))
	defer conn.Close(t.Context())
	must(conn.Exec(t.Context(), `CREATE TABLE pages (page TEXT PRIMARY KEY)`).ReadAll())
	_, brokers := kafkatest.Fake(t)
	cluster := kafkatest.Cluster{Brokers: brokers}
	in, out := cluster.Topic(t, 2), cluster.Topic(t, 1)
	cluster.Produce(t, in, kafkatest.Values(0, `{"at":"2020-01-01T00:00:00Z"}`, `poison`)...)

	must(0, os.WriteFile(filepath.Join(folder, "init.sql"), fmt.Appendf(nil, `CREATE USER prometheus PASSWORD 'p';
		CREATE TABLE pages WITH (connector = 'postgres', url = '%s', table = 'pages');
		CREATE STREAM quiet (at TIMESTAMPTZ, WATERMARK FOR at AS at) WITH (%s, idle_timeout = '1 hour');
		CREATE VIEW hours AS SELECT window_start, count(*) FROM TUMBLE(quiet, at, INTERVAL '1 hour') GROUP BY 1;
		CREATE STREAM clicks (page TEXT, at TIMESTAMPTZ, WATERMARK FOR at AS at) WITH (connector = 'generator', rate = 2000, skew = 3);
		CREATE VIEW hits AS SELECT page, count(*) AS n FROM clicks GROUP BY page;
		CREATE VIEW casts AS SELECT page::int FROM clicks WHERE page = 'page_3';
		CREATE SINK out FROM hits WITH (%s);
		CREATE SINK down FROM hits WITH (connector = 'webhook', url = '%s/503')`,
		postgres, kafkaOptions(brokers, in, "json"), kafkaOptions(brokers, out, "json"), echoingHook(t)), 0o600))
	return startServer(t, buildBinary(t), "--http=127.0.0.1:0", "--parallelism=2", "--password=a", "--init", filepath.Join(folder, "init.sql")).httpAddress(t)
}

// prometheus is the address of a real one.
type prometheus string

// startPrometheus runs the example's configuration, with its password and at a quicker pace.
func startPrometheus(t *testing.T, target string) prometheus {
	folder, address := t.TempDir(), kafkatest.FreeAddress(t)
	config := strings.NewReplacer("localhost:8433", target, "15s", "1s", "alerts.yml", monitoringFile("alerts.yml"), "# basic_auth", "basic_auth")
	must(0, os.WriteFile(filepath.Join(folder, "prometheus.yml"), []byte(config.Replace(monitoringText("prometheus.yml"))), 0o600))
	must(0, os.WriteFile(filepath.Join(folder, "streamsql-password"), []byte("p"), 0o600))
	cmd := exec.CommandContext(t.Context(), prometheusProgram(t, "prometheus"),
		"--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address="+address, "--log.level=warn")
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = folder, t.Output(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's end has killed it
	return prometheus(address)
}

// finds waits until a query has some series.
func (p prometheus) finds(t *testing.T, query string) {
	t.Helper()
	kafkatest.Eventually(t, query, func(ctx context.Context) error {
		address := fmt.Sprintf("http://%s/api/v1/query?query=%s", p, url.QueryEscape(query))
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, address, nil)))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		var answer struct {
			Error string
			Data  struct{ Result []any }
		}
		if err = json.NewDecoder(response.Body).Decode(&answer); answer.Error != "" {
			t.Fatalf("%s: %s", query, answer.Error)
		} else if len(answer.Data.Result) == 0 {
			return cmp.Or(err, errNoSeries)
		}
		return nil
	})
}

var errNoSeries = errors.New("there is no series")

func TestIntegrationPrometheus(t *testing.T) {
	target := troubledServer(t)
	p := startPrometheus(t, target)

	t.Run("troubles have names", func(t *testing.T) {
		for _, query := range []string{
			`streamsql_waiting_seconds{object="hours", cause="silence", culprit="quiet", partition="1"}`,
			`streamsql_sink_outage_seconds{object="down"} > 0 and streamsql_sink_pending_age_seconds > 0`,
			`streamsql_waiting{object="hits", cause="sink", culprit="down"}`,
			`streamsql_hot_key_share_ratio{object="hits"} > 0.5`,
			`streamsql_rejected_rows_total{object="quiet", reason="decode"} == 1`,
			`streamsql_state_bytes{object="hits"} > 0 and streamsql_state_unbounded == 1`,
			`ALERTS{alertname="StreamSQLRowsRejected", alertstate="firing", object="quiet"}`,
		} {
			p.finds(t, query)
		}
	})

	t.Run("every metric that is named exists", func(t *testing.T) {
		texts := monitoringText("alerts.yml") + monitoringText("dashboard.json") + string(must(os.ReadFile("../../docs/metrics.md")))
		for _, name := range regexp.MustCompile(`\b(streamsql|go|process)_\w*[a-z]\b`).FindAllString(texts, -1) {
			if !strings.HasSuffix(name, "_tasks") { // only a cluster has those; see TestNodesRunOneScriptAtOnce
				p.finds(t, name+" or "+name+"_bucket")
			}
		}
	})

	t.Run("every query of the dashboard has an answer", func(t *testing.T) {
		var dashboard struct {
			Panels []struct {
				Type, Title string
				Targets     []struct{ Expr string }
			}
		}
		must(0, json.Unmarshal([]byte(monitoringText("dashboard.json")), &dashboard))
		variables := strings.NewReplacer("$instance", target, "$object", ".*", "$__rate_interval", "1m", "$__range", "1h")
		for _, panel := range dashboard.Panels {
			if len(panel.Targets) == 0 && panel.Type != "row" {
				t.Errorf("%s has no query", panel.Title)
			}
			for _, query := range panel.Targets {
				p.finds(t, variables.Replace(query.Expr))
			}
		}
	})

	t.Run("the metrics follow the conventions", func(t *testing.T) {
		status, scraped := fetch(t, "http://prometheus:p@"+target+"/metrics", "")
		if status != http.StatusOK {
			t.Fatalf("got %d %s", status, scraped)
		}
		promtool(t, scraped, "check", "metrics")
	})
}
