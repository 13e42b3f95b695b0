// Package partition is what the operators for Top-N and OVER share: it brings a step's rows
// to the workers that own their partitions, in order and netted, and shows and frees
// partitions as windows close and times to live run out.
//
// It is a stage of the engine, not a supported API.
package partition

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// Inbox holds rows from when they are pushed until their owners gather them.
type Inbox struct {
	programs *operator.Programs
	// The programs' outputs are the sort keys, the operands and the partition's keys.
	orders            []vector.Order
	columns, operands int
	// sifts says that only the rows which pass a Sieve are encoded. Otherwise all are as they
	// are pushed, while they are in the cache.
	sifts    bool
	exchange *operator.Exchange[*input]
	desks    []desk
	pile     operator.Pile
}

// input is a vector of rows, ready for any worker.
type input struct {
	// Batch has the columns and the operands if the rows are to be sifted. The rest has an entry
	// for each of its rows that count.
	*vector.Batch
	keys state.Keys
	// strings has their sort keys if so, and otherwise their elements.
	strings vector.Bytes
	heads   []uint64
}

// NewInbox returns an inbox whose elements carry the values of some operands.
func NewInbox(n *planner.Ordering, operands []*expr.Expr, workers int, sifts bool) *Inbox {
	x := &Inbox{
		columns: len(n.Input.Shape().Columns), operands: len(operands), sifts: sifts,
		exchange: operator.NewExchange[*input](workers), desks: make([]desk, workers),
	}
	var exprs []*expr.Expr
	for _, key := range n.Order {
		exprs, x.orders = append(exprs, key.Expr), append(x.orders, key.Order)
	}
	x.programs = operator.NewPrograms(workers, slices.Concat(exprs, operands, n.Partition)...)
	return x
}

// Push sends rows to their owners.
func (x *Inbox) Push(w *operator.Worker, b *vector.Batch) {
	computed, b := x.programs.RunBeside(w, b)
	from, to, n := len(x.orders), len(x.orders)+x.operands, b.Rows()
	// An origin would keep its whole chunk alive.
	b = &vector.Batch{Columns: b.Columns[:x.columns:x.columns], Len: b.Len, Selected: b.Selected, Weights: b.Weights}
	if !x.sifts || x.operands > 0 || operator.IsSparse(n, b.Len) {
		b = b.Dense()
		b.Columns = append(slices.Clip(b.Columns), computed[from:to]...)
	}
	in := &input{
		Batch: b, keys: state.HashKeys(vector.EncodeKeys(computed[to:], n)),
		strings: vector.EncodeSortKeys(computed[:from], x.orders, n), heads: make([]uint64, n),
	}
	size, all := b.Size()+in.strings.Total()+in.keys.Total(), vector.Sequence(n)
	x.pile.Add(w, size)
	for row := range in.heads {
		in.heads[row] = vector.KeyHead(in.strings.At(row))
	}
	if !x.sifts {
		in.strings = x.encode(b, all, in.strings, all, freshRoom)
		in.Columns = nil
	}
	d := &x.desks[w.ID]
	d.pushed, d.bytes = d.pushed+n, d.bytes+size
	d.accept(in, x.exchange.Send(w, in, all, in.keys.Hashes))
}

// Waiting returns how many rows have not been gathered, and about how many bytes they take.
func (x *Inbox) Waiting() (rows, bytes int) {
	for i := range x.desks {
		rows, bytes = rows+x.desks[i].pushed, bytes+x.desks[i].bytes
	}
	return rows, bytes
}

// Intake is how a worker wants its rows.
type Intake struct {
	// Open returns the slot of the key in each of the given rows.
	Open func(keys state.Keys, rows []int32) []int32
	// Sieve is for an inbox that sifts, and so is Holder, which may be nil.
	Sieve  Sieve
	Holder Holder
}

// Holder keeps elements where they are encoded, and puts new rows out from the columns in
// which they came. So a row is copied once, and never decoded unless it moves.
type Holder interface {
	// Room returns zeros for elements, and the address of the first.
	Room(size int) (room []byte, address int64)
	// ShowNew is given the rows whose Rank has been set, and a column of those ranks.
	ShowNew(w *operator.Worker, b *vector.Batch, ranks []int64)
	// Tidy is called when no Row has an address any more.
	Tidy()
}

// Gather hands a worker's rows to take, some partitions at a time. Each partition's elements
// are distinct and in order. Partitions that are left without rows are included.
func (x *Inbox) Gather(w *operator.Worker, in Intake, take func([]Group)) {
	d := &x.desks[w.ID]
	x.pile.Reset()
	x.exchange.Receive(w, d.accept)
	if d.pushed, d.bytes = 0, 0; len(d.parcels) == 0 {
		return
	}
	if d.group(in.Open); x.sifts {
		d.sift(in.Sieve)
		x.encodeSifted(d, in.Holder)
	}
	if d.handOver(w.VectorRows, take); in.Holder != nil {
		d.showNew(w, in.Holder)
		in.Holder.Tidy()
	}
	d.clear()
}

// encodeSifted gives the parcels the elements of the rows that are left.
func (x *Inbox) encodeSifted(d *desk, h Holder) {
	numbered := 0
	for i := range d.parcels {
		p := &d.parcels[i]
		if len(p.rows) == 0 {
			continue
		}
		places, room := p.rows, freshRoom
		if p.Selected != nil {
			p.rows = vector.Gather(p.Selected, places)
		}
		if operator.IsSparse(len(p.rows), p.batch.Len) || p.batch.IsLazy() {
			p.batch, p.rows = p.batch.Take(p.rows), vector.Sequence(len(p.rows))
		}
		if h != nil {
			room = func(size int) (room []byte) {
				room, p.address = h.Room(size)
				return room
			}
		}
		d.strings[i] = x.encode(p.batch, p.rows, d.strings[i], places, room)
		if p.weights = vector.Gather(p.batch.Weights, p.rows); h != nil {
			p.first, numbered = int32(numbered), numbered+len(p.rows)
		}
	}
	d.ranks = zeros(d.ranks, numbered)
}
