package exec

import (
	"context"
	"sync"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/park"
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
	// Progress is nil without TellProgress.
	Progress *operator.Progress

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
// until the next checkpoint, and then on disk. It is short except in an outage.
type Outbox struct {
	flow *Flow
	// patient says that a full outbox holds the flow back instead of ending it.
	patient bool
	arrived chan struct{}
	// told is nil unless outputs have their progress, and is then that of the latest. It is the flow's.
	told *operator.Progress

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
	// intent is the step of the latest Intend.
	intent uint64
	// open says that the latest output was Partial.
	open bool
	// whole counts the rows up to the latest output that was not, and wholeSeq is that one's seq.
	whole    int64
	wholeSeq uint64
	// wholeTold counts the outputs up to that one, if they have their progress.
	wholeTold int64
	// awaited counts those that a Drain has waited for.
	awaited int64
	// syncing is the seq of the latest BeginSync.
	syncing uint64
	err     error
	// abandoned is why the reader has stopped.
	abandoned error

	policy SinkPolicy
	outage Outage
	// published says that the reader has closed after the flow's end.
	published bool
	// swollen lasts from an outage or a restart until the reader has caught up.
	swollen bool
	// busySince is when the reader began what it is not done with.
	busySince time.Time
	// traces are those of the first outputs that a sink is not done with.
	traces []openTrace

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
	return &Outbox{patient: patient, policy: SinkPolicy{MaxBytes: maxPatientBytes}, arrived: make(chan struct{}, 1)}
}

// TellProgress has each output say how far the flow has come, and makes one for that alone. It is
// for before the flow starts.
func (o *Outbox) TellProgress() { o.told = &operator.Progress{} }

func (o *Outbox) isDurable() bool { return !o.flow.IsSubscription() && o.flow.pipeline.IsDurable() }

// shortBytes returns the bound of a patient outbox that is not swollen.
func (o *Outbox) shortBytes() int64 { return int64(o.flow.pipeline.memory.queueBytes(maxPatientBytes)) }

// isAtBound needs the mutex.
func (o *Outbox) isAtBound() bool {
	if !o.swollen {
		return o.written.Bytes-o.read.Bytes >= min(o.shortBytes(), o.policy.MaxBytes)
	}
	gone := o.done
	if o.open || o.awaitsIntent() {
		gone = o.read // it cannot be done with those before more are put in
	}
	return o.written.Bytes-gone.Bytes >= o.policy.MaxBytes
}

// isFull is also true while it waits for a checkpoint. The mutex must be held.
func (o *Outbox) isFull() bool { return o.isAtBound() || o.swollen && o.load() >= 1 }

// maxCommitTime is after how long a commit counts as an outage that the reader has yet to notice.
const maxCommitTime = 2 * time.Second

func (o *Outbox) hasRoom() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.patient || !o.isFull() {
		return true
	}
	o.swollen = o.swollen || !o.flow.IsSubscription() && o.abandoned == nil && o.read != o.done && time.Since(o.busySince) > maxCommitTime
	return !o.isFull()
}

// stretch is hasRoom without any bound on what is on disk.
func (o *Outbox) stretch() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.swollen = true
	return o.load() < 1
}

// bytesInMemory needs the mutex.
func (o *Outbox) bytesInMemory() int64 {
	if len(o.outputs) == 0 {
		return 0
	}
	return o.written.Bytes - o.outputs[0].through.Bytes + int64(o.outputs[0].bytes)
}

// load returns what a swollen outbox has in memory, as a share of what a backlog may. The mutex
// must be held.
func (o *Outbox) load() float64 {
	return o.flow.pipeline.backlogLoad(int(o.bytesInMemory()), len(o.outputs))
}

func (u *usage) addOutbox(o *Outbox) {
	o.mu.Lock()
	defer o.mu.Unlock()
	all, waiting := o.bytesInMemory(), o.written.Bytes-o.read.Bytes
	if o.swollen {
		waiting, u.backlog = 0, max(u.backlog, o.load())
	}
	u.queued, u.spillable = u.queued+min(all, waiting), u.spillable+max(0, all-waiting)
}

func (o *Outbox) put(d delivery, snapshot bool, trace monitor.Trace) error {
	out := Output{Changes: d.batches, Step: d.seq + 1, Snapshot: snapshot, Partial: d.extent != whole, bytes: vector.TotalSize(d.batches), seq: d.seq}
	hasMoved := o.told != nil && !o.told.Equal(d.progress)
	// Only the flow changes open.
	if len(d.batches) == 0 && (out.Partial && !o.flow.IsSubscription() || !snapshot && !o.open && !hasMoved && !o.reachesIntent(out)) {
		return nil
	}
	if o.told != nil {
		out.Progress = new(d.progress)
		o.told = out.Progress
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
	o.outputs, o.open = append(o.outputs, out), out.Partial && !o.flow.IsSubscription()
	if o.beginTrace(trace); !o.open {
		o.whole, o.wholeSeq = o.written.Rows, out.seq
	}
	if !o.open && o.told != nil {
		o.wholeTold = o.written.Outputs
	}
	park.Wake(o.arrived)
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
	park.Wake(o.arrived)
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
	if o.read == o.done {
		o.busySince = time.Now()
	}
	o.read = out.through
	o.forget()
	return out, true, nil
}

// forget frees the outputs that need not be in memory. The mutex must be held.
func (o *Outbox) forget() {
	upTo := o.read.Outputs
	if o.swollen {
		upTo = max(o.stored, o.done.Outputs)
	} else if !o.flow.IsSubscription() {
		upTo = max(min(upTo, o.stored), o.done.Outputs)
	}
	for len(o.outputs) > 0 && o.outputs[0].through.Outputs <= upTo {
		o.outputs[0], o.outputs = Output{}, o.outputs[1:]
	}
}

// Sync waits until an output is sure to be made again after a crash. It must not be
// shown or committed before.
func (o *Outbox) Sync(out Output) error { return o.flow.pipeline.sync(out.seq) }
