package join

import (
	"slices"
	"unsafe"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// side turns the batches of one of a join's inputs into what the join works on.
type side struct {
	planner.JoinSide
	which      planner.Side
	nullsMatch []bool
	// kept has the types of the columns that the join reads or shows.
	kept []sql.Type
	// programs computes those columns, the keys, and then the time if there is one. types
	// has the types of all of them.
	programs *operator.Programs
	types    []sql.Type
	hasTime  bool
	// hasIntKey says that the key is one integer, whose NULL matches nothing.
	hasIntKey bool
	// order says what a stored row starts with.
	order order
	// dropsLate says that the join relies on the watermark of the side's event time.
	dropsLate bool

	// arrived has the step's input so far, by the worker that pushed it.
	arrived [][]*input
	pile    operator.Pile
}

// order is how the stored rows of a key are sorted, before their values.
type order uint8

const (
	byValues order = iota
	byTime
	byArrival
)

// input is a dense batch of what a side's programs compute, ready for any worker.
type input struct {
	*vector.Batch
	// words has each row's key if that isExact, and otherwise its hash.
	words   []uint64
	isExact bool
	// owned has the rows whose keys each worker owns. It is nil until the input is routed, as
	// are keys that are exact.
	keys  state.Keys
	owned [][]int32
	// matchable leaves out the rows that have a NULL which matches nothing.
	matchable vector.Bitmap
	times     []int64
	// latest is the greatest of the times, if the input is for a buffer.
	latest int64
	// encoded has the rows as they are stored, if they may be.
	encoded vector.Bytes
}

func newSide(m planner.Matching, which planner.Side, kept []*expr.Expr, time *expr.Expr, workers int) *side {
	s := &side{JoinSide: m.Sides[which], which: which, nullsMatch: m.NullsMatch, hasTime: time != nil, arrived: make([][]*input, workers)}
	exprs := slices.Concat(kept, s.Keys)
	if s.hasTime {
		exprs = append(exprs, time)
	}
	for _, e := range exprs {
		s.types = append(s.types, e.Type)
	}
	s.hasIntKey = len(s.Keys) == 1 && !s.nullsMatch[0] && vector.LayoutOf(s.Keys[0].Type) == vector.IntLayout
	s.kept, s.programs = s.types[:len(kept):len(kept)], operator.NewPrograms(workers, exprs...)
	return s
}

// need is what has to be done to a side's input as it comes, beyond computing it.
type need uint8

const (
	routing need = 1 << iota
	encoding
	buffering
)

// when returns the need if a condition holds, and otherwise none.
func (n need) when(holds bool) need {
	if holds {
		return n
	}
	return 0
}

// push takes some of a step's input.
func (s *side) push(w *operator.Worker, b *vector.Batch, needs need) {
	if s.dropsLate {
		b = w.DropLate(b, s.Time)
	}
	if b = s.programs.Run(w, b); b.Len == 0 {
		return
	}
	s.pile.Add(w, b.Size())
	var in *input
	if needs&buffering == 0 {
		in = s.describe(b)
	} else if in = s.forBuffer(b); in.Len == 0 {
		return
	}
	if needs&routing != 0 {
		s.route(in)
	}
	if needs&encoding != 0 {
		s.encode(in, w.Now)
	}
	s.arrived[w.ID] = append(s.arrived[w.ID], in)
}

// take returns the step's input, in order.
func (s *side) take() (inputs []*input, rows int) {
	s.pile.Reset()
	for id, arrived := range s.arrived {
		inputs, s.arrived[id] = append(inputs, arrived...), nil
	}
	for _, in := range inputs {
		rows += in.Len
	}
	return inputs, rows
}

func (s *side) keysOf(b *vector.Batch) []*vector.Vector { return b.Columns[len(s.kept):][:len(s.Keys)] }

// describe returns the input for a batch of what the programs compute.
func (s *side) describe(b *vector.Batch) *input {
	in, keys := &input{Batch: b, isExact: s.hasIntKey}, s.keysOf(b)
	if in.isExact {
		in.words = wordsOf(keys[0])
	} else {
		in.keys = state.HashKeys(vector.EncodeKeys(keys, b.Len))
		in.words = in.keys.Hashes
	}
	for i, key := range keys {
		if !s.nullsMatch[i] {
			in.matchable = in.matchable.And(key.Valid)
		}
	}
	if s.hasTime {
		in.times, in.matchable = in.time().Ints(), in.matchable.And(in.time().Valid)
	}
	return in
}

func wordsOf(ints *vector.Vector) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(ints.Ints()))), ints.Len())
}

// forBuffer is describe for rows that may be kept as they are. It leaves out those that match nothing.
func (s *side) forBuffer(b *vector.Batch) *input {
	in := s.describe(b)
	if in.matchable != nil {
		if rows := (piece{in: in, rows: vector.Sequence(b.Len)}).matchable(); len(rows) < b.Len {
			in = s.describe(b.Take(rows))
		}
		in.matchable = nil
	}
	if in.Batch = in.Solid(); s.IsFreed() && in.Len > 0 {
		in.latest = slices.Max(in.times)
	}
	return in
}

// route finds the owners of an input's rows, and returns it.
func (s *side) route(in *input) *input {
	if in.isExact {
		in.keys = state.HashKeys(vector.EncodeKeys(s.keysOf(in.Batch), in.Len))
	}
	owners := make([]uint16, in.Len)
	for row, hash := range in.keys.Hashes {
		owners[row] = uint16(operator.Owner(hash, len(s.arrived)))
	}
	in.owned = operator.Partition(vector.Sequence(in.Len), owners, len(s.arrived))
	return in
}

// time may be called for a side that has one.
func (in *input) time() *vector.Vector { return in.Columns[len(in.Columns)-1] }

var timeType = sql.BigInt.Type()

func (s *side) encode(in *input, now int64) {
	var columns []*vector.Vector
	switch s.order {
	case byTime:
		columns = append(columns, in.time())
	case byArrival:
		columns = append(columns, vector.Of(timeType, vector.Filled(in.Len, now), nil))
	}
	in.encoded = vector.EncodeKeys(append(columns, in.Columns[:len(s.kept)]...), in.Len)
}

// decode returns the kept columns of stored rows.
func (s *side) decode(rows vector.Bytes) []*vector.Vector {
	if s.order == byValues {
		return vector.DecodeKeys(rows, s.kept)
	}
	return vector.DecodeKeys(rows, append([]sql.Type{timeType}, s.kept...))[1:]
}

// timeOf returns the time with which a stored row starts.
func timeOf(row []byte) int64 {
	time, _ := vector.IntKey(row)
	return time
}

// nulls returns n rows of padding.
func (s *side) nulls(n int) []*vector.Vector {
	columns := make([]*vector.Vector, len(s.kept))
	for i, t := range s.kept {
		columns[i] = vector.Nulls(t, n)
	}
	return columns
}

// nullRow returns padding as a stored row.
func (s *side) nullRow() []byte {
	var row []byte
	if s.order != byValues {
		row = vector.AppendIntKey(row, 0)
	}
	return append(row, vector.EncodeKeys(s.nulls(1), 1).Data...)
}

// gather returns the kept columns of some rows, which are in order and may repeat.
func (s *side) gather(in *input, rows []int32) *vector.Batch {
	b := *in.Batch
	b.Columns = b.Columns[:len(s.kept):len(s.kept)]
	return take(&b, rows)
}

// take copies nothing if the rows are consecutive.
func take(b *vector.Batch, rows []int32) *vector.Batch {
	for i, row := range rows {
		if int(row-rows[0]) != i {
			return b.TakeLazily(rows)
		}
	}
	return b.Slice(int(rows[0]), int(rows[0])+len(rows))
}

// horizon returns the earliest time that the side's changes can still have.
func (s *side) horizon(p operator.Progress) int64 {
	if s.Time < 0 {
		return p.At(-1)
	}
	return s.Columns[s.Time].Time.Horizon(p.At(s.Time))
}

// isEventTime reports whether the rows' own watermarks are those of the side's Time.
func (s *side) isEventTime() bool {
	return s.Time >= 0 && s.Columns[s.Time].Time.Kind == planner.EventTime
}

// reach says that a row matches only those whose times are at most so much before and after
// its own. The second is window.End if only the first is limited.
type reach struct{ before, after int64 }

var unlimited = reach{window.End, window.End}

// reachOf returns that of a side's rows, as far as the other side is sorted by time.
func (l *layout) reachOf(which planner.Side) reach {
	if other := l.sides[which.Other()]; other.order == byTime {
		return reach{other.Reach, l.sides[which].Reach}
	}
	return unlimited
}

func (r reach) around(time int64) (first, last int64) {
	if r.after == window.End {
		return window.Shift(time, -r.before), window.End
	}
	return window.Shift(time, -r.before), window.Shift(time, r.after)
}
