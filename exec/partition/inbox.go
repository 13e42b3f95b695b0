// Package partition is what the operators for Top-N and OVER share: it brings a step's rows
// to the workers that own their partitions, in order and netted, and shows and frees
// partitions as windows close and times to live run out.
//
// It is a stage of the engine, not a supported API.
package partition

import (
	"slices"
	"sync/atomic"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// Inbox holds rows from when they are pushed until their owners gather them.
type Inbox struct {
	programs *operator.Programs
	// The programs' outputs are the sort keys, the input's columns, the operands and the
	// partition's keys. The first three make an element.
	orders            []vector.Order
	columns, operands int
	exchange          *operator.Exchange[*input]
	desks             []desk
	pile              operator.Pile
	// isPicky says that most of the latest rows were narrowed away. Otherwise all rows are
	// encoded as they are pushed, while they are in the cache.
	isPicky atomic.Bool
}

// input is a vector of rows, ready for any worker.
type input struct {
	*vector.Batch
	keys     state.Keys
	sortKeys vector.Bytes
	// encoded has the elements of all rows in place of the batch's columns, or no rows.
	encoded vector.Bytes
}

// parcel is the rows of an input that one worker owns.
type parcel struct {
	*input
	rows     []int32
	elements vector.Bytes
}

// desk is one worker's part of an Inbox. Between steps it only has room.
type desk struct {
	parcels []parcel
	// pushed and bytes measure what the worker has been given, for whichever owner.
	pushed, bytes int
	// groupOf has, for each slot, its place in groups plus one.
	groupOf, places []int32
	groups          []Group
	rows            []Row
}

// NewInbox returns an inbox whose elements carry the values of some operands.
func NewInbox(n *planner.Ordering, operands []*expr.Expr, workers int) *Inbox {
	x := &Inbox{operands: len(operands), exchange: operator.NewExchange[*input](workers), desks: make([]desk, workers)}
	var exprs []*expr.Expr
	for _, key := range n.Order {
		exprs, x.orders = append(exprs, key.Expr), append(x.orders, key.Order)
	}
	for i, t := range n.Input.Shape().Types() {
		exprs, x.columns = append(exprs, expr.Column(i, t)), i+1
	}
	x.programs = operator.NewPrograms(workers, slices.Concat(exprs, operands, n.Partition)...)
	return x
}

// width returns how many columns make an element.
func (x *Inbox) width() int { return len(x.orders) + x.columns + x.operands }

// Push sends rows to their owners.
func (x *Inbox) Push(w *operator.Worker, b *vector.Batch) {
	b = x.programs.Run(w, b)
	x.pile.Add(w, b.Size())
	in := &input{
		// An origin would keep its whole chunk alive.
		Batch:    &vector.Batch{Columns: b.Columns[:x.width()], Len: b.Len, Weights: b.Weights},
		keys:     state.HashKeys(vector.EncodeKeys(b.Columns[x.width():], b.Len)),
		sortKeys: vector.EncodeSortKeys(b.Columns[:len(x.orders)], x.orders, b.Len),
	}
	if !x.isPicky.Load() {
		in.encoded = x.elements(in, nil)
		in.Columns = nil
	}
	d := &x.desks[w.ID]
	d.pushed, d.bytes = d.pushed+b.Len, d.bytes+b.Size()
	d.accept(in, x.exchange.Send(w, in, vector.Sequence(b.Len), in.keys.Hashes))
}

func (d *desk) accept(in *input, rows []int32) {
	if len(rows) > 0 {
		d.parcels = append(d.parcels, parcel{input: in, rows: rows})
	}
}

// Waiting returns how many rows have not been gathered, and about how many bytes they take.
func (x *Inbox) Waiting() (rows, bytes int) {
	for i := range x.desks {
		rows, bytes = rows+x.desks[i].pushed, bytes+x.desks[i].bytes
	}
	return rows, bytes
}

// Opener returns the slot of the key in each of the given rows.
type Opener func(keys state.Keys, rows []int32) []int32

// Gather hands a worker's rows to take, by partition. Each partition's elements are distinct
// and in order. Before rows are encoded, narrow may drop some by their sort keys. Partitions
// that are left without rows are included.
func (x *Inbox) Gather(w *operator.Worker, open Opener, narrow func(*Group), take func([]Group)) {
	d := &x.desks[w.ID]
	x.pile.Reset()
	x.exchange.Receive(w, d.accept)
	if d.pushed, d.bytes = 0, 0; len(d.parcels) == 0 {
		return
	}
	d.group(open)
	for i := range d.groups {
		narrow(&d.groups[i])
	}
	x.encode(d)
	for i := range d.groups {
		d.groups[i].Sort()
		d.groups[i].net()
	}
	take(d.groups)
	clear(d.parcels)
	clear(d.rows)
	d.parcels, d.groups = d.parcels[:0], d.groups[:0]
}

// group sorts the parcels' rows into groups, by counting.
func (d *desk) group(open Opener) {
	d.places = d.places[:0]
	for _, p := range d.parcels {
		for _, slot := range open(p.keys, p.rows) {
			if int(slot) >= len(d.groupOf) {
				d.groupOf = append(d.groupOf, make([]int32, int(slot)+1+int(slot)/4-len(d.groupOf))...)
			}
			if d.groupOf[slot] == 0 {
				d.groups = append(d.groups, Group{Slot: slot})
				d.groupOf[slot] = int32(len(d.groups))
			}
			place := d.groupOf[slot] - 1
			d.groups[place].size++
			d.places = append(d.places, place)
		}
	}
	d.rows = slices.Grow(d.rows[:0], len(d.places))[:len(d.places)]
	rest, places := d.rows, d.places
	for i := range d.groups {
		g := &d.groups[i]
		g.Rows, rest, d.groupOf[g.Slot] = rest[:0:g.size], rest[g.size:], 0
	}
	for i := range d.parcels {
		p := &d.parcels[i]
		for j, row := range p.rows {
			g := &d.groups[places[j]]
			g.Rows = append(g.Rows, Row{Key: p.sortKeys.At(int(row)), Weight: p.Weight(int(row)), parcel: int32(i), at: row})
		}
		places = places[len(p.rows):]
	}
}

// encode gives the rows that are left their elements.
func (x *Inbox) encode(d *desk) {
	for i := range d.parcels {
		d.parcels[i].rows = d.parcels[i].rows[:0]
	}
	d.eachRow(func(r *Row, p *parcel) { p.rows = append(p.rows, r.at) })
	left := 0
	for i := range d.parcels {
		p := &d.parcels[i]
		if left += len(p.rows); p.encoded.Offsets != nil {
			p.elements, p.rows = p.encoded, nil
		} else if len(p.rows) > 0 {
			p.elements, p.rows = x.elements(p.input, p.rows), p.rows[:0]
		}
	}
	x.isPicky.Store(3*left < len(d.rows))
	d.eachRow(func(r *Row, p *parcel) {
		if p.rows != nil {
			r.at, p.rows = int32(len(p.rows)), p.rows[:len(p.rows)+1]
		}
		r.Key = p.elements.At(int(r.at))
	})
}

func (d *desk) eachRow(visit func(*Row, *parcel)) {
	for i := range d.groups {
		for rows := d.groups[i].Rows; len(rows) > 0; rows = rows[1:] {
			visit(&rows[0], &d.parcels[rows[0].parcel])
		}
	}
}
