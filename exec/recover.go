package exec

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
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
}

func (p *Pipeline) recover(rebuild func(id uint64, definition []byte) (*Object, error)) (err error) {
	defer sql.RecoverAs(&err)
	m, err := decodeManifest(p.config.Folder.Manifest())
	if err != nil {
		return err
	}
	r := &recovery{Pipeline: p, snapshot: p.config.Folder.Snapshot(), byID: map[uint64]*Object{}, readingsByID: map[uint64]*reading{}}
	defer r.snapshot.Release()
	p.lastID.Store(m.LastID)
	p.latestTime = max(p.latestTime, m.Clock)
	for _, saved := range m.Objects {
		o, err := rebuild(saved.ID, saved.Definition)
		if err != nil {
			return err
		}
		p.objects, r.byID[o.ID] = append(p.objects, o), o
	}
	if err := r.restore(m); err != nil {
		return err
	}
	if err := p.journal.Replay(r.replay); err != nil {
		return err
	}
	p.seq, p.recovered = p.journal.Last(), p.journal.Last()
	if err := r.remindSources(); err != nil {
		return err
	}
	p.markTimed()
	p.checkpoints.entries = p.measure().entries
	if slices.ContainsFunc(p.objects, (*Object).notesRestarts) {
		now := p.readClock()
		p.record(beginRecord(restartKind, now))
		r.restart(now)
	}
	return nil
}

func (r *recovery) restore(m *manifest) error {
	for i, saved := range m.Objects {
		o := r.objects[i]
		o.queried = saved.Queried
		if o.mark(saved.Marks); saved.Store != nil {
			if err := r.restoreStore(o.Store, saved.Store); err != nil {
				return err
			}
		}
		if saved.Flow != nil {
			if err := r.restoreFlow(o.Flow, saved.Flow); err != nil {
				return err
			}
		}
	}
	for _, saved := range m.Readings {
		r.restoreReading(saved)
	}
	for _, seq := range m.Stops {
		r.stops[seq] = true
	}
	return r.rejects.Restore(rejectsID, r.snapshot)
}

func (r *recovery) restoreStore(s *Store, saved *savedStore) error {
	rows, err := result.Restore(s.version.Layout, saved.Rows, r.snapshot)
	if err != nil {
		return err
	}
	s.version, s.disk, s.progress, s.fragmented = rows.Version, r.snapshot.Retain(), saved.Progress, saved.Fragmented
	s.err, s.bookmark, s.watermark, s.now = decodeFailure(saved.Failure), saved.Bookmark, saved.Watermark, saved.Now
	for _, c := range saved.Queue {
		d, err := r.delivery(c, s.version.Types)
		if err != nil {
			return err
		}
		r.enqueue(s, d)
	}
	if s.tracker == nil {
		return nil
	}
	return s.tracker.Restore(saved.Tracker)
}

func (r *recovery) delivery(saved savedDelivery, types []sql.Type) (delivery, error) {
	d := delivery{
		progress: saved.Progress, err: decodeFailure(saved.Failure),
		seq: saved.Seq, extent: saved.Extent, now: saved.Now, opening: saved.Opening,
	}
	if o := r.byID[saved.Joining]; o != nil {
		d.joining = o.Flow
	}
	if saved.Batches == nil {
		return d, nil
	}
	decoder := wire.NewDecoder(saved.Batches)
	d.batches = readBatches(&decoder, types)
	return d, decoder.End()
}

func (r *recovery) restoreFlow(f *Flow, saved *savedFlow) (err error) {
	f.attached, f.catchingUp, f.published, f.ended = saved.Attached, saved.CatchingUp, saved.Published, saved.Ended
	f.unfinished, f.err, f.skip = saved.Unfinished, decodeFailure(saved.Failure), saved.Skip
	f.reported, f.rowsIn, f.lateRows = saved.Reported, saved.RowsIn, saved.LateRows
	if f.taken, err = r.delivery(saved.Taken, nil); err != nil {
		return err
	}
	if r.flows = append(r.flows, f); f.attached && f.Store != nil {
		f.Store.readers = append(f.Store.readers, f)
	}
	if saved.Midway {
		f.held = &delivery{extent: fragment}
	}
	if f.Outbox != nil {
		f.Outbox.restore(saved.Outbox, r.snapshot)
	}
	if err := r.restoreInbox(f, saved); err != nil {
		return err
	}
	if !f.hasState() {
		f.closeOutbox()
		f.dataflow.dismantle()
		return nil
	}
	if saved.Plan != f.Plan.Identity() {
		return sql.Errorf(sql.FeatureNotSupported, "the state of %q was written by another plan than this build makes", f.Name).
			WithDetail("It was:\n%s\nIt is now:\n%s", saved.Plan, f.Plan.Identity())
	}
	if err := f.dataflow.state.Restore(saved.State, r.snapshot); err != nil {
		return fmt.Errorf("the state of %q: %w", f.Name, err)
	}
	f.disk = r.snapshot.Retain()
	return nil
}

func (r *recovery) restoreInbox(f *Flow, saved *savedFlow) error {
	for _, in := range saved.Inbox {
		d, err := r.delivery(in, f.leaf.Shape().Types())
		if err == nil && in.History != nil {
			d.history, err = restoreHistory(f, in.History, r.snapshot)
		}
		if err != nil {
			return err
		}
		f.inbox.add(d)
	}
	f.inbox.progress = saved.Received
	return nil
}

func (r *recovery) restoreReading(saved savedReading) {
	restored := &reading{
		pipeline: r.Pipeline, id: saved.ID, from: saved.Bookmark, receipts: saved.Receipts, checked: saved.Checked,
		progress: saved.Progress, now: saved.Now, seq: saved.Seq,
	}
	for _, id := range saved.Flows {
		f := r.byID[id].Flow
		f.reading, restored.source, restored.flows = restored, f.Source, append(restored.flows, f)
	}
	if restored.done = saved.Progress.Ended || !restored.isWanted(); !restored.done {
		r.readings, r.readingsByID[saved.ID] = append(r.readings, restored), restored
	}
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
		if f := o.Flow; f != nil && f.reading != nil && f.reading.from != nil {
			latest[f.Source] = f.reading.from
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
