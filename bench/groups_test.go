//go:build linux

package bench

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

var (
	groups      = flag.Int64("groups", 50_000_000, "how many groups BenchmarkOutgrowMemory makes")
	memoryLimit = flag.String("memory-limit", "1GiB", "its memory limit")
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

// keyOf scatters numbers over 40 bits, so that no order of arrival helps. It gives no
// two the same key.
func keyOf(n int64) int64 { return n * 0x5_9e37_79b1 & (1<<40 - 1) }

// writeGroups writes a row for each group and then, when they are long cold, another for
// every fifth. It returns the answer to BenchmarkOutgrowMemory's query.
func writeGroups(path string) string {
	file := must(os.Create(path))
	w, line := bufio.NewWriterSize(file, 1<<20), []byte("k,v\n")
	var twice, total, mixed int64
	for pass, stride := range []int64{1, 5} {
		for n := int64(0); n < *groups; n += stride {
			k, v := keyOf(n), n%100
			line = append(strconv.AppendInt(append(strconv.AppendInt(line, k, 10), ','), v, 10), '\n')
			must(w.Write(line))
			line = line[:0]
			twice, total, mixed = twice+int64(pass), total+v, mixed+k%1009*v
		}
	}
	must(0, w.Flush())
	must(0, file.Close())
	return fmt.Sprintf("groups,twice,total,mixed\n%d,%d,%d,%d\n", *groups, twice, total, mixed)
}

// BenchmarkOutgrowMemory runs the binary on more groups than fit in its memory.
func BenchmarkOutgrowMemory(b *testing.B) {
	dir := b.TempDir()
	binary, input := filepath.Join(dir, "streamsql"), filepath.Join(dir, "groups.csv")
	build := exec.Command("go", "build", "-o", binary, "../cmd/streamsql")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	must(0, build.Run())
	want := writeGroups(input)
	script := `CREATE STREAM s (k BIGINT, v INT) WITH (connector = 'file', path = '` + input + `');
		CREATE VIEW v AS SELECT k, count(*) AS n, sum(v) AS total FROM s GROUP BY k;
		SELECT count(*) AS groups, count(*) FILTER (WHERE n = 2) AS twice, sum(total) AS total, sum(k % 1009 * total) AS mixed FROM v`
	for _, durable := range []bool{true, false} {
		b.Run(fmt.Sprint("data=", durable), func(b *testing.B) {
			for b.Loop() {
				cmd := exec.Command(binary, "run", "--format=csv", "--memory-limit", *memoryLimit, "-c", script)
				if cmd.Stderr = os.Stderr; durable {
					cmd.Args = append(cmd.Args, "--data", b.TempDir())
				}
				if got := string(must(cmd.Output())); got != want {
					b.Fatalf("got %q, want %q", got, want)
				}
				b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "resident-MiB")
			}
		})
	}
}
