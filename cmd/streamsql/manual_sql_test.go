package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestManualSQL runs the SQL of the README, CONTRIBUTING.md and docs/. It leaves the tutorial to
// TestManualTutorial, and what needs PostgreSQL or Redis to TestIntegrationManualSQL.
func TestManualSQL(t *testing.T) {
	for _, p := range readManual(t) {
		if blocks := slices.DeleteFunc(p.sqlBlocks(), sqlBlock.needsRealServer); len(blocks) > 0 && p.path != tutorialPath {
			t.Run(p.path, func(t *testing.T) {
				inFolderOfExamples(t)
				runBlocks(t, p, blocks, fakeServers(t, p))
			})
		}
	}
}

var connectorWithoutFake = regexp.MustCompile(`connector = '(postgres|redis)'`)

func (b sqlBlock) needsRealServer() bool { return connectorWithoutFake.MatchString(b.sql) }

// inFolderOfExamples makes the working directory a new one that has the files which examples read.
func inFolderOfExamples(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/manual")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
}

// grafanaTimeFilter is a macro, which Grafana replaces before it sends a query.
var grafanaTimeFilter = regexp.MustCompile(`\$__timeFilter\((\w+)\)`)

// runBlocks gives each block to a shell of its own, and all shells the same data folder. As a shell
// lets views and sinks catch up before it exits, one that fails or rejects a record fails its block.
func runBlocks(t *testing.T, p page, blocks []sqlBlock, servers standIns) {
	data := t.TempDir()
	for _, b := range blocks {
		statements := grafanaTimeFilter.ReplaceAllString(b.redirected(t, p, servers), "$1 BETWEEN '2025-01-31 09:00' AND '2025-01-31 10:00'")
		got := runWith(t, statements, "shell", "--data", data, "--min-free-disk", "0")
		if b.output == "" {
			got.out = "" // the page shows none to compare it with
		}
		b.expect(t, p, got)
	}
}

// redirected returns the block's SQL with the addresses of the test's own servers.
func (b sqlBlock) redirected(t *testing.T, p page, servers standIns) string {
	t.Helper()
	statements, err := servers.redirect(b.sql)
	if err != nil {
		t.Fatalf("%s:%d: %v", p.path, b.line, err)
	}
	return statements
}

// expect checks that a shell has run the block, and has printed what the page shows.
func (b sqlBlock) expect(t *testing.T, p page, got outcome) {
	t.Helper()
	if got.status != exitDone {
		t.Fatalf("%s:%d: exit status %d\n%s", p.path, b.line, got.status, got.err)
	}
	if strings.TrimRight(got.out, "\n") != strings.TrimRight(b.output, "\n") {
		t.Errorf("%s:%d: the output is\n%s\nbut the page shows\n%s", p.path, b.line, got.out, b.output)
	}
}
