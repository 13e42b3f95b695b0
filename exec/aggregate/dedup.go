package aggregate

import (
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
	// onlyCounts says that none of them looks at its values.
	onlyCounts bool
	stats      *operator.Stats
	boxes      *operator.Exchange[*paired]
	shares     []*pairs
	// pairers has one for each worker.
	pairers []pairer
	route   func(w *operator.Worker, in *input, rows []int32)
	// These are nil without salting.
	balance *balance
	sieves  sieves
}

func newDedup(
	l *layout, args []*expr.Expr, tables *state.Tables, stats *operator.Stats,
	route func(*operator.Worker, *input, []int32),
) *dedup {
	d := &dedup{layout: l, stats: stats, boxes: operator.NewExchange[*paired](len(stats.Workers)), route: route}
	d.pairers = make([]pairer, len(stats.Workers))
	if l.Salted {
		d.balance, d.sieves = newBalance(stats), make(sieves, len(stats.Workers))
	}
	for i, c := range l.calls {
		if c.Distinct && c.HasArgs(args) {
			d.served = append(d.served, i)
		}
	}
	d.onlyCounts = !slices.ContainsFunc(d.served, func(call int) bool { return !l.isCount(call) })
	for worker := range stats.Workers {
		d.shares = append(d.shares, newPairs(tables.Share(worker), l, len(d.served)))
	}
	return d
}

// push sends a vector's pairs to their owners.
func (d *dedup) push(w *operator.Worker, in *input) {
	if w.Charge(d.stats); in.keys.opened == nil {
		in.keys.opened = make(openedSlots, in.keys.Len())
	}
	p, own := &paired{origin: in, values: make([]*vector.Vector, len(d.calls[d.served[0]].Args))}, &d.pairers[w.ID]
	for arg := range p.values {
		p.values[arg] = d.values(in, arg)
	}
	firsts, kinds := own.findRepeats(p.values, &in.keys)
	if firsts == nil {
		p.rows, kinds = in.all, in.all
	} else {
		p.rows = slices.Clone(firsts)
	}
	p.keys = pairKeys(p.values, &in.keys, p.rows)
	// Pairs that no call counts are left out, so that they take no state.
	var counted []uint8
	if d.retracts {
		counted = d.sumWeights(p, kinds)
	} else {
		counted = d.gatherBits(p, kinds, resized(&own.flags, len(kinds)))
	}
	which := nonzero(counted)
	w.Charge(d.stats).RowsIn += int64(len(in.all) - len(which)) // the rows that end here
	d.count(w, p, d.boxes.Send(w, p, which, p.keys.Hashes))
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

// count adds some pairs to w's share, and routes a row for each that makes a difference.
func (d *dedup) count(w *operator.Worker, p *paired, which []int32) {
	if len(which) == 0 {
		return
	}
	counters := w.Charge(d.stats)
	rows, changes := d.shares[w.ID].add(p, which, len(d.served))
	counters.RowsIn += int64(len(which))
	if counters.RowsOut += int64(len(rows)); len(rows) == 0 {
		return
	}
	for i, pair := range rows {
		rows[i] = p.rows[pair]
	}
	out := &input{
		keys: p.origin.keys.take(rows), routes: vector.Gather(p.origin.routes, rows),
		all: p.origin.all[:len(rows)], calls: make([]accumulate.Input, len(d.calls)),
	}
	var args []*vector.Vector
	if !d.onlyCounts {
		args = takeAll(p.values, rows)
	}
	for i, call := range d.served {
		out.calls[call] = accumulate.Input{Args: args, Weights: changes[i]}
	}
	d.route(w, out, out.all)
}

// finish counts the rows that were sent.
func (d *dedup) finish(s *operator.Step) {
	if d.balance != nil {
		d.relieve(s)
	}
	s.Parallel(d.boxes.Waiting(), func(w *operator.Worker) {
		var small []pairParcel
		n := 0
		flush := func() {
			w.Charge(d.stats)
			joined := joinPairs(small, n)
			if !d.onlyCounts {
				joined.decodeValues(small[0].in.values)
			}
			d.count(w, joined, joined.rows)
			small, n = small[:0], 0
		}
		d.boxes.Receive(w, func(p *paired, which []int32) {
			if len(which) >= smallParcel {
				d.count(w, p, which)
			} else if small, n = append(small, pairParcel{p, which}), n+len(which); n >= w.VectorRows {
				flush()
			}
		})
		if len(small) == 1 {
			d.count(w, small[0].in, small[0].which)
		} else if n > 0 {
			flush()
		}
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
