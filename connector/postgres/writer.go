package postgres

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// flushBytes is how much a writer gathers before it takes a connection ahead of its commit.
const flushBytes = 8 << 20

// writer has a connection only while its transaction is open.
type writer struct {
	*sink
	*target
	pool      *pgxpool.Pool
	release   func()
	token     string
	committed uint64
	values    *value.Zone

	held []*vector.Batch
	// heldBytes is what counts toward the next flush.
	heldBytes int
	conn      *pgxpool.Conn
}

// Committed implements connector.Resumer.
func (w *writer) Committed(context.Context) (uint64, error) { return w.committed, nil }

// Write implements connector.Writer.
func (w *writer) Write(ctx context.Context, c connector.Changes) error {
	b, err := column.BatchOf(c, w.fields)
	if err != nil || b.Len == 0 {
		return err
	}
	if w.held, w.heldBytes = append(w.held, b), w.heldBytes+b.Size(); w.heldBytes < flushBytes {
		return nil
	}
	return explain(w.flush(ctx, false))
}

// Commit implements connector.Writer.
func (w *writer) Commit(ctx context.Context, step uint64) error {
	if err := w.flush(ctx, true); err != nil || w.conn == nil {
		return explain(err)
	}
	batch := new(pgconn.Batch)
	batch.ExecParams(`UPDATE `+w.markers+` SET step = $2 WHERE sink = $1`, [][]byte{[]byte(w.id), strconv.AppendUint(nil, step, 10)}, nil, nil, nil)
	batch.ExecParams(`COMMIT`, nil, nil, nil, nil)
	_, err := w.send(ctx, batch)
	w.conn.Release()
	if w.conn = nil; err == nil {
		w.latest = step
	}
	return explain(err)
}

// Close implements connector.Writer.
func (w *writer) Close() error {
	if w.conn != nil {
		w.conn.Release() // which closes one with an open transaction
	}
	w.release()
	return nil
}

func (w *writer) send(ctx context.Context, batch *pgconn.Batch) ([]*pgconn.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	conn := w.conn.Conn().PgConn()
	results, err := conn.ExecBatch(ctx, batch).ReadAll()
	if conn.IsClosed() {
		// The library would linger over a message that is cut short, while the server keeps its locks.
		_ = conn.Conn().Close()
	}
	return results, err
}

// begin opens the transaction, and locks the marker.
func (w *writer) begin(ctx context.Context) (err error) {
	waiting, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	if w.conn, err = w.pool.Acquire(waiting); err != nil {
		return err
	}
	batch := new(pgconn.Batch)
	batch.ExecParams(`BEGIN ISOLATION LEVEL READ COMMITTED`, nil, nil, nil, nil)
	// A constraint that waited for the commit could not be laid at any row's door.
	batch.ExecParams(`SET CONSTRAINTS ALL IMMEDIATE`, nil, nil, nil, nil)
	// What is committed is forgotten here, so it must not be lost there.
	batch.ExecParams(`SELECT step, set_config('TimeZone', $3, true), set_config('IntervalStyle', 'postgres', true),
			CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'local', true) END
		FROM `+w.markers+` WHERE sink = $1 AND writer = $2 FOR UPDATE`, [][]byte{[]byte(w.id), []byte(w.token), []byte(w.zone.String())}, nil, nil, nil)
	results, err := w.send(ctx, batch)
	if err != nil {
		return err
	} else if len(results[2].Rows) == 0 {
		return sql.Errorf(sql.ObjectInUse, "the sink is fenced: its row in %s is gone, or another copy of this database has taken it", w.markerName).
			WithHint("Stop the other copy, and then RESUME the sink.")
	}
	step, err := strconv.ParseUint(string(results[2].Rows[0][0]), 10, 64)
	if err == nil && step < w.latest {
		return w.reject(ctx, []connector.Reject{{Place: w.place(), Err: errForgotten}})
	}
	return err
}

var errForgotten = sql.Errorf(sql.DataException, "PostgreSQL has lost rows that were committed to it, as it can in a failover or a restore").
	WithHint("To have all of them written again, drop the sink and create it again.")

// flush writes the changes that are held. Before the last, it goes on holding deletions: the rows
// that replace them may be yet to come, and a deletion can reach other tables. The same goes for
// the rows that are refused, since those may be in their way.
func (w *writer) flush(ctx context.Context, last bool) error {
	if len(w.held) == 0 {
		return nil
	}
	b := vector.ConcatBatches(w.held)
	if w.held, w.heldBytes = nil, 0; w.key != nil {
		b = column.Latest(b, w.key)
	}
	if w.conn == nil {
		if err := w.begin(ctx); err != nil {
			return err
		}
	}
	d := &delivery{writer: w, changes: b, rows: w.texts(b, w.values)}
	deliver := d.appendAll
	if w.key != nil && last {
		deliver = d.replaceAll
	} else if w.key != nil {
		deliver = d.replaceSome
	}
	if err := deliver(ctx); err != nil || len(d.rejects) == 0 {
		return err
	}
	return w.reject(ctx, d.rejects)
}

// hold keeps changes for a later flush. They put that off, so that no row is looked at often.
func (w *writer) hold(b *vector.Batch) {
	if b.Len > 0 {
		w.held, w.heldBytes = append(w.held, b), w.heldBytes-b.Size()
	}
}
