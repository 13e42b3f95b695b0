package pattern

import (
	"slices"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/window"
)

// partitions is what a share remembers of those that have partial matches, or rows that PREV
// may want.
type partitions struct {
	table *state.Table
	// rows has the keys of a partition's rows, from the earliest that is still needed.
	rows *state.Lists[byte]
	// words has the number of those and the length of each, the head, and then each attempt
	// from there on that may yet lead to something:
	//
	//	its row and its verdict
	//	if the verdict has a path, the end and the runs of that
	//	the number of its threads, and the state and the runs of each
	//
	// Runs are their number and then, from the first on, a variable and a first row for each.
	// Rows are counted from the first that is stored.
	words *state.Lists[int32]
	// expiry is when the partition has to be looked at, even if no more rows come.
	expiry *state.Timers
	// undecided is the earliest time among the rows so far at which a match may yet end.
	undecided *state.Timers

	// These are scratch. The first is zero for each slot.
	numbers, empty, written []int32
}

func newPartitions(table *state.Table) *partitions {
	s := table.Slots()
	return &partitions{
		table: table, rows: state.NewLists[byte](s), words: state.NewLists[int32](s),
		expiry: state.NewTimers(s), undecided: state.NewTimers(s),
	}
}

// number returns the distinct slots of both lists, and replaces each in the first by its
// place among those.
func (ps *partitions) number(slots, more []int32) (distinct []int32) {
	number := func(slot int32) int32 {
		if missing := int(slot) + 1 - len(ps.numbers); missing > 0 {
			ps.numbers = append(ps.numbers, make([]int32, missing)...)
		}
		if ps.numbers[slot] == 0 {
			distinct = append(distinct, slot)
			ps.numbers[slot] = int32(len(distinct))
		}
		return ps.numbers[slot] - 1
	}
	for i, slot := range slots {
		slots[i] = number(slot)
	}
	for _, slot := range more {
		number(slot)
	}
	for _, slot := range distinct {
		ps.numbers[slot] = 0
	}
	return distinct
}

// sweep deletes the partitions of which nothing is left.
func (ps *partitions) sweep() {
	ps.table.Delete(slices.DeleteFunc(ps.empty, func(slot int32) bool { return len(ps.words.Get(slot)) > 0 }))
	ps.empty = ps.empty[:0]
}

// words is what is left to read of a stored partition.
type words []int32

func (w *words) next() (word int32) {
	word, *w = (*w)[0], (*w)[1:]
	return word
}

// open adds a partition to the search, with all that is stored of it.
func (s *search) open(slot int32) {
	from := int32(s.size())
	p := partition{slot: slot, from: from, head: from}
	if w := words(s.store.words.Get(slot)); len(w) > 0 {
		rows := s.store.rows.Get(slot)
		for range w.next() {
			length := w.next()
			s.encoded.Append(rows[:length])
			s.attempts, rows = append(s.attempts, attempt{begun: true}), rows[length:]
		}
		for p.head += w.next(); len(w) > 0; {
			s.readAttempt(&w, from)
		}
	}
	s.partitions = append(s.partitions, p)
}

func (v verdict) hasPath() bool { return v == matched || v == conditionFailed }

func (s *search) readAttempt(w *words, base int32) {
	a := &s.attempts[base+w.next()]
	if a.verdict = verdict(w.next()); a.verdict.hasPath() {
		a.path.end = base + w.next()
		a.path.run = s.readRuns(w, base)
	}
	a.next, a.from = int32(s.size()), int32(len(s.parked))
	for range w.next() {
		state := w.next()
		s.parked = append(s.parked, thread{run: s.readRuns(w, base), state: state})
	}
	a.to = int32(len(s.parked))
}

func (s *search) readRuns(w *words, base int32) run {
	last := run{variable: none}
	for range w.next() {
		variable := w.next()
		last = s.extend(last, int(variable), base+w.next()).run
	}
	return last
}

// save stores what is still needed of each partition.
func (s *search) save() {
	for i := range s.partitions {
		p, store := &s.partitions[i], s.store
		first := max(p.from, p.head-s.lookBack)
		if first == p.to || s.deadline(p.to-1) <= p.horizon {
			store.words.Set(p.slot, nil)
			store.empty = append(store.empty, p.slot)
			continue
		}
		store.rows.Set(p.slot, s.encoded.Data[s.encoded.Offsets[first]:s.encoded.Offsets[p.to]])
		store.written = s.appendPartition(store.written[:0], p, first)
		store.words.Set(p.slot, store.written)
		store.expiry.Set(p.slot, s.deadline(min(p.head, p.to-1)))
		if earliest := s.earliestEnd(p); earliest < window.End {
			store.undecided.Set(p.slot, earliest)
		} else {
			store.undecided.Cancel(p.slot)
		}
	}
}

func (s *search) appendPartition(w []int32, p *partition, base int32) []int32 {
	w = append(w, p.to-base)
	for row := base; row < p.to; row++ {
		w = append(w, int32(len(s.encoded.At(int(row)))))
	}
	w = append(w, p.head-base)
	for start := p.head; start < p.to; start++ {
		a := &s.attempts[start]
		if a.isOver() && a.verdict == noMatch {
			continue
		}
		if w = append(w, start-base, int32(a.verdict)); a.verdict.hasPath() {
			w = s.appendRuns(append(w, a.path.end-base), a.path.run, base)
		}
		w = append(w, a.to-a.from)
		for i := a.from; i < a.to; i++ {
			w = s.appendRuns(append(w, s.parked[i].state), s.parked[i].run, base)
		}
		if len(w) > 4*maxWork {
			s.err = errTooManyMatches
			break
		}
	}
	return w
}

func (s *search) appendRuns(w []int32, last run, base int32) []int32 {
	w = append(w, 0)
	start := len(w)
	for ; ; last = s.runs[last.before] {
		if w = append(w, last.from-base, last.variable); last.before == none {
			break
		}
	}
	slices.Reverse(w[start:])
	w[start-1] = int32(len(w)-start) / 2
	return w
}

// earliestEnd returns how far a partition holds back the watermark of the matches' times.
func (s *search) earliestEnd(p *partition) int64 {
	earliest := window.End
	for start := p.head; start < p.to && s.timeMeasure >= 0; start++ {
		a := &s.attempts[start]
		if a.verdict == matched {
			earliest = min(earliest, s.times[a.path.end-1])
		}
		for i := a.from; i < a.to; i++ {
			if s.mayEnd[s.parked[i].state] {
				earliest = min(earliest, s.times[p.to-1])
			}
		}
	}
	return earliest
}
