//go:build integration && linux

package main

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// psqlProgram returns the psql in the folder PG_BIN, or else Debian's.
func psqlProgram() string {
	return filepath.Join(cmp.Or(os.Getenv("PG_BIN"), "/usr/lib/postgresql/15/bin"), "psql")
}

func usePsql(t *testing.T, url string) {
	folder := t.TempDir()
	psql := func(commands ...string) *exec.Cmd {
		cmd := clientCommand(t, psqlProgram(), "-XAtq", "-v", "VERBOSITY=sqlstate", url)
		for _, command := range commands {
			cmd.Args = append(cmd.Args, "-c", command)
		}
		cmd.Dir = folder
		return cmd
	}
	expect := func(want string, commands ...string) {
		t.Helper()
		if out, err := psql(commands...).CombinedOutput(); err != nil || string(out) != want {
			t.Fatalf("%q, with the psql that PG_BIN can point to: got %v and %q, want %q", commands, err, out, want)
		}
	}
	expect("3\n", `CREATE STREAM s (n INT); CREATE VIEW total AS SELECT sum(n) FROM s; INSERT INTO s VALUES (1), (2); SELECT * FROM total`)
	expect("ERROR:  22012\n3\n", `INSERT INTO s VALUES (4); SELECT 1 / 0`, `SELECT * FROM total`)
	expect("6\n", `\copy s TO 's.csv' CSV HEADER`, `\copy s FROM 's.csv' CSV HEADER`, `SELECT * FROM total`)
	expect("1\n1\n2\n2\n", `\set FETCH_COUNT 3`, `SELECT n FROM s ORDER BY n`)
	expect("ERROR:  23502\n1\n", `\set ON_ERROR_ROLLBACK on`, `BEGIN`, `INSERT INTO items VALUES (1)`, `INSERT INTO items VALUES (NULL)`, `COMMIT`,
		`SELECT id FROM items`)

	// Into a pipe, psql writes COPY's data only when its buffer is full, so there is more than one's worth.
	expect("", `INSERT INTO clicks SELECT 'a', n FROM generate_series(1, 5000) n`)
	for first, commands := range map[string][]string{
		"+\ta\n": {`COPY (SELECT page FROM clicks EMIT CHANGES) TO STDOUT`},
		"+|6":    {`SET fetch_timeout = 0`, `\set FETCH_COUNT 1`, `SELECT * FROM total EMIT CHANGES`},
	} {
		cmd := psql(commands...)
		out := must(cmd.StdoutPipe())
		cmd.Stderr = cmd.Stdout
		must(0, cmd.Start())
		got := make([]byte, len(first))
		if must(io.ReadFull(out, got)); string(got) != first {
			t.Errorf("%q: got %q", commands, got)
		}
		// Between two FETCHes there would be nothing to cancel.
		for waiting := false; !waiting; {
			waiting = len(must(psql(`SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query ~ '^(FETCH|COPY)'`).Output())) > 0
		}
		must(0, cmd.Process.Signal(os.Interrupt))
		if rest, err := must(io.ReadAll(out)), cmd.Wait(); !strings.Contains(string(rest), "57014") {
			t.Errorf("%q: got %v after Ctrl-C", commands, err)
		}
	}
}
