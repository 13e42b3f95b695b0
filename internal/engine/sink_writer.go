package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/sql"
)

// sinkWriter carries a flow's output to a connector, behind the running steps.
type sinkWriter struct {
	pipeline *exec.Pipeline
	outbox   *exec.Outbox
	target   *sinkTarget
	// writer is opened by CREATE or, after a restart or an outage, behind it.
	writer connector.Writer
	schema *arrow.Schema
	// snapshot says to write the rows that there were when the sink was made.
	snapshot bool
	// committed is the step up to which earlier writers had all output.
	committed uint64
	// begun is an output that has been read, and is to start the next commit.
	begun *exec.Output
	// appendOnly says that the query never deletes a row.
	appendOnly bool
	gathered   gathering
	// committing is full during a commit, or to keep one from starting.
	committing chan struct{}
	// onOutage, if set, is told the first cause of an outage, and nil at its end. Told says which was last.
	onOutage func(error)
	told     bool

	mu     sync.Mutex
	meters connector.Meters
	// writing is the latest output that the writer has been given, without its changes.
	writing exec.Output
	// refused is the record at which on_error = 'fail' has stopped the writer, or nil.
	refused *operator.Reject

	// cancel and stopped are nil until it is started.
	cancel   context.CancelFunc
	stopped  chan struct{}
	closeErr error
}

// open opens the first writer, unless either context ends first.
func (w *sinkWriter) open(ctx, life context.Context) error {
	opening, opened := context.WithCancel(ctx)
	defer opened()
	defer context.AfterFunc(life, opened)()
	if err := w.connect(opening); err != nil {
		return w.target.opts.place(sql.AsError(err, sql.IOError))
	}
	return nil
}

func (w *sinkWriter) connect(ctx context.Context) (err error) {
	if w.target.sink == nil {
		if w.target.sink, err = w.target.make(); err != nil {
			return err
		}
	}
	opening, opened := context.WithCancel(ctx)
	defer opened()
	writer, err := w.target.sink.Open(opening)
	if err == nil {
		w.writer = writer
	}
	return err
}

func (w *sinkWriter) start(life context.Context, flow *exec.Flow) {
	ctx, cancel := context.WithCancel(life)
	w.cancel, w.stopped = cancel, make(chan struct{})
	go func() {
		defer close(w.stopped)
		if err := sql.Guard(func() error { return w.persist(ctx) }); !errors.Is(err, io.EOF) && ctx.Err() == nil {
			w.pipeline.Abandon(flow, err)
		}
		w.closeErr = w.close()
	}()
}

// restart replaces the writer with one that goes on after its last commit.
func (w *sinkWriter) restart(life context.Context, flow *exec.Flow) {
	_ = w.stop() // what it has not committed is written again
	w.outbox.Rewind()
	w.start(life, flow)
}

// attempt calls the connector, whose failures may pass. All that it says goes through here, and
// loses its secrets.
func (w *sinkWriter) attempt(call func() error) error {
	err := func() (err error) {
		defer sql.RecoverAs(&err)
		return call()
	}()
	if refused := w.stoppedAt(); refused != nil { // whatever the connector has made of that
		return exec.Interruption(errRefused(*refused))
	}
	if err == nil {
		return nil
	}
	told := sql.AsError(w.target.opts.hidden.error(err), sql.IOError).At(0)
	if errors.As(err, new(*connector.Outage)) {
		return passing{told}
	}
	return exec.Interruption(told)
}

// run returns io.EOF once the flow has ended and all of its output is committed.
func (w *sinkWriter) run(ctx context.Context) (err error) {
	if w.writer == nil {
		err = w.resume(ctx)
	}
	for w.begun, w.gathered = nil, (gathering{}); err == nil; {
		w.tellOutage()
		err = w.transact(ctx)
	}
	if errors.Is(err, io.EOF) && w.outbox.Policy().Staged {
		return cmp.Or(w.publish(), err)
	}
	return err
}

// publish closes a connector.Stager's writer at the end of the input, where a failure is the sink's own.
func (w *sinkWriter) publish() error {
	err := w.attempt(w.close)
	if err == nil {
		w.outbox.Published()
		w.tellOutage()
	}
	return err
}

// unpublished follows stop.
func (w *sinkWriter) unpublished() (err error) {
	defer sql.RecoverAs(&err)
	if stager, ok := w.target.sink.(connector.Stager); ok {
		return w.target.opts.hidden.error(stager.Unpublished())
	}
	return nil
}

// resume opens a writer that follows another, and finds out how far it had come.
func (w *sinkWriter) resume(ctx context.Context) error {
	var marker uint64
	w.takeRefused()
	err := w.attempt(func() (err error) {
		if err = w.connect(ctx); err != nil {
			return err
		}
		if resumer, ok := w.writer.(connector.Resumer); ok {
			marker, err = resumer.Committed(ctx)
		}
		return err
	})
	if err == nil {
		w.committed, err = w.outbox.Resume(marker)
	}
	return err
}

func (w *sinkWriter) close() (err error) {
	defer sql.RecoverAs(&err)
	if w.writer == nil {
		return nil
	}
	writer := w.writer
	w.writer = nil
	return w.target.opts.hidden.error(writer.Close())
}

// drop follows stop, once the sink is gone for good.
func (w *sinkWriter) drop(ctx context.Context) (err error) {
	defer sql.RecoverAs(&err)
	if dropper, ok := w.target.sink.(connector.Dropper); ok {
		return w.target.opts.hidden.error(dropper.Drop(ctx))
	}
	return nil
}

func (w *sinkWriter) stop() error {
	if w.stopped == nil {
		return w.close()
	}
	w.cancel()
	<-w.stopped
	return w.closeErr
}

// stopBetweenCommits first gives a commit that is under way some time to end. A writer with other
// options might not find out what has come of it.
func (w *sinkWriter) stopBetweenCommits() {
	patience := 5 * time.Second
	if w.outbox.Outage().Err != nil {
		patience = 0
	}
	select {
	case w.committing <- struct{}{}:
		defer func() { <-w.committing }()
	case <-time.After(patience):
	}
	_ = w.stop() // as in restart
}
