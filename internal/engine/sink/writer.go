// Package sink carries a flow's output from its outbox to a connector: in commits, through outages, and
// exactly once where the connector can tell what it has.
package sink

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
	"github.com/streamsql/streamsql/internal/engine/redact"
	"github.com/streamsql/streamsql/sql"
)

// Config is what does not change of a sink.
type Config struct {
	Pipeline *exec.Pipeline
	Schema   *arrow.Schema
	// Snapshot says to write the rows that there were when the sink was made.
	Snapshot bool
	// AppendOnly says that the query never deletes a row.
	AppendOnly bool
	// OnOutage, if set, is told the first cause of an outage, and nil at its end.
	OnOutage func(error)
}

// Target is what a sink's options come to.
type Target struct {
	// Sink is nil if it could not be made after a restart, and Make then tries again.
	Sink connector.Sink
	Make func() (connector.Sink, error)
	// Hidden has the secrets among the options, and Blame points an error at the option that it is about.
	Hidden redact.Redactor
	Blame  func(error) error
	Policy exec.SinkPolicy
}

// Writer carries a flow's output to a connector, behind the running steps.
type Writer struct {
	Config
	// Outbox is for the flow.
	Outbox *exec.Outbox
	target *Target
	// writer is opened by CREATE or, after a restart or an outage, behind it.
	writer connector.Writer
	// committed is the step up to which earlier writers had all output.
	committed uint64
	// begun is an output that has been read, and is to start the next commit.
	begun    *exec.Output
	gathered gathering
	// committing is full during a commit, or to keep one from starting.
	committing chan struct{}
	// toldOutage says that OnOutage was last given an error.
	toldOutage bool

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

// NewWriter returns one that has yet to be given a target.
func NewWriter(c Config) *Writer {
	return &Writer{Config: c, Outbox: exec.NewOutbox(true), committing: make(chan struct{}, 1)}
}

// SetTarget is for a writer that has not been opened or started.
func (w *Writer) SetTarget(t *Target) {
	w.target = t
	w.Outbox.SetPolicy(t.Policy)
}

// Retarget has a writer that was started go on with another target. Its error is about what the
// earlier one has left unpublished.
func (w *Writer) Retarget(life context.Context, flow *exec.Flow, t *Target) error {
	w.stopBetweenCommits()
	err := w.unpublished()
	w.target = t
	w.restart(life, flow)
	return err
}

// IsStaged reports whether it has a target, and that is a connector.Stager.
func (w *Writer) IsStaged() bool { return w.target != nil && w.target.Policy.Staged }

// Open opens the first writer, unless either context ends first.
func (w *Writer) Open(ctx, life context.Context) error {
	opening, opened := context.WithCancel(ctx)
	defer opened()
	defer context.AfterFunc(life, opened)()
	if err := w.connect(opening); err != nil {
		return w.target.Blame(sql.AsError(err, sql.IOError))
	}
	return nil
}

func (w *Writer) connect(ctx context.Context) (err error) {
	if w.target.Sink == nil {
		if w.target.Sink, err = w.target.Make(); err != nil {
			return err
		}
	}
	opening, opened := context.WithCancel(ctx)
	defer opened()
	writer, err := w.target.Sink.Open(opening)
	if err == nil {
		w.writer = writer
	}
	return err
}

// Start writes on a goroutine of its own, until the flow or life ends, or Stop.
func (w *Writer) Start(life context.Context, flow *exec.Flow) {
	ctx, cancel := context.WithCancel(life)
	w.cancel, w.stopped = cancel, make(chan struct{})
	go func() {
		defer close(w.stopped)
		if err := sql.Guard(func() error { return w.runThroughOutages(ctx) }); !errors.Is(err, io.EOF) && ctx.Err() == nil {
			w.Pipeline.Abandon(flow, err)
		}
		w.closeErr = w.close()
	}()
}

// restart replaces the writer with one that goes on after its last commit.
func (w *Writer) restart(life context.Context, flow *exec.Flow) {
	_ = w.Stop() // what it has not committed is written again
	w.Outbox.Rewind()
	w.Start(life, flow)
}

// attempt calls the connector, whose failures may pass. All that it says goes through here, and
// loses its secrets.
func (w *Writer) attempt(call func() error) error {
	err := sql.Guard(call)
	if refused := w.stoppedAt(); refused != nil { // whatever the connector has made of that
		return exec.Interruption(errRefused(*refused))
	}
	if err == nil {
		return nil
	}
	told := sql.AsError(w.target.Hidden.Error(err), sql.IOError).At(0)
	if errors.As(err, new(*connector.Outage)) {
		return exec.Passing(told)
	}
	return exec.Interruption(told)
}

// run returns io.EOF once the flow has ended and all of its output is committed.
func (w *Writer) run(ctx context.Context) (err error) {
	if w.writer == nil {
		err = w.resume(ctx)
	}
	for w.begun, w.gathered = nil, (gathering{}); err == nil; {
		w.tellOutage()
		err = w.commitNext(ctx)
	}
	if errors.Is(err, io.EOF) && w.Outbox.Policy().Staged {
		return cmp.Or(w.publish(), err)
	}
	return err
}

// publish closes a connector.Stager's writer at the end of the input, where a failure is the sink's own.
func (w *Writer) publish() error {
	err := w.attempt(w.close)
	if err == nil {
		w.Outbox.Published()
		w.tellOutage()
	}
	return err
}

// unpublished follows Stop.
func (w *Writer) unpublished() (err error) {
	defer sql.RecoverAs(&err)
	if stager, ok := w.target.Sink.(connector.Stager); ok {
		return w.target.Hidden.Error(stager.Unpublished())
	}
	return nil
}

// resume opens a writer that follows another, and finds out how far it had come.
func (w *Writer) resume(ctx context.Context) error {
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
		w.committed, err = w.Outbox.Resume(marker)
	}
	return err
}

func (w *Writer) close() (err error) {
	defer sql.RecoverAs(&err)
	if w.writer == nil {
		return nil
	}
	writer := w.writer
	w.writer = nil
	return w.target.Hidden.Error(writer.Close())
}

// Drop follows Stop, once the sink is gone for good.
func (w *Writer) Drop(ctx context.Context) (err error) {
	defer sql.RecoverAs(&err)
	if dropper, ok := w.target.Sink.(connector.Dropper); ok {
		return w.target.Hidden.Error(dropper.Drop(ctx))
	}
	return nil
}

// Stop waits for the goroutine, if it was started, and closes the connector's writer.
func (w *Writer) Stop() error {
	if w.stopped == nil {
		return w.close()
	}
	w.cancel()
	<-w.stopped
	return w.closeErr
}

// stopBetweenCommits first gives a commit that is under way some time to end. A writer with other
// options might not find out what has come of it.
func (w *Writer) stopBetweenCommits() {
	patience := 5 * time.Second
	if w.Outbox.Outage().Err != nil {
		patience = 0
	}
	select {
	case w.committing <- struct{}{}:
		defer func() { <-w.committing }()
	case <-time.After(patience):
	}
	_ = w.Stop() // as in restart
}
