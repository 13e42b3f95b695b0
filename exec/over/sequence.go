package over

import (
	"bytes"
	"sort"

	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
)

// span is the positions in [from, to). It is stored.
type span struct{ from, to int64 }

func (s span) len() int64 { return max(0, s.to-s.from) }

func (s span) has(position int64) bool { return s.from <= position && position < s.to }

func (s span) within(o span) span { return span{max(s.from, o.from), min(s.to, o.to)} }

// list is keys in order, by position. They are in a multiset, or else all at hand.
type list struct {
	sets *state.Multisets
	slot int32
	// dropped keys, which nothing reads any more, came after the first head. They keep their
	// positions.
	head, dropped int64
	len           int64
	// near has the keys from position nearFrom on, which are quicker to reach.
	near     [][]byte
	nearFrom int64
}

// open makes l the list of a set, until that changes.
func (l *list) open(sets *state.Multisets, slot int32, head, dropped int64) {
	*l = list{sets: sets, slot: slot, head: head, dropped: dropped, len: dropped + sets.Total(slot), near: l.near[:0]}
}

// approach brings the keys at some positions near.
func (l *list) approach(s span) {
	if l.sets == nil {
		return
	}
	if s = s.within(span{0, l.len}); l.dropped > 0 {
		s.from = max(s.from, l.head+l.dropped)
	}
	if l.near, l.nearFrom = l.near[:0], s.from; s.len() == 0 {
		return
	}
	first, at, _ := l.sets.Select(l.slot, s.from-l.dropped)
	at += l.dropped
	l.sets.Scan(l.slot, first, state.Greatest, func(key []byte, count int64) bool {
		for range s.within(span{at, at + count}).len() {
			l.near = append(l.near, key)
		}
		at += count
		return at < s.to
	})
}

func (l *list) at(position int64) []byte {
	if i := position - l.nearFrom; uint64(i) < uint64(len(l.near)) {
		return l.near[i]
	}
	if position >= l.head {
		position -= l.dropped
	}
	key, _, _ := l.sets.Select(l.slot, position)
	return key
}

// search is state.Multisets.Rank. It is quickest when the answer is close to a guess.
func (l *list) search(prefix []byte, end state.End, guess int64) int64 {
	n := int64(len(l.near))
	i := gallop(span{0, n}, guess-l.nearFrom, func(i int64) bool {
		key := l.near[i]
		return bytes.Compare(key[:min(len(key), len(prefix))], prefix) >= int(end)
	})
	if position := l.nearFrom + i; (i > 0 || position == 0) && (i < n || position == l.len) {
		return position
	}
	position := l.sets.Rank(l.slot, prefix, end)
	if l.dropped > 0 {
		position = max(position, l.head) + l.dropped
	}
	return position
}

// gallop returns the first of some positions that has been reached, or their end. All after
// that one must have been too. It takes the logarithm of the distance from a guess.
func gallop(s span, guess int64, reached func(int64) bool) int64 {
	guess = min(max(guess, s.from), s.to-1)
	for step := int64(1); s.has(guess); step *= 2 {
		if reached(guess) {
			s.to, guess = guess, guess-step
		} else {
			s.from, guess = guess+1, guess+step
		}
	}
	return s.from + int64(sort.Search(int(s.len()), func(i int) bool { return reached(s.from + int64(i)) }))
}

// sequence is one partition.
type sequence struct {
	slot int32
	// rows has the elements. Where groups of peers are counted, groups has their sort keys.
	rows, groups list

	// peers is the last group that was asked for, and group its number or -1.
	peers span
	group int64
}

// hold makes s a partition whose rows are all given.
func (s *sequence) hold(slot int32, rows []partition.Row, numbersGroups bool) {
	*s = sequence{slot: slot, rows: list{near: s.rows.near[:0]}, groups: list{near: s.groups.near[:0]}}
	for i, row := range rows {
		for range row.Weight {
			s.rows.near = append(s.rows.near, row.Key)
		}
		if key := partition.SortKey(row.Key); numbersGroups && (i == 0 || !bytes.HasPrefix(rows[i-1].Key, key)) {
			s.groups.near = append(s.groups.near, key)
		}
	}
	s.rows.len, s.groups.len = int64(len(s.rows.near)), int64(len(s.groups.near))
}

// peersOf returns the positions of the rows that tie with one.
func (s *sequence) peersOf(position int64) span {
	if s.peers.has(position) {
		return s.peers
	}
	key, from := partition.SortKey(s.rows.at(position)), position
	if position != s.peers.to || s.peers.len() == 0 {
		from, s.group = s.rows.search(key, state.Least, position), -1
	} else if s.group >= 0 {
		s.group++
	}
	s.peers = span{from, s.rows.search(key, state.Greatest, position)}
	return s.peers
}

// groupOf returns how many groups of peers come before a row's.
func (s *sequence) groupOf(position int64) int64 {
	if s.peersOf(position); s.group < 0 {
		s.group = s.groups.search(partition.SortKey(s.rows.at(position)), state.Least, 0)
	}
	return s.group
}

// startOfGroup returns the position of a group's first row. There need not be such a group.
func (s *sequence) startOfGroup(group, guess int64) int64 {
	switch {
	case group <= 0:
		return 0
	case group >= s.groups.len:
		return s.rows.len
	}
	return s.rows.search(s.groups.at(max(group, s.groups.dropped)), state.Least, guess)
}

// release lets go of the keys that were near, which would keep their arena alive.
func (s *sequence) release() {
	s.rows.near, s.groups.near = nil, nil
}
