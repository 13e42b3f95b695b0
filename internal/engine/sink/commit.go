package sink

import (
	"context"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/vector"
)

// commitNext makes one commit.
func (w *Writer) commitNext(ctx context.Context) error {
	out, err := w.writeSome(ctx)
	if err != nil {
		return err
	}
	if stage := w.stage(); stage != nil {
		stage.Cut()
	}
	began := time.Now()
	if err := w.awaitJournal(out); err != nil {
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
	w.Outbox.Done(out, syncing)
	return nil
}

// writeSome writes the steps that came while the last commit was under way, and while the writer
// took the first of them, as it may on purpose. It returns the last.
func (w *Writer) writeSome(ctx context.Context) (exec.Output, error) {
	out, err := w.first(ctx)
	w.beginSync()
	for horizon := (*exec.Horizon)(nil); err == nil; {
		if err := w.attempt(func() error { return w.write(ctx, out) }); err != nil {
			return out, err
		}
		if !w.Outbox.MayEnd(out) {
			out, err = w.Outbox.Next(ctx)
			continue
		}
		if lingered := w.linger(ctx, out, horizon == nil); horizon == nil && !lingered {
			horizon = new(w.Outbox.Horizon())
			w.beginSync()
		}
		if horizon != nil && horizon.IsReachedBy(out) {
			break
		}
		next, more, _ := w.Outbox.Poll() // Next repeats the error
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

// beginSync has the disk work while the connector does. A stage's sync would be one more record in Kafka.
func (w *Writer) beginSync() {
	if w.stage() == nil {
		w.Outbox.BeginSync()
	}
}

func (w *Writer) commit(ctx context.Context, step uint64) error {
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

// Meters returns what the connector has said after its latest commit.
func (w *Writer) Meters() connector.Meters {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.meters
}

func (w *Writer) first(ctx context.Context) (exec.Output, error) {
	if out := w.begun; out != nil {
		w.begun = nil
		return *out, nil
	}
	return w.Outbox.Next(ctx)
}

func (w *Writer) write(ctx context.Context, out exec.Output) error {
	if out.Snapshot && !w.Snapshot {
		return nil
	} else if out.Step <= w.committed {
		w.Outbox.NoteDuplicate(out)
		return nil
	}
	if stage := w.stage(); stage != nil {
		return stage.Take(ctx, out)
	}
	if w.noteWriting(out); w.repeats() {
		return w.gather(ctx, out.Changes)
	}
	return w.writeBatches(ctx, out.Changes)
}

func (w *Writer) writeBatches(ctx context.Context, changes []*vector.Batch) error {
	for _, b := range changes {
		if err := w.writer.Write(ctx, connector.Changes{Batch: b.Record(w.Schema), Weights: b.Weights}); err != nil {
			return err
		}
	}
	return nil
}

// awaitJournal waits until a commit up to an output may be made.
func (w *Writer) awaitJournal(out exec.Output) error {
	if (w.repeats() || w.stage() != nil) && out.Step > w.committed {
		return w.Outbox.Intend(out)
	}
	return w.Outbox.Sync(out)
}
