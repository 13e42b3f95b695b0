package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

const (
	eventStream = "text/event-stream"
	// retryField tells an EventSource how many milliseconds to wait before it connects again.
	retryField = "retry: 2000\n\n"
	// endID is the only id of an event. An EventSource that comes back with it has had all there is.
	endID = "end"
)

// appendEvent adds an event whose data is JSON. That has line breaks only as space between its
// tokens, where a value of type JSON keeps those that it was written with.
func appendEvent(out []byte, name string, data []byte) []byte {
	out = append(append(append(out, "event: "...), name...), "\ndata: "...)
	start := len(out)
	out = append(out, data...)
	for i, c := range out[start:] {
		if c == '\n' || c == '\r' {
			out[start+i] = ' '
		}
	}
	return append(out, "\n\n"...)
}

// eventWriter sends a subscription as server-sent events.
type eventWriter struct {
	*visit
	rows format.MessageEncoder
	out  []byte
}

// changes sends a relation's rows, and then each change to them.
func (v *visit) changes(kind sql.ObjectKind) error {
	if v.expendable.Store(true); v.r.Header.Get("Last-Event-ID") == endID {
		v.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	name, err := v.name()
	if err != nil {
		return err
	}
	options := connector.NewOptions(v.options)
	heartbeat := options.Duration("heartbeat", 15*time.Second, 10*time.Millisecond, time.Minute)
	codec, err := format.NewJSON(format.CodecConfig{Options: options, TimeZone: v.zone})
	if err = cmp.Or(err, options.Check()); err != nil {
		return err
	}
	return v.attend(func(ctx context.Context) error {
		sub, err := v.session.Follow(ctx, name, kind)
		if err != nil {
			return err
		}
		defer sub.Close()
		w := &eventWriter{visit: v}
		if w.rows, err = codec.NewEncoder(engine.Schema(sub.Columns)); err != nil {
			return err
		}
		w.begin(sub)
		return w.follow(ctx, sub, heartbeat)
	})
}

func (w *eventWriter) begin(sub *engine.Subscription) {
	type column struct {
		Name string `json:"name"`
		Type string `json:"type"`
	}
	columns := make([]column, len(sub.Columns))
	for i, c := range sub.Columns {
		columns[i] = column{c.Name, c.Type.String()}
	}
	w.w.Header().Set("Content-Type", eventStream)
	w.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	w.w.Header().Set("Connection", "close")     // ending a visit spoils its connection
	w.streaming, w.out = true, appendEvent([]byte(retryField), "snapshot_begin", marshal(map[string]any{"columns": columns}))
}

func (w *eventWriter) follow(ctx context.Context, sub *engine.Subscription, heartbeat time.Duration) error {
	for {
		if err := w.flush(); err != nil {
			return err
		}
		waiting, cancel := context.WithTimeout(ctx, heartbeat)
		step, err := sub.Next(waiting)
		switch cancel(); {
		case err == nil:
			err = w.step(ctx, step)
		case errors.Is(err, io.EOF):
			w.out = appendEvent(append(w.out, "id: "+endID+"\n"...), "end", []byte("{}"))
			return w.flush()
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
			w.out, err = append(w.out, ":\n\n"...), nil
		}
		if err != nil {
			return err
		}
	}
}

func (w *eventWriter) step(ctx context.Context, s engine.Step) error {
	if err := w.sendRows(ctx, "delete", s.Deleted); err != nil {
		return err
	}
	if err := w.sendRows(ctx, "insert", s.Inserted); err != nil {
		return err
	}
	name := "step_end"
	if s.Snapshot {
		name = "snapshot_end"
	}
	w.out = appendEvent(w.out, name, []byte("{}"))
	return nil
}

func (w *eventWriter) sendRows(ctx context.Context, name string, batches engine.Batches) error {
	const encodedAtOnce = 1024
	for _, b := range batches {
		for from := 0; from < b.Len; from += encodedAtOnce {
			some := b.Slice(from, min(b.Len, from+encodedAtOnce))
			rows, _ := w.rows.Encode(some.Columns, some.Len) // JSON holds any row
			for _, row := range rows {
				if w.out = appendEvent(w.out, name, row); len(w.out) < flushBytes {
					continue
				}
				if err := cmp.Or(w.flush(), ctx.Err()); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// flush goes piece by piece, so that a slow client is not taken for one that has stopped.
func (w *eventWriter) flush() error {
	for piece := range slices.Chunk(w.out, 2*flushBytes) {
		w.allow(w.socket.SetWriteDeadline)
		if _, err := w.w.Write(piece); err != nil {
			return w.lost(err)
		}
	}
	w.out = w.out[:0]
	return w.lost(http.NewResponseController(w.w).Flush())
}

func (w *eventWriter) lost(cause error) error {
	if cause == nil {
		return nil
	}
	if _, ended := errors.AsType[*sql.Error](context.Cause(w.ctx)); !ended && errors.Is(cause, os.ErrDeadlineExceeded) {
		w.server.config.Log.Warn("closed the connection of a client that stopped reading", "client", w.r.RemoteAddr)
	}
	return errNotReading
}
