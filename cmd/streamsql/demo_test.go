package main

import (
	"bytes"
	"io"
	"log/slog"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// Every statement that the demo suggests has to work.
func TestDemo(t *testing.T) {
	var script string
	for line := range strings.Lines(demoBanner) {
		if statement, _, ok := strings.Cut(line, ";"); ok {
			script += strings.Replace(statement, "EMIT CHANGES", "EMIT CHANGES LIMIT 25", 1) + ";\n"
		}
	}
	var out, messages bytes.Buffer
	status := execute(t.Context(), []string{"demo", "--listen=127.0.0.1:0", "--http="}, console{strings.NewReader(script), &out, &messages})
	if status != exitDone || !strings.Contains(out.String(), "page_1 ") || !strings.Contains(messages.String(), "psql -h 127.0.0.1 -p ") {
		t.Errorf("status %d, with output\n%s\nand messages\n%s", status, &out, &messages)
	}
}

func TestDemoFindsAPortForItsConsole(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	var messages bytes.Buffer
	status, flags := exitError, serveFlags{}
	set := pflag.NewFlagSet("demo", pflag.ContinueOnError)
	flags.register(set, "")
	flags.listen, flags.http = "127.0.0.1:0", taken.Addr().String() // as if they were the defaults
	if flags.check() == nil {
		status = runDemo(t.Context(), flags, slog.New(slog.DiscardHandler), console{strings.NewReader("SELECT 1"), io.Discard, &messages})
	}
	found := regexp.MustCompile(`console: http://(127\.0\.0\.1:[1-9]\d*)/\n`).FindStringSubmatch(messages.String())
	if status != exitDone || found == nil || found[1] == taken.Addr().String() {
		t.Errorf("status %d, with messages\n%s", status, &messages)
	}
}

func TestConsoleURL(t *testing.T) {
	for _, c := range []struct {
		ip     string
		hasTLS bool
		want   string
	}{
		{"127.0.0.1", true, "http://127.0.0.1:8433/"}, {"::1", false, "http://[::1]:8433/"}, {"::", true, "http://localhost:8433/"},
		{"192.0.2.1", false, "http://192.0.2.1:8433/"}, {"192.0.2.1", true, "https://192.0.2.1:8433/"},
	} {
		if got := consoleURL(&net.TCPAddr{IP: net.ParseIP(c.ip), Port: 8433}, c.hasTLS); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
