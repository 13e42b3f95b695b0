//go:build linux

package bench

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/pgtest"
	"github.com/streamsql/streamsql/server"
)

var copyRows = flag.Int("copy-rows", 1_000_000, "how many rows each COPY of BenchmarkCopy has")

const orderColumns = `(id BIGINT, at TIMESTAMPTZ, customer INT, product TEXT, price NUMERIC(10,2), weight DOUBLE PRECISION)`

// serveDurably returns a connection, over loopback, to a server with a new data folder.
func serveDurably(b *testing.B) *pgconn.PgConn {
	e := must(engine.Open(engine.Config{DataDir: b.TempDir()}))
	s, listener := server.New(e, server.Config{}), must(net.Listen("tcp", "127.0.0.1:0"))
	served := make(chan error, 1)
	go func() { served <- s.Serve(listener) }()
	b.Cleanup(func() {
		must(0, s.Shutdown(context.Background()))
		must(0, <-served)
		must(0, e.Close())
	})
	return connect(b, "postgres://streamsql@"+listener.Addr().String()+"?sslmode=disable")
}

func connect(b *testing.B, connection string) *pgconn.PgConn {
	conn := must(pgconn.Connect(b.Context(), connection))
	b.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// makeOrders returns the data of a COPY in a format.
func makeOrders(b *testing.B, format string) []byte {
	var data bytes.Buffer
	must(serveDurably(b).CopyTo(b.Context(), &data, fmt.Sprintf(`COPY (
		SELECT n, TIMESTAMPTZ '2025-01-01' + n * INTERVAL '7 ms', (n * 7919 %% 100000)::int, 'product-' || n * 31 %% 1000,
			(n * 13 %% 100000 / 100.0)::numeric(10,2), n %% 5000 / 100::float8
		FROM generate_series(1::bigint, %d) n) TO STDOUT (FORMAT %s)`, *copyRows, format)))
	return data.Bytes()
}

func processTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measureCopy reports the rate of a COPY. For a server in this process it also reports the
// time of all cores, which depends less on what else the machine does.
func measureCopy(b *testing.B, inProcess bool, run func() (pgconn.CommandTag, error)) {
	start := processTime()
	for b.Loop() {
		if tag := must(run()); tag.RowsAffected() != int64(*copyRows) {
			b.Fatal(tag)
		}
	}
	rows := float64(b.N * *copyRows)
	if b.ReportMetric(rows/b.Elapsed().Seconds(), "rows/s"); inProcess {
		b.ReportMetric(float64(processTime()-start)/rows, "cpu-ns/row")
	}
}

// BenchmarkCopy loads a stream, and reads it back. With a view it waits until that has all
// rows. If PG_BIN is set, PostgreSQL does the same with a table that has no index.
func BenchmarkCopy(b *testing.B) {
	for _, format := range []string{"text", "csv", "binary"} {
		b.Run(format, func(b *testing.B) {
			data := makeOrders(b, format)
			load := func(b *testing.B, conn *pgconn.PgConn) (pgconn.CommandTag, error) {
				return conn.CopyFrom(b.Context(), bytes.NewReader(data), "COPY orders FROM STDIN (FORMAT "+format+")")
			}
			inAndOut := func(name, kind string, dial func(*testing.B) *pgconn.PgConn) {
				b.Run("in/"+name, func(b *testing.B) {
					conn := dial(b)
					must(conn.Exec(b.Context(), "CREATE "+kind+" orders "+orderColumns).ReadAll())
					measureCopy(b, kind == "STREAM", func() (pgconn.CommandTag, error) { return load(b, conn) })
				})
				b.Run("out/"+name, func(b *testing.B) {
					conn := dial(b)
					must(conn.Exec(b.Context(), "CREATE "+kind+" orders "+orderColumns).ReadAll())
					must(load(b, conn))
					measureCopy(b, kind == "STREAM", func() (pgconn.CommandTag, error) {
						return conn.CopyTo(b.Context(), io.Discard, "COPY orders TO STDOUT (FORMAT "+format+")")
					})
				})
			}
			inAndOut("stream", "STREAM", serveDurably)
			b.Run("in/view", func(b *testing.B) {
				conn, loaded := serveDurably(b), 0
				must(conn.Exec(b.Context(), "CREATE STREAM orders "+orderColumns+`;
					CREATE VIEW sales AS SELECT product, count(*) AS n, sum(price) AS total FROM orders GROUP BY product`).ReadAll())
				measureCopy(b, true, func() (pgconn.CommandTag, error) {
					tag, err := load(b, conn)
					counted := must(conn.Exec(b.Context(), "SELECT sum(n) FROM sales").ReadAll())[0].Rows[0][0]
					if loaded += *copyRows; err == nil && string(counted) != strconv.Itoa(loaded) {
						b.Fatalf("the view has counted %s of %d rows", counted, loaded)
					}
					return tag, err
				})
			})
			if os.Getenv("PG_BIN") != "" {
				inAndOut("postgres", "TABLE", func(b *testing.B) *pgconn.PgConn { return connect(b, pgtest.Start(b)) })
			}
		})
	}
}
