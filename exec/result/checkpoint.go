package result

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/storage"
)

// A log is stored as batches, each under the number of the row that follows it, in
// eight big-endian bytes. A sorted row is stored as it is encoded: with a key, the rest
// of the row is the key's value; without one, the row is a key that has a count.

// Saved is what a checkpoint's manifest keeps of a version. It is a stored format.
type Saved struct {
	Sorted, HasRows                  bool
	First, End                       int64
	Cutoff, Earliest, Latest, Marked int64
	Marks                            []Mark
}

// maxChangingLog is the most bytes of rows that are Changing to keep in the order of
// their arrival. They stay in memory, since their first retraction sorts them.
const maxChangingLog = 256 << 10

// Cut begins a checkpoint. It returns the version to go on from, which has the same
// rows, and the sections that store what has changed since the last cut.
func (v *Version) Cut() (*Version, []storage.Section) {
	next := *v.Compacted()
	if next.abandon(); v.Changing && v.log.bytes > maxChangingLog {
		next.addSorted(nil)
		next.generation++ // a cursor's position means something else now
	}
	var sections []storage.Section
	if l := next.log; l.end > l.stored && l.end > l.first || min(l.first, l.stored) > l.freed {
		sections = append(sections, storage.Section{Space: v.logSpace(), Write: l.write})
	}
	if len(next.runs) > 0 {
		runs, cutoff := next.runs, next.cutoffKey()
		sections = append(sections, storage.Section{Space: v.rowSpace(), Write: func(w storage.Writer) error {
			if cutoff != nil {
				w.DeleteRange(nil, cutoff)
			}
			return v.writeSorted(w, newMerger(runs, cutoff))
		}})
	}
	l := &next.log
	l.sealed, l.tail, l.cut, l.freed, next.cut = l.segments(), nil, l.end, l.first, len(next.runs)
	return &next, sections
}

// Committed returns the version that rests on the checkpoint of the latest Cut.
func (v *Version) Committed() *Version {
	next := *v
	if v.cut > 0 {
		v.followCheckpoint()
		next.checkpoint++
	}
	next.runs, next.cut, next.hasStoredRows = slices.Clone(v.runs[v.cut:]), 0, v.hasStoredRows || v.cut > 0
	if next.log.stored = v.log.cut; !v.Changing {
		next.log = next.log.keeping(v.log.cut)
	}
	return &next
}

// Saved describes a version that Cut returned, or one of its log's earlier ones.
func (v *Version) Saved() Saved {
	h := v.horizon
	return Saved{
		Sorted: v.sorted, HasRows: v.hasStoredRows || len(v.runs) > 0, First: v.log.first, End: v.log.end,
		Cutoff: h.cutoff, Earliest: h.earliest, Latest: h.latest, Marked: h.marked, Marks: h.marks,
	}
}

// Restore returns the rows that a checkpoint holds.
func Restore(l Layout, s Saved, disk storage.Reader) (Rows, error) {
	r := Rows{Disk: disk, Version: &Version{
		format: newFormat(l), sorted: s.Sorted, hasStoredRows: s.HasRows,
		horizon: horizon{cutoff: s.Cutoff, earliest: s.Earliest, latest: s.Latest, marked: s.Marked, marks: s.Marks},
		log:     log{first: s.First, freed: s.First, base: s.End, stored: s.End, cut: s.End, end: s.End},
	}}
	if !l.Changing || s.Sorted {
		return r, nil
	}
	loaded := r.log
	loaded.base, loaded.end = s.First, s.First
	for c := r.unfiltered(nil); ; {
		b, err := c.Next()
		if b == nil {
			r.log = loaded
			return r, err
		}
		loaded = loaded.with(b)
	}
}

// StoredAt returns the same rows as a checkpoint holds them, in the given spaces.
func (v *Version) StoredAt(space storage.Space, disk storage.Reader) (Rows, error) {
	l := v.Layout
	l.Space = space
	r, err := Restore(l, v.Saved(), disk)
	r.generation = v.generation
	return r, err
}

// unfiltered returns a cursor over all columns of a log, and all rows that it holds.
func (r Rows) unfiltered(from []byte) *Cursor {
	columns := vector.FirstColumns(len(r.Types))
	c := r.Scan(columns, from)
	c.read = columns
	return c
}

// Holds reports whether a checkpoint of v also stores all rows of an earlier version.
func (v *Version) Holds(earlier *Version) bool {
	return v.generation == earlier.generation || !v.Changing && v.log.first <= earlier.log.first
}

// CopyTo returns the sections that store the rows from a cursor's position on in other
// spaces, where the position and Saved mean what they do here.
func (r Rows) CopyTo(space storage.Space, from []byte) []storage.Section {
	target := format{Layout: Layout{Space: space}}
	if r.sorted {
		m := r.Scan(nil, from).merger
		return []storage.Section{{Space: target.rowSpace(), Write: func(w storage.Writer) error { return r.writeSorted(w, m) }}}
	}
	// The log of rows that are Changing is read whole when it is restored.
	return []storage.Section{{Space: target.logSpace(), Write: func(w storage.Writer) error {
		for c := r.unfiltered(nil); ; {
			b, err := c.Next()
			if b == nil {
				return err
			}
			w.Set(c.Position(), b.AppendStored(nil))
		}
	}}}
}

// Erase returns the sections that delete a relation.
func Erase(space storage.Space) []storage.Section {
	f, erase := format{Layout: Layout{Space: space}}, func(w storage.Writer) error {
		w.DeleteRange(nil, nil)
		return nil
	}
	return []storage.Section{{Space: f.logSpace(), Write: erase}, {Space: f.rowSpace(), Write: erase}}
}

// write stores the rows that are not stored yet, and deletes those that are gone.
func (l log) write(w storage.Writer) error {
	if l.first > l.freed {
		w.DeleteRange(nil, wire.NumberKey(l.first+1))
	}
	var record []byte
	row := max(l.first, l.stored)
	for segments := l.since(row); len(segments) > 0; {
		n, rows := 1, segments[0].Len
		for ; n < len(segments) && !isFull(segments[0]) && rows+segments[n].Len <= segmentRows && !isFull(segments[n]); n++ {
			if len(segments[n].Columns) != len(segments[0].Columns) {
				break
			}
			rows += segments[n].Len
		}
		b := vector.ConcatBatches(segments[:n])
		// A reader decodes a whole block, so a large write is stored as many.
		blockRows := max(1, min(segmentRows, b.Len*segmentBytes/b.Size()))
		for from := 0; from < b.Len; from += blockRows {
			block := b.Slice(from, min(b.Len, from+blockRows))
			record, row = block.AppendStored(record[:0]), row+int64(block.Len)
			w.Set(wire.NumberKey(row), record)
		}
		segments = segments[n:]
	}
	return nil
}

func (f *format) writeSorted(w storage.Writer, m *merger) error {
	// A key's rows are its old one, its new one or both, in either order.
	var retracted, written []byte
	for {
		r, err := m.next()
		if r == nil {
			if retracted != nil {
				w.Delete(retracted)
			}
			return err
		}
		for i, weight := range r.weights {
			row := r.rows.At(i)
			if len(f.keyTypes) == 0 {
				w.Add(row, weight)
				continue
			}
			key := f.keyOf(row)
			if retracted != nil && !bytes.Equal(retracted, key) {
				w.Delete(retracted)
			}
			if retracted = nil; weight > 0 {
				w.Set(key, row[len(key):])
				written = key
			} else if !bytes.Equal(written, key) {
				retracted = key
			}
		}
	}
}

// addStored adds a row that was read from disk to a run.
func (f *format) addStored(r *run, key, value []byte) {
	if len(f.keyTypes) == 0 {
		count, _ := binary.Varint(value)
		r.add(key, count)
		return
	}
	r.rows.Data = append(r.rows.Data, key...)
	r.add(value, 1)
}
