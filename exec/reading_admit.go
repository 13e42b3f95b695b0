package exec

import (
	"math"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/source"
)

// admit gives the flows a step's worth of rows, unless it is better to wait. It
// returns how long the rows have waited, and when to try again at the latest.
func (r *reading) admit(s *stepState) (waited, retry time.Duration) {
	if r.isReplaying() && slices.ContainsFunc(r.inputs, func(in *input) bool { return in.flow.group != nil || in.flow.behind }) {
		r.start() // the group's other input waits for it
	}
	if slices.ContainsFunc(r.inputs, (*input).isClock) {
		r.start()
	}
	if r.feed == nil || r.done || !r.isWanted() || r.awaited > r.pipeline.checkpoints.committed || !allReady(r.inputs) {
		return 0, 0
	}
	if len(r.receipts) > 0 {
		r.replay(s)
		return 0, 0
	}
	if r.isJournaled() && r.pipeline.IsPaused() || !r.isAwaited() || r.isAhead() || r.awaitsLookup() {
		return 0, 0
	}
	if r.meeting != nil {
		return 0, r.meeting.approach(r, s)
	}
	backlog := r.feed.Backlog()
	rows, retry, ready := r.pace(s, &backlog)
	if !ready && !r.isOwedTick(s.now) {
		return 0, retry
	}
	if r.take(rows, r.timingOf(&backlog, s), s) == 0 || backlog.Waiting.IsZero() {
		return 0, retry
	}
	r.hasCaughtUp = r.hasCaughtUp || !backlog.Partial && backlog.Rows <= rows
	return time.Since(backlog.Waiting), 0
}

// take gives the flows at most some rows, and returns how many.
func (r *reading) take(rows int, t timing, s *stepState) int {
	d := r.feed.Take(rows, s.now)
	r.allowance, r.hurried = r.allowance-float64(d.Rows), false
	r.record(d)
	r.deliver(d, t, s)
	return d.Rows
}

// pace returns how many rows to take, and whether now is the time. If not, it may
// return when to look again.
func (r *reading) pace(s *stepState, backlog *source.Backlog) (rows int, retry time.Duration, ready bool) {
	rows, patience := r.limits(s, backlog.Partial)
	if backlog.Since.IsZero() && r.source.Options().IdleTimeout == 0 && !r.feed.IsIdlenessDue(s.now) && !r.isOwedWatermark() {
		return 0, 0, false
	}
	switch rate, waited := float64(r.source.Options().MaxRate), time.Since(backlog.Since); {
	case rate > 0:
		// What is held back on purpose is not late.
		backlog.Since, backlog.Waiting = time.Now(), time.Now()
		if rows = r.allow(rows, rate, s.budget.SourceWait); rows == 0 && backlog.Rows > 0 {
			return 0, max(time.Millisecond, time.Duration((1-r.allowance)/rate*float64(time.Second))), false
		}
	case backlog.Growing && backlog.Rows < rows && waited < patience:
		return 0, patience - waited, false
	case backlog.Since.IsZero():
		backlog.Since, backlog.Waiting = time.Now(), time.Now()
	}
	return rows, 0, true
}

// limits returns how many rows the flows can take, and how long to wait for that many. Those that
// yield set no limit for others, but let their input pile up.
func (r *reading) limits(s *stepState, partial bool) (rows int, patience time.Duration) {
	allYield := !slices.ContainsFunc(r.inputs, func(in *input) bool { return in.flow.isLive() && !in.flow.yields })
	rows = math.MaxInt
	for _, in := range r.inputs {
		if f := in.flow; allYield || f.isLive() && !f.yields {
			rows = min(rows, f.limit(s))
		}
	}
	if allYield {
		return rows, s.budget.SourceWait
	}
	return rows, s.lane.controller.patience(s.budget, partial)
}

// allow returns how many of the rows max_rate allows now. They are let through a
// few at a time, about as often as a step may wait for rows.
func (r *reading) allow(rows int, rate float64, interval time.Duration) int {
	now := time.Now()
	burst := max(1, rate*interval.Seconds())
	r.allowance, r.counted = min(2*burst, r.allowance+rate*now.Sub(r.counted).Seconds()), now
	if r.allowance < 2*burst {
		r.throttled = now
	}
	if r.allowance < min(float64(rows), max(1, burst/2)) {
		return 0
	}
	return min(rows, int(r.allowance))
}

// replay gives the flows again a step's worth of what they had before a restart.
func (r *reading) replay(s *stepState) {
	for rows := 0; len(r.receipts) > 0 && !r.done && rows < s.rows; {
		d, ok := r.feed.Retake()
		if !ok {
			return
		}
		if d.Err == nil {
			r.seq, r.receipts = r.receipts[0].Seq, r.receipts[1:]
		}
		r.deliver(d, timing{}, s)
		rows, s.more = rows+max(d.Rows, 1), true
	}
}

func (r *reading) deliver(d source.Delivery, t timing, s *stepState) {
	d.Err = Interruption(d.Err)
	if d.Err == nil || d.Rows > 0 || d.Receipt != nil {
		r.progress, r.now = d.Progress, d.Now
	}
	for _, in := range r.inputs {
		batches, err := d.Read(in.columns, false)
		in.receive(delivery{
			batches: batches, readers: len(r.inputs), progress: r.progress.Pick(in.columns), err: err,
			seq: r.seq, first: r.seq, now: r.now, timing: t,
		})
		in.noteDecoding(d.Decoding)
	}
	r.pipeline.checkpoints.work += time.Duration(d.Rows) * decodingTime
	if s.more = s.more || d.Rows > 0; d.Progress.Ended || d.Err != nil {
		r.err = d.Err
		r.close()
		s.more = true // another may have been waiting for it
	}
}
