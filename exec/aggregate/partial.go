package aggregate

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/planner"
)

// Combiner folds rows into partial groups for an Operator in another process. The aggregate's
// expressions must not fail, and it must deduplicate no call.
type Combiner struct {
	inputs *inputMaker
	groups *groups
	folder folder
	worker *operator.Worker
}

// NewCombiner returns one for a plan node.
func NewCombiner(n *planner.Aggregate) *Combiner {
	const vectorRows = 1024
	l := newLayout(n)
	return &Combiner{inputs: newInputMaker(l, 1), groups: newGroups(state.NewTable(), l, l.retracts), worker: operator.NewStep(1, vectorRows).Workers[0]}
}

// Combine returns the groups of a dense batch, as their keys and their states.
func (c *Combiner) Combine(b *vector.Batch) (keys, states vector.Bytes) {
	for from := 0; from < b.Len; from += c.worker.VectorRows {
		in := c.inputs.make(c.worker, b.Slice(from, min(b.Len, from+c.worker.VectorRows)))
		c.groups.fold(&c.folder, in, in.all)
	}
	defer c.groups.Clear()
	slots := c.groups.All()
	return c.groups.Keys(slots), c.groups.Export(slots)
}

// Merge is Push for what a Combiner has returned, or a part of it.
func (o *Operator) Merge(w *operator.Worker, keys, states vector.Bytes) error {
	w.Charge(o.out.Stats)
	p := &partials{groups: newGroups(state.NewTable(), o.layout, o.retracts)}
	slots, added := openAll(p.Table, keys)
	if len(added) != len(slots) {
		return wire.ErrMalformed
	}
	if err := p.Import(slots, states); err != nil {
		return err
	}
	o.inputs.workers[w.ID].rows += len(slots)
	p.send(w, o.layout, o.merged)
	return nil
}

// send takes partials to their owners.
func (p *partials) send(w *operator.Worker, l *layout, to *operator.Exchange[*partials]) {
	slots := p.All()
	p.keys = state.HashKeys(p.Keys(slots))
	if p.routes = p.keys.Hashes; l.Bounds > 0 {
		p.routes = make([]uint64, len(slots))
		for slot := range p.routes {
			p.routes[slot] = state.Hash(l.groupOf(p.keys.At(slot)))
		}
	}
	to.Post(w, w.ID, p, to.Send(w, p, slots, p.routes))
}
