package join

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// asOf is a join that gives each left row the nearest version of its key. Both sides are
// stored by the times that the inequality compares.
type asOf struct {
	*layout
	planner.Nearest
	// once says that the query runs once, and so need not wait for the left watermark.
	once   bool
	tables [2]*state.Tables
	shares []*asOfShare
	at     *asOfPosition
}

type asOfPosition struct {
	// horizons has the earliest time that each side can still have, as of the last step
	// that answered all that it could. No left row before earliest was left then.
	horizons [2]int64
	earliest int64
}

// asOfShare is one worker's keys.
type asOfShare struct {
	*asOf
	// The timers of rows and versions wait for both watermarks.
	rows, versions *store
	// Looking forward, a row that both have passed may have to wait for its version. Then
	// awaited waits for the right watermark to pass that, and waiting has the row's time.
	awaited, waiting *state.Timers
	padding          []byte

	w           *operator.Worker
	left, right found
}

func newAsOf(n *planner.AsOfJoin, c Config) *asOf {
	m, near := n.Matching()
	start := asOfPosition{[2]int64{window.Beginning, window.Beginning}, window.Beginning}
	o := &asOf{layout: newLayout(m, n.Shape(), near.Times, c), Nearest: near, once: m.Once, at: state.NewValue(c.State, "position", start)}
	for which, s := range o.sides {
		s.order, s.dropsLate, o.tables[which] = byTime, s.isEventTime(), o.newTables(s.which)
	}
	for worker := range o.workers() {
		sh := &asOfShare{
			asOf: o, padding: o.sides[planner.Right].nullRow(),
			rows:     newStore(o.tables[planner.Left].Share(worker)).withTimers(0),
			versions: newStore(o.tables[planner.Right].Share(worker)).withTimers(0),
		}
		if slots := sh.rows.table.Slots(); o.Forward {
			sh.awaited, sh.waiting = state.NewTimers(slots), state.NewTimers(slots)
		}
		o.shares = append(o.shares, sh)
	}
	return o
}

func (o *asOf) push(w *operator.Worker, which planner.Side, b *vector.Batch) {
	o.sides[which].push(w, b, routing|encoding)
}

func (*asOf) isBehind() bool { return false }

func (o *asOf) finish(s *operator.Step, p [2]operator.Progress) operator.Progress {
	var horizons [2]int64
	for which, side := range o.sides {
		horizons[which] = max(o.at.horizons[which], window.Shift(side.horizon(p[which]), o.Offsets[which]))
	}
	left, rows := o.sides[planner.Left].take()
	right, versions := o.sides[planner.Right].take()
	done := make([]bool, len(o.shares))
	s.Parallel(rows+versions, func(w *operator.Worker) {
		sh := o.shares[w.ID]
		sh.w = w
		w.Charge(o.Stats)
		sh.addRows(left)
		sh.addVersions(right)
		done[w.ID] = sh.advance(horizons)
	})
	if slices.Contains(done, false) {
		s.Pause()
	} else {
		o.reach(horizons)
	}
	return o.progress([2]int64{o.at.earliest}, o.at.earliest == window.End)
}

// reach follows the answering of all that the horizons allow.
func (o *asOf) reach(horizons [2]int64) {
	earliest := min(horizons[planner.Left], horizons[planner.Right])
	if earliest == window.End && o.at.earliest != window.End {
		o.tables[planner.Right].Clear()
	}
	for i := 0; o.Forward && i < len(o.shares); i++ {
		if time, ok := o.shares[i].waiting.NextBy(earliest); ok {
			earliest = time
		}
	}
	*o.at = asOfPosition{horizons, earliest}
}

func (sh *asOfShare) addRows(inputs []*input) {
	for _, in := range inputs {
		var timed, timeless []int32
		for _, row := range in.owned[sh.w.ID] {
			if in.time().IsNull(int(row)) {
				timeless = append(timeless, row)
			} else if sh.kind == planner.LeftJoin || in.matchable.Get(int(row)) {
				timed = append(timed, row)
			}
		}
		if sh.rows.add(in, timed, nil); len(timeless) > 0 && sh.kind == planner.LeftJoin {
			sh.Emit(sh.w, sh.alone(planner.Left, sh.sides[planner.Left].gather(in, timeless), false).Pick(sh.shown))
		}
	}
}

func (sh *asOfShare) addVersions(inputs []*input) {
	for _, in := range inputs {
		rows := piece{in: in, rows: in.owned[sh.w.ID]}.matchable()
		if sh.versions.add(in, rows, nil); !sh.Forward {
			continue
		}
		for i, slot := range sh.rows.table.Find(in.keys, rows) {
			if slot < 0 {
				continue
			}
			if awaited, ok := sh.awaited.At(slot); ok && in.times[rows[i]] < awaited {
				sh.rows.table.Touch([]int32{slot})
				sh.awaited.Set(slot, in.times[rows[i]])
			}
		}
	}
}

// advance answers what the horizons allow, and then drops the versions that no row can
// want. It returns false if it left some of that for the next step.
func (sh *asOfShare) advance(horizons [2]int64) bool {
	right := window.Shift(horizons[planner.Right], -1)
	both, effort := min(right, window.Shift(horizons[planner.Left], -1)), sh.set.Effort(len(sh.shares))
	passed := both
	if sh.once {
		passed = right
	}
	answer := func(due []int32) { sh.answer(due, passed, right) }
	return drain(sh.rows.timers, passed, &effort, answer) &&
		(!sh.Forward || drain(sh.awaited, right, &effort, answer)) &&
		(both == window.End || drain(sh.versions.timers, both, &effort, func(due []int32) { sh.dropVersions(due, both) }))
}

// answer takes the entries' rows up to a time, as far as versions up to another settle them.
func (sh *asOfShare) answer(due []int32, passed, settled int64) {
	entries := sh.versions.table.Find(state.HashKeys(sh.rows.table.Keys(due)), vector.Sequence(len(due)))
	for i, slot := range due {
		if sh.Forward {
			sh.awaited.Cancel(slot)
			sh.waiting.Cancel(slot)
		}
		sh.rows.removeWhile(slot, func(row []byte, count int64) bool {
			time := timeOf(row)
			if time > passed {
				sh.rows.timers.Set(slot, time)
				return false
			}
			version, at := sh.nearest(entries[i], time)
			if sh.Forward && at > settled {
				sh.awaited.Set(slot, at)
				sh.waiting.Set(slot, time)
				return false
			}
			sh.show(row, count, version)
			return true
		})
	}
	sh.rows.sweep()
	sh.flush()
}

// nearest returns the version for a time, and its own time. That is window.End if there is
// none. Of versions with one time, the order of their values decides.
func (sh *asOfShare) nearest(slot int32, time int64) (version []byte, at int64) {
	toward, step := state.Least, int64(-1)
	if sh.Forward {
		toward, step = state.Greatest, 1
	}
	if sh.Strict {
		time = window.Shift(time, step)
	}
	if slot >= 0 {
		var prefix [vector.IntKeyWidth]byte
		if version, ok := sh.versions.rows.Seek(slot, vector.AppendIntKey(prefix[:0], time), toward); ok {
			return version, timeOf(version)
		}
	}
	return nil, window.End
}

func (sh *asOfShare) show(row []byte, count int64, version []byte) {
	if version == nil && sh.kind == planner.InnerJoin {
		return
	}
	if version == nil {
		version = sh.padding
	}
	sh.left.add(row, count)
	if sh.right.add(version, 1); sh.left.len() >= sh.w.VectorRows {
		sh.flush()
	}
}

func (sh *asOfShare) flush() {
	if sh.left.len() > 0 {
		sh.Emit(sh.w, sh.pair(planner.Left, sh.left.batch(sh.sides[planner.Left]), sh.right.batch(sh.sides[planner.Right])).Pick(sh.shown))
		sh.left.reset()
		sh.right.reset()
	}
}

// dropVersions drops the entries' versions up to a time, but for the one that is in force then.
func (sh *asOfShare) dropVersions(due []int32, passed int64) {
	if sh.Forward {
		sh.versions.expire(due, passed, nil)
		return
	}
	for _, slot := range due {
		old := 0
		sh.versions.rows.Scan(slot, nil, state.Greatest, func(row []byte, _ int64) bool {
			if timeOf(row) > passed {
				sh.versions.timers.Set(slot, timeOf(row))
				return false
			}
			old++
			return true
		})
		sh.versions.removeWhile(slot, func([]byte, int64) bool {
			old--
			return old > 0
		})
	}
}
