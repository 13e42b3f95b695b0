package over

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// changing keeps partitions that can change anywhere. It stores no results: it evaluates the
// rows that a step's changes can affect before it makes those, and again after, and emits
// the difference.
type changing struct {
	*evaluator
	store
	out operator.Output
	// reaches has the edges beyond which a change is nothing to a row.
	reaches []frame
	// numbersRows says that a call depends on how many rows come before its own.
	numbersRows bool
	// extremes is what the evaluator says, or nil if no partition is revised.
	extremes *slider
	netted   netted

	// positions and runs are room for one partition's.
	positions []int64
	runs      []affected
}

// affected is a run of rows as it is before a step, and how many more rows that will have.
type affected struct {
	span
	growth int64
}

func newChanging(l *layout, s *state.Slots, out operator.Output) *changing {
	c := &changing{store: newStore(l, s), out: out, netted: newNetted(l)}
	when := l.Schedule()
	revises := when.Emit == planner.EmitUpdates || when.Lateness > 0
	if c.evaluator = newEvaluator(l, s, revises, c.receive); revises {
		c.extremes = c.evaluator.extremes()
	}
	for _, f := range c.frames {
		c.reaches = append(c.reaches, frame{f.start.widest(), f.end.widest()})
	}
	for _, call := range l.Calls {
		if c.numbersRows = c.numbersRows || call.Counts(); call.Func == planner.DenseRank {
			c.reaches = append(c.reaches, newFrame(planner.Frame{End: call.Frame.End}, l.Order))
		}
	}
	return c
}

func (c *changing) IsEmpty(slot int32) bool { return c.store.rows.Len(slot) == 0 }

func (c *changing) Apply(w *operator.Worker, groups []partition.Group) {
	var unmoved []bool
	if c.extremes != nil {
		unmoved = c.extremes.unmoved(groups)
	}
	for i := range groups {
		switch g := &groups[i]; {
		case !g.Shown:
			c.store.add(g)
		case unmoved != nil && unmoved[i] && c.extremes.held.Values[g.Slot].len() == c.store.rows.Total(g.Slot):
			c.revise(w, g, c.extremes.frame)
		default:
			c.revise(w, g, -1)
		}
		c.emitIfFull(w)
	}
	c.emit(w)
}

func (c *changing) Show(w *operator.Worker, slots []int32, weight int64) {
	for _, slot := range slots {
		s := c.open(slot, 0, dropped{})
		c.evaluator.add(w, s, span{0, s.rows.len}, weight)
		c.emitIfFull(w)
	}
	c.emit(w)
}

// revise changes a partition. It is told of a frame whose results stay as they are, or -1.
func (c *changing) revise(w *operator.Worker, g *partition.Group, steady int) {
	s := c.open(g.Slot, 0, dropped{})
	c.findRuns(s, g.Rows, steady)
	for _, run := range c.runs {
		c.evaluator.add(w, s, run.span, -1)
	}
	var moved int64
	for i, row := range g.Rows {
		for _, sl := range c.sliders {
			sl.follow(g.Slot, row.Key, c.positions[i]+moved, row.Weight)
		}
		moved += row.Weight
	}
	c.store.add(g)
	s, moved = c.open(g.Slot, 0, dropped{}), 0
	for _, run := range c.runs {
		c.evaluator.add(w, s, span{run.from + moved, run.to + moved + run.growth}, 1)
		moved += run.growth
	}
}

// findRuns finds where some changes are, and the rows that they can affect.
func (c *changing) findRuns(s *sequence, changes []partition.Row, steady int) {
	c.positions, c.runs = c.positions[:0], c.runs[:0]
	var moved, position int64
	for _, change := range changes {
		position = s.rows.search(change.Key, state.Least, position)
		// Of equal rows, it is the first that are said to come or go.
		run := affected{c.around(s, span{position, position + max(0, -change.Weight)}, change.Key, steady), change.Weight}
		if moved != 0 && c.numbersRows {
			run.from = min(run.from, c.runs[len(c.runs)-1].to)
		}
		for len(c.runs) > 0 && c.runs[len(c.runs)-1].to >= run.from {
			last := c.runs[len(c.runs)-1]
			run, c.runs = affected{span{min(last.from, run.from), max(last.to, run.to)}, last.growth + run.growth}, c.runs[:len(c.runs)-1]
		}
		c.positions, c.runs, moved = append(c.positions, position), append(c.runs, run), moved+change.Weight
	}
	if moved != 0 && c.numbersRows {
		c.runs[len(c.runs)-1].to = s.rows.len
	}
}

// around returns the rows that are deleted, of which there may be none, with those whose
// frames hold the place of an element.
func (c *changing) around(s *sequence, deleted span, element []byte, steady int) span {
	if s.rows.len == 0 {
		return span{}
	}
	run := deleted
	for i := range c.reaches {
		if i == steady {
			continue
		}
		start, end := &c.reaches[i].start, &c.reaches[i].end
		// An edge that is not counted in rows is no nearer than the last of a row's peers.
		if end.Kind >= planner.PeersEdge {
			run.from = min(run.from, s.rows.search(partition.SortKey(element), state.Least, run.from))
		}
		if start.Kind >= planner.PeersEdge {
			run.to = max(run.to, s.rows.search(partition.SortKey(element), state.Greatest, run.to))
		}
		switch {
		case end.Kind == planner.UnboundedEdge:
			run.from = 0
		case end.Kind == planner.RowsEdge:
			run.from = min(run.from, deleted.from-end.Offset)
		case end.Offset > 0:
			run.from = gallop(span{0, run.from}, run.from, func(row int64) bool { return end.at(s, row) >= deleted.from })
		}
		switch {
		case start.Kind == planner.UnboundedEdge:
			run.to = s.rows.len
		case start.Kind == planner.RowsEdge:
			run.to = max(run.to, deleted.to-start.Offset)
		case start.Offset < 0:
			run.to = gallop(span{run.to, s.rows.len}, run.to, func(row int64) bool { return start.at(s, row) > deleted.to })
		}
		run = run.within(span{0, s.rows.len})
	}
	return run
}

func (c *changing) receive(w *operator.Worker, r results) {
	var failed []bool
	if len(r.failures) > 0 {
		b := vector.NewBatch(vector.DecodeKeys(r.rows, c.columns), len(r.weights))
		b.Weights, failed = r.weights, vector.Filled(b.Len, true)
		for _, row := range w.Fail(b, r.failures) {
			failed[row] = false
		}
	}
	c.netted.add(r, failed)
}

// emitIfFull is for when a partition is done with.
func (c *changing) emitIfFull(w *operator.Worker) {
	if c.netted.table.Len() >= w.VectorRows {
		c.emit(w)
	}
}

func (c *changing) emit(w *operator.Worker) {
	c.flush(w)
	c.sequence.release()
	c.netted.emit(w, c.out)
}
