package connector

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
)

// Sink is an output.
type Sink interface {
	// Open starts writing. The context covers only the call.
	Open(ctx context.Context) (Writer, error)
}

// Writer takes a query's changes, behind the running steps. The engine calls it
// from one goroutine at a time. An error other than an Outage fails the sink.
type Writer interface {
	// Write adds changes to the open transaction. A row's deletion comes before
	// the insertion that replaces it.
	Write(ctx context.Context, c Changes) error
	// Commit makes everything written so far visible, together with step, which
	// grows from call to call. One commit may cover many steps, never part of one.
	Commit(ctx context.Context, step uint64) error
	Close() error
}

// Resumer is a Writer that stores each Commit's step with the data, under the sink's
// ID. After a crash it gets every change exactly once, whereas another Writer may get
// the latest changes again.
type Resumer interface {
	// Committed returns the step of the latest commit, or 0 if there has been none. It
	// is called after a restart, before the first Write.
	Committed(ctx context.Context) (step uint64, err error)
}

// Repeater is a Writer whose target has no transactions, and shows at once what is written. It is
// written only what is sure to be there after a crash, and has at most one commit in doubt. After an
// outage or a crash that commit comes again with the same changes: if rows are only added perhaps
// in another order, and otherwise added up and sorted. So the target can be told which are repeats.
//
// A commit of more than some 32 MB is written before it is known where it ends, and may come again
// in another shape.
type Repeater interface {
	// Begin comes before each commit's Writes, with the step of the commit before it, or 0.
	Begin(after uint64)
}

// Stager is a Sink whose commits are safe before they are visible. A Writer publishes the rest when
// it is closed, or else the next one does. So at the end of the input FLUSH waits for that Close, and
// an Outage in it is tried again.
type Stager interface {
	// Drop publishes what a Writer has left, or says that it cannot.
	Dropper
	// Unpublished says where committed rows may still wait, or returns nil. No Writer is open.
	Unpublished() error
}

// Changes is a batch of weighted rows.
type Changes struct {
	Batch arrow.RecordBatch
	// Weights says how many times each row is inserted or, if negative, deleted.
	// It is nil when every row is inserted once.
	Weights []int64
}

// Reject is a row that a sink leaves out.
type Reject struct {
	// Place says in words where it was to go.
	Place  string
	Record []byte
	Err    error
}

// Metered may be implemented by a Writer.
type Metered interface {
	// Meters is called after each Commit.
	Meters() Meters
}

// Meters describes the latest batches that a Writer has sent. Zero means unknown.
type Meters struct {
	// BatchFill is their size as a share of the largest that it would send.
	BatchFill float64
	// CompressionRatio is their size before compression, divided by that after.
	CompressionRatio float64
}
