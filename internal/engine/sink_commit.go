package engine

import (
	"context"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/vector"
)

// transact makes one commit.
func (w *sinkWriter) transact(ctx context.Context) error {
	writeSome := w.writeSome
	if w.stage() != nil {
		writeSome = w.sendSome
	}
	out, err := writeSome(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	if err := w.secure(out); err != nil {
		return exec.Interruption(err)
	}
	syncing := time.Since(began)
	select {
	case w.committing <- struct{}{}:
		defer func() { <-w.committing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if out.Step > w.committed {
		if err := w.attempt(func() error { return w.commit(ctx, out.Step) }); err != nil {
			return err
		}
	}
	w.outbox.Done(out, syncing)
	return nil
}

// writeSome writes the steps that came while the last commit was under way, and while the writer
// took the first of them, as it may on purpose. It returns the last.
func (w *sinkWriter) writeSome(ctx context.Context) (exec.Output, error) {
	out, err := w.first(ctx)
	w.outbox.BeginSync()
	for horizon := (*exec.Horizon)(nil); err == nil; {
		if err := w.attempt(func() error { return w.write(ctx, out) }); err != nil {
			return out, err
		}
		if !w.outbox.MayEnd(out) {
			out, err = w.outbox.Next(ctx)
			continue
		}
		if horizon == nil {
			horizon = new(w.outbox.Horizon())
			w.outbox.BeginSync()
		}
		if horizon.IsReachedBy(out) {
			break
		}
		next, more, _ := w.outbox.Poll() // Next repeats the error
		if !more {
			break
		}
		if next.Partial { // the rest may be held up for long
			w.begun = &next
			break
		}
		out = next
	}
	return out, err
}

func (w *sinkWriter) commit(ctx context.Context, step uint64) error {
	if w.repeats() {
		if err := w.finishGathered(ctx); err != nil {
			return err
		}
	}
	if err := w.writer.Commit(ctx, step); err != nil {
		return err
	}
	if metered, ok := w.writer.(connector.Metered); ok {
		meters := metered.Meters()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.meters = meters
	}
	return nil
}

func (w *sinkWriter) latestMeters() connector.Meters {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.meters
}

func (w *sinkWriter) first(ctx context.Context) (exec.Output, error) {
	if out := w.begun; out != nil {
		w.begun = nil
		return *out, nil
	}
	return w.outbox.Next(ctx)
}

func (w *sinkWriter) write(ctx context.Context, out exec.Output) error {
	if out.Snapshot && !w.snapshot {
		return nil
	} else if out.Step <= w.committed {
		w.outbox.NoteDuplicate(out)
		return nil
	}
	if w.noteWriting(out); w.repeats() {
		return w.gather(ctx, out.Changes)
	}
	return w.writeBatches(ctx, out.Changes)
}

func (w *sinkWriter) writeBatches(ctx context.Context, changes []*vector.Batch) error {
	for _, b := range changes {
		if err := w.writer.Write(ctx, connector.Changes{Batch: Record(w.schema, b), Weights: b.Weights}); err != nil {
			return err
		}
	}
	return nil
}
