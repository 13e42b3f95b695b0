//go:build linux

package main

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

func TestRunServesMetricsAndNothingElse(t *testing.T) {
	const script = `CREATE STREAM s (n INT) WITH (connector = 'generator'); CREATE VIEW v AS SELECT count(*) FROM s`
	ctx, interrupt := context.WithCancel(t.Context())
	stderr, ended := new(serverProcess), make(chan int, 1)
	go func() {
		ended <- execute(ctx, []string{"run", "--metrics=127.0.0.1:0", "-c", script}, console{strings.NewReader(""), io.Discard, stderr})
	}()
	var url string
	kafkatest.Eventually(t, "rows", func(context.Context) error {
		if url = regexp.MustCompile(`http://[\d.:]+`).FindString(stderr.said()); url == "" {
			return errors.New(stderr.said())
		}
		if _, got := fetch(t, url+"/metrics", ""); !regexp.MustCompile(`streamsql_input_rows_total\{kind="view",object="v"\} [1-9]`).MatchString(got) {
			return errors.New(got)
		}
		return nil
	})
	for path, want := range map[string]int{
		"/readyz": http.StatusOK, "/v1/views/v/changes": http.StatusNotFound, "/debug/pprof/": http.StatusNotFound, "/": http.StatusNotFound,
	} {
		if status, _ := fetch(t, url+path, ""); status != want {
			t.Errorf("%s: got %d", path, status)
		}
	}
	interrupt()
	<-ended
}

func TestRunRefusesABadAddressForMetrics(t *testing.T) {
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	for address, status := range map[string]int{"9090": exitUsage, taken.Addr().String(): exitError} {
		if got := runWith(t, "", "run", "--metrics", address, "-c", "SELECT 1"); got.status != status || !strings.Contains(got.err, "--metrics") || got.out != "" {
			t.Errorf("%s: got %+v", address, got)
		}
	}
}
