//go:build integration && linux

package postgres_test

import (
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/postgres"
)

// openReader reads the table t, of an id and a pad, without an engine.
func (r *rig) openReader() connector.Reader {
	r.t.Helper()
	source, err := postgres.Connector().NewSource(connector.SourceConfig{
		Name: "t", ID: r.there(`SELECT gen_random_uuid()`)[0], Durable: true, Table: true, Key: []int{0}, TimeZone: "UTC",
		Schema:  arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int32}, {Name: "pad", Type: arrow.BinaryTypes.String}}, nil),
		Options: connector.NewOptions(map[string]string{"url": r.url, "table": "t"}),
	})
	if err != nil {
		r.t.Fatal(err)
	}
	reader, err := source.Open(r.t.Context(), connector.Reading{Columns: []int{0}})
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = reader.Close() })
	return reader
}

// endsAnOutageBeforeMakingTheSlot needs a chunk to come first, since only that tells the engine that
// the table is in reach, and has to be waited for.
func endsAnOutageBeforeMakingTheSlot(r *rig) {
	// The snapshot is larger than the sockets' buffers, so that it can be interrupted.
	r.there(`CREATE TABLE t (id INT PRIMARY KEY, pad TEXT); INSERT INTO t SELECT generate_series(1, 10000), repeat('x', 10000)`)
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	reader := r.openReader()
	for _, load := range []string{"the first load", "a load after an interrupted one"} {
		// Making the slot waits for this transaction.
		writer := r.connect()
		if err := writer.Exec(ctx, `BEGIN; SELECT txid_current()`).Close(); err != nil {
			r.t.Fatal(err)
		}
		chunk, err := reader.Next(ctx, 0)
		if err != nil {
			r.t.Fatalf("%s gives no chunk before it has its slot: %v", load, err)
		}
		records, err := chunk.Decode()
		if err != nil {
			r.t.Fatal(err)
		}
		n := len(records.Weights)
		if end, _ := chunk.After(n); n == 0 || records.Weights[n-1] != connector.Truncate || end != "" {
			r.t.Fatalf("%s starts with the weights %v, up to %q", load, records.Weights, end)
		}

		writer.Close(ctx)
		if _, err = reader.Next(ctx, 0); err != nil {
			r.t.Fatal(err)
		}
		r.there(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'walsender' AND datname = current_database()`)
		for err == nil {
			_, err = reader.Next(ctx, 0)
		}
		if !errors.As(err, new(*connector.Outage)) {
			r.t.Fatalf("%s ends with %v", load, err)
		}
		r.awaitThere(`NOT active FROM ` + ownSlots)
	}
}
