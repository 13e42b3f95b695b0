package exec

import (
	"time"

	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/vector"
)

// timing is where the oldest record behind a delivery has spent its time. Whatever it does not
// account for was spent in queues. No checkpoint holds it.
type timing struct {
	// arrived is when the record reached the engine, or zero if that is not known.
	arrived time.Time
	// inSource came before that, and gathering is the wait for others to fill a step.
	inSource, gathering time.Duration
	compute, commit     time.Duration
	// cause is how many rows the steps that led to the delivery took.
	cause int
}

// keepOlder makes it that of another delivery, if that is older.
func (t *timing) keepOlder(o *timing) {
	if !o.arrived.IsZero() && (t.arrived.IsZero() || o.arrived.Before(t.arrived)) {
		cause := t.cause
		*t = *o
		t.cause = cause
	}
}

func (t *timing) trace(now time.Time) monitor.Trace {
	queue := max(0, now.Sub(t.arrived)-t.gathering-t.compute-t.commit)
	return monitor.Trace{At: now, Rows: t.cause, Split: monitor.Split{t.inSource + t.gathering, queue, t.compute, t.commit}}
}

// timingOf returns that of a feed's first rows, for a step that is about to take them.
func (r *reading) timingOf(b *source.Backlog, s *stepState) timing {
	t, l := timing{arrived: b.Since, inSource: b.Decoding}, s.lane
	if b.Since.IsZero() {
		return t
	}
	// What a source held before the reading began is history, and not late.
	if waited := b.Since.Sub(b.Waiting); r.hasCaughtUp && waited > 0 {
		if b.Stamp > 0 {
			waited = min(waited, time.Duration(s.now-b.Stamp)*time.Microsecond-l.began.Sub(b.Since))
		}
		t.inSource = max(t.inSource, waited)
	}
	t.gathering = max(0, min(l.began.Sub(b.Since), l.began.Sub(l.freed), l.controller.patience(s.budget, b.Partial)))
	return t
}

// measures is what a flow notes of itself besides its Meter.
type measures struct {
	// began is when the operators last began to run.
	began                time.Time
	heldBack, pausedTime monitor.Stopwatch
	expiredState         int64
	// backlog follows the rows that it has yet to work off.
	backlog monitor.Trend
	// formerOperators has the counters of those that a successor has replaced.
	formerOperators []monitor.Operator
}

// noteStep follows a run of the operators, and returns how many rows they were fed.
func (f *Flow) noteStep(feeds []leafInput, late int64) int64 {
	now := time.Now()
	c := monitor.Counts{Steps: 1, Late: late, Computing: now.Sub(f.began)}
	for i, feed := range feeds {
		if s := f.inputs[i].Source; s == nil || !s.HasRecords {
			c.RowsIn, c.BytesIn = c.RowsIn+int64(vector.CountRows(feed.batches)), c.BytesIn+int64(vector.TotalSize(feed.batches))
		}
	}
	f.held.compute, f.expiredState = f.held.compute+c.Computing, f.expiredState+f.dataflow.state.TakeExpired()
	f.Meter.Step(now, &c, f.usage.Rows)
	return c.RowsIn
}

// noteOutput follows the part of publishing that began at some time. It returns the output's trace, which
// only a sink has yet to end. There is none for a mere tick of the clock.
func (f *Flow) noteOutput(out *delivery, began time.Time) (trace monitor.Trace) {
	now := time.Now()
	c := monitor.Counts{RowsOut: int64(vector.CountRows(out.batches)), BytesOut: int64(vector.TotalSize(out.batches)), Committing: now.Sub(began)}
	f.Meter.Step(now, &c, f.usage.Rows)
	if out.commit += c.Committing; f.held != nil {
		f.held.commit = out.commit
	}
	if out.extent == fragment || out.arrived.IsZero() || out.cause == 0 && c.RowsOut == 0 {
		return trace
	}
	if trace = out.trace(now); f.Outbox == nil {
		f.Meter.Observe(&trace, f.Budget.Target)
	}
	return trace
}

func (in *input) noteDecoding(took time.Duration) {
	if f := in.flow; f.isLive() {
		f.dataflow.leaves[in.index].Stats.Decoding += took
	}
}

// sampleBacklogs keeps the trends current.
func (p *Pipeline) sampleBacklogs() {
	if time.Since(p.sampled) < monitor.TrendInterval {
		return
	}
	p.sampled = time.Now()
	for _, f := range p.flows {
		f.backlog.Note(p.sampled, f.owedRows())
	}
	for _, r := range p.readings {
		r.unread.Note(p.sampled, r.unreadSize())
	}
}

// owedRows returns how many have piled up for the flow, leaving out queues that are full under any load.
func (f *Flow) owedRows() (rows int64) {
	for _, in := range f.inputs {
		rows += int64(in.backlog.rows)
	}
	for _, q := range f.queues() {
		for _, h := range q.histories() {
			rows += h.cursor.Left()
		}
		if f.lags {
			rows += int64(q.rows)
		}
	}
	return rows
}

func (r *reading) unreadSize() int64 {
	if !r.isUnderWay() {
		return 0
	}
	return r.feed.Unread()
}
