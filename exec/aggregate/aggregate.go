// Package aggregate runs GROUP BY.
//
// Every group has one owner among the workers, by the hash of its key. During a
// step each row goes through up to three stages:
//
//  1. Deduplication drops repeated values of DISTINCT calls. It is spread by group
//     and value, so one large group keeps all workers busy.
//  2. Rows of hot keys are folded into partial groups on several workers, their
//     salts, so that the owner gets one partial from each instead of every row.
//  3. The owner folds in rows and partials, and emits what has changed or closed.
//
// Only owners keep groups from one step to the next, so keys can turn hot or cold
// between any two steps without moving state.
//
// It is a stage of the engine, not a supported API.
package aggregate

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// Config is what an Operator needs besides its plan.
type Config struct {
	// NewStats returns the counters for one of the operator's stages, which are
	// asked for from the last to the first.
	NewStats func(kind string) *operator.Stats
	// MinSample is how many rows the sketch must see before it calls a key hot.
	MinSample int
}

// Operator is a running GROUP BY.
type Operator struct {
	*layout
	out     operator.Output
	inputs  *inputMaker
	dedups  []*dedup
	salter  *salter // nil without salting
	owned   *mailboxes
	shares  []share
	started bool
	// watermark is the time up to which windows have been closed.
	watermark int64
}

// share is the groups that one worker owns.
type share interface {
	// open returns where to accumulate the rows that have the given keys.
	open(w *operator.Worker, keys state.Keys, rows []int32) (*groups, []int32)
	// settle follows a step's last open.
	settle(w *operator.Worker)
	// reach returns the watermark that would close the next n windows, if they
	// overlap and so can emit far more rows than the share holds. Otherwise it
	// returns window.End.
	reach(n int64) int64
	// close emits what has changed, and what the watermark closes.
	close(w *operator.Worker, watermark int64)
	size() (rows, bytes int)
}

// New returns the operator for a plan node.
func New(n *planner.Aggregate, next operator.Operator, c Config) *Operator {
	out := operator.Output{Stats: c.NewStats("aggregate"), Next: next}
	workers := len(out.Stats.Workers)
	o := &Operator{layout: newLayout(n), out: out, owned: newMailboxes(workers), watermark: window.Beginning}
	o.inputs = newInputMaker(o.layout, workers)
	if n.Salted {
		o.salter = newSalter(o.layout, c.NewStats("salted_aggregate"), c.MinSample)
	}
	for _, arg := range n.DeduplicatedArgs() {
		o.dedups = append(o.dedups, newDedup(o.layout, arg, c.NewStats("deduplicate"), o.route))
	}
	for range workers {
		o.shares = append(o.shares, o.newShare())
	}
	return o
}

func (o *Operator) newShare() share {
	e := emitter{layout: o.layout, out: o.out}
	switch {
	case !o.Panes:
		return newPlainShare(e, o.Emit, o.retracts)
	case o.isSession():
		return newSessionShare(e)
	}
	return newSlidingShare(e)
}

// Push implements operator.Operator.
func (o *Operator) Push(w *operator.Worker, b *vector.Batch) {
	if w.Charge(o.out.Stats); o.salter != nil {
		w.Charge(o.salter.stats)
	}
	in := o.inputs.make(w, b)
	for _, d := range o.dedups {
		d.push(w, in)
	}
	if o.salter != nil {
		o.salter.observe(w, in)
	}
	o.route(w, in, o.inputs.all(w, in))
}

// route sends rows toward their owners. What is w's own is folded in at once,
// while it is in the cache.
func (o *Operator) route(w *operator.Worker, in *input, rows []int32) {
	if o.salter != nil {
		rows = o.salter.divert(w, in, rows)
	}
	o.own(w, in, o.owned.send(w, in, rows, in.routes))
}

func (o *Operator) own(w *operator.Worker, in *input, rows []int32) {
	if len(rows) == 0 {
		return
	}
	w.Charge(o.out.Stats).RowsIn += int64(len(rows))
	g, slots := o.shares[w.ID].open(w, in.keys, rows)
	g.add(slots, rows, in)
}

// Finish implements operator.Operator.
func (o *Operator) Finish(s *operator.Step, p operator.Progress) {
	if !o.started && len(o.Keys) == 0 {
		o.openOnlyGroup(s)
	}
	o.started = true
	rows := o.inputs.takeCount()
	for _, d := range o.dedups {
		d.finish(s, p)
	}
	if o.salter != nil {
		o.salter.finish(s)
	}
	s.Parallel(rows, func(w *operator.Worker) {
		o.owned.receive(w, func(in *input, rows []int32) { o.own(w, in, rows) })
		if o.salter != nil {
			o.salter.partials(w, func(from *groups, keys state.Keys, slots []int32) {
				w.Charge(o.out.Stats).RowsIn += int64(len(slots))
				g, own := o.shares[w.ID].open(w, keys, slots)
				g.merge(own, from, slots, 1)
			})
		}
		w.Charge(o.out.Stats)
		o.shares[w.ID].settle(w)
	})
	if o.salter != nil {
		o.salter.endStep()
	}
	o.close(s, p, rows)
	o.out.Next.Finish(s, o.progress(p))
}

// openOnlyGroup makes the one group of an aggregate without keys, which has a row
// even before any input.
func (o *Operator) openOnlyGroup(s *operator.Step) {
	keys := state.HashKeys(vector.EncodeKeys(nil, 1))
	w := s.Workers[ownerOf(keys.Hashes[0], len(s.Workers))]
	o.shares[w.ID].open(w, keys, []int32{0})
}

// maxRowsPerStep is about how many rows overlapping windows may emit in one step.
const maxRowsPerStep = 1 << 17

// close moves all shares to the input's watermark, or as far toward it as one step
// should go.
func (o *Operator) close(s *operator.Step, p operator.Progress, rows int) {
	target, emitted := max(o.watermark, o.closesAt(p)), o.emitted()
	for windows := int64(1); ; windows = min(2*windows, 64) {
		watermark := target
		for _, sh := range o.shares {
			watermark = min(watermark, sh.reach(windows))
		}
		if watermark > o.watermark {
			o.watermark = watermark
			held, _ := o.State()
			rows = max(rows, held)
		}
		s.Parallel(rows, func(w *operator.Worker) {
			w.Charge(o.out.Stats)
			o.shares[w.ID].close(w, o.watermark)
		})
		if o.watermark == target {
			return
		}
		if o.emitted()-emitted >= maxRowsPerStep {
			s.Unfinished = true
			return
		}
	}
}

func (o *Operator) emitted() (rows int64) {
	for i := range o.out.Stats.Workers {
		rows += o.out.Stats.Workers[i].RowsOut
	}
	return rows
}

// progress returns how far the output has come.
func (o *Operator) progress(in operator.Progress) operator.Progress {
	sources := slices.Concat(operator.Sources(o.Keys), vector.Filled(len(o.Calls), -1))
	copy(sources, vector.Filled(len(o.Keys)-o.Bounds, -1))
	if !o.Panes {
		return in.Pick(sources)
	}
	out := operator.Progress{Ended: o.watermark == window.End, Watermarks: vector.Filled(len(sources), window.Beginning)}
	start, end := &out.Watermarks[len(o.Keys)-2], &out.Watermarks[len(o.Keys)-1]
	if *end = window.Shift(o.watermark, -o.closing.Lateness); !o.isSession() {
		*start = window.NewGrid(o.closing.Window.Spec).StartWatermark(*end)
		return out
	}
	*start = *end
	for _, sh := range o.shares {
		*start = min(*start, sh.(*sessionShare).earliestStart())
	}
	*start, *end = window.Shift(*start, -1), window.Shift(*end, 1)
	return out
}

// State implements operator.Stateful.
func (o *Operator) State() (rows, bytes int) {
	for _, sh := range o.shares {
		r, b := sh.size()
		rows, bytes = rows+r, bytes+b
	}
	for _, d := range o.dedups {
		for _, seen := range d.shares {
			rows, bytes = rows+seen.Len(), bytes+seen.Size()
		}
	}
	return rows, bytes
}

// HotKeys returns the keys that are being salted, the hottest first.
func (o *Operator) HotKeys() []HotKey {
	if o.salter == nil {
		return nil
	}
	return o.salter.hotKeys()
}
