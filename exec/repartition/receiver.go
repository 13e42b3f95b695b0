package repartition

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// stepBytes is about how much of a large commit one step passes on.
const stepBytes = 8 << 20

// Receiver is the operator that takes an exchange's records, and gives the changes in them.
//
// Commits are passed on in the order of their last records. One that is too large for a step
// takes several, which are Incomplete.
type Receiver struct {
	operator.Output
	node    *planner.Receive
	codec   *Codec
	records *operator.Collector

	// senders has an entry for each by its number, and one after them for the receiver. Its parts
	// are those of whole commits that are yet to be passed on, and its progress that of the output.
	senders    *state.Table
	standings  *state.Column[standing]
	watermarks *state.Lists[int64]
	parts      *state.Lists[int64]
	keys       state.Keys

	// held has those parts, by serial numbers.
	held      *state.Table
	messages  *state.Lists[byte]
	continued *state.Column[bool]

	*tally
	// progress saves looking for it in a step without records. It is nil after a restart.
	progress *operator.Progress
}

// standing is how far a sender has come. It is stored.
type standing struct {
	// step is that of its latest commit, and attempt the one that its parts are of.
	step    uint64
	attempt Attempt
	ended   bool
}

// tally is stored.
type tally struct {
	// serial is that of the next part to be held.
	serial int64
	// primed says that a commit of every sender has been passed on.
	primed bool
}

// merger is an operator that takes partial groups.
type merger interface {
	Merge(w *operator.Worker, keys, states vector.Bytes) error
}

// NewReceiver returns the operator for a plan node.
func NewReceiver(out operator.Output, n *planner.Receive, set *state.Set) *Receiver {
	table := func(name string) *state.Table {
		return set.NewTables(state.TableConfig{Name: name, Workers: 1, Owner: func([]byte) int { return 0 }, Auxiliary: true}).Share(0)
	}
	r := &Receiver{
		Output: out, node: n, codec: NewCodec(n.Shape().Types()), records: operator.NewCollector(len(out.Stats.Workers)),
		tally: state.NewValue(set, "tally", tally{}), senders: table("senders"),
	}
	slots := r.senders.Slots()
	r.standings, r.watermarks, r.parts = state.NewColumn[standing](slots), state.NewLists[int64](slots), state.NewLists[int64](slots)
	r.held = table("held")
	r.messages, r.continued = state.NewLists[byte](r.held.Slots()), state.NewColumn[bool](r.held.Slots())
	numbers := make([]int64, n.Senders+1)
	for i := range numbers {
		numbers[i] = int64(i)
	}
	r.keys = keysOf(numbers...)
	return r
}

func keysOf(numbers ...int64) state.Keys {
	return state.HashKeys(vector.EncodeKeys([]*vector.Vector{vector.Of(bigInt, numbers, nil)}, len(numbers)))
}

// IsAwaited reports whether the flow's other input has to wait for the receiver's first rows.
func (r *Receiver) IsAwaited() bool { return r.node.LookedUp && !r.primed }

// Push implements operator.Operator.
func (r *Receiver) Push(w *operator.Worker, b *vector.Batch) { r.records.Push(w, b) }

// Finish implements operator.Operator.
func (r *Receiver) Finish(s *operator.Step, _ operator.Progress) {
	if records := r.records.Take(); len(records) > 0 || r.progress == nil {
		if err := r.receive(s, records); err != nil {
			s.Err, r.progress = sql.AsError(err, sql.DataCorrupted).Prefixed("in an exchange: "), &operator.Progress{}
		}
	}
	progress := r.progress
	if progress == nil {
		s.Pause()
		progress = new(r.progressOf(r.open()[r.node.Senders]))
	}
	r.Next.Finish(s, *progress)
}

func (r *Receiver) open() []int32 {
	slots, _ := r.senders.Open(r.keys, vector.Sequence(r.keys.Len()))
	return slices.Clone(slots)
}

// receive leaves progress nil if there is more to pass on.
func (r *Receiver) receive(s *operator.Step, records []*vector.Batch) error {
	slots := r.open()
	senders, own := slots[:r.node.Senders], slots[r.node.Senders]
	var messages [][]byte
	for _, b := range records {
		for row, values := 0, b.Columns[0].Bytes(); row < b.Len; row++ {
			whole, err := r.take(senders, own, values.At(row))
			if messages = append(messages, whole); err != nil {
				return err
			}
		}
	}
	if err := r.passOn(s, append(messages, r.release(own)...)); err != nil {
		return err
	}
	if r.progress = nil; len(r.parts.Get(own)) > 0 {
		return nil
	}
	p := r.progressOf(senders[0])
	for _, slot := range senders[1:] {
		p = p.Slower(r.progressOf(slot))
	}
	r.primed = !slices.ContainsFunc(senders, func(slot int32) bool { return r.standings.Values[slot].step == 0 })
	r.setProgress(own, p)
	r.progress = &p
	return nil
}

// take returns a record's messages, if those can be passed on at once.
func (r *Receiver) take(senders []int32, own int32, encoded []byte) ([]byte, error) {
	in, err := decodeRecord(encoded)
	if err != nil {
		return nil, err
	} else if in.sender < 0 || in.sender >= len(senders) {
		return nil, wire.ErrMalformed
	}
	slot := senders[in.sender]
	sender := &r.standings.Values[slot]
	if in.attempt.compare(sender.attempt) > 0 {
		sender.attempt = in.attempt
		r.drop(slot)
	}
	// A part after a gap is of an attempt that has failed, and its sender knows.
	switch {
	case in.attempt != sender.attempt || in.part != len(r.parts.Get(slot)):
		return nil, nil
	case !in.last:
		r.hold(slot, in)
		return nil, nil
	case in.step <= sender.step:
		r.drop(slot)
		return nil, nil
	case in.previous > sender.step:
		return nil, sql.Errorf(sql.DataCorrupted, "the brokers have lost records of sender %d, between its steps %d and %d", in.sender, sender.step, in.step)
	}
	sender.step = in.step
	if r.setProgress(slot, in.progress); in.part == 0 && len(r.parts.Get(own)) == 0 {
		return in.messages, nil
	}
	r.hold(slot, in)
	r.addParts(own, slices.Clone(r.parts.Get(slot))...)
	r.parts.Resize(slot, 0)
	return nil, nil
}

func (r *Receiver) hold(sender int32, in record) {
	slot := r.heldSlot(r.serial)
	r.messages.Set(slot, in.messages)
	r.continued.Values[slot] = in.continued
	r.addParts(sender, r.serial)
	r.serial++
}

func (r *Receiver) addParts(slot int32, serials ...int64) {
	had := len(r.parts.Get(slot))
	copy(r.parts.Resize(slot, had+len(serials))[had:], serials)
}

func (r *Receiver) heldSlot(serial int64) int32 {
	slots, _ := r.held.Open(keysOf(serial), []int32{0})
	return slots[0]
}

func (r *Receiver) drop(sender int32) {
	for _, serial := range r.parts.Get(sender) {
		r.held.Delete([]int32{r.heldSlot(serial)})
	}
	r.parts.Resize(sender, 0)
}

// release returns a step's worth of the messages that are due. Changes to what is looked up all go
// at once, or the rows of this step would meet only some of them.
func (r *Receiver) release(own int32) (messages [][]byte) {
	due, bytes, continues := r.parts.Get(own), 0, false
	for ; len(due) > 0 && (continues || bytes < stepBytes || r.node.LookedUp); due = due[1:] {
		slot := r.heldSlot(due[0])
		if !continues {
			messages = append(messages, nil)
		}
		part, last := r.messages.Get(slot), &messages[len(messages)-1]
		*last, bytes, continues = append(*last, part...), bytes+len(part), r.continued.Values[slot]
		r.held.Delete([]int32{slot})
	}
	r.parts.Set(own, due)
	return messages
}

func (r *Receiver) passOn(s *operator.Step, messages [][]byte) (err error) {
	var all []*vector.Batch
	s.Serial(func(w *operator.Worker) {
		for _, some := range messages {
			w.Charge(r.Stats)
			var rows, partials []*vector.Batch
			if rows, partials, err = r.codec.Read(some); err != nil {
				return
			}
			if all, err = append(all, rows...), r.merge(w, partials); err != nil {
				return
			}
		}
	})
	if err == nil {
		s.Feed(r.Output, all)
	}
	return err
}

func (r *Receiver) merge(w *operator.Worker, partials []*vector.Batch) error {
	for _, b := range partials {
		next, ok := r.Next.(merger)
		if !ok {
			return wire.ErrMalformed
		}
		r.Begin(w, b)
		if err := next.Merge(w, b.Columns[0].Bytes(), b.Columns[1].Bytes()); err != nil {
			return err
		}
	}
	return nil
}

func (r *Receiver) progressOf(slot int32) operator.Progress {
	return operator.Progress{Ended: r.standings.Values[slot].ended, Watermarks: slices.Clone(r.watermarks.Get(slot))}
}

func (r *Receiver) setProgress(slot int32, p operator.Progress) {
	r.standings.Values[slot].ended = p.Ended
	r.watermarks.Set(slot, p.Watermarks)
}
