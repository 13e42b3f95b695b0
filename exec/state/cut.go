package state

import (
	"github.com/streamsql/streamsql/internal/fork"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/storage"
)

// Cut copies what has changed since the last Cut, which must have been committed. The
// sections encode and sort the copies when they are written, and hold about copied
// bytes until then. Restore needs the summary. It is of no use if Err is then set.
func (s *Set) Cut() (sections []storage.Section, summary []byte, copied int) {
	if s.isCut {
		panic("state: Cut while another is outstanding")
	}
	for _, b := range s.buffers {
		b.Flush()
	}
	s.isCut, s.isStored = true, true
	shares := 0
	for _, t := range s.tables {
		shares += len(t.shares)
	}
	snapshots := make([]snapshot, shares)
	s.eachShare((*backing).changes, func(i int, b *backing) { b.snapshot(&snapshots[i]) })

	var all edits
	for _, t := range s.tables {
		copied += t.collect(&all, snapshots[:len(t.shares)])
		snapshots = snapshots[len(t.shares):]
	}
	for part := s.firstPart; part < s.nextPart; part++ {
		if e := all.of(part); len(e) > 0 {
			sections = append(sections, storage.Section{Space: s.space(part), Write: e.writeTo})
		}
	}
	return sections, s.summary(), copied
}

// eachShare numbers the shares of all tables and visits them. Those with many entries
// to work on get a goroutine.
func (s *Set) eachShare(entries func(*backing) int, visit func(i int, b *backing)) {
	const many = 1 << 12
	var running fork.Group
	next := 0
	for _, t := range s.tables {
		for _, b := range t.shares {
			i := next
			if next++; entries(b) < many {
				running.Do(func() { visit(i, b) })
			} else {
				running.Go(func() { visit(i, b) })
			}
		}
	}
	running.Wait()
}

// snapshot is one share's part of a Cut.
type snapshot struct {
	edits
	// slots are the entries to write, and keys their keys.
	slots []int32
	keys  vector.Bytes
	// warmers go with the fields' encoders.
	warmers []warmer
	// size counts the bytes that were copied.
	size int
}

func (b *backing) snapshot(s *snapshot) {
	if b.ledger == nil {
		b.startTracking()
		s.slots = b.table.All()
	} else {
		s.slots = b.ledger.take()
	}
	b.ledger.settle(s.slots)
	keys := b.table.Keys(s.slots)
	s.keys, s.size = keys, sizeOfBytes(keys)
	encoders := make([]encoder, len(b.fields))
	for i, f := range b.fields {
		encoders[i] = f.snapshot(s)
	}
	if warmers := s.warmers; len(s.slots) > 0 {
		s.write(b.tables.part, func() run {
			return run{keys: keys, warmers: warmers, value: func(record []byte, i int32) ([]byte, bool) {
				for _, encode := range encoders {
					record = encode(record, i)
				}
				return record, true
			}}
		})
	}
	if tombstones := b.deleted; tombstones != nil {
		s.write(b.tables.part, func() run { return run{keys: tombstones.Keys(tombstones.All())} })
	}
	b.deleted, b.deleting = nil, b.deleted
}

// collect adds the table's edits to all, and returns their size.
func (t *Tables) collect(all *edits, snapshots []snapshot) (size int) {
	if t.cleared > 0 {
		t.cleared = 0
		all.deleteRange(t.part, nil, nil)
		for _, side := range t.sides {
			side.floor = nil
			all.deleteRange(side.part, nil, nil)
		}
	}
	for i := range t.shares[0].timers {
		t.trimHints(all, i)
	}
	entries := 0
	for _, s := range snapshots {
		*all = append(*all, s.edits...)
		entries, size = entries+len(s.slots), size+s.size
	}
	if entries > 0 {
		total := t.entrySize*t.copies + int64(size)
		t.copies += int64(entries)
		t.entrySize = (total + t.copies/2) / t.copies
	}
	return size
}

func sizeOfBytes(b vector.Bytes) int { return sizeOf(b.Data) + sizeOf(b.Offsets) }
