package over

import (
	"github.com/streamsql/streamsql/exec/accumulate"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
)

// aggregate is a call whose slider computes it.
type aggregate struct {
	function *function.Aggregate
	// operands has the places of the call's among the layout's.
	operands []int32
	sums     accumulate.Accumulator
	// scratch is nil unless the accumulator is a few sums. It has a slot of room for each read.
	scratch accumulate.Accumulator
	room    state.Slots

	values   *vector.Vector
	failures []function.Failure
}

func newAggregate(s *state.Slots, c accumulate.Call) *aggregate {
	a := &aggregate{function: c.Func, sums: accumulate.New(s, c)}
	if c.IsAdditive() {
		a.scratch = accumulate.New(&a.room, c)
	}
	return a
}

func (*aggregate) add(*sequence, int64, span) {}

func (a *aggregate) finish() (*vector.Vector, []function.Failure) { return a.values, a.failures }

// run makes moves and reads, given the input of the moves.
func (a *aggregate) run(w *operator.Worker, r *schedule, in accumulate.Input) {
	// Asking for a round's results costs about as much as this many more reads.
	const roundCost = 16
	var failures []function.Failure
	if a.scratch != nil && len(r.readEnds)*roundCost > len(r.readSlots) {
		a.values, failures = a.byPrefixSums(r, in)
	} else {
		a.values, failures = a.byRounds(w, r, in)
	}
	w.Need(int64(len(r.readOf)), int64(a.values.Size()/a.values.Len()))
	if a.values, a.failures = a.values.Take(r.readOf), nil; len(failures) == 0 {
		return
	}
	errs := make([]error, len(r.readSlots))
	for _, f := range failures {
		errs[f.Row] = f.Err
	}
	for row, read := range r.readOf {
		if errs[read] != nil {
			a.failures = append(a.failures, function.Failure{Row: int32(row), Err: errs[read]})
		}
	}
}

// byRounds returns the result of each read.
func (a *aggregate) byRounds(w *operator.Worker, r *schedule, in accumulate.Input) (*vector.Vector, []function.Failure) {
	var (
		parts      = make([]*vector.Vector, len(r.readEnds))
		failures   []function.Failure
		rows       = vector.Sequence(len(r.moves))
		args       = make([]*vector.Vector, len(in.Args))
		move, read int32
		bytes      int64
	)
	for round, readEnd := range r.readEnds {
		if moveEnd := r.moveEnds[round]; moveEnd > move {
			for i, arg := range in.Args {
				args[i] = arg.Slice(int(move), int(moveEnd))
			}
			a.sums.Add(r.moveSlots[move:moveEnd], rows[:moveEnd-move], accumulate.Input{Args: args, Weights: in.Weights[move:moveEnd]})
			move = moveEnd
		}
		var failed []function.Failure
		parts[round], failed = a.sums.Result(r.readSlots[read:readEnd])
		bytes += int64(parts[round].Size())
		w.Need(1, bytes)
		w.Heed()
		for _, f := range failed {
			failures = append(failures, function.Failure{Row: read + f.Row, Err: f.Err})
		}
		read = readEnd
	}
	return vector.Concat(parts), failures
}

// byPrefixSums is byRounds for few partitions with many rows. Each read gets a slot of its
// own, which is its moves plus the read before.
func (a *aggregate) byPrefixSums(r *schedule, in accumulate.Input) (*vector.Vector, []function.Failure) {
	defer a.room.FreeAll()
	reads, rows := make([]int32, len(r.readSlots)), vector.Sequence(len(r.moves))
	for i := range reads {
		reads[i] = a.room.New() // they are handed out in order
	}
	a.scratch.Add(r.leadsTo, rows, in)
	from := r.readEnds[0]
	a.scratch.Merge(reads[:from], a.sums, r.readSlots[:from], 1)
	for _, to := range r.readEnds[1:] {
		a.scratch.Merge(reads[from:to], a.scratch, r.previous[from:to], 1)
		from = to
	}
	a.sums.Add(r.moveSlots, rows, in)
	return a.scratch.Result(reads)
}
