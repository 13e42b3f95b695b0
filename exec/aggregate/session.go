package aggregate

import (
	"slices"
	"sort"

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
//
// A session is keyed by its group and its id, which is the time of one of its rows.
// Sessions only grow and never overlap, so the one that holds an id is the one that
// the session with that id has become part of.
type sessionShare struct {
	emitter
	gap     int64
	arrived *groups

	groups *state.Table
	// lists has each group's sessions in the order of time.
	lists *state.Lists[listing]

	sessions *groups
	details  *state.Column[session]
	// ends is never later than a session's closing or, after that, its expiry. The timer
	// of one that grows is not moved, but set again when it comes due.
	ends *state.Timers
	// starts never comes due. It is there to find the earliest.
	starts *state.Timers
}

type listing struct {
	window.Span
	id int64
}

type session struct {
	window.Span
	shown bool
}

// member is a session of the group in a slot.
type member struct {
	group int32
	listing
}

func newSessionShare(e emitter, groups, sessions *state.Table) *sessionShare {
	s := &sessionShare{
		emitter: e, gap: e.closing.Window.Size, arrived: newGroups(state.NewTable(), e.layout, false),
		groups: groups, sessions: newGroups(sessions, e.layout, false),
	}
	s.lists, s.details = state.NewLists[listing](groups.Slots()), state.NewColumn[session](sessions.Slots())
	s.ends, s.starts = state.NewTimers(sessions.Slots()), state.NewTimers(sessions.Slots())
	return s
}

func (s *sessionShare) open(_ *operator.Worker, keys state.Keys, rows []int32) (*groups, []int32) {
	slots, _ := s.arrived.Open(keys, rows)
	return s.arrived, slots
}

func (s *sessionShare) settle(w *operator.Worker) {
	if s.arrived.Len() == 0 {
		return
	}
	buckets := s.arrived.All()
	joined, merged := s.joinAll(buckets)

	// A bucket goes to the session that it joined, even if that is merged in turn.
	heirs := slices.Clone(merged)
	for i, m := range merged {
		list := s.lists.Get(m.group)
		heirs[i].listing = list[find(list, m.id)]
	}
	slots := s.openSessions(append(append(joined, merged...), heirs...))
	targets, rest := slots[:len(joined)], slots[len(joined):]
	gone := rest[:len(merged)]

	s.setShown(w, slots, false)
	s.sessions.merge(targets, s.arrived, buckets, 1)
	s.sessions.merge(rest[len(merged):], s.sessions, gone, 1)
	for i, slot := range targets {
		span := joined[i].Span // the last for each slot is the whole
		s.details.Values[slot].Span = span
		s.starts.Set(slot, span.First)
		if time, ok := s.ends.At(slot); !ok || time > span.Last+s.gap {
			s.ends.Set(slot, span.Last+s.gap)
		}
	}
	if s.Emit == planner.EmitUpdates {
		for _, slot := range gone {
			s.details.Values[slot].shown = true // so that it never is
		}
		s.setShown(w, targets, true)
	}
	s.sessions.Delete(gone)
	s.arrived.Clear()
}

// joinAll enters buckets in the lists. It returns the session that each bucket made or
// joined, as it was then, and those that have become part of others.
func (s *sessionShare) joinAll(buckets []int32) (joined, merged []member) {
	owners, _ := openAll(s.groups, s.groupKeys(s.arrived.Table, buckets))
	firsts, _ := s.arrived.calls[len(s.Calls)].Result(buckets)
	lasts, _ := s.arrived.calls[len(s.Calls)+1].Result(buckets)
	joined = make([]member, len(buckets))
	for i, first := range firsts.Ints() {
		joined[i], merged = s.join(merged, owners[i], window.Span{First: first, Last: lasts.Ints()[i]})
	}
	return joined, merged
}

// join makes one listing of a span and those of a group that it touches. The first of
// them keeps its id, and the others are added to merged.
func (s *sessionShare) join(merged []member, group int32, span window.Span) (member, []member) {
	list := s.lists.Get(group)
	n := len(list)
	from, to := span.Touching(s.gap, n, func(i int) window.Span { return list[i].Span })
	whole := listing{span, span.First}
	if from < to {
		whole = listing{span.Union(list[from].Span).Union(list[to-1].Span), list[from].id}
		for _, old := range list[from+1 : to] {
			merged = append(merged, member{group, old})
		}
	}
	list = s.lists.Resize(group, max(n, n+1-(to-from)))
	copy(list[from+1:], list[to:n])
	list[from] = whole
	s.lists.Resize(group, n+1-(to-from))
	return member{group, whole}, merged
}

// find returns the place of the listing that holds a time.
func find(list []listing, time int64) int {
	return sort.Search(len(list), func(i int) bool { return list[i].Last >= time })
}

func (s *sessionShare) openSessions(members []member) []int32 {
	keys := vector.MakeBytes(len(members), 3*vector.IntKeyWidth*len(members))
	for _, m := range members {
		keys.Data = vector.AppendIntKey(append(keys.Data, s.groups.Key(m.group)...), m.id)
		keys.EndRow()
	}
	slots, _ := openAll(s.sessions.Table, keys)
	return slots
}

// setShown inserts or retracts those of the sessions that are not yet as they should be.
func (s *sessionShare) setShown(w *operator.Worker, slots []int32, shown bool) {
	var flipped []int32
	for _, slot := range slots {
		if details := &s.details.Values[slot]; details.shown != shown {
			details.shown, flipped = shown, append(flipped, slot)
		}
	}
	weight := int64(-1)
	if shown {
		weight = 1
	}
	s.emit(w, s.sessions.totals, flipped, func(part []int32) []*vector.Vector {
		starts, ends := make([]int64, len(part)), make([]int64, len(part))
		for i, slot := range part {
			span := s.details.Values[slot].Span
			starts[i], ends[i] = span.First, span.Last+s.gap
		}
		return s.windowColumns(s.sessions.Keys(part), starts, ends)
	}, weight)
}

func (*sessionShare) reach(int64) int64 { return window.End }

func (s *sessionShare) close(w *operator.Worker, e *effort) bool {
	watermark := s.at.watermark
	return e.Drain(s.ends, watermark, func(due []int32) {
		var closed, expired []int32
		for _, slot := range due {
			switch end := s.details.Values[slot].Last + s.gap; {
			case end > watermark:
				s.ends.Set(slot, end)
			case end+s.closing.Lateness > watermark:
				closed = append(closed, slot)
				s.ends.Set(slot, end+s.closing.Lateness)
			default:
				closed, expired = append(closed, slot), append(expired, slot)
			}
		}
		s.setShown(w, closed, true)
		s.forget(expired)
	})
}

// forget deletes sessions, and the groups that have no others.
func (s *sessionShare) forget(expired []int32) {
	owners, _ := openAll(s.groups, s.groupKeys(s.sessions.Table, expired))
	// A listing is struck out by an id beyond its span, so that each list is moved up once.
	for i, slot := range expired {
		list := s.lists.Get(owners[i])
		if at := find(list, s.details.Values[slot].First); at < len(list) {
			list[at].id = window.End
		}
	}
	slices.Sort(owners)
	emptied := owners[:0]
	for _, group := range slices.Compact(owners) {
		list := slices.DeleteFunc(s.lists.Get(group), func(l listing) bool { return l.id == window.End })
		if s.lists.Resize(group, len(list)); len(list) == 0 {
			emptied = append(emptied, group)
		}
	}
	s.groups.Delete(emptied)
	s.sessions.Delete(expired)
}
