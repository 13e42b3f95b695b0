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
	"time"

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
	// Quiet, if not zero, is the time without rows after which no key is hot.
	Quiet time.Duration
	// State gets the containers of all that the operator remembers.
	State *state.Set
}

// Operator is a running GROUP BY.
type Operator struct {
	emitter
	set    *state.Set
	inputs *inputMaker
	dedups []*dedup
	salter *salter // nil without salting
	owned  *operator.Exchange[*input]
	// merged has the partials of other processes.
	merged  *operator.Exchange[*partials]
	shares  []share
	folders []folder
	bundles []bundle
	// tables has all of the operator's, which the end of the input empties.
	tables []*state.Tables
	// waveRows is about how many rows overlapping windows may emit in one wave.
	waveRows int64
}

// share is the groups that one worker owns. Between steps it has nothing outside its
// containers.
type share interface {
	// open returns where to accumulate the rows that have the given keys.
	open(w *operator.Worker, keys state.Keys, rows []int32) (*groups, []int32)
	// settle follows a step's last open, and emits what has changed.
	settle(w *operator.Worker)
	// reach returns the watermark that would close the next n windows, if they
	// overlap and so can emit far more rows than the share holds. Otherwise it
	// returns window.End.
	reach(n int64) int64
	// close emits what the operator's watermark closes, and frees what can no longer
	// change. It returns false if it stopped because e was spent.
	close(w *operator.Worker, e *effort) bool
}

// New returns the operator for a plan node.
func New(n *planner.Aggregate, next operator.Operator, c Config) *Operator {
	out := operator.Output{Stats: c.NewStats("aggregate"), Next: next}
	workers := len(out.Stats.Workers)
	start := position{watermark: window.Beginning, reported: [2]int64{window.Beginning, window.Beginning}}
	o := &Operator{
		emitter: emitter{layout: newLayout(n), out: out, at: state.NewValue(c.State, "position", start)},
		set:     c.State, owned: operator.NewExchange[*input](workers), waveRows: 1 << 17,
	}
	o.inputs, o.folders = newInputMaker(o.layout, workers), make([]folder, workers)
	o.bundles, o.merged = make([]bundle, workers), operator.NewExchange[*partials](workers)
	if n.Salted {
		o.salter = newSalter(o.layout, c, o.owned, out.Stats)
	}
	for _, args := range n.DeduplicatedArgs() {
		pairs := o.newTables(state.TableConfig{Name: "pairs"}, 0)
		d := newDedup(o.layout, args, pairs, c.NewStats("deduplicate"), o.route)
		o.dedups = append(o.dedups, d)
		c.State.AddBuffer(d.sieves)
	}
	newShare := o.shareMaker()
	for worker := range workers {
		o.shares = append(o.shares, newShare(worker))
	}
	return o
}

// shareMaker makes the tables that the shares need.
func (o *Operator) shareMaker() func(worker int) share {
	switch {
	case !o.Panes:
		groups := o.newTables(state.TableConfig{Name: "groups"}, o.Bounds)
		return func(w int) share { return newPlainShare(o.emitter, groups.Share(w), o.Emit) }
	case o.isSession():
		groups := o.newTables(state.TableConfig{Name: "groups", Auxiliary: true}, 0)
		sessions := o.newTables(state.TableConfig{Name: "sessions"}, 1)
		return func(w int) share { return newSessionShare(o.emitter, groups.Share(w), sessions.Share(w)) }
	}
	panes := o.newTables(state.TableConfig{Name: "panes"}, 2)
	running := o.newTables(state.TableConfig{Name: "running"}, 0)
	if o.Emit != planner.EmitUpdates && o.closing.Lateness == 0 {
		return func(w int) share { return newSlidingShare(o.emitter, panes.Share(w), running.Share(w), nil) }
	}
	visible := o.newTables(state.TableConfig{Name: "visible"}, 2)
	return func(w int) share {
		return newSlidingShare(o.emitter, panes.Share(w), running.Share(w), newPlainShare(o.emitter, visible.Share(w), planner.EmitUpdates))
	}
}

// newTables makes a table whose keys end with some integers that have no say in their
// owners.
func (o *Operator) newTables(c state.TableConfig, integers int) *state.Tables {
	workers := len(o.out.Stats.Workers)
	c.Workers, c.Owner = workers, func(key []byte) int {
		return operator.Owner(state.Hash(key[:max(0, len(key)-integers*vector.IntKeyWidth)]), workers)
	}
	t := o.set.NewTables(c)
	o.tables = append(o.tables, t)
	return t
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
	o.route(w, in, in.all)
}

// route sends rows toward their owners. What is w's own is folded in at once,
// while it is in the cache.
func (o *Operator) route(w *operator.Worker, in *input, rows []int32) {
	if o.salter != nil {
		o.own(w, in, o.salter.send(w, in, rows))
	} else {
		o.own(w, in, o.owned.Send(w, in, rows, in.routes))
	}
}

func (o *Operator) own(w *operator.Worker, in *input, rows []int32) {
	if len(rows) == 0 {
		return
	}
	w.Charge(o.out.Stats).RowsIn += int64(len(rows))
	o.folders[w.ID].fold(in, rows, in.keys.opened, func(keys state.Keys, places []int32) (*groups, []int32) {
		return o.shares[w.ID].open(w, keys, places)
	})
}

// Finish implements operator.Operator.
func (o *Operator) Finish(s *operator.Step, p operator.Progress) {
	if !o.at.started && len(o.Keys) == 0 {
		o.openOnlyGroup(s)
	}
	if !o.at.started && len(o.EmptySets) > 0 {
		o.openEmptySets(s)
	}
	o.at.started = true
	rows := o.inputs.takeCount()
	for _, d := range o.dedups {
		d.finish(s)
	}
	if o.salter != nil {
		o.salter.finish(s)
	}
	s.Parallel(rows, func(w *operator.Worker) {
		o.receive(w)
		o.shares[w.ID].settle(w)
	})
	if o.salter != nil {
		o.salter.endStep(rows)
	}
	o.advance(s, p, rows)
}

// receive folds in the rows and partials that other workers have sent.
func (o *Operator) receive(w *operator.Worker) {
	counters, b := w.Charge(o.out.Stats), &o.bundles[w.ID]
	open := func(keys state.Keys, places []int32) (*groups, []int32) { return o.shares[w.ID].open(w, keys, places) }
	o.owned.Receive(w, func(in *input, rows []int32) {
		if len(rows) >= smallParcel {
			o.own(w, in, rows)
			return
		}
		counters.RowsIn += int64(len(rows))
		b.add(in, rows, open)
	})
	merge := func(from *partials, slots []int32) {
		counters.RowsIn += int64(len(slots))
		b.merge(from, slots, open)
	}
	if o.merged.Receive(w, merge); o.salter != nil {
		o.salter.toOwners.Receive(w, merge)
	}
	b.flush(open)
}

// openOnlyGroup makes the one group of an aggregate without keys, which has a row
// even before any input.
func (o *Operator) openOnlyGroup(s *operator.Step) {
	keys := state.HashKeys(vector.EncodeKeys(nil, 1))
	w := s.Workers[operator.Owner(keys.Hashes[0], len(s.Workers))]
	o.shares[w.ID].open(w, keys, []int32{0})
}

// openEmptySets makes the groups of the grouping sets without keys, for good.
func (o *Operator) openEmptySets(s *operator.Step) {
	n, last := len(o.EmptySets), len(o.Keys)-1
	var columns []*vector.Vector
	for _, t := range o.keyTypes[:last] {
		columns = append(columns, vector.Nulls(t, n))
	}
	keys := state.HashKeys(vector.EncodeKeys(append(columns, vector.Of(o.keyTypes[last], o.EmptySets, nil)), n))
	for row, hash := range keys.Hashes {
		w := s.Workers[operator.Owner(hash, len(s.Workers))]
		o.shares[w.ID].(*plainShare).openForGood(w, keys, int32(row))
	}
}

// HotKeys returns the keys that are being salted, the hottest first.
func (o *Operator) HotKeys() []HotKey {
	if o.salter == nil {
		return nil
	}
	return o.salter.hotKeys()
}
