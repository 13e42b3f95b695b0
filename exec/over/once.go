package over

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
)

// once is the operator of a query that runs once. It leaves all rows in its inbox until the
// input has ended, and then goes through each partition from its first row to its last.
type once struct {
	*layout
	out   operator.Output
	inbox *partition.Inbox
}

func newOnce(l *layout, out operator.Output) *once {
	return &once{out: out, layout: l, inbox: partition.NewInbox(&l.Ordering, l.operands, len(out.Stats.Workers), false)}
}

// Bytes returns about how much memory the rows that wait take.
func (o *once) Bytes() int {
	_, bytes := o.inbox.Waiting()
	return bytes
}

func (o *once) Push(w *operator.Worker, b *vector.Batch) {
	o.out.Begin(w, b)
	o.inbox.Push(w, b)
}

func (o *once) Finish(s *operator.Step, p operator.Progress) {
	if rows, _ := o.inbox.Waiting(); p.Ended && rows > 0 {
		s.Parallel(rows, o.evaluate)
	}
	o.out.Next.Finish(s, operator.Progress{Ended: p.Ended})
}

// heldRowBytes is what a sequence takes for each copy of a row that it holds, as it grows.
const heldRowBytes = 48

func (o *once) evaluate(w *operator.Worker) {
	w.Charge(o.out.Stats)
	table := state.NewTable()
	e := newEvaluator(o.layout, table.Slots(), false, func(w *operator.Worker, r results) { o.out.Emit(w, o.batch(w, r)) })
	open := func(keys state.Keys, rows []int32) []int32 {
		slots, _ := table.Open(keys, rows)
		return slots
	}
	var s sequence
	o.inbox.Gather(w, partition.Intake{Open: open}, func(groups []partition.Group) {
		for _, g := range groups {
			w.Need(g.Copies(), heldRowBytes)
			s.hold(g.Slot, g.Rows, o.numbersGroups)
			e.add(w, &s, span{0, s.rows.len}, 1)
		}
	})
	e.flush(w)
}
