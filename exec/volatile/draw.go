package volatile

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// Draw is the operator for a planner.Draw.
//
// A replay brings the same rows in the same millisecond, but perhaps in another order and
// in other steps. So a row's values follow from the time, from the row, and from how many
// equal rows came before it in that time.
type Draw struct {
	operator.Output
	node *planner.Draw
	// seed is the flow's secret, and number tells this operator from its others.
	seed   *uint64
	number uint64

	arrived [][]drawn
	tables  *state.Tables
	counts  *state.Column[int64]
	// now is the time of the latest step, or 0 after a restart.
	now int64
}

// drawn is a batch with a digest of each row and its time.
type drawn struct {
	*vector.Batch
	digests state.Keys
	tickets []expr.Ticket
}

// NewDraw returns an operator that needs Open before its first step.
func NewDraw(out operator.Output, n *planner.Draw, seed *uint64, number int) *Draw {
	return &Draw{Output: out, node: n, seed: seed, number: uint64(number), arrived: make([][]drawn, len(out.Stats.Workers))}
}

// Open adds the operator's state to a set that has that of all other kinds.
func (o *Draw) Open(set *state.Set) {
	o.tables = set.NewTables(state.TableConfig{Name: "drawn", Workers: 1, Owner: func([]byte) int { return 0 }, Auxiliary: true, Optional: true})
	o.counts = state.NewColumn[int64](o.tables.Share(0).Slots())
}

// Push implements operator.Operator.
func (o *Draw) Push(w *operator.Worker, b *vector.Batch) {
	w.Charge(o.Stats)
	b = operator.Unweighted(b.Dense())
	keys := vector.EncodeKeys(append(slices.Clip(b.Columns), vector.Of(clockType, vector.Filled(b.Len, w.Now), nil)), b.Len)
	digests, tickets := vector.MakeBytes(b.Len, 16*b.Len), make([]expr.Ticket, b.Len)
	for row := range tickets {
		tickets[row].Group = xxh3.Hash128Seed(keys.At(row), *o.seed+o.number)
		digest := tickets[row].Group.Bytes()
		digests.Append(digest[:])
	}
	o.arrived[w.ID] = append(o.arrived[w.ID], drawn{b, state.HashKeys(digests), tickets})
}

// Finish implements operator.Operator.
func (o *Draw) Finish(s *operator.Step, p operator.Progress) {
	if now := s.Workers[0].Now; now != o.now {
		if o.now != 0 && o.tables.Len() > 0 {
			o.tables.Clear()
		}
		o.now = now
	}
	var batches []*vector.Batch
	s.Serial(func(w *operator.Worker) {
		w.Charge(o.Stats)
		for _, d := range slices.Concat(o.arrived...) {
			slots, _ := o.tables.Share(0).Open(d.digests, vector.Sequence(d.Len))
			for row, slot := range slots {
				d.tickets[row].Number = o.counts.Values[slot]
				o.counts.Values[slot]++
			}
			batches = append(batches, d.Replace(slices.Concat(d.Columns, expr.Draw(o.node.Calls, d.tickets))))
		}
	})
	clear(o.arrived)
	s.Feed(o.Output, batches)
	if p.Watermarks != nil {
		p.Watermarks = slices.Concat(p.Watermarks, vector.Filled(len(o.node.Calls), window.Beginning))
	}
	o.Next.Finish(s, p)
}
