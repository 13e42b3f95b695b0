package aggregate

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
)

// sieve keeps one worker from sending the same pair again and again to an owner that has too
// many. A pair that cannot be retracted is news only once. Others are added up within a step.
type sieve struct {
	sent *state.Table
	// Each pair has the bits that were sent for it or, if there are weights, the one place
	// in which those are summed.
	bits  []*state.Column[uint8]
	sums  []pairPlace
	taken []pairParcel
}

type pairPlace struct {
	in   *paired
	pair int32
}

// sieveBytes bounds what a sieve keeps from step to step. Hot pairs are soon back in an emptied one.
const sieveBytes = 64 << 10

// sieves has one for each worker. It is a state.Buffer so as to count against the memory limit.
type sieves []sieve

// Usage implements state.Buffer.
func (all sieves) Usage() (u state.Usage) {
	for i := range all {
		if sent := all[i].sent; sent != nil {
			u.Memory += int64(sent.Size())
		}
	}
	return u
}

// Flush implements state.Buffer. The owners have had all that a sieve knows.
func (all sieves) Flush() { clear(all) }

// relieve has the senders sift what the owners with too many pairs are about to get.
func (d *dedup) relieve(s *operator.Step) {
	loads := d.balance.past()
	if d.boxes.Tally(loads) == 0 {
		return
	}
	defer d.balance.fade()
	crowded := d.balance.overloaded(loads)
	if len(crowded) == 0 {
		return
	}
	s.Parallel(d.boxes.Waiting(), func(w *operator.Worker) {
		own := &d.sieves[w.ID]
		for _, owner := range crowded {
			d.boxes.Recall(w, owner, func(in *paired, which []int32) {
				counters, left := w.Charge(d.stats), own.sift(in, which)
				counters.RowsIn += int64(len(which) - len(left))
				own.taken = append(own.taken, pairParcel{in, left})
			})
			for _, p := range own.taken {
				d.boxes.Post(w, owner, p.in, p.which)
			}
			clear(own.taken)
			own.taken = own.taken[:0]
		}
		if own.sent != nil && (d.retracts || own.sent.Size() > sieveBytes) {
			*own = sieve{}
		}
	})
}

// sift returns the pairs that the owner still needs, in place of which.
func (s *sieve) sift(in *paired, which []int32) []int32 {
	if s.sent == nil {
		s.sent = state.NewTable()
		for range in.bits {
			s.bits = append(s.bits, state.NewColumn[uint8](s.sent.Slots()))
		}
	}
	slots, _ := s.sent.Open(in.keys, which)
	left := which[:0]
	for i, pair := range which {
		if in.weights == nil && s.noteBits(in, pair, slots[i]) || in.weights != nil && s.sumWeights(in, pair, slots[i]) {
			left = append(left, pair)
		}
	}
	return left
}

// noteBits reports whether some call has yet to be told of a pair.
func (s *sieve) noteBits(in *paired, pair, slot int32) (isNews bool) {
	for column, bits := range in.bits {
		sent := &s.bits[column].Values[slot]
		isNews = isNews || bits[pair]&^*sent != 0
		*sent |= bits[pair]
	}
	return isNews
}

// sumWeights adds a pair's weights to the first of its kind, or reports that it is the first.
func (s *sieve) sumWeights(in *paired, pair, slot int32) (isFirst bool) {
	if missing := int(slot) + 1 - len(s.sums); missing > 0 {
		s.sums = append(s.sums, make([]pairPlace, missing)...)
	}
	first := &s.sums[slot]
	if first.in == nil {
		*first = pairPlace{in, pair}
		return true
	}
	for call, weights := range in.weights {
		first.in.weights[call][first.pair] += weights[pair]
	}
	return false
}
