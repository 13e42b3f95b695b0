package exec

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/source"
)

// assignReading gives an input a reading of its source.
func (p *Pipeline) assignReading(in *input) {
	i := slices.IndexFunc(p.readings, func(r *reading) bool {
		if r.source != in.Source || !r.isFresh() {
			return false
		}
		other := r.inputs[0].flow
		// A bad record is to stop only the flows that read the bad part of it.
		return other == in.flow || !other.Alone && !in.flow.Alone && other.lane == in.flow.lane && !in.Source.Options().FailOnError
	})
	if i < 0 {
		i, p.readings = len(p.readings), append(p.readings, &reading{pipeline: p, source: in.Source})
	}
	p.readings[i].add(in)
}

// Start begins to read the sources of the flows that were added since it was last
// called. Those of one source share one reading of it.
func (p *Pipeline) Start(ctx context.Context) error {
	return p.do(ctx, func() bool {
		for _, r := range p.readings {
			r.start()
		}
		return true
	})
}

// add needs the pipeline's mutex.
func (r *reading) add(in *input) {
	if in.reading, r.inputs, r.seq = r, append(r.inputs, in), r.pipeline.seq; in.flow.IsSubscription() {
		return
	}
	if r.id == 0 {
		r.id = r.pipeline.NewID()
	}
	r.checked = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.checked, in.columns))))
}

// start does nothing the second time.
func (r *reading) start() {
	if r.feed != nil || r.done {
		return
	}
	p := r.pipeline
	how := source.Reading{
		Columns: slices.Clone(r.checked), Workers: p.config.Workers, Wake: p.wake, QueueBytes: p.FeedBytes(), Pool: p.FeedPool(),
		From: r.from, Journaled: r.isJournaled(), Checked: r.checked,
		Strict: r.source.Options().FailOnError, Skipped: r.skipped, Patient: true, Kept: r.id != 0,
	}
	for _, receipt := range r.receipts {
		how.Receipts = append(how.Receipts, receipt.Bytes)
	}
	for _, in := range r.inputs {
		how.Columns = append(how.Columns, in.columns...)
		how.Align = how.Align || in.flow.needs.AwaitsWatermarks
		how.Budget = min(cmp.Or(how.Budget, math.MaxInt64), in.flow.Budget.SourceWait)
	}
	r.feed, r.counted = r.source.Open(how), time.Now()
}

// reopen has the reading go on from a bookmark, with the latest setup of its source.
func (r *reading) reopen(from []byte) {
	p, started := r.pipeline, r.feed != nil
	r.close()
	r.from, r.feed, r.done, r.err, r.awaited = from, nil, false, nil, p.nextCheckpoint()
	if !slices.Contains(p.readings, r) {
		p.readings = append(p.readings, r)
	}
	if started {
		r.start()
	}
}

// split gives each of the reading's flows one of its own, unless they have a replay to share.
func (r *reading) split() {
	p, first := r.pipeline, r.inputs[0].flow
	if len(r.receipts) > 0 {
		return
	}
	inputs, seq, readings := r.inputs, r.seq, map[*Flow]*reading{first: r}
	r.inputs, r.checked = nil, nil
	p.mu.Lock()
	for _, in := range inputs {
		if readings[in.flow] == nil {
			readings[in.flow] = &reading{pipeline: p, source: r.source, progress: r.progress, now: r.now, skipped: r.skipped}
		}
		readings[in.flow].add(in)
		readings[in.flow].seq = seq
	}
	p.mu.Unlock()
	for f, own := range readings {
		if f == first {
			continue
		}
		if own.reopen(r.bookmark()); r.feed != nil {
			own.start()
		}
	}
}
