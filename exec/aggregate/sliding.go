package aggregate

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// slidingShare holds the groups of HOP and CUMULATE.
//
// Rows of a group that are in the same windows make a pane, keyed by the numbers
// of the first and last. A pane is added to the group's running total when its
// first window closes, and subtracted after its last. So the work for a row, a pane
// and an output row each stays the same however many windows overlap.
type slidingShare struct {
	emitter
	grid *window.Grid
	// arrived holds the panes of the current step.
	arrived        *groups
	panes          *groups
	enters, leaves *state.Timers
	running        *groups
	// next is the first window that has not been taken from the running totals.
	next int64
	// visible has a group for each window that is shown and can still change. It is
	// nil if none can.
	visible *plainShare
}

func newSlidingShare(e emitter) *slidingShare {
	s := &slidingShare{
		emitter: e,
		grid:    window.NewGrid(e.closing.Window.Spec),
		arrived: newGroups(e.layout, e.retracts),
		panes:   newGroups(e.layout, e.retracts),
		running: newGroups(e.layout, true),
		next:    window.Beginning,
	}
	s.enters, s.leaves = state.NewTimers(s.panes.Slots()), state.NewTimers(s.panes.Slots())
	if e.Emit == planner.EmitUpdates {
		s.next = window.End
	}
	if e.Emit == planner.EmitUpdates || e.closing.Lateness > 0 {
		s.visible = newPlainShare(e, planner.EmitUpdates, e.retracts)
	}
	return s
}

func (s *slidingShare) open(_ *operator.Worker, keys state.Keys, rows []int32) (*groups, []int32) {
	slots, _ := s.arrived.Open(keys, rows)
	return s.arrived, slots
}

// windowsOf returns the first and last window of a pane.
func windowsOf(key []byte) (first, last int64) {
	return trailingInt(key[:len(key)-vector.IntKeyWidth]), trailingInt(key)
}

// settle adds the step's panes to the windows that are visible, one by one, and
// keeps them for the rest.
func (s *slidingShare) settle(w *operator.Worker) {
	if s.arrived.Len() == 0 {
		return
	}
	late, early := newMoves(), newMoves()
	for _, slot := range s.arrived.All() {
		key := s.arrived.Key(slot)
		first, last := windowsOf(key)
		for k := first; k <= last && k < s.next && s.visible != nil; k++ {
			if !s.grid.Exists(k) {
				continue
			}
			start, end := s.grid.Bounds(k)
			if late.add(slot, s.groupOf(key), start, end); len(late.from) == w.VectorRows {
				s.addToVisible(w, s.arrived, late)
				late = newMoves()
			}
		}
		if last >= s.next {
			early.add(slot, s.groupOf(key), max(first, s.next), last)
		}
	}
	s.addToVisible(w, s.arrived, late)
	slots, added := openAll(s.panes.Table, early.keys)
	s.panes.merge(slots, s.arrived, early.from, 1)
	for _, slot := range added {
		first, _ := windowsOf(s.panes.Key(slot))
		s.enters.Set(slot, first)
	}
	s.arrived.Clear()
}

// moves lists slots of one table, each with its key in another.
type moves struct {
	from []int32
	keys vector.Bytes
}

func newMoves() *moves { return &moves{keys: vector.MakeBytes(0, 0)} }

func (m *moves) add(slot int32, group []byte, a, b int64) {
	m.from = append(m.from, slot)
	appendKey(&m.keys, group, a, b)
}

func (s *slidingShare) addToVisible(w *operator.Worker, from *groups, m *moves) {
	if len(m.from) > 0 {
		g, slots := s.visible.open(w, state.HashKeys(m.keys), vector.Sequence(len(m.from)))
		g.merge(slots, from, m.from, 1)
	}
}

// upcoming returns the next window that has rows.
func (s *slidingShare) upcoming() (int64, bool) {
	if _, entered := s.leaves.Next(); entered {
		return s.next, true
	}
	return s.enters.Next()
}

func (s *slidingShare) reach(n int64) int64 {
	k, ok := s.upcoming()
	if !ok {
		return window.End
	}
	_, end := s.grid.Bounds(k + n - 1)
	return end
}

func (s *slidingShare) close(w *operator.Worker, watermark int64) {
	open := s.grid.FirstOpen(watermark)
	for k, ok := s.upcoming(); ok && k < open; k, ok = s.upcoming() {
		entering := s.enters.Due(k)
		s.addToRunning(entering, 1)
		for _, pane := range entering {
			s.leaves.Set(pane, trailingInt(s.panes.Key(pane)))
		}
		s.closeWindow(w, k)
		leaving := s.leaves.Due(k)
		touched := s.addToRunning(leaving, -1)
		s.running.Delete(slices.DeleteFunc(touched, func(slot int32) bool { return !s.running.isEmpty(slot) }))
		s.panes.Delete(leaving)
		s.next = k + 1
	}
	if s.next = max(s.next, open); s.visible != nil {
		s.visible.close(w, watermark)
	}
}

// addToRunning adds or subtracts panes, and returns their groups.
func (s *slidingShare) addToRunning(panes []int32, sign int64) []int32 {
	// A pane whose rows were all retracted may outlive its group.
	panes = slices.DeleteFunc(slices.Clone(panes), s.panes.isEmpty)
	keys := vector.MakeBytes(len(panes), 0)
	for _, pane := range panes {
		keys.Append(s.groupOf(s.panes.Key(pane)))
	}
	slots, _ := openAll(s.running.Table, keys)
	s.running.merge(slots, s.panes, panes, sign)
	return slots
}

// closeWindow shows the running totals as window k.
func (s *slidingShare) closeWindow(w *operator.Worker, k int64) {
	if !s.grid.Exists(k) {
		return
	}
	start, end := s.grid.Bounds(k)
	keysOf := func(slots []int32) vector.Bytes {
		keys := vector.MakeBytes(len(slots), 4*vector.IntKeyWidth*len(slots))
		for _, slot := range slots {
			appendKey(&keys, s.running.Key(slot), start, end)
		}
		return keys
	}
	if all := s.running.All(); s.visible == nil {
		s.emit(w, s.running.totals, all, keysOf, 1)
	} else {
		s.addToVisible(w, s.running, &moves{all, keysOf(all)})
	}
}

func (s *slidingShare) size() (rows, bytes int) {
	if s.visible != nil {
		rows, bytes = s.visible.size()
	}
	return rows + s.panes.Len() + s.running.Len(), bytes + s.panes.Size() + s.running.Size()
}
