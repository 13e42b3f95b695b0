package exec

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/wire"
)

// refusals is the records that a sink's target would not take, since its last commit. A writer that
// follows an outage or a crash meets them again, and they must not be reported twice. The pipeline's
// mutex guards it.
type refusals struct {
	reported []refusal
	// expected has, by their hash, the places of those that the present writer has yet to meet.
	expected map[uint64][]int
}

// refusal is a stored format.
type refusal struct {
	// Step is one that the record's own is not beyond.
	Step, Hash uint64
}

// forget drops those that a commit has covered.
func (r *refusals) forget(step uint64) {
	var kept refusals
	for i, one := range r.reported {
		if one.Step <= step {
			continue
		}
		if _, isExpected := slices.BinarySearch(r.expected[one.Hash], i); isExpected {
			kept.expect(one.Hash, len(kept.reported))
		}
		kept.reported = append(kept.reported, one)
	}
	*r = kept
}

func (r *refusals) expect(hash uint64, place int) {
	if r.expected == nil {
		r.expected = map[uint64][]int{}
	}
	r.expected[hash] = append(r.expected[hash], place)
}

// meet reports whether a record was expected, which it then is no longer.
func (r *refusals) meet(record []byte, step uint64) bool {
	hash := xxh3.Hash(record)
	places := r.expected[hash]
	if len(places) == 0 {
		return false
	}
	r.reported[places[0]].Step, r.expected[hash] = step, places[1:]
	return true
}

func (p *Pipeline) forgetRefusals(f *Flow, committed uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f.refusals.forget(committed)
}

// expectRefusals prepares for a writer that starts after a step.
func (p *Pipeline) expectRefusals(f *Flow, committed uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := &f.refusals
	r.expected = nil
	r.forget(committed)
	for i, one := range r.reported {
		r.expect(one.Hash, i)
	}
}

// Unreported returns those of a reader's rejects that no reader before it has reported. They are
// of outputs up to the given one.
func (o *Outbox) Unreported(latest Output, rejects []operator.Reject) []operator.Reject {
	p := o.flow.pipeline
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(rejects, func(r operator.Reject) bool { return o.flow.refusals.meet(r.Record, latest.Step) })
}

// Report logs what Unreported has returned, and waits until that is sure to be there after a crash.
func (o *Outbox) Report(latest Output, rejects []operator.Reject) error {
	f, p := o.flow, o.flow.pipeline
	if err := o.Sync(latest); err != nil {
		return err
	}
	if len(rejects) > 0 {
		record, added := beginRecord(refusalsKind, int64(f.ID), int64(latest.Step), int64(len(rejects))), make([]refusal, len(rejects))
		for i, r := range rejects {
			added[i] = refusal{latest.Step, xxh3.Hash(r.Record)}
			record = wire.AppendInt(record, int64(added[i].Hash))
		}
		f.Meter.Add(monitor.Counts{Rejected: monitor.Rejects{Sink: int64(len(rejects))}})
		p.logRejects(f, record, reject.Describe(f.Name, rejects, p.config.Clock()), func() {
			f.refusals.reported = append(f.refusals.reported, added...)
		})
		p.notify(f.Name, operator.Report{Rejects: rejects, Failed: int64(len(rejects))})
	}
	return p.syncJournal(p.latestInput())
}

func (r *recovery) replayRefusals(d *wire.Decoder) {
	f, step := r.readFlow(d), uint64(d.Int())
	for range d.Count() {
		if one := (refusal{step, uint64(d.Int())}); f != nil {
			f.refusals.reported = append(f.refusals.reported, one)
		}
	}
}
