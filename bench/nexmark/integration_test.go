//go:build linux && integration

package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// miniature has the DuckDB that "make clients" installs, and no Flink.
func miniature(t *testing.T, out io.Writer, args ...string) *suite {
	clients := cmp.Or(os.Getenv("CLIENTS_HOME"), filepath.Join(must(os.UserCacheDir()), "streamsql", "clients"))
	return must(newSuite(append([]string{"-quick", "-peers", filepath.Join(clients, "python"), "-data", t.TempDir()}, args...), out, t.Output()))
}

func TestPartsIntegration(t *testing.T) {
	var out strings.Builder
	folder := t.TempDir()
	pgo := filepath.Join(folder, "default.pgo")
	s := miniature(t, &out, "-plots", folder, "-pgo", pgo, "memory", "durable", "scale", "kafka", "profile")
	if runtime.GOMAXPROCS(0) > 1 {
		s.parts = append(s.parts, "cores")
	}
	if err := s.run(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantLines(t, out.String(), "## Nexmark in memory", "## Nexmark with state on disk", "## Ten times the events", "## From Kafka to Kafka", "of 8 runs")
	wantLines(t, string(must(os.ReadFile(filepath.Join(folder, "nexmark.svg")))), ">q19<")
	wantLines(t, string(must(command(t.Context(), "go", "tool", "pprof", "-raw", pgo).Output())), "PeriodType: cpu")
	if kept := must(os.ReadDir(s.data)); len(kept) != 1 || kept[0].Name() != "nexmark-20000" {
		t.Errorf("it left %v", kept)
	}
}

func TestAllAnswersIntegration(t *testing.T) {
	s := miniature(t, io.Discard, "-queries", "", "-duckdb-runs", "0", "memory")
	if err := s.run(t.Context()); err != nil || len(s.checked) != len(allQueries()) {
		t.Fatalf("%d answers are right: %v", len(s.checked), err)
	}
}

func TestWrongAnswersIntegration(t *testing.T) {
	s := miniature(t, io.Discard)
	s.scratch = t.TempDir()
	folder := t.TempDir()
	must(0, generate(t.Context(), folder, 1))
	q := query{sql: "SELECT id, label FROM side_input WHERE id < 2"}
	for changes, want := range map[string]error{
		"+,1,label-1 +,0,label-0":                         nil,
		"+,1,label-9 +,0,label-0 -,1,label-9 +,1,label-1": nil,
		"+,1,label-9 +,0,label-0 +,1,label-1":             errWrongAnswer,
		"+,1,label-0 +,0,label-1":                         errWrongAnswer,
		"+,0,label-0 +,0,label-0":                         errWrongAnswer,
		"+,0,label-0 +,1,":                                errWrongAnswer,
		"+,0,label-0":                                     errWrongAnswer,
		"":                                                errWrongAnswer,
	} {
		err := s.verify(t.Context(), folder, q, csvChanges, func(w io.Writer) error {
			_, err := io.WriteString(w, strings.Join(strings.Fields("op,id,label "+changes), "\n")+"\n")
			return err
		})
		if !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", changes, err, want)
		}
	}
}

func TestClusterAnswersUnderFaultsIntegration(t *testing.T) {
	var out strings.Builder
	if err := miniature(t, &out, "faults").run(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantLines(t, out.String(), "| q3 |", "| q5 |", "| q8 |", "| q17 |")
}
