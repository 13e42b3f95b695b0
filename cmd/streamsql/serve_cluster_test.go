//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

const testKey = "hunter2 is not a good key"

func TestClusterFlagsThatAreRefused(t *testing.T) {
	inFolder(t, map[string]string{"short": "hunter2"})
	node := "--cluster c --cluster-brokers " + kafkatest.FreeAddress(t) + " --advertise " + kafkatest.FreeAddress(t)
	for flags, want := range map[string]string{
		"--cluster-brokers b:1":                        "--cluster-brokers needs a name in --cluster",
		"--advertise h:1":                              "--advertise needs a name in --cluster",
		"--cluster c":                                  "--cluster needs --cluster-brokers",
		"--cluster c --listen 0.0.0.0:1":               "--advertise must be",
		node + " --advertise h":                        "--advertise must be",
		node + " --advertise h:0":                      "--advertise must be",
		node + " --cluster a.b":                        "--cluster must be",
		node + " --cluster-tasks 1025":                 "to 1024",
		node + " --cluster-tasks 0":                    "--cluster-tasks must be from 1",
		node + " --cluster-timeout 1ms":                "--cluster-timeout must be at least",
		node + " --cluster-brokers ,":                  `option "brokers"`,
		node + " --cluster-key-file none":              "--cluster-key-file: open none",
		node + " --cluster-key-file short":             "at least 16 characters",
		node + " --cluster-option hunter2":             "must be NAME=VALUE",
		node + " --cluster-option pasword=hunter2":     `Did you mean "password"?`,
		node + " --cluster-option password=@none":      "--cluster-option password: open none",
		node + " --cluster-option sasl_mechanism=none": `option "sasl_mechanism"`,
	} {
		got := runWith(t, "", strings.Fields("serve --http= "+flags)...)
		if got.status == exitDone || !strings.Contains(got.err, want) || strings.Contains(got.err, "hunter") {
			t.Errorf("%s: got status %d and %s", flags, got.status, got.err)
		}
	}
}

// cancelingLog ends a context once it is given some text.
type cancelingLog struct {
	text   string
	cancel context.CancelFunc
}

func (l cancelingLog) Write(p []byte) (int, error) {
	if strings.Contains(string(p), l.text) {
		l.cancel()
	}
	return len(p), nil
}

func TestNodeIsStoppedBeforeItReachesItsBrokers(t *testing.T) {
	inFolder(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	args := []string{"serve", "--http=", "--cluster=c", "--cluster-brokers", kafkatest.FreeAddress(t), "--advertise", kafkatest.FreeAddress(t)}
	if status := execute(ctx, args, console{nil, io.Discard, cancelingLog{"reading the cluster's catalog", cancel}}); status != exitDone {
		t.Errorf("got status %d", status)
	}
	// Its folder is a node's by now.
	for _, command := range []string{"serve --http= --listen 127.0.0.1:0", "run --data streamsql-data -c FLUSH"} {
		if got := runWith(t, "", strings.Fields(command)...); got.status == exitDone || !strings.Contains(got.err, "folder of a cluster's node") {
			t.Errorf("%s: got status %d and %s", command, got.status, got.err)
		}
	}
}

func TestNodesRunOneScriptAtOnce(t *testing.T) {
	_, brokers := kafkatest.Fake(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "node", "hunter2"))
	folder, script := t.TempDir(), "CREATE USER idle; CREATE SECRET s AS 'hunter2'; CREATE SCHEMA own;\n"
	for i := range 5 {
		script += fmt.Sprintf(`CREATE TABLE t%d (n INT PRIMARY KEY); INSERT INTO t%[1]d VALUES (1) ON CONFLICT DO NOTHING;
			BEGIN; CREATE STREAM s%[1]d (n INT); CREATE VIEW v%[1]d AS SELECT sum(n) FROM t%[1]d; COMMIT;`, i)
	}
	for name, text := range map[string]string{"init.sql": script, "key": testKey, "password": "hunter2\n"} {
		must(0, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	var nodes []*serverProcess
	for range 3 {
		address := kafkatest.FreeAddress(t)
		nodes = append(nodes, startServer(t, must(os.Executable()), "--cluster=c", "--cluster-tasks=3", "--cluster-brokers="+brokers,
			"--listen="+address, "--http=127.0.0.1:0", "--init="+folder+"/init.sql", "--cluster-key-file="+folder+"/key",
			"--cluster-option=sasl_mechanism=PLAIN", "--cluster-option=username=node", "--cluster-option=password=@"+folder+"/password"))
	}
	for _, n := range nodes {
		n.await(t, "SELECT * FROM v0, v4; SELECT tasks FROM streamsql.nodes", "1 1\n1\n1\n1")
		if strings.Contains(n.said(), "hunter") {
			t.Errorf("the log has a secret:\n%s", n.said())
		}
	}
	attempt(t, "streamsql_node@"+listening.FindStringSubmatch(nodes[0].said())[1], "", "28P01")
	kafkatest.Eventually(t, "the metrics count the tasks", func(ctx context.Context) error {
		url := regexp.MustCompile(`console=(\S+)`).FindStringSubmatch(nodes[0].said())[1] + "metrics"
		answer := must(http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil))))
		defer answer.Body.Close()
		if text := string(must(io.ReadAll(answer.Body))); !strings.Contains(text, "\nstreamsql_cluster_tasks 3\n") || !strings.Contains(text, "\nstreamsql_node_tasks 1\n") {
			return fmt.Errorf("got %s", text)
		}
		return nil
	})
}
