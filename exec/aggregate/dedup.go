package aggregate

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/streamsql/streamsql/exec/accumulate"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/window"
)

// dedup serves the DISTINCT calls that have the same arguments, whatever their filters.
// It counts each pair of a value and a group, and passes a row on only when its
// pair appears or vanishes for some call.
type dedup struct {
	*layout
	// served lists the calls.
	served []int
	stats  *operator.Stats
	boxes  *operator.Exchange[*input]
	shares []*pairs
	route  func(w *operator.Worker, in *input, rows []int32)
}

// pairs is one worker's share of a dedup. A key is a value's followed by a group's.
type pairs struct {
	*state.Table
	// For each served call a pair has a count or, if no row is ever retracted, a bit.
	counts  []*state.Column[int64]
	seen    []*state.Column[uint8]
	expires *state.Timers // nil without a window
}

func newDedup(
	l *layout, args []*expr.Expr, tables *state.Tables, stats *operator.Stats,
	route func(*operator.Worker, *input, []int32),
) *dedup {
	d := &dedup{layout: l, stats: stats, boxes: operator.NewExchange[*input](len(stats.Workers)), route: route}
	for i, c := range l.calls {
		if c.Distinct && c.HasArgs(args) {
			d.served = append(d.served, i)
		}
	}
	for worker := range stats.Workers {
		p := &pairs{Table: tables.Share(worker)}
		for c := range d.served {
			if l.retracts {
				p.counts = append(p.counts, state.NewColumn[int64](p.Slots()))
			} else if c%8 == 0 {
				p.seen = append(p.seen, state.NewColumn[uint8](p.Slots()))
			}
		}
		if l.Bounds > 0 {
			p.expires = state.NewTimers(p.Slots())
		}
		d.shares = append(d.shares, p)
	}
	return d
}

// push sends a vector's pairs to their owners, as an input whose keys are the pairs
// and whose origin is in.
func (d *dedup) push(w *operator.Worker, in *input) {
	w.Charge(d.stats)
	values := make([]*vector.Vector, len(d.calls[d.served[0]].Args))
	for arg := range values {
		values[arg] = d.values(in, arg)
	}
	paired := &input{keys: pairKeys(values, in.keys.Bytes), origin: in}
	for _, call := range d.served {
		paired.calls = append(paired.calls, in.distinct[call])
	}
	rows := counted(paired, combine(paired))
	d.count(w, paired, d.boxes.Send(w, paired, rows, paired.keys.Hashes))
}

// values returns an argument in every row that some call counts. Calls with a
// filter may have computed it only for their own rows.
func (d *dedup) values(in *input, arg int) *vector.Vector {
	first := in.distinct[d.served[0]].Args[arg]
	if !slices.ContainsFunc(d.served, func(call int) bool { return in.distinct[call].Args[arg] != first }) {
		return first
	}
	n := first.Len()
	parts, rows := make([]*vector.Vector, len(d.served)), vector.Sequence(n)
	for i, call := range d.served {
		parts[i] = in.distinct[call].Args[arg]
		for row, weight := range in.distinct[call].Weights {
			if weight != 0 {
				rows[row] = int32(i*n + row)
			}
		}
	}
	return vector.Concat(parts).Take(rows)
}

func pairKeys(values []*vector.Vector, groups vector.Bytes) state.Keys {
	n := groups.Len()
	own := vector.EncodeKeys(values, n)
	keys := vector.MakeBytes(n, own.Total()+groups.Total())
	for row := range n {
		keys.Data = append(append(keys.Data, own.At(row)...), groups.At(row)...)
		keys.EndRow()
	}
	return state.HashKeys(keys)
}

// combine adds the weights of a vector's repeated pairs to their first rows, and
// returns those. A hot pair then costs its owner one row for each vector.
func combine(paired *input) []int32 {
	keys, n := &paired.keys, len(paired.keys.Hashes)
	recent, firsts, rows := make([]int32, 1<<bits.Len(uint(n))), make([]int32, n), make([]int32, 0, n)
	for row, hash := range keys.Hashes {
		seen := &recent[hash&uint64(len(recent)-1)]
		if row == 0 || keys.Hashes[*seen] != hash || !bytes.Equal(keys.At(int(*seen)), keys.At(row)) {
			*seen, rows = int32(row), append(rows, int32(row))
		}
		firsts[row] = *seen
	}
	if len(rows) == n {
		return rows
	}
	for i, call := range paired.calls {
		weights := make([]int64, n)
		for row, weight := range call.Weights {
			weights[firsts[row]] += weight
		}
		paired.calls[i].Weights = weights
	}
	return rows
}

// counted drops the rows that no call counts, so that they take no state.
func counted(paired *input, rows []int32) []int32 {
	return slices.DeleteFunc(rows, func(row int32) bool {
		for i := range paired.calls {
			if paired.calls[i].Weights[row] != 0 {
				return false
			}
		}
		return true
	})
}

// count adds rows to w's pairs, and routes those that make a difference.
func (d *dedup) count(w *operator.Worker, paired *input, rows []int32) {
	if len(rows) == 0 {
		return
	}
	counters, p := w.Charge(d.stats), d.shares[w.ID]
	slots, added := p.Peek(paired.keys, rows)
	if p.expires != nil {
		for _, slot := range added {
			p.expires.Set(slot, trailingInt(p.Key(slot)))
		}
	}
	origin := paired.origin
	out := &input{keys: origin.keys, routes: origin.routes, calls: make([]accumulate.Input, len(d.calls))}
	matters := make([]bool, len(rows))
	for c, call := range paired.calls {
		out.calls[d.served[c]] = accumulate.Input{Args: call.Args, Weights: p.add(c, slots, rows, call.Weights, matters)}
	}
	if d.retracts {
		p.Touch(slots)
	}
	changed := make([]int32, 0, len(rows))
	for i, row := range rows {
		if matters[i] {
			changed = append(changed, row)
			p.Touch(slots[i : i+1])
		}
	}
	if d.retracts && p.expires == nil {
		p.Delete(slices.DeleteFunc(slots, p.isCounted))
	}
	counters.RowsIn += int64(len(rows))
	counters.RowsOut += int64(len(changed))
	d.route(w, out, changed)
}

// add counts rows for one served call. It returns 1 or -1 for each row that makes
// its pair appear or vanish, or nil if none does, and marks those in matters.
func (p *pairs) add(call int, slots, rows []int32, weights []int64, matters []bool) (changes []int64) {
	for i, row := range rows {
		weight, change := weights[row], int64(0)
		switch {
		case weight == 0:
		case p.counts != nil:
			count := &p.counts[call].Values[slots[i]]
			change, *count = accumulate.Presence(*count, weight), *count+weight
		default:
			seen, bit := &p.seen[call/8].Values[slots[i]], uint8(1)<<(call%8)
			if *seen&bit == 0 {
				change, *seen = 1, *seen|bit
			}
		}
		if change == 0 {
			continue
		}
		if changes == nil {
			changes = make([]int64, len(weights))
		}
		changes[row], matters[i] = change, true
	}
	return changes
}

func (p *pairs) isCounted(slot int32) bool {
	return slices.ContainsFunc(p.counts, func(c *state.Column[int64]) bool { return c.Values[slot] != 0 })
}

// finish counts the rows that were sent.
func (d *dedup) finish(s *operator.Step) {
	s.Parallel(d.boxes.Waiting(), func(w *operator.Worker) {
		d.boxes.Receive(w, func(paired *input, rows []int32) { d.count(w, paired, rows) })
	})
}

// expire forgets the windows that take no more rows. It returns false if it stopped
// because e was spent.
func (d *dedup) expire(w *operator.Worker, watermark int64, e *effort) bool {
	p := d.shares[w.ID]
	if p.expires == nil {
		return true
	}
	w.Charge(d.stats)
	return e.Drain(p.expires, window.Shift(watermark, -d.closing.Lateness), p.Delete)
}
