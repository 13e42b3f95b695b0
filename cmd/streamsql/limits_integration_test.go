//go:build integration && linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

// A server has limitsMemory as its limit, and must stay below limitsCap, which leaves room for a statement's tree.
const limitsMemory, limitsCap = 256 << 20, 640 << 20

// limitsTestedElsewhere names a test for each row of docs/limits.md that is not sent to a server here.
var limitsTestedElsewhere = map[string]string{
	"Sessions":                                    "TestConnectionLimit",
	"Connections that have not logged in":         "TestConnectionLimit",
	"Time to log in":                              "TestTimeouts",
	"Prepared statements that execute each other": "TestCursorsOverTheWire",
	"Idle time":                                   "TestTimeouts",
	"Time that a client leaves its answer unread": "TestClientStopsReading",
	"What one group collects with `string_agg`, `array_agg` or a JSON aggregate": "TestCollectingIsLimited",
	"A partial match of a pattern":               "TestPatternLimits",
	"How far a subscriber is behind":             "TestSlowSubscriberIsEndedAndViewsGoOn",
	"What waits for a sink":                      "TestOutboxGrowsOnDiskAndThenPushesBack",
	"Workers":                                    "TestLimitsOfTheCommand",
	"Nesting of a JSON record":                   "TestMatcherKeepsTheLimitOfNesting",
	"An Avro message":                            "TestMalformedMessages",
	"A Protobuf message":                         "TestHostileMessages",
	"Schemas that one in a registry refers to":   "TestReferencesAreBounded",
	"An answer of a registry":                    "TestAnswersAreBounded",
	"A message to Kafka":                         "TestSinkRejectsWhatIsTooLarge",
	"A commit to Redis":                          "TestCommitIsBounded",
	"Connections between requests":               "TestSilentHTTPConnectionsMakeRoom",
	"Scrapes of `/metrics` at once":              "TestScrapesAreBounded",
	"A run":                                      "TestConsoleRefusesAWholeRun",
	"A result":                                   "TestConsoleCutsResults",
	"A line or a statement":                      "TestLimitsOfTheCommand",
	"Files that include each other":              "TestShellIncludesFiles",
	"Tasks":                                      "TestClusterFlagsThatAreRefused",
	"The full names of a Parquet file's fields":  "TestFalseSizesTakeNoMemory",
	"Other parts of a Parquet file":              "TestFalseSizesTakeNoMemory",
	"One write":                                  "TestIntegrationClusterRefusesAHugeWrite",
	"Ways to fit a JSON value to an Avro schema": "TestFittingJSONIsBounded",
	"One change to the catalog":                  "TestClusterRefusesAHugeDefinition",
}

// statusOf returns a size in a process's status, in bytes.
func statusOf(pid int, name string) int {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))
	return must(strconv.Atoi(string(regexp.MustCompile(name + `:\s*(\d+) kB`).FindSubmatch(status)[1]))) << 10
}

// processorTime returns what all threads of a process have had.
func processorTime(pid int) (sum time.Duration) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))) {
		if text, err := os.ReadFile(path); err == nil { // or else the thread has ended
			sum += time.Duration(must(strconv.ParseInt(strings.Fields(string(text))[0], 10, 64)))
		}
	}
	return sum
}

// TestIntegrationLimits goes far beyond each limit in the manual, and expects the refusal that is promised there.
func TestIntegrationLimits(t *testing.T) {
	binary, files, statements := buildBinary(t), t.TempDir(), excessiveSQL()
	for name, data := range map[string][]byte{
		"endless.csv.gz": gzipBomb('x'),
		"wide.csv.zst":   []byte("\x28\xb5\x2f\xfd\x00\xa8\x21\x00\x00n\n1\n"), // a frame that asks for 2 GiB
		"large.pem":      make([]byte, 5<<20),
	} {
		must(0, os.WriteFile(filepath.Join(files, name), data, 0o600))
	}
	try := func(t *testing.T, excess func(context.Context, overwhelmed) string, want ...string) {
		s := overwhelmed{t: t, files: files, address: kafkatest.FreeAddress(t), http: kafkatest.FreeAddress(t)}
		s.serverProcess = startServer(t, binary, "--listen", s.address, "--http", s.http, "--file-root", files, "--memory-limit", fmt.Sprint(limitsMemory, "B"))
		defer s.kill()
		s.await(t, `SELECT 1`, "1")
		must(s.try(t.Context(), limitsSchema))
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute) // tells a hang
		defer cancel()
		answer, peak := excess(ctx, s), statusOf(s.Pid, "VmHWM")
		t.Logf("%d MB, %v of processor time", peak>>20, processorTime(s.Pid).Round(10*time.Millisecond))
		for _, part := range want {
			if !strings.Contains(answer, part) {
				t.Errorf("no %q in %.300q", part, answer)
			}
		}
		if s.await(t, `SELECT count(*) FROM t`, "2"); peak > limitsCap {
			t.Errorf("the server took %d MB", peak>>20)
		}
	}

	rows := regexp.MustCompile(`(?m)^\|[^|]*\| (.*) \| .* \| (.*) \|$`).FindAllStringSubmatch(string(must(os.ReadFile("../../docs/limits.md"))), -1)
	for _, row := range rows[1:] {
		name, refusal := row[1], regexp.MustCompile(`\d[0-9A-Z]{4}|Status \d+`).FindString(row[2])
		t.Run(name, func(t *testing.T) {
			switch sqls := statements[name]; {
			case sqls != nil:
				for _, statement := range sqls[1:] {
					try(t, func(ctx context.Context, s overwhelmed) string {
						_, err := s.try(ctx, strings.ReplaceAll(statement, "$address", s.http))
						if e, ok := errors.AsType[*pgconn.PgError](err); ok {
							return fmt.Sprint(e, e.Detail)
						}
						return fmt.Sprint(err)
					}, refusal, sqls[0])
				}
				delete(statements, name)
			case excesses[name] != nil:
				try(t, excesses[name], refusal)
			default:
				if exec.Command("grep", "-rq", "--include=*_test.go", "^func "+limitsTestedElsewhere[name]+"(t ", "../..").Run() != nil {
					t.Error("no test goes beyond this limit")
				}
			}
		})
	}
	for name := range statements {
		if !strings.Contains(fmt.Sprint(rows), "| "+name+" |") {
			t.Errorf("the manual has no limit on %q", name)
		}
	}
}
