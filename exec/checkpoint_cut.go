package exec

import (
	"slices"

	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// cutter gathers a checkpoint between two steps.
type cutter struct {
	*Pipeline
	*checkpoint
	contents storage.Checkpoint
	manifest manifest
	// versions has what the checkpoint holds of each store.
	versions map[*Store]*result.Version
	states   map[*Flow]copiedState
}

// copiedState is what has changed in the state of a flow's operators.
type copiedState struct {
	sections []storage.Section
	summary  []byte
	bytes    int
}

func copyState(f *Flow) (s copiedState) {
	s.sections, s.summary, s.bytes = f.dataflow.state.Cut()
	return s
}

// cut returns a checkpoint's contents, and its manifest if the pipeline is durable.
//
// Steps need not have come to rest: input that waits in a queue is stored with the
// state that has yet to see it.
func (p *Pipeline) cut(running *checkpoint) (_ storage.Checkpoint, _ *manifest, err error) {
	defer sql.RecoverAs(&err)
	c := &cutter{Pipeline: p, checkpoint: running, versions: map[*Store]*result.Version{}, states: map[*Flow]copiedState{}}
	c.contents.Dropped, c.manifest.Objects = p.checkpoints.dropped, make([]savedObject, len(running.objects))
	for _, f := range p.flows {
		if f.running {
			continue // it is in no checkpoint
		}
		c.cutRejects(f)
		if !f.IsSubscription() && f.held != nil && len(f.held.batches) > 0 && len(f.faults) == 0 {
			if err := sql.Guard(func() error { return f.publish(inPlace) }); err != nil {
				f.fail(err)
			}
		}
	}
	for _, o := range running.objects {
		if f := o.Flow; f != nil && f.hasState() {
			f.guard(func() { c.states[f] = copyState(f) }) // first, since a failure is part of the rest
		}
	}
	c.cutInput()
	for i, o := range running.objects {
		if o.Flow != nil {
			if c.manifest.Objects[i].Flow = c.cutFlow(o.Flow); o.Flow.hasState() && o.Flow.dataflow.state.Err() != nil {
				return storage.Checkpoint{}, nil, o.Flow.dataflow.state.Err()
			}
		}
	}
	if !p.IsDurable() {
		return c.contents, nil, nil
	}
	c.cutReadings()
	c.manifest.Stops = p.pendingStops()
	for i, o := range running.objects {
		if o.provisional {
			c.manifest.Objects[i] = savedObject{ID: o.ID, Provisional: true}
		}
	}
	return c.contents, &c.manifest, nil
}

func (c *cutter) add(sections ...storage.Section) {
	c.contents.Sections = append(c.contents.Sections, sections...)
}

// cutInput takes all that other goroutines can change, at one place in the journal.
func (c *cutter) cutInput() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.IsDurable() {
		c.seq = c.journal.Cut()
		c.contents.Cut = c.seq
		c.cutRejectStore()
	}
	c.manifest.LastID, c.manifest.Clock = c.lastID.Load(), c.latestTime
	for i, o := range c.checkpoint.objects {
		saved := &c.manifest.Objects[i]
		if *saved = (savedObject{ID: o.ID, Definition: o.Definition, Marks: o.allMarks(), Queried: o.queried, Paused: o.paused}); o.Store != nil {
			saved.Store = c.cutStore(o.Store)
		}
		if o.Source != nil {
			saved.Aliases = o.Source.Aliases()
		}
		if o.Flow != nil {
			saved.Refusals = slices.Clone(o.Flow.refusals.reported)
		}
	}
}

// cutStore needs the pipeline's mutex, unless the store is a flow's own, which nobody else sees.
func (c *cutter) cutStore(s *Store) *savedStore {
	var sections []storage.Section
	s.version, sections = s.version.Cut()
	c.add(sections...)
	c.versions[s] = s.version
	saved := &savedStore{
		Rows: s.version.Saved(), Progress: s.progress, Fragmented: s.fragmented, Failure: encodeFailure(s.err),
		Bookmark: s.bookmark, Watermark: s.watermark, Now: s.now,
	}
	if c.IsDurable() {
		saved.Tokens, sections = s.tokens.cut(s.tokenSpace(), c.manifest.Clock)
		c.add(sections...)
	}
	if s.tracker != nil {
		saved.Tracker, saved.Queue = s.tracker.Save(), c.saveDeliveries(s.queue.commits)
	}
	return saved
}

func (c *cutter) saveDeliveries(deliveries []delivery) []savedDelivery {
	saved := make([]savedDelivery, len(deliveries))
	for i, d := range deliveries {
		if saved[i] = d.save(); d.history != nil {
			saved[i].History = d.history.cut(c)
		}
	}
	return saved
}

func (d delivery) save() savedDelivery {
	saved := savedDelivery{
		batches: slices.Clone(d.batches), Readers: d.readers, Progress: d.progress, Failure: encodeFailure(d.err),
		Input: -1, Seq: d.seq, Span: d.seq - min(d.first, d.seq), Extent: d.extent, Now: d.now, Opening: d.opening,
	}
	if d.input != nil {
		saved.Input = d.input.index
	}
	return saved
}

func (c *cutter) cutFlow(f *Flow) *savedFlow {
	saved := &savedFlow{
		Since: f.since, Through: f.through, CatchingUp: f.catchingUp, Published: f.published, Ended: f.ended,
		Midway: f.held != nil, Unfinished: f.unfinished, Failure: encodeFailure(f.err),
		Taken: f.taken.save(), Reported: f.reported, RowsIn: f.rowsIn, LateRows: f.lateRows,
	}
	if f.held != nil {
		saved.Oldest, saved.Taken.batches = f.held.first, slices.Clone(f.held.batches)
	}
	if f.err != nil && !f.hasState() {
		saved.Oldest = f.frontier
	}
	if saved.Behind, saved.WholeFrom = f.behind, f.wholeFrom; f.paused {
		saved.Paused, saved.Until = true, f.until
	}
	for _, fault := range f.faults {
		saved.Faults = append(saved.Faults, encodeFailure(fault))
	}
	if d := f.difference; d != nil {
		saved.Difference, saved.Handover = c.cutStore(d.Store), d.handover
	}
	if f.floor != nil {
		saved.Floor = new(*f.floor)
	}
	c.add(f.leftovers...)
	if f.leftovers = nil; f.hasState() {
		state := c.states[f]
		c.add(state.sections...)
		c.copied += int64(state.bytes)
		saved.Plan, saved.State, saved.Seed = f.identity, state.summary, f.dataflow.seed
		if f.successor != nil {
			f.successor.summary = state.summary
		}
	}
	if f.Outbox != nil {
		var sections []storage.Section
		saved.Outbox, sections = f.Outbox.save()
		c.add(sections...)
	}
	for _, in := range f.inputs {
		saved.Inputs = append(saved.Inputs, savedInput{Attached: in.attached, Taken: in.taken, Backlog: c.cutBacklog(in)})
	}
	if !c.IsDurable() {
		return saved
	}
	saved.Inbox = c.saveDeliveries(f.inbox.deliveries)
	for i, in := range f.inputs {
		saved.Inputs[i].Waiting = c.saveDeliveries(in.waiting.deliveries)
		if in.hasCopy && !slices.Contains(in.Store.pinnedBy, in) {
			in.hasCopy = false
			c.add(result.Erase(in.historySpace())...)
		}
	}
	return saved
}

// cutReadings saves those that have ended too, for the sake of their status.
func (c *cutter) cutReadings() {
	places := map[*reading]int{}
	for _, o := range c.checkpoint.objects {
		if o.Flow == nil || o.provisional {
			continue
		}
		for _, in := range o.Flow.inputs {
			if in.reading == nil {
				continue
			}
			at, known := places[in.reading]
			if !known {
				at, places[in.reading] = len(places), len(places)
				c.manifest.Readings = append(c.manifest.Readings, in.reading.save())
			}
			saved := &c.manifest.Readings[at]
			saved.Flows, saved.Inputs = append(saved.Flows, o.ID), append(saved.Inputs, in.index)
		}
	}
}

func (r *reading) save() savedReading {
	return savedReading{
		ID: r.id, Bookmark: r.bookmark(), Receipts: r.receipts, Checked: r.checked, Progress: r.progress, Now: r.now, Seq: r.seq,
		Skipped: r.skipped,
	}
}

// pendingStops forgets the stops that all flows have passed, and returns the others.
func (p *Pipeline) pendingStops() []uint64 {
	passed, _ := slices.BinarySearch(p.stops, p.oldestInput())
	p.stops = p.stops[passed:]
	return p.stops
}
