package exec

import (
	"cmp"
	"slices"

	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// Flows can follow the rejects as they would a stream. Its store has a queue and no rows: a new
// reader's history is what the log holds, and each later record of rejects is also a commit. So a
// reader gets each once, however soon the log drops it.
//
// Whoever rejects something cannot wait for those readers, since it may be one of them, or be what
// they wait for. So a full queue overflows into their backlogs.

func newRejectStore() *Store {
	d := &planner.Definition{EventTime: -1}
	for _, t := range reject.Types() {
		d.Columns = append(d.Columns, planner.Column{Type: t})
	}
	d.AppendOnly = true
	return NewStore(rejectStoreID, d, source.Options{}, 0)
}

// RejectStore returns the Origin of a flow that follows the rejects, with the columns of reject.Batch.
func (p *Pipeline) RejectStore() *Store { return p.rejectStore }

// HasDroppedRejects reports whether a new flow would miss some.
func (p *Pipeline) HasDroppedRejects() bool {
	p.rejects.Expire(p.config.Clock())
	return p.rejects.HasDropped()
}

// noteFollowers follows a change to the flows.
func (p *Pipeline) noteFollowers() {
	followed := false
	for _, f := range p.flows {
		follows := slices.ContainsFunc(f.roots(), func(in *input) bool { return in.Store == p.rejectStore })
		f.followsRejects.Store(follows)
		followed = followed || follows
	}
	p.followed.Store(followed)
}

// isFollowed reports whether some flow is to get the rejects of another, which may be nil. None gets
// those that come of rejects, or else one could go round for ever.
func (p *Pipeline) isFollowed(of *Flow) bool {
	return p.followed.Load() && (of == nil || !of.followsRejects.Load())
}

// feedRejects makes rejects the commit of the latest record. The pipeline's mutex must be held.
func (p *Pipeline) feedRejects(batches []*vector.Batch, now int64) {
	p.apply(p.rejectStore, Write{Changes: batches}, p.rejectStore.version, now)
	p.wake()
}

// rejectsSoFar returns the history of an input that follows the rejects.
func (in *input) rejectsSoFar() (batches []*vector.Batch) {
	for entries := range slices.Chunk(in.flow.pipeline.Rejects(), 1024) {
		batches = append(batches, reject.Batch(entries).Pick(in.columns))
	}
	return batches
}

// cutRejects takes the rejects of a flow whose output is not whole. Only the checkpoint will hold
// them, and a replay without it finds them again. So they are passed on once it is committed, and
// the flow waits for that too: a record of its later ones would keep a replay from looking.
func (c *cutter) cutRejects(f *Flow) {
	entries := f.rejects.Take()
	if len(entries) == 0 {
		return
	}
	f.awaited = max(f.awaited, c.checkpoints.begun+1)
	var batches []*vector.Batch
	if c.isFollowed(f) {
		batches = append(batches, reject.Batch(entries))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rejects.Add(entries); batches != nil {
		now := c.readClock()
		seq := c.record(commitRecord(now), encodeWrites(nil, nil))
		c.rejectStore.heldFrom = cmp.Or(c.rejectStore.heldFrom, seq)
		c.feedRejects(batches, now)
	}
}

// cutRejectStore needs the pipeline's mutex.
func (c *cutter) cutRejectStore() {
	c.add(c.rejects.Cut(rejectsID)...)
	c.manifest.Rejects = c.saveDeliveries(c.rejectStore.queue.commits)
}

func (r *recovery) restoreRejects(queue []savedDelivery) error {
	for _, saved := range queue {
		d, err := r.restoreDelivery(saved, reject.Types())
		if err != nil {
			return err
		}
		r.enqueue(r.rejectStore, d)
	}
	r.byID[rejectStoreID] = &Object{Store: r.rejectStore} // for ticks of the clock
	return r.rejects.Restore(rejectsID, r.snapshot)
}
