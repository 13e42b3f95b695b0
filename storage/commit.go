package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// The depth of L0 at which Commit waits for compactions. A read looks at every sublevel,
// and Pebble does not hold ingestion back. Small commits, whose tables stay in the cache,
// get more room, so that they seldom wait for the compaction of a large one.
const (
	maxSublevels      = 8
	maxSmallSublevels = 32
)

// Commit applies a checkpoint atomically and durably, and drops the journal up to its
// Cut. Commits run one at a time, and wait if compactions have fallen behind.
//
// Any error stops the folder. Open then finds either this checkpoint or the one before.
func (f *Folder) Commit(c Checkpoint) error {
	if !f.enter() {
		return ErrClosed
	}
	defer f.leave()
	f.commitMu.Lock()
	defer f.commitMu.Unlock()
	if err := f.Err(); err != nil {
		return err
	}
	f.StartCompactions()
	err := f.commit(c)
	if err == nil {
		return nil
	}
	if f.closing.Load() {
		return f.Err()
	}
	return f.failure.trip(f.readError(err))
}

func (f *Folder) commit(c Checkpoint) error {
	changes, err := orderChanges(c)
	if err != nil {
		return err
	}
	if f.journal != nil {
		if c.Cut < f.cut {
			return fmt.Errorf("a checkpoint at record %d cannot follow one at record %d", c.Cut, f.cut)
		}
		if err := f.journal.Sync(c.Cut); err != nil {
			return err
		}
	}
	s := &stage{folder: f}
	defer s.discard()
	left, err := f.stageChanges(s, changes)
	if err != nil {
		return err
	}
	// This sorts before the rest, so it can be a table of its own.
	if _, err := f.stageChanges(s, []change{sectionChange(f.reclaimer.section(left))}); err != nil {
		return err
	}
	if err := f.awaitCompactions(s.hasLarge); err != nil {
		return err
	}
	if f.mirror != nil {
		if err := f.mirrorStaged(c.Cut, s.paths); err != nil {
			return err
		}
	}
	if err := f.db.Ingest(context.Background(), s.paths); err != nil {
		return err
	}
	s.paths = nil
	if err := f.failure.err(); err != nil {
		return err // guardFS may have hidden it from Pebble
	}
	f.cut = c.Cut
	f.written.Add(s.bytes)
	f.publish(left)
	if f.journal != nil {
		f.journal.dropThrough(c.Cut)
	}
	if f.mirror != nil {
		whole := f.Snapshot()
		defer whole.Release()
		f.mirror.Committed(c.Cut, whole)
	}
	return nil
}

// change is a section, or the dropping of an object.
type change struct {
	span
	space Space
	write func(Writer) error
	drop  bool
}

func sectionChange(s Section) change {
	return change{span: s.Space.span(nil, nil), space: s.Space, write: s.Write}
}

// orderChanges checks a checkpoint, and returns its changes, with its head, in key order.
func orderChanges(c Checkpoint) ([]change, error) {
	changes := make([]change, 0, len(c.Sections)+len(c.Dropped))
	for _, s := range c.Sections {
		changes = append(changes, sectionChange(s))
	}
	for _, object := range slices.Compact(slices.Sorted(slices.Values(c.Dropped))) {
		changes = append(changes, change{span: objectSpan(object), space: Space{Object: object}, drop: true})
	}
	slices.SortFunc(changes, func(a, b change) int { return bytes.Compare(a.from, b.from) })
	for i, c := range changes {
		if c.space.Object == 0 {
			return nil, errors.New("a checkpoint changes object 0")
		}
		if i > 0 && !c.intersect(changes[i-1].span).empty() {
			return nil, fmt.Errorf("a checkpoint changes space %v twice", c.space)
		}
	}
	// The head shares a table with the small sections, which so overlaps the one before
	// it. Otherwise ascending keys would leave a tiny table at the bottom each time.
	return slices.Insert(changes, 0, sectionChange(headSection(c))), nil
}

// stageChanges writes ordered changes to tables, and returns the garbage that they make.
func (f *Folder) stageChanges(s *stage, changes []change) ([]garbage, error) {
	var left []garbage
	for _, c := range changes {
		s.begin(c.space)
		if c.drop {
			s.deleted = append(s.deleted, c.span)
			f.fences.removeInside(c.span)
		} else if err := c.write(s); err != nil || s.err != nil {
			return nil, cmp.Or(s.err, err)
		}
		deleted, err := f.narrow(union(s.deleted))
		if err != nil {
			return nil, err
		}
		if err := s.resolveCounts(deleted); err != nil {
			return nil, err
		}
		if s.isLarge() {
			s.hasLarge = true
			f.fences.add(c.span)
		}
		if err := s.end(deleted); err != nil {
			return nil, err
		}
		if len(deleted) > 0 {
			left = append(left, f.measureGarbage(deleted))
		}
		if s.tombstones >= minTombstones {
			left = append(left, f.measureTombstones(s.buried, s.tombstones))
		}
	}
	return left, s.closeShared()
}

// narrow starts each of the ordered spans at its first live key, and leaves out those
// that have none. Deleting a growing prefix again and again thus writes tombstones
// that lie side by side, instead of ever more on top of each other.
func (f *Folder) narrow(spans []span) ([]span, error) {
	if len(spans) == 0 {
		return nil, nil
	}
	it, err := f.db.NewIter(&pebble.IterOptions{})
	if err != nil {
		return nil, err
	}
	defer it.Close()
	out := spans[:0]
	for _, s := range spans {
		it.SetBounds(s.from, s.to)
		if it.First() {
			out = append(out, span{bytes.Clone(it.Key()), s.to})
		} else if err := it.Error(); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func (f *Folder) awaitCompactions(isLarge bool) error {
	most := int32(maxSmallSublevels)
	if isLarge {
		most = maxSublevels
	}
	for f.Err() == nil && f.db.Metrics().Levels[0].Sublevels >= most {
		time.Sleep(2 * time.Millisecond)
	}
	return f.Err()
}
