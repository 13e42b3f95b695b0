package exec

import (
	"cmp"
	"context"
	"sync"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// Output is the changes of one step.
type Output struct {
	// Changes has the retractions first.
	Changes []*vector.Batch
	// Step stands for the input so far. It never falls, also across restarts, and all
	// outputs up to one that is not Partial add up to the same when they are replayed.
	Step uint64
	// Snapshot marks the flow's answer when it was made.
	Snapshot bool
	// Partial says that a sink has to commit the next output together with this one.
	Partial bool

	// through counts all outputs up to and with this one.
	through tally
	bytes   int
	// seq is the record that has to be synced before the output leaves the engine.
	seq uint64
}

// tally counts outputs. It is a stored format.
type tally struct{ Outputs, Rows, Bytes int64 }

// Outbox is the bounded queue between a flow and one reader outside the pipeline.
//
// That of a sink keeps an output until the reader is done with it: in memory
// until the next checkpoint, and then on disk.
type Outbox struct {
	flow *Flow
	// patient says that a full outbox holds the flow back instead of ending it.
	patient bool
	arrived chan struct{}

	mu sync.Mutex
	// outputs has the latest that were put. Any between those and read are on disk.
	outputs []Output
	// The outputs that have been put in, read, and made safe by the reader.
	written, read, done tally
	// committed is a step up to which the reader needs no output again, and latest one
	// that no output is beyond.
	committed, latest uint64
	// ceiling is the latest step that it can have committed, from a restart until it has
	// resumed, and otherwise 0. Later numbers may be reused if the folder is a backup.
	ceiling uint64
	// open says that the latest output was Partial.
	open bool
	// whole counts the rows up to the latest output that was not.
	whole int64
	err   error
	// abandoned is why the reader has stopped.
	abandoned error

	// stored counts the outputs up to the last in disk, and cut those up to the last in
	// the checkpoint under way. Freed is how many were done by then.
	stored, cut, freed int64
	disk               *storage.Snapshot
	released           bool
}

// An outbox that holds more is full. A patient one is kept short because what
// waits in it counts toward the latency.
const (
	maxPatientBytes = 16 << 20
	maxOutboxBytes  = 64 << 20
)

// NewOutbox returns an empty outbox for one flow. A patient one that is full pauses
// its flow and the flow's sources; any other ends its flow with an error.
func NewOutbox(patient bool) *Outbox {
	return &Outbox{patient: patient, arrived: make(chan struct{}, 1)}
}

func (o *Outbox) isDurable() bool { return o.flow.ID != 0 && o.flow.pipeline.IsDurable() }

// isFull needs the mutex.
func (o *Outbox) isFull() bool {
	return o.written.Bytes-o.read.Bytes >= int64(o.flow.pipeline.memory.queueBytes(maxPatientBytes))
}

func (o *Outbox) hasRoom() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.patient || !o.isFull()
}

// memory returns the bytes that wait for the reader, and those that a checkpoint frees.
func (o *Outbox) memory() (waiting, kept int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.outputs) == 0 {
		return 0, 0
	}
	all := o.written.Bytes - o.outputs[0].through.Bytes + int64(o.outputs[0].bytes)
	waiting = min(all, o.written.Bytes-o.read.Bytes)
	return waiting, all - waiting
}

func (o *Outbox) put(d delivery, snapshot bool) error {
	out := Output{Changes: d.batches, Step: d.seq + 1, Snapshot: snapshot, Partial: d.extent != whole, bytes: sizeOf(d.batches), seq: d.seq}
	// Only the flow changes open.
	if len(d.batches) == 0 && (out.Partial && o.flow.ID != 0 || !snapshot && !o.open) {
		return nil
	}
	if o.isDurable() && !out.Partial {
		out.seq = o.flow.pipeline.recordStop(d.seq)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.overflow(); err != nil {
		return err
	}
	o.written = tally{o.written.Outputs + 1, o.written.Rows + int64(vector.CountRows(d.batches)), o.written.Bytes + int64(out.bytes)}
	out.through, o.latest = o.written, out.Step
	o.outputs, o.open = append(o.outputs, out), out.Partial && o.flow.ID != 0
	if !o.open {
		o.whole = o.written.Rows
	}
	signal(o.arrived)
	return nil
}

// overflow returns an error if the outbox is too full for its flow to go on.
func (o *Outbox) overflow() error {
	most := o.flow.pipeline.memory.queueBytes(maxOutboxBytes)
	if o.patient || o.written.Bytes-o.read.Bytes <= int64(most) {
		return nil
	}
	o.outputs, o.read = nil, o.written
	return errBehind(most)
}

func errBehind(bytes int) error {
	return sql.Errorf(sql.ConfigurationLimitExceeded, "the subscriber is more than %d MB behind", bytes>>20).
		WithHint("Read changes faster, or subscribe again for a new snapshot.")
}

// end gives the reader an error, or io.EOF, after what is queued.
func (o *Outbox) end(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		o.err = err
	}
	signal(o.arrived)
}

// Next waits for the next output. Beyond the last it returns io.EOF if the flow
// ended well, and else the cause.
func (o *Outbox) Next(ctx context.Context) (Output, error) {
	for ctx.Err() == nil {
		if out, ok, err := o.Poll(); ok || err != nil {
			return out, err
		}
		select {
		case <-o.arrived:
		case <-ctx.Done():
		}
	}
	return Output{}, ctx.Err()
}

// Poll is Next without the wait.
func (o *Outbox) Poll() (out Output, ok bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.read.Outputs == o.written.Outputs {
		return Output{}, false, o.err
	}
	if at := len(o.outputs) - int(o.written.Outputs-o.read.Outputs); at >= 0 {
		out = o.outputs[at]
	} else if out, err = o.fetch(o.read.Outputs); err != nil {
		return Output{}, false, o.flow.pipeline.halt(err)
	}
	if o.isFull() {
		o.flow.pipeline.wake()
	}
	o.read = out.through
	o.forget()
	return out, true, nil
}

// forget frees the outputs that need not be in memory. The mutex must be held.
func (o *Outbox) forget() {
	upTo := o.read.Outputs
	if o.flow.ID != 0 {
		upTo = max(min(upTo, o.stored), o.done.Outputs)
	}
	for len(o.outputs) > 0 && o.outputs[0].through.Outputs <= upTo {
		o.outputs[0], o.outputs = Output{}, o.outputs[1:]
	}
}

// Sync waits until an output is sure to be made again after a crash. It must not be
// shown or committed before.
func (o *Outbox) Sync(out Output) error { return o.flow.pipeline.sync(out.seq) }

// Done says that the reader has made all up to an output safe. FLUSH waits for it.
func (o *Outbox) Done(out Output) {
	o.mu.Lock()
	o.done, o.committed = out.through, max(o.committed, out.Step)
	o.forget()
	o.mu.Unlock()
	if o.isDurable() {
		o.flow.pipeline.recordCommitted(o.flow.ID, out.Step)
	}
	o.flow.pipeline.wake()
}

// Rewind prepares for a new reader, which starts after what the last was done with.
func (o *Outbox) Rewind() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.read, o.abandoned, o.ceiling = o.done, nil, cmp.Or(o.ceiling, o.latest)
}

// Resume returns the step up to which a new reader is to skip outputs. The
// marker is the latest step that it knows to have committed, or 0.
func (o *Outbox) Resume(marker uint64) (uint64, error) {
	o.mu.Lock()
	ceiling, committed := o.ceiling, max(o.committed, marker)
	if marker <= ceiling {
		o.ceiling, o.committed = 0, committed
	}
	o.mu.Unlock()
	if marker > ceiling {
		return 0, sql.Errorf(sql.ObjectNotInPrerequisiteState, "its target has step %d, but the data folder only reaches step %d", marker, ceiling).
			WithHint("The folder may be an older backup. Drop the sink and create it again.")
	}
	p := o.flow.pipeline
	p.wake()
	return committed, Interruption(p.sync(p.recordCommitted(o.flow.ID, committed)))
}

// Counts returns how many rows have been put in, and how many of them are done.
func (o *Outbox) Counts() (written, done int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.latest <= o.committed {
		return o.written.Rows, o.written.Rows // the reader only has to skip what a replay gave
	}
	return o.written.Rows, o.done.Rows
}

// committable returns how many rows the reader can be done with before more are put in.
func (o *Outbox) committable() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.whole
}

func (o *Outbox) hasResumed() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.ceiling == 0
}

// IsAbandoned reports whether its reader has stopped.
func (o *Outbox) IsAbandoned() bool { return o.failure() != nil }

func (o *Outbox) failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.abandoned
}

func (o *Outbox) abandon(cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.abandoned = cause
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
