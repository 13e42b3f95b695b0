package exec

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

// SinkPolicy is how a sink meets trouble.
type SinkPolicy struct {
	// MaxBytes is how far its outbox may grow in an outage.
	MaxBytes int64
	// Strict says that a bad row stops it.
	Strict bool
	// Staged says that its reader has more to do after the flow's end, until it calls Published.
	Staged bool
}

// SetPolicy makes an outbox a sink's.
func (o *Outbox) SetPolicy(policy SinkPolicy) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.policy = policy
}

// Policy returns what SetPolicy was last given.
func (o *Outbox) Policy() SinkPolicy {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.policy
}

// Outage is a time in which a sink's reader can commit nothing, and keeps trying.
type Outage struct {
	// Err is the latest cause, or nil if there is no outage.
	Err   error
	Since time.Time
}

// Interrupt begins or prolongs an outage, and rewinds. The outage lasts until the reader is done
// with some output, or has resumed with none to commit.
func (o *Outbox) Interrupt(cause error) {
	o.Rewind()
	o.mu.Lock()
	o.outage = Outage{cause, cmp.Or(o.outage.Since, time.Now())}
	o.mu.Unlock()
	o.flow.Meter.Add(monitor.Counts{Retries: 1})
	o.flow.pipeline.wake()
}

// Outage returns the one that is going on, if any.
func (o *Outbox) Outage() Outage {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.outage
}

// IsOwing reports whether a flow has output that its reader could commit, and whether there is
// so much that it holds up its input. A paused flow owes nothing.
func (p *Pipeline) IsOwing(ctx context.Context, f *Flow) (owing, full bool, err error) {
	err = p.observe(ctx, func() bool {
		o := f.Outbox
		o.mu.Lock()
		defer o.mu.Unlock()
		full = !f.paused && o.isAtBound()
		owing = full || !f.paused && (o.latest > o.committed && o.done.Rows < o.whole || o.isUnpublished())
		return true
	})
	return owing, full, err
}

// Horizon bounds the outputs that share a commit.
type Horizon struct{ outputs, bytes int64 }

// IsReachedBy reports whether a commit should cover no more than an output.
func (h Horizon) IsReachedBy(out Output) bool {
	return out.through.Outputs >= h.outputs || out.through.Bytes >= h.bytes
}

// BeginSync starts the Sync of all whole output so far, so that the disk and the reader work at the
// same time.
func (o *Outbox) BeginSync() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if p, seq := o.flow.pipeline, o.wholeSeq; p.IsDurable() && seq > max(p.journal.Synced(), o.syncing) {
		o.syncing = seq
		go func() { _ = p.syncJournal(seq) }() // Sync meets the same error
	}
}

// Linger waits for another output to add to a commit, and reports whether there is one before a
// deadline. It does not wait if the commit's end is fixed, or somebody waits for it.
func (o *Outbox) Linger(ctx context.Context, deadline time.Time) bool {
	for time.Now().Before(deadline) && ctx.Err() == nil {
		o.mu.Lock()
		mustEnd := o.outage.Err != nil || o.intent > o.committed || o.awaited > o.done.Outputs || o.err != nil
		more := o.read.Outputs < o.written.Outputs
		if o.mu.Unlock(); mustEnd || more {
			return !mustEnd
		}
		select {
		case <-o.arrived:
		case <-time.After(time.Until(deadline)):
		case <-ctx.Done():
		}
	}
	return false
}

// Horizon returns how far the reader's commit should go: no further than what is there now, or else a
// steady flow would keep it open.
func (o *Outbox) Horizon() Horizon {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.outage.Err != nil {
		return Horizon{} // the least that can be committed is the likeliest to get through
	}
	if o.intent > o.committed {
		return Horizon{} // MayEnd says how far
	}
	return Horizon{o.written.Outputs, o.done.Bytes + o.shortBytes()}
}

// Done says that the reader has made all up to an output safe. FLUSH waits for it. Syncing is how
// long the reader has waited for the journal.
func (o *Outbox) Done(out Output, syncing time.Duration) {
	p := o.flow.pipeline
	o.mu.Lock()
	if o.done.Outputs < o.stored {
		p.checkpoints.expired.Store(true)
	}
	now := time.Now()
	o.noteDone(out, now, syncing)
	o.done, o.committed, o.outage, o.busySince = out.through, max(o.committed, out.Step), Outage{}, now
	o.swollen = o.swollen && o.written.Bytes-o.done.Bytes >= o.shortBytes()
	o.forget()
	o.mu.Unlock()
	p.forgetRefusals(o.flow, out.Step)
	if o.isDurable() {
		p.recordCommitted(o.flow.ID, out.Step)
	}
	p.wake()
}

// Published says that the reader of a Staged sink has done all that follows the flow's end.
func (o *Outbox) Published() {
	o.mu.Lock()
	o.published, o.outage = true, Outage{}
	o.mu.Unlock()
	o.flow.pipeline.wake()
}

// IsUnpublished reports whether the flow of a Staged sink has ended, and Published has yet to be called.
func (o *Outbox) IsUnpublished() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.isUnpublished()
}

// isUnpublished needs the mutex.
func (o *Outbox) isUnpublished() bool {
	return o.policy.Staged && errors.Is(o.err, io.EOF) && !o.published
}

// Rewind prepares for a new reader, which starts after what the last was done with.
func (o *Outbox) Rewind() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.released {
		o.read, o.abandoned, o.ceiling, o.swollen = o.done, nil, cmp.Or(o.ceiling, o.latest), true
		o.published = false
		o.forget()
	}
}

// Resume returns the step up to which a new reader is to skip outputs. The
// marker is the latest step that it knows to have committed, or 0.
func (o *Outbox) Resume(marker uint64) (uint64, error) {
	o.mu.Lock()
	ceiling, committed := o.ceiling, max(o.committed, marker)
	if marker <= ceiling {
		o.ceiling, o.committed = 0, committed
	}
	if (o.done == o.written || o.latest <= o.committed) && !o.isUnpublished() {
		o.outage = Outage{}
	}
	o.mu.Unlock()
	if marker > ceiling {
		return 0, sql.Errorf(sql.ObjectNotInPrerequisiteState, "its target has step %d, but the data folder only reaches step %d", marker, ceiling).
			WithHint("The folder may be an older backup. Drop the sink and create it again.")
	}
	p := o.flow.pipeline
	p.expectRefusals(o.flow, committed)
	p.wake()
	return committed, Interruption(p.sync(p.recordCommitted(o.flow.ID, committed)))
}

// counts returns how many rows have been put in, and how many of them are done.
func (o *Outbox) counts() (written, done int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.latest <= o.committed {
		return o.written.Rows, o.written.Rows // the reader only has to skip what a replay gave
	}
	return o.written.Rows, o.done.Rows
}

// hasten returns what the reader can be done with before more is put in, and ends its Linger. Outputs
// without rows count only if they tell of progress.
func (o *Outbox) hasten() tally {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.awaited = o.wholeTold
	park.Wake(o.arrived)
	return tally{Outputs: o.wholeTold, Rows: o.whole}
}

// isDoneWith takes what hasten has returned.
func (o *Outbox) isDoneWith(t tally) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.latest <= o.committed || o.done.Rows >= t.Rows && o.done.Outputs >= t.Outputs
}

// isAtRest reports whether the reader has resumed, and has nothing to publish. An outage counts as
// resumed: only those wait it out who have output to wait for.
func (o *Outbox) isAtRest() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return (o.ceiling == 0 || o.outage.Err != nil) && !o.isUnpublished()
}

// IsAbandoned reports whether its reader has stopped.
func (o *Outbox) IsAbandoned() bool { return o.Failure() != nil }

// Failure returns why its reader has stopped, or nil.
func (o *Outbox) Failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.abandoned
}

func (o *Outbox) abandon(cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.abandoned, o.outage = cause, Outage{}
}
