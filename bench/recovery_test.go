//go:build linux

package bench

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/streamsql/streamsql"
)

const (
	// loadVariable names the folder that a child process writes to until it is killed.
	loadVariable   = "STREAMSQL_BENCH_LOAD"
	recoveryGroups = 10_000_000
	rowsPerWrite   = 50_000
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(loadVariable); dir != "" {
		load(open(dir))
	}
	m.Run()
}

func open(dir string) *streamsql.DB {
	return must(streamsql.Open(context.Background(), streamsql.Options{DataDir: dir}))
}

// appendKeys writes a row for each of n groups.
func appendKeys(db *streamsql.DB, n int, group func(i int) int64) {
	keys := array.NewInt64Builder(memory.DefaultAllocator)
	for i := range n {
		keys.Append(keyOf(group(i)))
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "k", Type: keys.Type()}}, nil)
	must(0, db.AppendRecord(context.Background(), "s", array.NewRecordBatch(schema, []arrow.Array{keys.NewArray()}, int64(n))))
}

// fill makes a database whose view has some groups.
func fill(dir string, groups int) *streamsql.DB {
	db := open(dir)
	must(db.Exec(context.Background(), `CREATE STREAM s (k BIGINT); CREATE VIEW v AS SELECT k, count(*) AS n FROM s GROUP BY k`))
	for from := 0; from < groups; from += rowsPerWrite {
		appendKeys(db, min(rowsPerWrite, groups-from), func(i int) int64 { return int64(from + i) })
	}
	must(db.Exec(context.Background(), `FLUSH; CHECKPOINT`))
	return db
}

// load changes random groups as fast as it can, and group 0 once in each write. It
// prints a line for each.
func load(db *streamsql.DB) {
	for {
		appendKeys(db, rowsPerWrite, func(i int) int64 { return int64(min(i, 1)) * (1 + rand.Int64N(recoveryGroups-1)) })
		fmt.Println()
	}
}

func countOfFirst(db *streamsql.DB) (n int) {
	rows := must(db.Query(context.Background(), `SELECT n FROM v WHERE k = 0`))
	defer rows.Close()
	rows.Next()
	must(0, rows.Scan(&n))
	return n
}

// BenchmarkRecovery kills a process that is under full load, and times Open together with
// a query of its view, which waits for the whole replay.
func BenchmarkRecovery(b *testing.B) {
	dir, count, slowest := b.TempDir(), 1, time.Duration(0)
	must(0, fill(dir, recoveryGroups).Close())
	for b.Loop() {
		b.StopTimer()
		cmd := exec.Command(os.Args[0])
		cmd.Env, cmd.Stderr = append(os.Environ(), loadVariable+"="+dir), os.Stderr
		acknowledged := bufio.NewScanner(must(cmd.StdoutPipe()))
		must(0, cmd.Start())
		time.AfterFunc(3*time.Second+rand.N(12*time.Second), func() { must(0, cmd.Process.Kill()) })
		for acknowledged.Scan() {
			count++
		}
		_ = cmd.Wait() // it was killed
		b.StartTimer()

		began := time.Now()
		db := open(dir)
		opened := time.Since(began)
		got := countOfFirst(db)
		slowest = max(slowest, time.Since(began))
		b.Logf("open after %v, answer after %v", opened, time.Since(began))

		b.StopTimer()
		if got != count && got != count+1 {
			b.Fatalf("the count is %d after %d writes", got, count)
		}
		count = got
		must(0, db.Close())
		b.StartTimer()
	}
	b.ReportMetric(slowest.Seconds(), "slowest-s")
}

// awaitIdle waits for the compactions that earlier writes have left behind.
func awaitIdle() {
	busy := func() time.Duration {
		var usage syscall.Rusage
		must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for before := -time.Hour; busy()-before > 100*time.Millisecond; time.Sleep(time.Second) {
		before = busy()
	}
}

// BenchmarkCheckpoint times CHECKPOINT after some of a view's groups have changed.
func BenchmarkCheckpoint(b *testing.B) {
	for _, held := range []int{100_000, 1_000_000, 10_000_000} {
		db := fill(b.TempDir(), held)
		awaitIdle()
		for _, changed := range []int{1000, 10_000, 100_000} {
			b.Run(fmt.Sprintf("held=%d/changed=%d", held, changed), func(b *testing.B) {
				defer awaitIdle()
				for b.Loop() {
					b.StopTimer()
					first := rand.IntN(held)
					appendKeys(db, changed, func(i int) int64 { return int64((first + i) % held) })
					must(db.Exec(b.Context(), `FLUSH`))
					b.StartTimer()
					must(db.Exec(b.Context(), `CHECKPOINT`))
				}
			})
		}
		must(0, db.Close())
	}
}
