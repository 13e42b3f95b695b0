package engine

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// sinkWriter carries a flow's output to a connector, behind the running steps.
type sinkWriter struct {
	pipeline *exec.Pipeline
	connect  func(context.Context) (connector.Writer, error)
	// writer is opened by CREATE or, after a restart, behind it.
	writer connector.Writer
	schema *arrow.Schema
	// snapshot says to write the rows that there were when the sink was made.
	snapshot bool
	// committed is the step up to which earlier writers had all output.
	committed uint64
	// begun is an output that has been read, and is to start the next commit.
	begun *exec.Output

	// cancel and stopped are nil until it is started.
	cancel   context.CancelFunc
	stopped  chan struct{}
	closeErr error
}

// open opens the writer, unless either context ends first.
func (w *sinkWriter) open(ctx, life context.Context) (err error) {
	opening, opened := context.WithCancel(ctx)
	defer opened()
	defer context.AfterFunc(life, opened)()
	w.writer, err = w.connect(opening)
	return err
}

func (w *sinkWriter) start(life context.Context, flow *exec.Flow) {
	ctx, cancel := context.WithCancel(life)
	w.cancel, w.stopped = cancel, make(chan struct{})
	go func() {
		defer close(w.stopped)
		if err := w.run(ctx, flow.Outbox); !errors.Is(err, io.EOF) && ctx.Err() == nil {
			w.pipeline.Abandon(flow, err)
		}
		w.closeErr = w.close()
	}()
}

// restart replaces the writer with one that goes on after its last commit.
func (w *sinkWriter) restart(life context.Context, flow *exec.Flow) {
	_ = w.stop() // what it has not committed is written again
	w.writer = nil
	flow.Outbox.Rewind()
	w.start(life, flow)
}

// attempt calls the connector, whose failures may pass.
func attempt(call func() error) error {
	err := func() (err error) {
		defer sql.RecoverAs(&err)
		return call()
	}()
	if err == nil {
		return nil
	}
	return exec.Interruption(sql.AsError(err, sql.IOError))
}

// run returns io.EOF once the flow has ended and all of its output is committed.
func (w *sinkWriter) run(ctx context.Context, outbox *exec.Outbox) (err error) {
	if w.writer == nil {
		err = w.resume(ctx, outbox)
	}
	for w.begun = nil; err == nil; {
		err = w.transact(ctx, outbox)
	}
	return err
}

// resume opens a writer that follows another, and finds out how far it had come.
func (w *sinkWriter) resume(ctx context.Context, outbox *exec.Outbox) error {
	var marker uint64
	err := attempt(func() (err error) {
		if err = w.open(ctx, ctx); err != nil {
			return err
		}
		if resumer, ok := w.writer.(connector.Resumer); ok {
			marker, err = resumer.Committed(ctx)
		}
		return err
	})
	if err == nil {
		w.committed, err = outbox.Resume(marker)
	}
	return err
}

// transact makes one commit, which covers the steps that came while the last was under
// way.
func (w *sinkWriter) transact(ctx context.Context, outbox *exec.Outbox) error {
	const mostRows = 1 << 20
	out, err := w.first(ctx, outbox)
	for rows := 0; err == nil; {
		if err := attempt(func() error { return w.write(ctx, out) }); err != nil {
			return err
		}
		if rows += vector.CountRows(out.Changes); out.Partial {
			out, err = outbox.Next(ctx)
			continue
		}
		if rows >= mostRows {
			break
		}
		next, more, _ := outbox.Poll() // Next repeats the error
		if !more {
			break
		}
		if next.Partial { // the rest may be held up for long
			w.begun = &next
			break
		}
		out = next
	}
	if err != nil {
		return err
	}
	if err := outbox.Sync(out); err != nil {
		return exec.Interruption(err)
	}
	if out.Step > w.committed {
		if err := attempt(func() error { return w.writer.Commit(ctx, out.Step) }); err != nil {
			return err
		}
	}
	outbox.Done(out)
	return nil
}

func (w *sinkWriter) first(ctx context.Context, outbox *exec.Outbox) (exec.Output, error) {
	if out := w.begun; out != nil {
		w.begun = nil
		return *out, nil
	}
	return outbox.Next(ctx)
}

func (w *sinkWriter) write(ctx context.Context, out exec.Output) error {
	if out.Step <= w.committed || out.Snapshot && !w.snapshot {
		return nil
	}
	for _, b := range out.Changes {
		if err := w.writer.Write(ctx, connector.Changes{Batch: Record(w.schema, b), Weights: b.Weights}); err != nil {
			return err
		}
	}
	return nil
}

func (w *sinkWriter) close() (err error) {
	defer sql.RecoverAs(&err)
	if w.writer == nil {
		return nil
	}
	return w.writer.Close()
}

func (w *sinkWriter) stop() error {
	if w.stopped == nil {
		return w.close()
	}
	w.cancel()
	<-w.stopped
	return w.closeErr
}
