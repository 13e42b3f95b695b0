package exec

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// recovery brings a pipeline back to its latest checkpoint, and queues the input that
// the journal has beyond that. It reads no state and takes no step: the replay is the
// pipeline's ordinary work, which readers wait for as for any acknowledged write.
type recovery struct {
	*Pipeline
	snapshot     *storage.Snapshot
	byID         map[uint64]*Object
	readingsByID map[uint64]*reading
	// followedAt is the clock of the record that is being replayed, if that is of followedKind.
	followedAt *int64
	columns    *columnReader
}

func (p *Pipeline) newRecovery() *recovery {
	return &recovery{Pipeline: p, snapshot: p.config.Folder.Snapshot(), byID: map[uint64]*Object{}, readingsByID: map[uint64]*reading{}}
}

func (p *Pipeline) recover(rebuild func(id uint64, definition []byte) (*Object, error)) (err error) {
	defer sql.RecoverAs(&err)
	r := p.newRecovery()
	defer r.snapshot.Release()
	if err := r.restoreCheckpoint(p.config.Folder.Manifest(), rebuild); err != nil {
		return err
	}
	if err := p.journal.Replay(r.replay); err != nil {
		return err
	}
	p.seq, p.recovered = p.journal.Last(), p.journal.Last()
	if err := r.remindSources(); err != nil {
		return err
	}
	slices.Sort(p.stops)
	p.sortFlows()
	p.regroup()
	p.checkpoints.entries = p.memoryUsage().entries
	if slices.ContainsFunc(p.objects, (*Object).notesRestarts) {
		now := p.readClock()
		p.record(beginRecord(restartKind, now))
		r.restart(now)
	}
	return nil
}

func (r *recovery) restoreCheckpoint(stored []byte, rebuild func(id uint64, definition []byte) (*Object, error)) error {
	m, err := decodeManifest(stored)
	if err != nil {
		return err
	}
	r.columns = newColumnReader(m)
	r.lastID.Store(m.LastID)
	r.latestTime = max(r.latestTime, m.Clock)
	m.Objects = slices.DeleteFunc(m.Objects, func(saved savedObject) bool {
		if saved.Provisional {
			r.checkpoints.dropped = append(r.checkpoints.dropped, saved.ID)
		}
		return saved.Provisional
	})
	for _, saved := range m.Objects {
		o, err := rebuild(saved.ID, saved.Definition)
		if err != nil {
			return err
		}
		r.objects, r.byID[o.ID] = append(r.objects, o), o
	}
	return r.restore(m)
}

func (r *recovery) restore(m *manifest) error {
	for i, saved := range m.Objects {
		if err := r.restoreObject(m, r.objects[i], saved); err != nil {
			return err
		}
	}
	for _, saved := range m.Readings {
		if err := r.restoreReading(saved); err != nil {
			return err
		}
	}
	r.stops = m.Stops
	return r.restoreRejects(m.Rejects)
}

// misfit is the error of a manifest that has something which the objects in it do not.
func misfit(format string, args ...any) error {
	return fmt.Errorf("%w: the checkpoint's manifest has %s", wire.ErrMalformed, fmt.Sprintf(format, args...))
}

func (r *recovery) restoreObject(m *manifest, o *Object, saved savedObject) error {
	if saved.Store != nil && o.Store == nil || saved.Flow != nil && o.Flow == nil {
		return misfit("another kind of object under the id %d", saved.ID)
	}
	if o.queried, o.paused = saved.Queried, saved.Paused; o.Source != nil {
		o.Source.SetAliases(saved.Aliases)
	}
	if o.mark(saved.Marks); saved.Store != nil {
		if err := r.restoreStore(o.Store, saved.Store); err != nil {
			return err
		}
	}
	if saved.Flow == nil {
		return nil
	}
	if !upgradeFlow(m, o.Flow, saved.Flow) {
		return misfit("no history for %q", o.Flow.Name)
	}
	o.Flow.refusals.reported = saved.Refusals
	return r.restoreFlow(o.Flow, saved.Flow)
}

func (r *recovery) restoreStore(s *Store, saved *savedStore) error {
	rows, err := result.Restore(s.version.Layout, saved.Rows, r.snapshot)
	if err != nil {
		return err
	}
	s.version, s.disk, s.progress, s.fragmented = rows.Version, r.snapshot.Retain(), saved.Progress, saved.Fragmented
	s.err, s.bookmark, s.watermark, s.now = decodeFailure(saved.Failure), saved.Bookmark, saved.Watermark, saved.Now
	for _, c := range saved.Queue {
		d, err := r.restoreDelivery(c, s.version.Types)
		if err != nil {
			return err
		}
		r.enqueue(s, d)
	}
	if s.tracker == nil {
		return nil
	}
	if err := s.tokens.restore(saved.Tokens, s.tokenSpace(), r.snapshot); err != nil {
		return err
	}
	return s.tracker.Restore(saved.Tracker)
}

func (r *recovery) restoreDelivery(saved savedDelivery, types []sql.Type) (d delivery, err error) {
	d = delivery{
		readers: saved.Readers, progress: saved.Progress, err: decodeFailure(saved.Failure),
		seq: saved.Seq, first: saved.Seq - saved.Span, extent: saved.Extent, now: saved.Now, opening: saved.Opening,
	}
	if saved.Batches == nil {
		d.batches, err = r.columns.batches(saved.Shared, types)
		return d, err
	}
	decoder := wire.NewDecoder(saved.Batches)
	d.batches = readBatches(&decoder, types)
	return d, decoder.End()
}

func (r *recovery) restoreFlow(f *Flow, saved *savedFlow) (err error) {
	if f.Outbox != nil && saved.Outbox == nil {
		return misfit("no outbox for %q", f.Name)
	}
	if n := saved.Handover.Columns; n < 0 || n > len(f.Plan.Types()) {
		return misfit("%d columns for %q", n, f.Name)
	}
	f.catchingUp, f.published, f.ended = saved.CatchingUp, saved.Published, saved.Ended
	f.unfinished, f.err, f.since, f.through = saved.Unfinished, decodeFailure(saved.Failure), saved.Since, saved.Through
	f.reported, f.rowsIn, f.lateRows = saved.Reported, saved.RowsIn, saved.LateRows
	if f.taken, err = r.restoreDelivery(saved.Taken, f.Plan.Types()); err != nil {
		return err
	}
	if r.flows = append(r.flows, f); saved.Midway {
		f.held = &delivery{extent: fragment, first: saved.Oldest, batches: f.taken.batches, bytes: vector.TotalSize(f.taken.batches)}
	}
	if f.taken.batches, f.behind, f.wholeFrom = nil, saved.Behind, saved.WholeFrom; saved.Paused {
		f.paused, f.until = true, saved.Until
	}
	for _, fault := range saved.Faults {
		f.faults = append(f.faults, decodeFailure(fault))
	}
	if f.floor = saved.Floor; saved.Difference != nil {
		f.difference = newDifference(f, saved.Handover)
		if err := r.restoreStore(f.difference.Store, saved.Difference); err != nil {
			return err
		}
	}
	if f.Outbox != nil {
		f.Outbox.restore(saved.Outbox, r.snapshot)
	}
	if !f.hasState() {
		f.frontier = saved.Oldest
		f.closeOutbox()
		f.dataflow.dismantle()
		return nil
	}
	if saved.Plan != f.identity {
		return sql.Errorf(sql.FeatureNotSupported, "the state of %q was written by another plan than this build makes", f.Name).
			WithDetail("It was:\n%s\nIt is now:\n%s", saved.Plan, f.identity)
	}
	if err := f.dataflow.state.Restore(saved.State, r.snapshot); err != nil {
		return fmt.Errorf("the state of %q: %w", f.Name, err)
	}
	f.disk, f.dataflow.seed = r.snapshot.Retain(), saved.Seed
	return r.restoreInputs(f, saved)
}

func (r *recovery) restoreInputs(f *Flow, saved *savedFlow) error {
	if len(saved.Inputs) < len(f.inputs) {
		return misfit("only %d inputs for %q", len(saved.Inputs), f.Name)
	}
	for i, in := range f.inputs {
		own := saved.Inputs[i]
		if in.attached, in.taken, in.backlog = own.Attached, own.Taken, own.Backlog.restore(); !in.attached {
			r.appoint(in.Store, f.since, in.attach)
		} else if in.Store != nil {
			in.Store.readers = append(in.Store.readers, in)
		}
		if err := r.restoreQueue(f, &in.waiting, own.Waiting); err != nil {
			return err
		}
	}
	return r.restoreQueue(f, &f.inbox, saved.Inbox)
}

func (r *recovery) restoreQueue(f *Flow, q *inbox, deliveries []savedDelivery) error {
	for _, saved := range deliveries {
		var (
			in    *input
			types []sql.Type
		)
		if saved.Input >= len(f.inputs) {
			return misfit("rows for input %d of %q", saved.Input, f.Name)
		} else if saved.Input >= 0 {
			in = f.inputs[saved.Input]
			types = in.leaf.Shape().Types()
		}
		if saved.History != nil && (in == nil || in.Store == nil) {
			return misfit("a history for input %d of %q", saved.Input, f.Name)
		}
		d, err := r.restoreDelivery(saved, types)
		if d.input = in; err == nil && saved.History != nil {
			d.history, err = restoreHistory(in, saved.History, r.snapshot)
		}
		if err != nil {
			return err
		}
		q.add(d)
	}
	return nil
}

func (r *recovery) restoreReading(saved savedReading) error {
	restored := &reading{
		pipeline: r.Pipeline, id: saved.ID, from: saved.Bookmark, receipts: saved.Receipts, checked: saved.Checked,
		progress: saved.Progress, now: saved.Now, seq: saved.Seq, skipped: saved.Skipped,
	}
	if saved.Inputs == nil { // as it is in format 1
		saved.Inputs = make([]int, len(saved.Flows))
	}
	for i, id := range saved.Flows {
		o := r.byID[id]
		if o == nil || o.Flow == nil || i >= len(saved.Inputs) || saved.Inputs[i] < 0 || saved.Inputs[i] >= len(o.Flow.inputs) {
			return misfit("a reading for an unknown input of object %d", id)
		}
		in := o.Flow.inputs[saved.Inputs[i]]
		in.reading, restored.source, restored.inputs = restored, in.Source, append(restored.inputs, in)
	}
	if restored.done = saved.Progress.Ended || !restored.isWanted(); !restored.done {
		r.readings, r.readingsByID[saved.ID] = append(r.readings, restored), restored
	}
	return nil
}

// remindSources tells each source what it has reported, and how far it was last read.
func (r *recovery) remindSources() error {
	latest := map[*source.Source][]byte{}
	for _, o := range r.objects {
		if o.Source != nil {
			o.Source.Reported(o.allMarks())
			latest[o.Source] = o.queried
		}
		if o.Source != nil && o.Store != nil {
			latest[o.Source] = o.Store.bookmark
		}
	}
	for _, f := range r.flows {
		for _, in := range f.inputs {
			if in.reading != nil && in.reading.from != nil {
				latest[in.Source] = in.reading.from
			}
		}
	}
	for s, bookmark := range latest {
		if bookmark == nil {
			continue
		}
		if _, err := s.Recall(bookmark); err != nil {
			return err
		}
	}
	return nil
}
