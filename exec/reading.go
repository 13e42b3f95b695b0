package exec

import (
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/source"
)

// reading is one pass over a source, shared by the flows that were made before it
// started. A later flow gets a reading of its own, and so the whole history.
type reading struct {
	source *source.Source
	flows  []*Flow
	feed   *source.Feed // nil until it starts
	// done says that the feed has ended or failed.
	done     bool
	progress operator.Progress

	// allowance is how many rows max_rate allowed at the time counted.
	allowance float64
	counted   time.Time
}

func (r *reading) start(workers int, wake func()) {
	how := source.Reading{Workers: workers, Wake: wake}
	for _, f := range r.flows {
		how.Columns = append(how.Columns, f.dataflow.scan.Columns...)
		how.Align = how.Align || f.closesWindows()
	}
	r.feed, r.counted = r.source.Open(how), time.Now()
}

// closesWindows reports whether the flow, or one that reads it, has windows.
func (f *Flow) closesWindows() bool {
	return len(f.Plan.Windows()) > 0 || f.View != nil && slices.ContainsFunc(f.View.readers, (*Flow).closesWindows)
}

// isWanted reports whether some flow still takes input.
func (r *reading) isWanted() bool { return slices.ContainsFunc(r.flows, (*Flow).isLive) }

func (r *reading) close() {
	if r.done = true; r.feed != nil {
		r.feed.Close()
	}
}

// admit gives the flows a step's worth of rows, unless it is better to wait. It
// returns how long the rows have waited, and when to try again at the latest.
func (r *reading) admit(s *stepState) (waited, retry time.Duration) {
	if r.feed == nil || r.done || !allReady(r.flows) {
		return 0, 0
	}
	rows := s.rows
	for _, f := range r.flows {
		rows = min(rows, f.limit(s.rows))
	}
	backlog, idles := r.feed.Backlog(), r.source.IdleTimeout > 0
	if backlog.Since.IsZero() && !idles {
		return 0, 0
	}
	if !backlog.Since.IsZero() {
		waited = time.Since(backlog.Since)
	}
	switch rate := float64(r.source.MaxRate); {
	case rate > 0:
		// What is held back on purpose is not late.
		waited, backlog.Since = 0, time.Now()
		if rows = r.allow(rows, rate, s.budget.SourceWait); rows == 0 && backlog.Rows > 0 {
			return 0, max(time.Millisecond, time.Duration((1-r.allowance)/rate*float64(time.Second)))
		}
	case backlog.Growing && backlog.Rows < rows && waited < s.budget.SourceWait:
		return 0, s.budget.SourceWait - waited
	}
	d := r.feed.Take(rows, s.now)
	r.progress, r.allowance = d.Progress, r.allowance-float64(d.Rows)
	for _, f := range r.flows {
		columns := f.dataflow.scan.Columns
		batches, err := d.Read(columns, f.Strict)
		own := delivery{batches: batches, progress: d.Progress.Pick(columns), err: err, epoch: s.epoch, now: s.now, arrived: backlog.Since}
		if err != nil {
			own.progress = f.inbox.progress // the rest of the rows will never come
		}
		f.receive(own)
	}
	if s.more = s.more || d.Rows > 0; d.Progress.Ended || d.Err != nil {
		r.close()
	}
	return waited, 0
}

// allow returns how many of the rows max_rate allows now. They are let through a
// few at a time, about as often as a step may wait for rows.
func (r *reading) allow(rows int, rate float64, interval time.Duration) int {
	now := time.Now()
	burst := max(1, rate*interval.Seconds())
	r.allowance, r.counted = min(2*burst, r.allowance+rate*now.Sub(r.counted).Seconds()), now
	if r.allowance < min(float64(rows), max(1, burst/2)) {
		return 0
	}
	return min(rows, int(r.allowance))
}

// limit returns the most rows that the flow takes in a step.
func (f *Flow) limit(sized int) int {
	if f.Tuning.StepRows > 0 {
		return f.Tuning.StepRows
	}
	return sized
}
