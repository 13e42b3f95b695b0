package exec

import (
	"slices"

	"github.com/streamsql/streamsql/exec/result"
)

// Settle and Read wait for the gap between two steps, and for the journal. Most reads need
// neither. A view that one Settle has found healthy therefore leaves a note for later readers,
// which its lane keeps up to date, and a store keeps its last few versions while the writes that
// have replaced them are still being synced.

// healthNote is that note. The pipeline's mutex guards it.
type healthNote struct {
	// changes is how many had changed anything when it was made. It is void after the next.
	changes uint64
	// roots are the streams and tables that lead to the view, and sourced says that a source does.
	roots   []*Store
	sourced bool
	// frontier is at most that of the view's flow.
	frontier uint64
}

// formerRows is a version that rests on its store's checkpoint. Its seq and frontier are those of
// the store and of its health note when it was replaced.
type formerRows struct {
	version       *result.Version
	seq, frontier uint64
}

// maxFormerRows is how many steps or commits can pass during one sync before readers wait for it.
const maxFormerRows = 64

// ReadCurrent is Settle and Read for one store if that takes no turn, and otherwise returns nil.
func (p *Pipeline) ReadCurrent(s *Store) (*Rows, error) {
	p.mu.Lock()
	rows, seq := p.currentRows(s)
	if p.mu.Unlock(); rows == nil {
		return nil, nil
	}
	if err := p.sync(seq); err != nil {
		rows.Release()
		return nil, err
	}
	return rows, nil
}

// currentRows returns rows that have every acknowledged write, or nil, and the number of the
// latest input that has changed them.
func (p *Pipeline) currentRows(s *Store) (*Rows, uint64) {
	note, synced := s.health, p.synced()
	if s.gone != nil || s.err != nil || s.fragmented || p.closed || p.Err() != nil || s.writer != nil && (note == nil || note.changes != p.changes.Load()) {
		return nil, 0
	}
	// No write is acknowledged before it is synced.
	isComplete := func(frontier uint64) bool {
		return s.writer == nil || !slices.ContainsFunc(note.roots, func(root *Store) bool { return frontier <= min(root.committed, synced) })
	}
	if note != nil && !isComplete(note.frontier) {
		return nil, 0
	}
	p.expireWritten(s)
	rows := s.rows()
	// A reader may have seen any version that is synced, so only the last of those will do.
	if s.forgetFormer(synced); len(s.former) > 0 && s.former[0].seq <= synced && isComplete(s.former[0].frontier) {
		rows.Version = s.former[0].version
		return rows, s.former[0].seq
	}
	return rows, s.seq
}

// supersede gives a store its next version. The mutex must be held.
func (p *Pipeline) supersede(s *Store, next *result.Version, seq uint64) {
	former := formerRows{s.version, s.seq, noLimit}
	// Nobody but a reader syncs what comes from a source, and a stream's rows expire as they are read.
	keeps := p.IsDurable() && s.version.Changing
	if s.writer != nil {
		if keeps = p.IsDurable() && s.health != nil && !s.health.sourced && !s.fragmented; keeps {
			former.frontier = s.health.frontier
		}
	}
	if s.version, s.seq = next, seq; !keeps || len(s.former) == maxFormerRows {
		s.former = nil
		return
	}
	s.former = append(s.former, former)
	s.forgetFormer(p.synced())
}

// forgetFormer drops each version that is followed by one that is synced.
func (s *Store) forgetFormer(synced uint64) {
	n := len(s.former)
	if s.seq > synced {
		for n = 0; n+1 < len(s.former) && s.former[n+1].seq <= synced; {
			n++
		}
	}
	s.former = slices.Delete(s.former, 0, n)
}

// leaveHealthNote leaves a health note if the flow is a view that nothing but a write can put behind. It is
// for a job that has found it settled.
func (f *Flow) leaveHealthNote() {
	p := f.pipeline
	if f.View == nil || !f.isSound() {
		return
	}
	if latest, ended := readToEnd([]*Flow{f}, true); !ended || f.frontier <= latest && f.isActive() && f.readsBounded() {
		return
	}
	note := &healthNote{changes: p.changes.Load(), frontier: f.frontier}
	for _, in := range f.lineage() {
		switch {
		case in.flow.traits.OnTimer || in.Store != nil && in.Store.idles:
			return // it has to be told the time first
		case in.Store == nil:
			note.sourced = true
		case in.upstream() == nil:
			note.roots = append(note.roots, in.Store)
		}
	}
	f.setHealthNote(note)
}

func (f *Flow) isSound() bool {
	return f.trouble == nil && f.err == nil && !f.behind && f.barrier == noLimit
}

func (f *Flow) readsBounded() bool {
	return slices.ContainsFunc(f.roots(), func(in *input) bool { return in.Source != nil && in.Source.Bounded })
}

func (f *Flow) setHealthNote(note *healthNote) {
	f.pipeline.mu.Lock()
	defer f.pipeline.mu.Unlock()
	f.View.health, f.hasHealthNote = note, note != nil
}

// updateHealthNote follows a change of the flow's frontier or health.
func (f *Flow) updateHealthNote() {
	if !f.hasHealthNote {
		return
	}
	if !f.isSound() {
		f.setHealthNote(nil)
		return
	}
	p := f.pipeline
	p.mu.Lock()
	defer p.mu.Unlock()
	f.View.health.frontier = f.frontier
	f.View.forgetFormer(p.synced())
}
