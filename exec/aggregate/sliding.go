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
//
// Closing window k has three phases: panes enter, running totals are shown, panes leave.
// Each is driven by timers, whose times are the numbers of windows. So the timers alone
// say how far each group has come, and closing can stop anywhere and go on with other
// workers.
type slidingShare struct {
	emitter
	grid *window.Grid
	// arrived holds the panes of the current step.
	arrived        *groups
	panes          *groups
	enters, leaves *state.Timers
	running        *groups
	// shows has each running total's next window.
	shows *state.Timers
	// visible has a group for each window that is shown and can still change. It is
	// nil if none can.
	visible *plainShare
}

func newSlidingShare(e emitter, panes, running *state.Table, visible *plainShare) *slidingShare {
	s := &slidingShare{
		emitter: e,
		grid:    window.NewGrid(e.closing.Window.Spec),
		arrived: newGroups(state.NewTable(), e.layout, e.retracts),
		panes:   newGroups(panes, e.layout, e.retracts),
		running: newGroups(running, e.layout, true),
		visible: visible,
	}
	s.enters, s.leaves = state.NewTimers(panes.Slots()), state.NewTimers(panes.Slots())
	s.shows = state.NewTimers(running.Slots())
	return s
}

// firstHidden returns the first window that new rows reach through a pane.
func (s *slidingShare) firstHidden() int64 {
	if s.Emit == planner.EmitUpdates {
		return window.End
	}
	return s.grid.FirstOpen(s.at.watermark)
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
	late, early, next := newMoves(0), newMoves(s.arrived.Len()), s.firstHidden()
	for _, slot := range s.arrived.All() {
		key := s.arrived.Key(slot)
		first, last := windowsOf(key)
		for k := first; k <= last && k < next && s.visible != nil; k++ {
			if !s.grid.Exists(k) {
				continue
			}
			start, end := s.grid.Bounds(k)
			if late.add(slot, s.groupOf(key), start, end); len(late.from) == w.VectorRows {
				s.addToVisible(w, s.arrived, late)
				late = newMoves(w.VectorRows)
			}
		}
		if last >= next {
			early.add(slot, s.groupOf(key), max(first, next), last)
		}
	}
	s.addToVisible(w, s.arrived, late)
	slots, added := openAll(s.panes.Table, early.keys)
	s.panes.merge(slots, s.arrived, early.from, 1)
	s.enters.SetEach(added, func(slot int32) int64 {
		first, _ := windowsOf(s.panes.Key(slot))
		return first
	})
	if s.arrived.Clear(); s.visible != nil {
		s.visible.settle(w)
	}
}

// moves lists slots of one table, each with its key in another.
type moves struct {
	from []int32
	keys vector.Bytes
}

// newMoves has room for about n.
func newMoves(n int) *moves {
	return &moves{make([]int32, 0, n), vector.MakeBytes(n, 3*vector.IntKeyWidth*n)}
}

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

// upcoming returns the earliest phase of a window up to limit, as its timers and the
// window's number. The timers are nil if there is none.
func (s *slidingShare) upcoming(limit int64) (phase *state.Timers, k int64) {
	for _, timers := range [...]*state.Timers{s.leaves, s.shows, s.enters} {
		if next, ok := timers.NextBy(limit); ok {
			phase, limit = timers, next
		}
	}
	return phase, limit
}

func (s *slidingShare) reach(n int64) int64 {
	phase, k := s.upcoming(window.End)
	if phase == nil {
		return window.End
	}
	_, end := s.grid.Bounds(k + n - 1)
	return end
}

func (s *slidingShare) close(w *operator.Worker, e *effort) bool {
	last := window.Shift(s.grid.FirstOpen(s.at.watermark), -1)
	for phase, k := s.upcoming(last); phase != nil; phase, k = s.upcoming(last) {
		if e.IsSpent() {
			return false
		}
		due := phase.Due(k)
		switch e.Effort -= state.Effort(len(due)); phase {
		case s.enters:
			s.enter(due, k)
		case s.shows:
			e.shown += int64(len(due))
			s.show(w, due, k)
		default:
			s.leave(due, k)
		}
	}
	return s.visible == nil || s.visible.close(w, e)
}

func (s *slidingShare) enter(panes []int32, k int64) {
	s.addToRunning(panes, 1, k)
	s.leaves.SetEach(panes, func(pane int32) int64 { return trailingInt(s.panes.Key(pane)) })
}

func (s *slidingShare) leave(panes []int32, k int64) {
	touched := s.addToRunning(panes, -1, k+1)
	s.running.Delete(slices.DeleteFunc(touched, func(slot int32) bool { return !s.running.isEmpty(slot) }))
	s.panes.Delete(panes)
}

// addToRunning adds or subtracts panes from window k on, and returns their groups.
func (s *slidingShare) addToRunning(panes []int32, sign, k int64) []int32 {
	// A pane whose rows were all retracted may outlive its group.
	panes = slices.DeleteFunc(slices.Clone(panes), s.panes.isEmpty)
	slots, added := openAll(s.running.Table, s.groupKeys(s.panes.Table, panes))
	s.running.merge(slots, s.panes, panes, sign)
	s.shows.SetAll(added, k)
	return slots
}

// show emits running totals as window k.
func (s *slidingShare) show(w *operator.Worker, slots []int32, k int64) {
	if s.shows.SetAll(slots, k+1); !s.grid.Exists(k) {
		return
	}
	start, end := s.grid.Bounds(k)
	if s.visible == nil {
		s.emit(w, s.running.totals, slots, func(part []int32) []*vector.Vector {
			return s.windowColumns(s.running.Keys(part), vector.Filled(len(part), start), vector.Filled(len(part), end))
		}, 1)
		return
	}
	shown := newMoves(len(slots))
	for _, slot := range slots {
		shown.add(slot, s.running.Key(slot), start, end)
	}
	s.addToVisible(w, s.running, shown)
	s.visible.settle(w)
}
