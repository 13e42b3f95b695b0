package repartition

import (
	"math/bits"

	"github.com/streamsql/streamsql/exec/aggregate"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

const (
	// gatheredBytes is how much of a commit's rows are dealt out together.
	gatheredBytes = 4 << 20
	// hotRows is how often a key has to come among those for a partial group to be worth its making.
	hotRows = 4
)

// Sender deals a stage's output out to the receivers of one exchange.
//
// Its task is the salt of a hot key: each folds the rows that it has of one, and the receiver gets a
// partial group from each. Keys are counted anew for every commit, so it takes none to notice a change.
type Sender struct {
	planner.Send
	programs []*expr.Program
	// outlets has one for each task that receives.
	outlets  []*Outlet
	router   *expr.Program
	combiner *aggregate.Combiner

	gathered []*vector.Batch
	bytes    int
	urgency
}

// NewSender returns that of one among some tasks. It gives its records to send.
func NewSender(s planner.Send, task, tasks int, send func(to int, record []byte)) *Sender {
	sender := &Sender{Send: s, router: expr.Compile(s.Keys...), urgency: newUrgency(s)}
	for _, r := range s.Routes {
		exprs := r.Exprs
		if r.Where != nil {
			exprs = append(exprs[:len(exprs):len(exprs)], r.Where)
		}
		sender.programs = append(sender.programs, expr.Compile(exprs...))
	}
	if s.Fold != nil {
		sender.combiner = aggregate.NewCombiner(s.Fold)
	}
	codec, first, number := NewCodec(s.Types()), 0, s.Sender+task
	switch s.To {
	case planner.ToHome:
		tasks = 1
	case planner.ToSame:
		first, tasks, number = task, 1, s.Sender
	}
	for to := first; to < first+tasks; to++ {
		sender.outlets = append(sender.outlets, NewOutlet(codec, number, func(record []byte) { send(to, record) }))
	}
	return sender
}

// Begin comes before each commit.
func (s *Sender) Begin(a Attempt) {
	for _, o := range s.outlets {
		o.Begin(a)
	}
}

// Write adds some of the stage's rows to the commit.
func (s *Sender) Write(b *vector.Batch) {
	if b.Rows() == 0 {
		return
	}
	for i, r := range s.Routes {
		columns, _ := s.programs[i].Run(b, 0)
		routed := b.Replace(columns[:len(r.Exprs)])
		if r.Where != nil {
			routed = routed.Select(expr.TrueRows(columns[len(r.Exprs)]))
		}
		s.gathered, s.bytes = append(s.gathered, routed), s.bytes+routed.Size()
		s.written += 1 + routed.Size()
	}
	if s.bytes >= gatheredBytes {
		s.deal()
	}
}

// Commit ends the commit, after which the stage's output has come some way.
func (s *Sender) Commit(step uint64, p operator.Progress) {
	s.deal()
	p = p.Pick(s.sources)
	s.written, s.told = 0, &p
	for _, o := range s.outlets {
		o.Commit(step, p)
	}
}

func (s *Sender) deal() {
	gathered := s.gathered
	if s.gathered, s.bytes = nil, 0; vector.CountRows(gathered) == 0 {
		return
	}
	b := vector.ConcatBatches(gathered)
	if s.To == planner.ToAll {
		for _, o := range s.outlets {
			o.Write(b)
		}
		return
	}
	columns, failures := s.router.Run(b, 0)
	keys, rows := state.HashKeys(vector.EncodeKeys(columns, b.Len)), vector.Sequence(b.Len)
	for _, f := range failures {
		keys.Hashes[f.Row] = 0 // the receiver computes the key again, and rejects the row
	}
	if s.Unique {
		rows = firstOfEach(keys, rows)
	}
	// Each receiver has two parts, the second of which is folded.
	parts, isHot := make([]uint16, len(rows)), s.findHot(keys.Hashes)
	for i, row := range rows {
		if parts[i] = uint16(2 * s.receiverOf(keys.Hashes[row])); isHot(keys.Hashes[row]) {
			parts[i]++
		}
	}
	for part, own := range operator.Partition(rows, parts, 2*len(s.outlets)) {
		switch o := s.outlets[part/2]; {
		case len(own) == 0:
		case part%2 == 0:
			o.Write(b.Select(own).Dense())
		default:
			o.writePartials(s.combiner.Combine(b.Select(own).Dense()))
		}
	}
}

// receiverOf is a stored format. It takes bits of the hash that neither workers nor tables use.
func (s *Sender) receiverOf(hash uint64) int {
	const from, width = 32, 22
	if len(s.Keys) == 0 {
		return 0
	}
	return int((hash >> from & (1<<width - 1)) * uint64(len(s.outlets)) >> width)
}

// findHot counts some keys by their hashes. It does no harm to take a cold one for hot.
func (s *Sender) findHot(hashes []uint64) (isHot func(hash uint64) bool) {
	if s.combiner == nil {
		return func(uint64) bool { return false }
	}
	counts := make([]uint8, 4<<bits.Len(uint(len(hashes))))
	mask := uint64(len(counts) - 1)
	for _, hash := range hashes {
		counts[hash&mask] = min(hotRows, counts[hash&mask]+1)
	}
	return func(hash uint64) bool { return counts[hash&mask] == hotRows }
}

// firstOfEach returns the first of some rows that has each key.
func firstOfEach(keys state.Keys, rows []int32) (firsts []int32) {
	slots, _ := state.NewTable().Open(keys, rows)
	for i, slot := range slots {
		if int(slot) == len(firsts) {
			firsts = append(firsts, rows[i])
		}
	}
	return firsts
}
