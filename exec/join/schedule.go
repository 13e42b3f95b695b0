package join

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// apply applies the backlog and the step's input, in that order, as far as the budget goes.
func (o *symmetric) apply(s *operator.Step, horizons [2]int64) {
	var (
		inputs [2][]*input
		rows   [2]int
	)
	for which, side := range o.sides {
		inputs[which], rows[which] = side.take()
	}
	if !o.backlog.IsEmpty() {
		o.applyBacklog(s, inputs)
		return
	}
	first, all := o.last.Other(), rows[planner.Left]+rows[planner.Right]
	if all == 0 {
		return
	}
	if !o.sides[o.last].AppendOnly {
		rows[first] = all // its changes are added up, and its deletions come first
	}
	last := make([][]piece, len(o.owners))
	rest := o.applySide(s, first, inputs[first], rows[first], *o.horizons, func(w *operator.Worker) (pieces []piece) {
		pieces, last[w.ID] = o.owners[w.ID].begin(w, all).schedule(inputs)
		return pieces
	})
	if len(rest) > 0 {
		rest = append(rest, slices.Concat(last...)...)
	} else {
		rest = o.applySide(s, o.last, inputs[o.last], rows[o.last], horizons, func(w *operator.Worker) []piece { return last[w.ID] })
	}
	o.backlog.append(rest)
}

// applySide has the workers apply their pieces, which have all insertions of one side and none of
// the other. Only then does its buffer change. It returns what the budget did not cover.
func (o *symmetric) applySide(s *operator.Step, which planner.Side, inputs []*input, rows int, horizons [2]int64, pieces func(*operator.Worker) []piece) []piece {
	if rows > 0 {
		o.prepare(s, which.Other())
		if !o.sides[which.Other()].AppendOnly {
			o.prepare(s, which) // for the other side's deletions
		}
	}
	rests := make([][]piece, len(o.owners))
	s.Parallel(rows, func(w *operator.Worker) {
		if own := pieces(w); len(own) > 0 {
			w.Charge(o.Stats)
			rests[w.ID] = o.owners[w.ID].applyAll(own, horizons)
		}
	})
	rest := slices.Concat(rests...)
	if b := o.buffers[which]; b.isOpen {
		b.add(s, b.side.without(inputs, rest), o.passed(which, horizons, 0))
	}
	return rest
}

// prepare readies a side's buffer for searches.
func (o *symmetric) prepare(s *operator.Step, which planner.Side) {
	if b := o.buffers[which]; !b.isPrepared() {
		s.Serial(func(w *operator.Worker) {
			w.Charge(o.Stats)
			b.prepare()
		})
	}
}

// without returns what is left of a buffer's inputs without some pieces.
func (s *side) without(inputs []*input, pieces []piece) []*input {
	if len(pieces) == 0 {
		return inputs
	}
	taken := map[*input][]int32{}
	for _, p := range pieces {
		taken[p.in] = append(taken[p.in], p.rows...)
	}
	var left []*input
	for _, in := range inputs {
		rows := vector.Sequence(in.Len)
		for _, row := range taken[in] {
			rows[row] = -1
		}
		if rows = slices.DeleteFunc(rows, func(row int32) bool { return row < 0 }); len(rows) == in.Len {
			left = append(left, in)
		} else if len(rows) > 0 {
			left = append(left, s.forBuffer(in.Take(rows)))
		}
	}
	return left
}

// applyBacklog adds the step's input to the backlog, and applies the first of that. Its sides are
// mixed, so its rows go to the stores.
func (o *symmetric) applyBacklog(s *operator.Step, inputs [2][]*input) {
	var last []piece
	for _, w := range s.Workers {
		first, own := o.owners[w.ID].begin(w, 0).schedule(inputs)
		o.backlog.append(first)
		last = append(last, own...)
		w.Charge(nil)
	}
	if o.backlog.append(last); o.config.isHeldUp() {
		return
	}
	pieces, rest := o.backlog.take(backlogRows(s)), make([][]piece, len(o.owners))
	for _, p := range pieces {
		o.sides[p.side].encode(p.in, s.Workers[0].Now)
		o.prepare(s, p.side.Other())
	}
	s.Parallel(backlogRows(s), func(w *operator.Worker) {
		var own []piece
		for _, p := range pieces {
			own = append(own, piece{p.side, p.in, p.in.owned[w.ID]})
		}
		rest[w.ID] = o.owners[w.ID].begin(w, 0).applyAll(own, *o.horizons)
	})
	o.backlog.putBack(slices.DeleteFunc(slices.Concat(rest...), func(p piece) bool { return len(p.rows) == 0 }))
}

// schedule returns a worker's part of the step's input, in the order in which to apply it.
// No row is then matched with one that has gone before it came, and a row that is replaced
// does not leave its matches without one in between.
func (o *owner) schedule(inputs [2][]*input) (first, last []piece) {
	last, first = o.sides[o.last].changes(o.w, inputs[o.last])
	inserts, deletes := o.sides[o.last.Other()].changes(o.w, inputs[o.last.Other()])
	return slices.Concat(first, inserts, deletes), last
}

// changes returns what a worker's rows add up to, ready to be stored. Those are the rows that it
// owns or, if they are not routed, an even share whatever their keys.
func (s *side) changes(w *operator.Worker, inputs []*input) (inserts, deletes []piece) {
	var batches []*vector.Batch
	for i, in := range inputs {
		switch {
		case in.owned == nil:
			if i*len(s.arrived)/len(inputs) == w.ID {
				inserts = append(inserts, piece{s.which, in, vector.Sequence(in.Len)})
			}
		case len(in.owned[w.ID]) == 0:
		case s.AppendOnly:
			inserts = append(inserts, piece{s.which, in, in.owned[w.ID]})
		default:
			batches = append(batches, in.Select(in.owned[w.ID]))
		}
	}
	for _, b := range result.Consolidate(batches, nil) {
		for from := 0; from < b.Len; from += w.VectorRows {
			in := s.route(s.describe(b.Slice(from, min(b.Len, from+w.VectorRows))))
			s.encode(in, w.Now)
			if p := (piece{s.which, in, in.owned[w.ID]}); b.Weight(0) > 0 {
				inserts = append(inserts, p)
			} else {
				deletes = append(deletes, p)
			}
		}
	}
	return inserts, deletes
}
