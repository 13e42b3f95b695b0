package redis

import (
	"context"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// writer holds all of a commit, and sends it as one transaction.
type writer struct {
	*sink
	client *client
	token  string
	// found is the step that the marker has.
	found  uint64
	values *value.Zone

	// spoilt says why the writer may make no more commits.
	spoilt error

	// commands starts with MULTI.
	commands commands
	// held has the changes of a sink with a key, of which only the last to each counts.
	held []*vector.Batch
}

// Committed implements connector.Resumer.
func (w *writer) Committed(context.Context) (uint64, error) { return w.found, nil }

// Write implements connector.Writer.
func (w *writer) Write(ctx context.Context, c connector.Changes) error {
	if w.messages != nil {
		for part := range w.messages.Portions(c) {
			messages, rejects := w.messages.Encode(part)
			if err := w.addMessages(ctx, messages, rejects); err != nil {
				return err
			}
		}
		return nil
	}
	b, err := column.BatchOf(c, w.fields)
	if err != nil {
		return err
	} else if w.key == nil {
		return w.addRows(ctx, b)
	}
	w.held = append(w.held, b)
	return nil
}

// Commit implements connector.Writer.
func (w *writer) Commit(ctx context.Context, step uint64) (err error) {
	if w.messages != nil {
		messages, rejects := w.messages.Flush()
		err = w.addMessages(ctx, messages, rejects)
	} else if len(w.held) > 0 {
		err = w.addRows(ctx, column.Latest(vector.ConcatBatches(w.held), w.key))
	}
	if w.held = nil; err != nil || w.commands.count == 1 {
		return err
	}
	if w.found < w.committed {
		if err := w.leaveOut(ctx, connector.Reject{Err: errForgotten}); err != nil {
			return err
		}
	}
	return w.transact(ctx, step)
}

var errForgotten = sql.Errorf(sql.DataException, "Redis has lost rows that were committed to it, as it does when it restarts without all of its data").
	WithHint("To have all of them written again, drop the sink and create it again.")

func (w *writer) leaveOut(ctx context.Context, rejects ...connector.Reject) error {
	if len(rejects) == 0 {
		return nil
	}
	for i := range rejects {
		rejects[i].Place = w.place()
	}
	return w.reject(ctx, rejects)
}

// Close implements connector.Writer.
func (w *writer) Close() error {
	w.client.close()
	return nil
}
