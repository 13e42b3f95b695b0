package exec

import (
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/vector"
)

// openTrace is that of an output which a sink has yet to commit.
type openTrace struct {
	monitor.Trace
	// output is its number.
	output int64
	target time.Duration
}

// maxOpenTraces bounds those of an outage. The first are the ones to keep, since they wait longest.
const maxOpenTraces = 4096

// beginTrace follows the latest output, unless its trace is empty. The mutex must be held.
func (o *Outbox) beginTrace(t monitor.Trace) {
	if !o.flow.IsSubscription() && !t.At.IsZero() && len(o.traces) < maxOpenTraces {
		o.traces = append(o.traces, openTrace{t, o.written.Outputs, o.flow.Budget.Target})
	}
}

// noteDone ends the traces up to an output. The mutex must be held.
func (o *Outbox) noteDone(out Output, now time.Time, syncing time.Duration) {
	o.flow.Meter.Add(monitor.Counts{
		Delivered: max(0, out.through.Rows-o.done.Rows), DeliveredBytes: max(0, out.through.Bytes-o.done.Bytes),
		Delivering: max(0, now.Sub(o.busySince)-syncing),
	})
	o.endTraces(out, now, syncing)
}

// Excuse keeps the further wait of the outputs up to one, which have no effect yet, from counting as latency.
func (o *Outbox) Excuse(out Output) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.endTraces(out, time.Now(), 0)
}

func (o *Outbox) endTraces(out Output, now time.Time, syncing time.Duration) {
	for ; len(o.traces) > 0 && o.traces[0].output <= out.through.Outputs; o.traces = o.traces[1:] {
		t := &o.traces[0]
		waited := now.Sub(t.At)
		t.At, t.Split[monitor.Commit], t.Split[monitor.InSink] = now, t.Split[monitor.Commit]+min(syncing, waited), max(0, waited-syncing)
		o.flow.Meter.Observe(&t.Trace, t.target)
	}
}

// NoteDuplicate counts an output that the reader skips, because the target has it.
func (o *Outbox) NoteDuplicate(out Output) {
	o.flow.Meter.Add(monitor.Counts{Duplicates: int64(vector.CountRows(out.Changes))})
}

// Describe returns a sink's outbox as it is now. IsStuck says that a commit has taken so long that
// the target is probably out of reach.
func (o *Outbox) Describe() (s monitor.Sink, isStuck bool) {
	written, done := o.counts()
	o.mu.Lock()
	defer o.mu.Unlock()
	s = monitor.Sink{DoneEver: done, PendingRows: written - done, Capacity: o.policy.MaxBytes}
	if o.outage.Err != nil {
		s.Outage = time.Since(o.outage.Since)
	}
	if s.PendingRows == 0 {
		return s, false
	}
	// While a partial output is open, the reader waits for the flow.
	if o.read != o.done && o.abandoned == nil && (!o.open || o.read != o.written) {
		s.Committing = time.Since(o.busySince)
	}
	if s.PendingBytes, s.PendingFor = o.written.Bytes-o.done.Bytes, s.Committing; len(o.traces) > 0 {
		s.PendingFor = max(s.PendingFor, time.Since(o.traces[0].At))
	}
	// What is from before a restart has no trace, and each try begins a new commit.
	if len(o.traces) == 0 || o.traces[0].output > o.done.Outputs+1 {
		s.PendingFor = max(s.PendingFor, s.Outage)
	}
	return s, s.Committing > maxCommitTime
}
