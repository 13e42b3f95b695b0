package aggregate

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// sessionShare holds the groups of SESSION.
//
// A step's rows are first gathered by group and by buckets of time one gap long,
// within which all rows belong together. Each bucket then joins or bridges the
// group's sessions.
type sessionShare struct {
	emitter
	gap     int64
	arrived *groups

	groups *state.Table
	// lists has each group's sessions in the order of time.
	lists *state.Lists[int32]

	slots    state.Slots
	sessions *state.Column[session]
	totals   totals
	// timers has every session. One that grows is not moved, but set again when it
	// comes due.
	timers *state.Timers

	// starts has the start of every session, among starts that are out of date.
	starts state.Heap
}

type session struct {
	window.Span
	group int32
	// into is the session that this one is part of: itself, until it is merged.
	into  int32
	shown bool
	// inUse tells a session from a free slot.
	inUse bool
}

func newSessionShare(e emitter) *sessionShare {
	s := &sessionShare{
		emitter: e, gap: e.closing.Window.Size, arrived: newGroups(e.layout, false), groups: state.NewTable(),
	}
	s.lists = state.NewLists[int32](s.groups.Slots())
	s.sessions, s.timers = state.NewColumn[session](&s.slots), state.NewTimers(&s.slots)
	s.totals = newTotals(&s.slots, e.layout, false)
	return s
}

func (s *sessionShare) at(slot int32) *session { return &s.sessions.Values[slot] }

func (s *sessionShare) open(_ *operator.Worker, keys state.Keys, rows []int32) (*groups, []int32) {
	slots, _ := s.arrived.Open(keys, rows)
	return s.arrived, slots
}

// joining is what a step's buckets do to the sessions.
type joining struct {
	// stale lists the shown sessions that change, with the keys that they had.
	stale *moves
	// merged lists the sessions that have become part of others.
	merged []int32
}

func (s *sessionShare) settle(w *operator.Worker) {
	if s.arrived.Len() == 0 {
		return
	}
	buckets := s.arrived.All()
	keys := vector.MakeBytes(len(buckets), 0)
	for _, bucket := range buckets {
		keys.Append(s.groupOf(s.arrived.Key(bucket)))
	}
	owners, _ := openAll(s.groups, keys)
	firsts, _ := s.arrived.calls[len(s.Calls)].Result(buckets)
	lasts, _ := s.arrived.calls[len(s.Calls)+1].Result(buckets)
	j, targets := &joining{stale: newMoves()}, make([]int32, len(buckets))
	for i, first := range firsts.Ints() {
		targets[i] = s.join(j, owners[i], window.Span{First: first, Last: lasts.Ints()[i]})
	}

	emitted := 0
	s.emit(w, s.totals, j.stale.from, func(part []int32) vector.Bytes {
		emitted += len(part)
		return vector.Bytes{Offsets: j.stale.keys.Offsets[emitted-len(part) : emitted+1], Data: j.stale.keys.Data}
	}, -1)
	s.totals.mergeTotals(s.survivors(j.merged), s.totals, j.merged, 1)
	targets = s.survivors(targets)
	s.totals.mergeTotals(targets, s.arrived.totals, buckets, 1)
	s.arrived.Clear()
	if s.Emit == planner.EmitUpdates {
		s.show(w, targets)
	}
}

// join merges a span with the sessions of a group that it touches, and returns the
// session that holds them all.
func (s *sessionShare) join(j *joining, group int32, span window.Span) int32 {
	list := s.lists.Get(group)
	from, to := span.Touching(s.gap, len(list), func(i int) window.Span { return s.at(list[i]).Span })
	target := int32(-1)
	for _, slot := range list[from:to] {
		old := s.at(slot)
		// The timer of a session that has closed is too late to close it again.
		if target < 0 && (!old.shown || s.Emit == planner.EmitUpdates) {
			target = slot
		}
		if old.shown {
			j.stale.add(slot, s.groups.Key(group), old.First, old.Last+s.gap)
		}
		old.shown, span = false, span.Union(old.Span)
	}
	if target < 0 {
		target = s.slots.New()
		s.timers.Set(target, span.Last+s.gap)
	}
	if old := s.at(target); !old.inUse || old.First != span.First {
		s.starts.Push(state.Timed{Time: span.First, Slot: target})
	}
	*s.at(target) = session{Span: span, group: group, into: target, inUse: true}
	for _, slot := range list[from:to] {
		if slot != target {
			s.at(slot).into, j.merged = target, append(j.merged, slot)
		}
	}
	s.splice(group, from, to, target)
	return target
}

// splice puts one session in the place of [from, to) in a group's list.
func (s *sessionShare) splice(group int32, from, to int, slot int32) {
	n := len(s.lists.Get(group))
	list := s.lists.Resize(group, max(n, n+1-(to-from)))
	copy(list[from+1:], list[to:n])
	list[from] = slot
	s.lists.Resize(group, n+1-(to-from))
}

// survivors returns the sessions that slots have ended up in.
func (s *sessionShare) survivors(slots []int32) []int32 {
	out := slices.Clone(slots)
	for i, slot := range out {
		for ; s.at(slot).into != slot; slot = s.at(slot).into {
			s.at(slot).into = s.at(s.at(slot).into).into
		}
		out[i] = slot
	}
	return out
}

// show inserts those of the sessions that are not shown yet.
func (s *sessionShare) show(w *operator.Worker, slots []int32) {
	var fresh []int32
	for _, slot := range slots {
		if !s.at(slot).shown {
			s.at(slot).shown, fresh = true, append(fresh, slot)
		}
	}
	s.emit(w, s.totals, fresh, func(part []int32) vector.Bytes {
		keys := vector.MakeBytes(len(part), 4*vector.IntKeyWidth*len(part))
		for _, slot := range part {
			appendKey(&keys, s.groups.Key(s.at(slot).group), s.at(slot).First, s.at(slot).Last+s.gap)
		}
		return keys
	}, 1)
}

func (*sessionShare) reach(int64) int64 { return window.End }

func (s *sessionShare) close(w *operator.Worker, watermark int64) {
	var closed, expired, merged []int32
	for _, slot := range s.timers.Due(watermark) {
		switch end := s.at(slot).Last + s.gap; {
		case s.at(slot).into != slot:
			merged = append(merged, slot)
		case end > watermark:
			s.timers.Set(slot, end)
		case end+s.closing.Lateness > watermark:
			closed = append(closed, slot)
			s.timers.Set(slot, end+s.closing.Lateness)
		default:
			closed, expired = append(closed, slot), append(expired, slot)
		}
	}
	s.show(w, closed)
	s.forget(expired)
	s.slots.Free(append(expired, merged...))
	s.tidyStarts()
}

// forget takes sessions, which are the earliest of their groups, off the lists.
func (s *sessionShare) forget(expired []int32) {
	for _, slot := range expired {
		s.at(slot).into = -1
	}
	var emptied []int32
	for _, slot := range expired {
		group := s.at(slot).group
		list, gone := s.lists.Get(group), 0
		for gone < len(list) && s.at(list[gone]).into < 0 {
			gone++
		}
		if gone > 0 {
			if len(s.lists.Resize(group, copy(list, list[gone:]))) == 0 {
				emptied = append(emptied, group)
			}
		}
	}
	s.groups.Delete(emptied)
}

// tidyStarts leaves a start that is up to date on top, and few that are not below.
func (s *sessionShare) tidyStarts() {
	isCurrent := func(start state.Timed) bool {
		return s.at(start.Slot).inUse && s.at(start.Slot).into == start.Slot && s.at(start.Slot).First == start.Time
	}
	if all := s.starts; s.slots.Len() == 0 {
		s.starts = nil
	} else if len(all) > 2*s.slots.Len() {
		s.starts = nil
		for _, start := range all {
			if isCurrent(start) {
				s.starts.Push(start)
			}
		}
	}
	for len(s.starts) > 0 && !isCurrent(s.starts[0]) {
		s.starts.Pop()
	}
}

func (s *sessionShare) earliestStart() int64 {
	if len(s.starts) == 0 {
		return window.End
	}
	return s.starts[0].Time
}

func (s *sessionShare) size() (rows, bytes int) {
	return s.slots.Len(), s.slots.Size() + s.groups.Size()
}
