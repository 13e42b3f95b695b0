package aggregate

import (
	"slices"

	"github.com/streamsql/streamsql/exec/accumulate"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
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
	boxes  *operator.Exchange[*paired]
	shares []*pairs
	// pairers has one for each worker.
	pairers []pairer
	route   func(w *operator.Worker, in *input, rows []int32)
}

// paired is the pairs of a vector. Those that repeat are mostly one, so that a hot pair
// costs its owner one row for each vector.
type paired struct {
	keys   state.Keys
	origin *input
	// rows has a row of the origin for each pair, and values the arguments of all its rows.
	rows   []int32
	values []*vector.Vector
	// What the served calls count of each pair is laid out as in pairs.
	weights [][]int64
	bits    [][]uint8
}

// pairer is one worker's scratch space.
type pairer struct {
	repeats vector.Repeats
	groups  []int64
	flags   []uint8
}

func newDedup(
	l *layout, args []*expr.Expr, tables *state.Tables, stats *operator.Stats,
	route func(*operator.Worker, *input, []int32),
) *dedup {
	d := &dedup{layout: l, stats: stats, boxes: operator.NewExchange[*paired](len(stats.Workers)), route: route}
	d.pairers = make([]pairer, len(stats.Workers))
	for i, c := range l.calls {
		if c.Distinct && c.HasArgs(args) {
			d.served = append(d.served, i)
		}
	}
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
	firsts, kinds := own.findRepeats(p.values, in.keys.places)
	values := p.values
	if firsts == nil {
		p.rows = in.all
		kinds = p.rows
	} else {
		p.rows, values = slices.Clone(firsts), takeAll(values, firsts)
	}
	p.keys = pairKeys(values, &in.keys, p.rows)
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

// findRepeats is vector.Repeats.Find for pairs, which repeat only if groups do.
func (p *pairer) findRepeats(values []*vector.Vector, places []int32) (firsts, kinds []int32) {
	if places == nil {
		return nil, nil
	}
	groups := resized(&p.groups, len(places))
	for row, place := range places {
		groups[row] = int64(place)
	}
	return p.repeats.Find(append(slices.Clip(values), vector.Of(sql.Int.Type(), groups, nil)), len(places))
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

// pairKeys returns the keys of some values, each with the group of a row.
func pairKeys(values []*vector.Vector, groups *sharedKeys, rows []int32) state.Keys {
	own, size := vector.EncodeKeys(values, len(rows)), int64(0)
	ends := make([]int64, len(rows)+1)
	for i, row := range rows {
		size += int64(len(own.At(i)) + len(groups.of(int(row))))
		ends[i+1] = size
	}
	data := make([]byte, size)
	for i, row := range rows {
		key := data[ends[i]:ends[i+1]]
		copy(key[copy(key, own.At(i)):], groups.of(int(row)))
	}
	return state.HashKeys(vector.Bytes{Offsets: ends, Data: data})
}

// sumWeights sets p.weights, given each row's pair, and flags the pairs that have any.
func (d *dedup) sumWeights(p *paired, pairOf []int32) (counted []uint8) {
	counted = make([]uint8, len(p.rows))
	for _, call := range d.served {
		sums := make([]int64, len(p.rows))
		for row, weight := range p.origin.distinct[call].Weights {
			sums[pairOf[row]] += weight
		}
		for pair, sum := range sums {
			counted[pair] |= isNonzero(sum)
		}
		p.weights = append(p.weights, sums)
	}
	return counted
}

// gatherBits is sumWeights for p.bits. It needs scratch space for each row.
func (d *dedup) gatherBits(p *paired, pairOf []int32, flags []uint8) (counted []uint8) {
	for calls := range slices.Chunk(d.served, 8) {
		clear(flags)
		for i, call := range calls {
			flagNonzero(flags, p.origin.distinct[call].Weights, i)
		}
		p.bits = append(p.bits, unite(flags, pairOf, len(p.rows)))
	}
	counted = flags[:copy(flags, p.bits[0])]
	for _, bits := range p.bits[1:] {
		for pair, flag := range bits {
			counted[pair] |= flag
		}
	}
	return counted
}

// flagNonzero sets a bit in the flags of the rows that have a weight. Inlined, its loop
// would run out of registers.
//
//go:noinline
func flagNonzero(flags []uint8, weights []int64, bit int) {
	for row, weight := range weights[:len(flags)] {
		flags[row] |= isNonzero(weight) << (bit & 7)
	}
}

// unite returns the flags of n pairs, given those of their rows.
func unite(flags []uint8, pairOf []int32, n int) []uint8 {
	united := make([]uint8, n)
	for row, pair := range pairOf[:len(flags)] {
		united[pair] |= flags[row]
	}
	return united
}

func isNonzero(x int64) uint8 { return uint8(uint64(x|-x) >> 63) }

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
	args := takeAll(p.values, rows)
	for i, call := range d.served {
		out.calls[call] = accumulate.Input{Args: args, Weights: changes[i]}
	}
	d.route(w, out, out.all)
}

// finish counts the rows that were sent.
func (d *dedup) finish(s *operator.Step) {
	s.Parallel(d.boxes.Waiting(), func(w *operator.Worker) {
		d.boxes.Receive(w, func(p *paired, which []int32) { d.count(w, p, which) })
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
