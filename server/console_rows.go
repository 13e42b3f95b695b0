package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/server/console"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// textRow has values as PostgreSQL writes them, and nil for NULL.
type textRow []*string

// texter makes the rows of one result.
type texter struct {
	encoders []pgformat.Encoder
	scratch  []byte
}

func newTexter(columns []planner.Column, zone *time.Location) *texter {
	t, converter := &texter{}, value.NewZone(zone)
	for _, c := range columns {
		t.encoders = append(t.encoders, pgformat.NewEncoder(c.Type, pgformat.Text, converter))
	}
	return t
}

// row also returns about how much room it takes.
func (t *texter) row(b *vector.Batch, i int) (row textRow, bytes int) {
	const perValue = 8
	row = make(textRow, len(t.encoders))
	for c, encode := range t.encoders {
		if bytes += perValue; !b.Columns[c].IsNull(i) {
			t.scratch = encode(t.scratch[:0], b.Columns[c], i)
			row[c] = new(clip(t.scratch, maxValueBytes))
			bytes += len(*row[c])
		}
	}
	return row, bytes
}

// clip shortens a text to some bytes, and says so.
func clip[T string | []byte](text T, most int) string {
	if len(text) <= most {
		return string(text)
	}
	for most > 0 && !utf8.RuneStart(text[most]) {
		most--
	}
	return fmt.Sprintf("%s… (cut; %d bytes in all)", text[:most], len(text))
}

// sendResult sends a statement's rows, if it has any, and closes them.
func (r *consoleRun) sendResult(ctx context.Context, s sql.Statement, result *engine.Result) (sent int64, isCut bool, err error) {
	if result.Rows == nil {
		return 0, false, nil
	}
	defer result.Rows.Close()
	r.expendable.Store(result.Endless)
	defer r.expendable.Store(false)
	r.emit("columns", console.HeadingOf(s, result))
	if sub := result.Changes; sub != nil {
		sent, err = r.sendSteps(ctx, sub, newTexter(sub.Columns, result.Zone))
		return sent, false, err
	}
	for t := newTexter(result.Columns, result.Zone); ; {
		if err := r.flush(); err != nil {
			return sent, false, err
		}
		b, err := result.Rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			return sent, false, nil
		} else if err != nil {
			return sent, false, err
		}
		n, err := r.sendBatch(ctx, "insert", t, b.Slice(0, min(b.Len, maxResultRows-int(sent))), &r.room)
		if sent += int64(n); err != nil || n < b.Len {
			return sent, true, err
		}
	}
}

// sendSteps holds only the step that it sends. It is for the page to bound what they add up to.
func (r *consoleRun) sendSteps(ctx context.Context, sub *engine.Subscription, t *texter) (sent int64, _ error) {
	const heartbeat = 15 * time.Second // for proxies, which close what is silent
	send := func(name string, batches engine.Batches) error {
		for _, b := range batches {
			n, err := r.sendBatch(ctx, name, t, b, nil)
			if sent += int64(n); err != nil {
				return err
			}
		}
		return nil
	}
	for {
		if err := r.flush(); err != nil {
			return sent, err
		}
		waiting, cancel := context.WithTimeout(ctx, heartbeat)
		step, err := sub.Next(waiting)
		switch cancel(); {
		case errors.Is(err, io.EOF):
			return sent, nil
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
			r.out = append(r.out, ":\n\n"...)
			continue
		case err != nil:
			return sent, err
		}
		if err := send("delete", step.Deleted); err != nil {
			return sent, err
		}
		if err := send("insert", step.Inserted); err != nil {
			return sent, err
		}
		r.emit("step", struct{}{})
	}
}

// sendBatch takes the rows' bytes off room, unless that is nil, and stops when there is none left.
func (r *consoleRun) sendBatch(ctx context.Context, name string, t *texter, b *vector.Batch, room *int) (sent int, _ error) {
	hasMore := func() bool { return sent < b.Len && (room == nil || *room > 0) }
	for hasMore() {
		var rows []textRow
		for size := 0; size < flushBytes && hasMore(); sent++ {
			row, bytes := t.row(b, sent)
			if rows, size = append(rows, row), size+bytes; room != nil {
				*room -= bytes
			}
		}
		if r.emit(name, rows); len(r.out) >= flushBytes {
			if err := cmp.Or(r.flush(), ctx.Err()); err != nil {
				return sent, err
			}
		}
	}
	return sent, nil
}
