//go:build integration && linux

package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

var killSeeds = flag.Int("kill-seeds", 8, "how many seeds the test of kill -9 tries")

const (
	killFileRows, rowsPerInsert = 300_000, 5

	killSchema = `
		CREATE STREAM s (id BIGINT, k INT); CREATE TABLE t (k INT PRIMARY KEY, writes BIGINT);
		CREATE STREAM f (n BIGINT) WITH (connector = 'file', path = '%s', max_rate = 1000000);
		CREATE VIEW by_key AS SELECT k, count(*) AS n, sum(id) AS total FROM s GROUP BY k;
		CREATE VIEW by_line AS SELECT n %% 100000 AS k, count(*) AS n, sum(n) AS total FROM f GROUP BY 1`
)

// victim is a data folder whose processes get killed.
type victim struct {
	t           *testing.T
	r           *rand.Rand
	binary, dir string
}

func (v victim) command(args ...string) *exec.Cmd {
	limit := []string{"16MiB", "1GiB"}[v.r.IntN(2)]
	flags := []string{"run", "--format=csv", "--data", v.dir, "--memory-limit", limit, "--parallelism", strconv.Itoa(1 + v.r.IntN(4))}
	return exec.CommandContext(v.t.Context(), v.binary, append(flags, args...)...)
}

// values returns the second line of what a query prints.
func (v victim) values(query string) string {
	v.t.Helper()
	out, err := v.command("-c", query).CombinedOutput()
	if err != nil {
		v.t.Fatalf("%s: %v: %s", query, err, out)
	}
	_, values, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	return values
}

// load writes from the given write on until the process is killed, and returns how many
// it acknowledged. A script prints only once the statements before have returned.
func (v victim) load(first int, contend bool) (acknowledged int) {
	var script bytes.Buffer
	for write := first; write < first+3000; write++ {
		rows := make([]string, rowsPerInsert)
		for i := range rows {
			rows[i] = fmt.Sprintf("(%d, %d)", write*rowsPerInsert+i, v.r.IntN(50))
		}
		fmt.Fprintf(&script, "INSERT INTO s VALUES %s; SELECT 'acknowledged' AS a;\n", strings.Join(rows, ", "))
		fmt.Fprintf(&script, "INSERT INTO t VALUES (%d, 1) ON CONFLICT (k) DO UPDATE SET writes = t.writes + 1;\n", write%7)
		if v.r.IntN(100) == 0 {
			script.WriteString("CHECKPOINT;\n")
		}
	}
	cmd := v.command("-")
	cmd.Stdin, cmd.Stderr = &script, os.Stderr
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	kill := func() { _ = cmd.Process.Kill() } // a quick machine may have finished
	if !contend {
		time.AfterFunc(time.Duration(v.r.Int64N(int64(250*time.Millisecond))), kill)
	}
	for lines.Scan() {
		if lines.Text() != "acknowledged" {
			continue
		}
		if acknowledged++; contend && acknowledged == 1 {
			if out, _ := v.command("-c", "SELECT 1").CombinedOutput(); !bytes.Contains(out, []byte("55006")) {
				v.t.Errorf("a second process got: %s", out)
			}
			kill()
		}
	}
	_ = cmd.Wait() // it was killed
	return acknowledged
}

// killUnderLoad kills processes that write rows, read a file, spill and checkpoint.
func killUnderLoad(t *testing.T, binary string) {
	text, path := []byte("n\n"), filepath.Join(t.TempDir(), "numbers.csv")
	for n := range int64(killFileRows) {
		text = append(strconv.AppendInt(text, n, 10), '\n')
	}
	must(0, os.WriteFile(path, text, 0o600))
	for seed := range *killSeeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			v := victim{t, rand.New(rand.NewPCG(uint64(seed), 1)), binary, t.TempDir()}
			// The error ends the script before it reads the file.
			_ = v.command("-c", fmt.Sprintf(killSchema, path), "-c", "TABLE missing").Run()
			const rounds, spacing = 4, 10_000
			var acknowledged [rounds]int
			for round := range rounds {
				acknowledged[round] = v.load(round*spacing, seed == 0 && round == 0)
			}
			v.check(acknowledged[:], spacing)
		})
	}
}

func (v victim) check(acknowledged []int, spacing int) {
	writes := 0
	for round, n := range acknowledged {
		first := round * spacing * rowsPerInsert
		got := v.values(fmt.Sprintf(`SELECT count(*), count(DISTINCT id), coalesce(max(id) + 1 - %d, 0) FROM s WHERE id / %d = %d`,
			first, spacing*rowsPerInsert, round))
		// The write that was under way may be there too.
		exactly := func(n int) string { return fmt.Sprintf("%[1]d,%[1]d,%[1]d", n*rowsPerInsert) }
		if writes += n; got == exactly(n+1) {
			writes++
		} else if got != exactly(n) {
			v.t.Errorf("round %d acknowledged %d rows, and has %s", round, n*rowsPerInsert, got)
		}
	}
	// Each write to the table follows one to the stream.
	if got := must(strconv.Atoi(v.values(`SELECT coalesce(sum(writes), 0) FROM t`))); got > writes || got < writes-len(acknowledged) {
		v.t.Errorf("the table counts %d of %d writes", got, writes)
	}
	if got, want := v.values(`TABLE by_key`), v.values(`SELECT k, count(*), sum(id) FROM s GROUP BY k`); got != want {
		v.t.Errorf("the view has\n%s\nand not\n%s", got, want)
	}
	want := fmt.Sprint("100000,3,3,", killFileRows*(killFileRows-1)/2)
	if got := v.values(`SELECT count(*), min(n), max(n), sum(total) FROM by_line`); got != want {
		v.t.Errorf("the view of the file has %s, want %s", got, want)
	}
}
