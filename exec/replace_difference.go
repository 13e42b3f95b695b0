package exec

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/vector"
)

// difference is the rows of a view less those of the one that it replaces, in the columns of
// that. After the swap it goes to the readers, the retractions first.
type difference struct {
	*Store
	handover
}

// handover is how far a difference has gone to the readers. It is a stored format.
type handover struct {
	Columns int
	// Seq is the number of the swap, and 0 before. Now is its clock, and Progress the old view's.
	Seq      uint64
	Now      int64
	Progress operator.Progress
	// Position is that of a cursor, in the pass for retractions or for insertions.
	Position  []byte
	Inserting bool
}

func newDifference(f *Flow, h handover) *difference {
	return &difference{&Store{version: result.EmptyChanges(f.Plan.Types()[:h.Columns], f.space(differencePart))}, h}
}

// floor parts a view's rows by a column: those below Time are of windows that were closed when
// it replaced another, and it leaves them as they were. It is a stored format.
type floor struct {
	Column int
	Time   int64
}

// split returns dense batches that are not empty.
func (fl *floor) split(batches []*vector.Batch) (below, above []*vector.Batch) {
	for _, b := range batches {
		b = b.Dense()
		times := b.Columns[fl.Column]
		isBelow := func(row int32) bool { return times.Ints()[row] < fl.Time && !times.IsNull(int(row)) }
		below, above = appendWhere(below, b, isBelow), appendWhere(above, b, func(row int32) bool { return !isBelow(row) })
	}
	return below, above
}

// appendWhere adds some rows of a dense batch to a list, if there are any.
func appendWhere(list []*vector.Batch, b *vector.Batch, keeps func(row int32) bool) []*vector.Batch {
	if rows := slices.DeleteFunc(vector.Sequence(b.Len), func(row int32) bool { return !keeps(row) }); len(rows) > 0 {
		return append(list, b.Select(rows).Dense())
	}
	return list
}

// beginDifference does nothing if no reader could follow. The pipeline's mutex must be held.
func (r *Replacement) beginDifference(keep bool) {
	was := r.old.Plan.Shape
	if r.new.Plan.Extends(was) != nil {
		return
	}
	r.new.difference, r.earlier = newDifference(r.new, handover{Columns: len(was.Columns)}), r.old.View.rows()
	if r.cursor = r.earlier.Scan(vector.FirstColumns(len(was.Columns)), nil); keep {
		r.new.floor, r.follows = &floor{Column: was.ClosingColumn()}, was.AppendOnly && r.new.Plan.AppendOnly
		r.raiseFloor()
	}
}

func (r *Replacement) raiseFloor() {
	fl := r.new.floor
	fl.Time = r.old.Plan.Columns[fl.Column].Time.Passed(r.old.View.progress.At(fl.Column))
}

// readEarlier adds a step's worth of the rows that the old view had at the start.
func (r *Replacement) readEarlier(s *stepState) {
	var batches []*vector.Batch
	for r.cursor != nil && vector.CountRows(batches) < s.rows && vector.TotalSize(batches) < r.pipeline.memory.queueBytes(maxHistoryBytes) {
		b, err := r.cursor.Next()
		if err != nil {
			_ = r.pipeline.halt(err) // whoever waits asks Err
		}
		if s.more = true; b == nil {
			r.endReading()
		} else {
			batches = append(batches, b)
		}
	}
	r.note(r.old, batches, r.new.aside)
}

func (r *Replacement) endReading() {
	if r.cursor = nil; r.earlier != nil {
		r.earlier.Release()
	}
}

// note takes output of either view. It has run do the sorting.
func (r *Replacement) note(from *Flow, batches []*vector.Batch, run func(func())) {
	d := r.new.difference
	if d == nil || r.swapped {
		return
	}
	if from == r.old && r.new.floor != nil {
		batches = r.keepClosed(batches)
	}
	var changes []*vector.Batch
	for _, b := range batches {
		// The readers have what the old view has let expire, and it is not known any more.
		own := *r.earlier.Unexpired(b.Dense().Pick(vector.FirstColumns(d.Columns)))
		if weights := own.Weights; from == r.old {
			own.Weights = vector.Filled(own.Len, int64(-1))
			for row, weight := range weights {
				own.Weights[row] = -weight
			}
		}
		changes, r.follows = append(changes, &own), r.follows && b.Rows() == 0
	}
	d.version = d.nextVersion(changes, 0, run)
}

// keepClosed copies the old view's rows of closed windows to the new, and returns the others.
func (r *Replacement) keepClosed(batches []*vector.Batch) []*vector.Batch {
	if r.follows {
		r.raiseFloor()
	}
	f := r.new
	closed, open := f.floor.split(batches)
	for i, b := range closed {
		columns := slices.Clip(b.Columns)
		for _, added := range f.Plan.Columns[len(columns):] {
			columns = append(columns, vector.Nulls(added.Type, b.Len))
		}
		closed[i] = &vector.Batch{Columns: columns, Len: b.Len, Weights: b.Weights}
	}
	version := f.View.version.With(closed, f.View.progress.At(f.Retention.Column))
	f.pipeline.mu.Lock()
	defer f.pipeline.mu.Unlock()
	f.View.version = version
	return open
}

// isHandingOver reports whether the flow has to give its readers a difference before it goes on.
func (f *Flow) isHandingOver() bool { return f.difference != nil && f.difference.Seq != 0 }

// swapAt returns the number of a swap that has yet to have its whole effect on the flow's
// readers, or noLimit.
func (f *Flow) swapAt() uint64 {
	if f.isHandingOver() {
		return f.difference.Seq
	} else if r := f.replacement; r != nil && r.seq != 0 {
		return r.seq
	}
	return noLimit
}

// handOver gives the readers a step's worth of the difference.
func (f *Flow) handOver(s *stepState) {
	d, p := f.difference, f.pipeline
	if !f.hasRoom || f.awaited > p.checkpoints.committed || p.Err() != nil {
		return
	}
	rows := d.rows()
	defer rows.Release()
	out := delivery{progress: d.Progress, seq: d.Seq, first: d.Seq, now: d.Now, extent: fragment}
	cursor, over := rows.Scan(vector.FirstColumns(d.Columns), d.Position), len(f.View.readers) == 0
	for read := 0; !over && read < s.rows && vector.TotalSize(out.batches) < p.memory.queueBytes(maxHeldBytes); {
		b, err := cursor.Next()
		if err != nil {
			_ = p.halt(err) // whoever waits asks Err
			return
		}
		if b == nil {
			over, d.Inserting, d.Position = d.Inserting, true, nil
			break
		}
		read, d.Position = read+b.Len, cursor.Position()
		out.batches = appendWhere(out.batches, b, func(row int32) bool { return b.Weight(int(row)) > 0 == d.Inserting })
	}
	if s.more = true; over {
		out.progress, out.extent = f.View.progress, whole
		f.leftovers = append(f.leftovers, result.Erase(f.space(differencePart))...)
		f.dropDifference()
	}
	f.View.deliver(out, f.lane)
}

func (f *Flow) dropDifference() {
	if f.difference != nil {
		holdSnapshot(&f.difference.disk, nil)
		f.difference = nil
	}
}
