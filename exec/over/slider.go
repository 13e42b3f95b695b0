package over

import (
	"slices"

	"github.com/streamsql/streamsql/exec/accumulate"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// slider moves the aggregates of one frame along the partitions.
//
// It notes the moves, which are rows that enter or leave, and the reads of results between
// them. Those of one partition have to be made in order, but accumulators want many slots
// at once. So they are made in rounds, the n-th of which has each partition's n-th read and
// the moves before that.
type slider struct {
	*layout
	frame int
	// held has the rows that a partition's accumulators hold once the moves are made.
	held  *state.Column[span]
	calls []*aggregate

	// operands, weights and leadsTo have an entry for each move. The last is its read.
	operands vector.Bytes
	weights  []int64
	leadsTo  []int32
	// slots and rounds have an entry for each read.
	slots, rounds []int32
	// readOf has the read of each row that is being evaluated.
	readOf []int32
	// isRead says that the latest read has been used, so that no move may precede it.
	isRead bool
}

func newSlider(l *layout, s *state.Slots, frame int) *slider {
	return &slider{layout: l, frame: frame, held: state.NewColumn[span](s), operands: vector.MakeBytes(0, 0)}
}

// slide moves to the frame of the next row.
func (sl *slider) slide(s *sequence, next span) {
	held := sl.held.Values[s.slot]
	if common := held.within(next); common.len() == 0 {
		sl.moveAll(s, held, -1)
		sl.moveAll(s, next, 1)
	} else {
		sl.moveAll(s, span{held.from, common.from}, -1)
		sl.moveAll(s, span{common.to, held.to}, -1)
		sl.moveAll(s, span{next.from, common.from}, 1)
		sl.moveAll(s, span{common.to, next.to}, 1)
	}
	if sl.held.Values[s.slot] = next; !sl.isAt(s.slot) {
		sl.newRead(s.slot)
	}
	sl.readOf, sl.isRead = append(sl.readOf, int32(len(sl.slots)-1)), true
}

func (sl *slider) isAt(slot int32) bool {
	return len(sl.slots) > 0 && sl.slots[len(sl.slots)-1] == slot
}

func (sl *slider) newRead(slot int32) {
	var round int32
	if sl.isAt(slot) {
		round = sl.rounds[len(sl.rounds)-1] + 1
	}
	sl.slots, sl.rounds, sl.isRead = append(sl.slots, slot), append(sl.rounds, round), false
}

func (sl *slider) moveAll(s *sequence, rows span, weight int64) {
	for position := rows.from; position < rows.to; position++ {
		sl.move(s.slot, s.rows.at(position), weight)
	}
}

func (sl *slider) move(slot int32, element []byte, weight int64) {
	if sl.isRead || !sl.isAt(slot) {
		sl.newRead(slot)
	}
	sl.operands.Append(partition.Operands(element))
	sl.weights, sl.leadsTo = append(sl.weights, weight), append(sl.leadsTo, int32(len(sl.slots)-1))
}

// follow keeps track of a partition's rows while copies of an element are inserted at a
// position, or deleted from there on.
func (sl *slider) follow(slot int32, element []byte, position, weight int64) {
	held := &sl.held.Values[slot]
	var before, inside int64
	switch deleted := (span{position, position - weight}); {
	case weight < 0:
		before, inside = -deleted.within(span{0, held.from}).len(), -deleted.within(*held).len()
	case position < held.from:
		before = weight
	case position < held.to:
		inside = weight
	}
	if held.from, held.to = held.from+before, held.to+before+inside; inside != 0 {
		sl.move(slot, element, inside)
	}
}

// run makes the moves and the reads.
func (sl *slider) run(w *operator.Worker) {
	if len(sl.slots) == 0 {
		return
	}
	r := sl.schedule()
	operands := vector.DecodeKeys(sl.operands.Take(r.moves), sl.operandTypes)
	weights := vector.Gather(sl.weights, r.moves)
	for _, c := range sl.calls {
		c.run(w, r, accumulate.NewInput(c.function, vector.Gather(operands, c.operands), weights))
	}
	sl.operands, sl.weights, sl.leadsTo = truncated(sl.operands), sl.weights[:0], sl.leadsTo[:0]
	sl.slots, sl.rounds, sl.readOf = sl.slots[:0], sl.rounds[:0], sl.readOf[:0]
}

// schedule is a slider's moves and reads, sorted by round.
type schedule struct {
	// moves has the moves' numbers. The rest is in the new order.
	moves []int32
	// moveEnds and readEnds say where each round ends.
	moveEnds, readEnds   []int32
	moveSlots, readSlots []int32
	// leadsTo has each move's read, previous that before each read or -1, and readOf each row's.
	leadsTo, previous, readOf []int32
}

func (sl *slider) schedule() *schedule {
	r, rounds := &schedule{}, int(slices.Max(sl.rounds))+1
	var reads []int32
	reads, r.readEnds = sortByRound(sl.rounds, rounds)
	r.moves, r.moveEnds = sortByRound(vector.Gather(sl.rounds, sl.leadsTo), rounds)
	place := make([]int32, len(reads))
	r.previous = vector.Filled(len(reads), int32(-1))
	for i, read := range reads {
		if place[read] = int32(i); sl.rounds[read] > 0 {
			r.previous[i] = place[read-1]
		}
	}
	r.leadsTo, r.readOf = vector.Gather(place, vector.Gather(sl.leadsTo, r.moves)), vector.Gather(place, sl.readOf)
	r.readSlots = vector.Gather(sl.slots, reads)
	r.moveSlots = vector.Gather(r.readSlots, r.leadsTo)
	return r
}

// sortByRound returns the order of some things, and where each round ends in that.
func sortByRound(roundOf []int32, rounds int) (order, ends []int32) {
	order, ends = make([]int32, len(roundOf)), make([]int32, rounds+1)
	for _, round := range roundOf {
		ends[round+1]++
	}
	for round := range rounds {
		ends[round+1] += ends[round]
	}
	for i, round := range roundOf {
		order[ends[round]] = int32(i)
		ends[round]++
	}
	return order, ends[:rounds]
}

func (sl *slider) addCall(s *state.Slots, c planner.AggregateCall, retracts bool) call {
	a := newAggregate(s, accumulate.Call{Func: c.Func, Distinct: c.Distinct, Retracts: retracts})
	for _, e := range c.Operands() {
		a.operands = append(a.operands, int32(sl.operand(e)))
	}
	sl.calls = append(sl.calls, a)
	return a
}
