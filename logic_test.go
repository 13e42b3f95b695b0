package streamsql

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

// configurations returns ways to cut up the work, none of which may change an
// answer. With a MinSample of 1, a handful of rows is enough to get salted.
func configurations() map[string]engine.Config {
	all := map[string]engine.Config{"default": {}}
	for _, t := range []exec.Tuning{
		{Workers: 1, StepRows: 1, VectorRows: 1},
		{Workers: 2, StepRows: 3, VectorRows: 1},
		{Workers: 3, StepRows: 1, VectorRows: 1024},
		{Workers: 4, StepRows: 100, VectorRows: 7},
		{Workers: 8, StepRows: 5000, VectorRows: 2},
	} {
		t.MinSample = 1
		name := fmt.Sprintf("workers=%d,step=%d,vector=%d", t.Workers, t.StepRows, t.VectorRows)
		all[name+",salting=auto"] = engine.Config{Tuning: t}
		all[name+",salting=off"] = engine.Config{Tuning: t, NoSalting: true}
	}
	all["spilling"] = engine.Config{Tuning: exec.Tuning{Workers: 2, StepRows: 500, VectorRows: 7, MinSample: 1}, SpillEvery: 1, FS: vfs.NewMem()}
	return all
}

// patient has system tables wait for all input, so that they do not show how fast the machine is.
func patient(c engine.Config) engine.Config {
	c.StatusPatience = time.Minute
	return c
}

// TestLogic runs the sqllogictest files under testdata. Their format is in
// testdata/README.md.
func TestLogic(t *testing.T) {
	paths, err := filepath.Glob("testdata/*/*.slt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no test files: %v", err)
	}
	for _, path := range paths {
		records := readLogicFile(t, path)
		t.Run(strings.TrimPrefix(filepath.ToSlash(path), "testdata/"), func(t *testing.T) {
			for name, config := range configurations() {
				t.Run(name, func(t *testing.T) {
					if testing.Short() && strings.Contains(path, "flights") && config.Tuning.Workers != 4 {
						t.Skip("short runs take the large files under one tuning")
					}
					t.Parallel()
					db := openTest(t, patient(config))
					for _, r := range records {
						if err := r.check(t, db); err != nil {
							t.Errorf("%s:%d: %s\n%v", path, r.line, r.sql, err)
						}
					}
				})
			}
			for _, protocol := range []string{"simple", "extended"} {
				t.Run("wire="+protocol, func(t *testing.T) {
					if testing.Short() && strings.Contains(path, "flights") {
						t.Skip("short runs take the large files under one tuning")
					}
					t.Parallel()
					client := dialWire(t, protocol == "extended")
					for _, r := range records {
						if err := r.checkWith(t, client); err != nil {
							t.Errorf("%s:%d: %s\n%v", path, r.line, r.sql, err)
						}
					}
				})
			}
			for _, crashes := range []bool{false, true} {
				t.Run(fmt.Sprint("restarts,crashes=", crashes), func(t *testing.T) {
					if testing.Short() && (!crashes || strings.Contains(path, "functions")) {
						t.Skip("short runs restart only by crashes, and only where there is state")
					}
					t.Parallel()
					runWithRestarts(t, path, records, crashes)
				})
			}
		})
	}
}

// runWithRestarts restarts the database after each record outside a transaction, each time
// with another number of workers. Crashes come with checkpoints between steps.
func runWithRestarts(t *testing.T, path string, records []logicRecord, crashes bool) {
	r, config := rand.New(rand.NewPCG(1, 1)), patient(engine.Config{})
	if crashes {
		config.SpillEvery = 3
	}
	db := openDurable(t, config)
	for _, record := range records {
		if err := record.check(t, db.DB); err != nil {
			t.Errorf("%s:%d: %s\n%v", path, record.line, record.sql, err)
		}
		if db.session.InTransaction() {
			continue
		}
		zone := db.session.Zone().String()
		if db.config.Tuning = exec.DefaultTuning(1 + r.IntN(4)); crashes {
			db.crash(r)
		} else {
			db.restart()
		}
		mustExec(t, db.DB, `SET TIME ZONE '`+zone+`'`)
	}
}

// logicRecord is one statement or query of a file.
type logicRecord struct {
	line int
	sql  string
	// wantError matches "SQLSTATE message detail hint". It is nil for success.
	wantError *regexp.Regexp
	isQuery   bool
	sorted    bool
	wantRows  []string
}

func readLogicFile(t testing.TB, path string) []logicRecord {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.ReplaceAll(string(text), "${DIR}", filepath.ToSlash(filepath.Dir(path))), "\n")
	var records []logicRecord
	for at := 0; at < len(lines); at++ {
		if lines[at] == "" || strings.HasPrefix(lines[at], "#") {
			continue
		}
		r, header, body := logicRecord{line: at + 1}, lines[at], lines[at+1:]
		if end := slices.Index(body, ""); end >= 0 {
			body = body[:end]
		}
		at += len(body)
		switch words := strings.Fields(header); {
		case len(words) >= 2 && words[1] == "error":
			r.wantError = regexp.MustCompile(strings.Join(words[2:], " "))
		case words[0] == "query":
			r.isQuery, r.sorted = true, slices.Contains(words, "rowsort")
			if divider := slices.Index(body, "----"); divider >= 0 {
				body, r.wantRows = body[:divider], body[divider+1:]
			}
		case header != "statement ok":
			t.Fatalf("%s:%d: cannot read %q", path, r.line, header)
		}
		r.sql = strings.Join(body, "\n")
		records = append(records, r)
	}
	return records
}

// logicClient is a way to reach a database. The errors of exec are an *Error.
type logicClient interface {
	exec(ctx context.Context, statements string) error
	query(ctx context.Context, query string) ([]string, error)
}

type embeddedClient struct{ db *DB }

func (c embeddedClient) exec(ctx context.Context, statements string) error {
	_, err := c.db.Exec(ctx, statements)
	return err
}

func (c embeddedClient) query(ctx context.Context, query string) ([]string, error) {
	return queryText(ctx, c.db, query)
}

func (r logicRecord) check(t *testing.T, db *DB) error { return r.checkWith(t, embeddedClient{db}) }

func (r logicRecord) checkWith(t *testing.T, c logicClient) error {
	if r.isQuery {
		got, err := c.query(t.Context(), r.sql)
		want := slices.Clone(r.wantRows)
		if r.sorted {
			slices.Sort(got)
			slices.Sort(want)
		}
		if err == nil && strings.Join(got, "\n") != strings.Join(want, "\n") {
			return fmt.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		return err
	}
	err := c.exec(t.Context(), r.sql)
	if r.wantError == nil {
		return err
	}
	var e *Error
	if !errors.As(err, &e) || !r.wantError.MatchString(strings.Join([]string{e.Code, e.Message, e.Detail, e.Hint}, " ")) {
		return fmt.Errorf("want an error that matches %q, got: %w", r.wantError, err)
	}
	return nil
}
