package exec

import (
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/monitor"
)

// reading is one pass over a source, shared by the flows that were made before it
// started. A later flow gets a reading of its own, and so the whole history. See meeting.
type reading struct {
	pipeline *Pipeline
	// id is zero until a flow joins that checkpoints hold.
	id     uint64
	source *source.Source
	inputs []*input
	feed   *source.Feed // nil until it starts
	// done says that the feed has ended, or failed with err.
	done bool
	err  error
	// awaited is as in holdup.
	awaited  uint64
	progress operator.Progress
	// now and seq are the clock and the number of the latest delivery.
	now int64
	seq uint64

	// from is the bookmark at which the feed starts, and receipts is what it had given
	// beyond that before a restart, and has yet to give again.
	from     []byte
	receipts []receipt
	// checked lists the columns that receipts vouch for.
	checked []int
	// skipped has, by partition, the latest bad record that it is not to stop at.
	skipped map[string]int64

	// hasCaughtUp says that it has once given all that the source had.
	hasCaughtUp bool
	// hurried lets it give its next rows even if it is ahead.
	hurried bool
	// meeting is nil unless it is coming level with another.
	meeting *meeting

	// allowance is how many rows max_rate allowed at the time counted.
	allowance float64
	counted   time.Time
	// throttled is when the flows last asked for rows before their allowance was full.
	throttled time.Time
	// unread follows what the source has yet to give.
	unread monitor.Trend
}

// receipt is a source's receipt with the number of its record. It is a stored format.
type receipt struct {
	Seq   uint64
	Bytes []byte
}

// maxFeedBytes bounds the records that a source has decoded ahead.
const maxFeedBytes = 32 << 20

// FeedBytes returns the bound for the queue of a source's reading.
func (p *Pipeline) FeedBytes() int { return p.memory.queueBytes(maxFeedBytes) }

// FeedPool returns what all readings of sources share.
func (p *Pipeline) FeedPool() *source.Pool { return &p.memory.feeds }

func (r *reading) isJournaled() bool { return r.id != 0 && r.pipeline.IsDurable() }

// bookmark returns where it goes on.
func (r *reading) bookmark() []byte {
	if r.feed != nil {
		return r.feed.Bookmark()
	}
	return r.from
}

// isPaused reports whether a user has paused the source.
func (r *reading) isPaused() bool {
	return slices.ContainsFunc(r.pipeline.objects, func(o *Object) bool { return o.paused && r.source.Is(o.Source) })
}

// isAwaited reports whether some flow would work on new rows at once. Otherwise they had better
// stay in the source than go to backlogs.
func (r *reading) isAwaited() bool {
	return !r.isPaused() && slices.ContainsFunc(r.inputs, func(in *input) bool {
		f := in.flow
		return f.isLive() && (!f.behind || !f.isHeld() && in.backlog.isEmpty() && in.waiting.isEmpty())
	})
}

// isWanted reports whether some flow still takes input.
func (r *reading) isWanted() bool {
	return slices.ContainsFunc(r.inputs, func(in *input) bool { return in.flow.isLive() })
}

// isReplaying reports whether it has yet to give again what it gave before a restart.
func (r *reading) isReplaying() bool { return !r.done && len(r.receipts) > 0 }

// isAhead reports whether it should wait for another reading that has rows to give, and
// an earlier watermark. A flow that has both would only pile up this one's rows.
func (r *reading) isAhead() bool {
	if r.hurried || r.meeting != nil {
		return false
	}
	own := latestOf(r.progress)
	lags := func(in *input) bool {
		o := in.reading
		return o != nil && o.feed != nil && !o.done && o.source.EventTime >= 0 && latestOf(o.progress) < own &&
			o.hasMore() && in.flow.isLive() && o.isAwaited()
	}
	return slices.ContainsFunc(r.inputs, func(in *input) bool {
		g := in.flow.group
		return g != nil && in.flow.needs.AwaitsWatermarks &&
			slices.ContainsFunc(g.flows, func(f *Flow) bool { return f.needs.AwaitsWatermarks && slices.ContainsFunc(f.inputs, lags) })
	})
}

// awaitsLookup reports whether its rows would be looked up in a table that has yet to come from another task.
func (r *reading) awaitsLookup() bool {
	return slices.ContainsFunc(r.inputs, func(in *input) bool {
		return !in.lookedUp && in.flow.isLive() && slices.ContainsFunc(in.flow.dataflow.receivers, (*repartition.Receiver).IsAwaited)
	})
}

// hasMore reports whether a started reading has rows to give without a wait for new events.
func (r *reading) hasMore() bool {
	backlog, isFree := r.feed.Backlog(), r.source.Options().MaxRate == 0
	return backlog.Rows > 0 || isFree && (backlog.Coming || r.source.Bounded && !r.source.IsLog())
}

// isUnderWay reports whether it has started and not ended.
func (r *reading) isUnderWay() bool { return r.feed != nil && !r.done }

// isPressing reports whether rows are known to wait for a step. Those that a bounded source has
// yet to give need not, since it may be a silent pipe.
func (r *reading) isPressing() bool {
	if !r.isUnderWay() || r.isPaused() {
		return false
	}
	backlog := r.feed.Backlog()
	return backlog.Rows > 0 || backlog.Coming || backlog.Partial
}

// isBackfilling reports whether it is still at what the source held when it began.
func (r *reading) isBackfilling() bool {
	return !r.hasCaughtUp && r.isUnderWay() && r.source.Options().MaxRate == 0 && r.hasMore()
}

// outagePatience is how long those who need all of a source wait for an outage to pass.
const outagePatience = 30 * time.Second

// outage returns one that keeps the reading's flows from being as current as they have to be.
func (r *reading) outage() error {
	switch {
	case r.feed == nil || r.done:
		return nil
	case len(r.receipts) > 0:
		return Interruption(r.feed.ReplayOutage())
	case r.source.Bounded:
		return Interruption(r.feed.OutageFor(outagePatience))
	}
	return nil
}

func (r *reading) close() {
	if r.done = true; r.feed != nil {
		r.feed.Close()
	}
}

// isOwedWatermark reports whether the flows have yet to be told of one that was set by hand.
func (r *reading) isOwedWatermark() bool {
	return r.feed != nil && !r.done && r.source.EventTime >= 0 && latestOf(r.progress) < r.feed.Watermark()
}

// isOwedTick reports whether some flow needs to know that time has passed.
func (r *reading) isOwedTick(now int64) bool {
	return millisecond(now) > millisecond(r.now) &&
		slices.ContainsFunc(r.inputs, func(in *input) bool { return in.flow.needs.OnTimer && in.flow.isLive() })
}

// isFresh reports whether a flow that joins now would get all of the source.
func (r *reading) isFresh() bool {
	return r.feed == nil && !r.done && r.from == nil && len(r.receipts) == 0
}
