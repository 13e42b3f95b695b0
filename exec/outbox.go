package exec

import (
	"context"
	"sync"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Output is the changes of one step.
type Output struct {
	// Changes has the retractions first.
	Changes []*vector.Batch
	Step    uint64
	// Snapshot marks a flow's first output: its answer when it was made.
	Snapshot bool

	bytes int
}

// Outbox is the bounded queue between a flow and one reader outside the pipeline.
type Outbox struct {
	// patient says that a full outbox holds the flow back instead of ending it.
	patient bool
	arrived chan struct{}
	// wake tells the pipeline that the reader has moved.
	wake func()

	mu    sync.Mutex
	queue []Output
	bytes int
	err   error
	// Rows that have been put in, and that the reader is done with.
	written, done int64
}

// An outbox that holds more is full. A patient one is kept short because what
// waits in it counts toward the latency.
const (
	maxPatientBytes = 16 << 20
	maxOutboxBytes  = 64 << 20
)

// NewOutbox returns an empty outbox. A patient one that is full pauses its flow and
// the flow's sources; any other ends its flow with an error.
func (p *Pipeline) NewOutbox(patient bool) *Outbox {
	return &Outbox{patient: patient, arrived: make(chan struct{}, 1), wake: p.wake}
}

func (o *Outbox) hasRoom() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.patient || o.bytes < maxPatientBytes
}

func (o *Outbox) put(out Output) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.patient && o.bytes > maxOutboxBytes {
		o.queue, o.bytes = nil, 0
		return sql.Errorf(sql.ConfigurationLimitExceeded, "the subscriber is more than %d MB behind", maxOutboxBytes>>20).
			WithHint("Read changes faster, or subscribe again for a new snapshot.")
	}
	for _, b := range out.Changes {
		out.bytes += b.Size()
	}
	o.queue, o.bytes = append(o.queue, out), o.bytes+out.bytes
	o.written += int64(vector.CountRows(out.Changes))
	signal(o.arrived)
	return nil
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
	if len(o.queue) == 0 {
		return Output{}, false, o.err
	}
	if o.bytes >= maxPatientBytes {
		o.wake()
	}
	out, o.queue[0] = o.queue[0], Output{}
	o.queue, o.bytes = o.queue[1:], o.bytes-out.bytes
	return out, true, nil
}

// Done says that the reader has made so many more rows safe. FLUSH waits for it.
func (o *Outbox) Done(rows int) {
	o.mu.Lock()
	o.done += int64(rows)
	o.mu.Unlock()
	o.wake()
}

// Counts returns how many rows have been put in, and how many of them are done.
func (o *Outbox) Counts() (written, done int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.written, o.done
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
