//go:build integration && linux

package main

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// serveUntilTerminated starts the server twice on one folder, and then with a script that differs.
func serveUntilTerminated(t *testing.T, binary string) {
	dir, ctx := t.TempDir(), t.Context()
	command := func(script string) *exec.Cmd {
		must(0, os.WriteFile(filepath.Join(dir, "init.sql"), []byte(script), 0o600))
		cmd := exec.CommandContext(ctx, binary, "serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--init=init.sql")
		cmd.Dir = dir
		return cmd
	}
	for starts := range 2 {
		cmd := command("CREATE STREAM s (n INT);\nCREATE VIEW v AS SELECT count(*) AS n FROM s")
		log := bufio.NewReader(must(cmd.StderrPipe()))
		must(0, cmd.Start())
		var addresses []string
		for len(addresses) < 2 {
			addresses = append(addresses, regexp.MustCompile(`127\.0\.0\.1:\d+`).FindAllString(must(log.ReadString('\n')), 1)...)
		}
		for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusOK, "/nothing": http.StatusNotFound} {
			response := must(http.Get("http://" + addresses[0] + path))
			if must(0, response.Body.Close()); response.StatusCode != want {
				t.Errorf("%s: got %s", path, response.Status)
			}
		}

		conn := must(pgx.Connect(ctx, "postgres://anybody@"+addresses[1]+"/anything"))
		must(conn.Exec(ctx, `INSERT INTO s VALUES (1)`))
		changes := must(conn.Query(ctx, `SELECT n FROM v EMIT CHANGES`))
		var n int
		if !changes.Next() || changes.Scan(nil, &n) != nil || n != starts+1 {
			t.Errorf("got %d, %v", n, changes.Err())
		}
		must(0, cmd.Process.Signal([]os.Signal{syscall.SIGTERM, os.Interrupt}[starts]))
		changes.Close()
		if e, ok := errors.AsType[*pgconn.PgError](changes.Err()); !ok || e.Code != "57P01" {
			t.Errorf("got %v", changes.Err())
		}
		if rest, err := must(io.ReadAll(log)), cmd.Wait(); err != nil {
			t.Fatalf("%v: %s", err, rest)
		}
	}
	must(os.Stat(filepath.Join(dir, "streamsql-data", "FORMAT")))

	cmd := command("CREATE STREAM s (n INT);\nCREATE VIEW v AS SELECT sum(n) AS n FROM s")
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exitError || !strings.Contains(string(out), `init.sql:2: ERROR:  view "v" already exists with a different definition`) {
		t.Errorf("got %v: %s", cmd.ProcessState, out)
	}
}
