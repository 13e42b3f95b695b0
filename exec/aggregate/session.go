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

// member is a time in one of a group's sessions.
type member struct {
	group int32
	time  int64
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

	// One Open finds where each bucket goes, where each merged session goes, and those.
	n := len(joined) + len(merged)
	keys, spans := vector.MakeBytes(n+len(merged), 3*vector.IntKeyWidth*n), make([]window.Span, n)
	for i, m := range append(joined, merged...) {
		list := s.lists.Get(m.group)
		holder := list[find(list, m.time)]
		spans[i] = holder.Span
		s.appendSessionKey(&keys, m.group, holder.id)
	}
	for _, m := range merged {
		s.appendSessionKey(&keys, m.group, m.time)
	}
	slots, _ := openAll(s.sessions.Table, keys)
	targets, heirs, gone := slots[:len(buckets)], slots[len(buckets):n], slots[n:]

	s.setShown(w, slots, false)
	s.sessions.merge(heirs, s.sessions, gone, 1)
	s.sessions.merge(targets, s.arrived, buckets, 1)
	for i, slot := range targets {
		s.details.Values[slot].Span = spans[i]
		s.starts.Set(slot, spans[i].First)
		if time, ok := s.ends.At(slot); !ok || time > spans[i].Last+s.gap {
			s.ends.Set(slot, spans[i].Last+s.gap)
		}
	}
	s.sessions.Delete(gone)
	s.arrived.Clear()
	if s.Emit == planner.EmitUpdates {
		s.setShown(w, targets, true)
	}
}

// joinAll enters buckets in the lists. It returns a time in each bucket, and the ids of
// the sessions that have become part of others.
func (s *sessionShare) joinAll(buckets []int32) (joined, merged []member) {
	keys := vector.MakeBytes(len(buckets), 0)
	for _, bucket := range buckets {
		keys.Append(s.groupOf(s.arrived.Key(bucket)))
	}
	owners, _ := openAll(s.groups, keys)
	firsts, _ := s.arrived.calls[len(s.Calls)].Result(buckets)
	lasts, _ := s.arrived.calls[len(s.Calls)+1].Result(buckets)
	joined = make([]member, len(buckets))
	for i, first := range firsts.Ints() {
		joined[i] = member{owners[i], first}
		merged = s.join(merged, owners[i], window.Span{First: first, Last: lasts.Ints()[i]})
	}
	return joined, merged
}

// join makes one listing of a span and those of a group that it touches. The first of
// them keeps its id, and the others are added to merged.
func (s *sessionShare) join(merged []member, group int32, span window.Span) []member {
	list := s.lists.Get(group)
	n := len(list)
	from, to := span.Touching(s.gap, n, func(i int) window.Span { return list[i].Span })
	whole := listing{span, span.First}
	if from < to {
		whole = listing{span.Union(list[from].Span).Union(list[to-1].Span), list[from].id}
		for _, old := range list[from+1 : to] {
			merged = append(merged, member{group, old.id})
		}
	}
	list = s.lists.Resize(group, max(n, n+1-(to-from)))
	copy(list[from+1:], list[to:n])
	list[from] = whole
	s.lists.Resize(group, n+1-(to-from))
	return merged
}

// find returns the place of the listing that holds a time.
func find(list []listing, time int64) int {
	return sort.Search(len(list), func(i int) bool { return list[i].Last >= time })
}

func (s *sessionShare) appendSessionKey(keys *vector.Bytes, group int32, id int64) {
	keys.Data = vector.AppendIntKey(append(keys.Data, s.groups.Key(group)...), id)
	keys.EndRow()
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
	s.emit(w, s.sessions.totals, flipped, func(part []int32) vector.Bytes {
		keys := vector.MakeBytes(len(part), 4*vector.IntKeyWidth*len(part))
		for _, slot := range part {
			span := s.details.Values[slot].Span
			appendKey(&keys, s.groupOf(s.sessions.Key(slot)), span.First, span.Last+s.gap)
		}
		return keys
	}, weight)
}

func (*sessionShare) reach(int64) int64 { return window.End }

func (s *sessionShare) close(w *operator.Worker, e *effort) bool {
	watermark := s.at.watermark
	return e.drain(s.ends, watermark, func(due []int32) {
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
	keys := vector.MakeBytes(len(expired), 0)
	for _, slot := range expired {
		keys.Append(s.groupOf(s.sessions.Key(slot)))
	}
	owners, _ := openAll(s.groups, keys)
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
