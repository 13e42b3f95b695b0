package partition

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
)

// desk is one worker's part of an Inbox. Between steps it only has room.
//
// Rows are grouped, sifted and sorted as heads with places. A place is a parcel and one of
// that parcel's strings, which are sort keys until the rows have been sifted, and then elements.
type desk struct {
	parcels []parcel
	strings []vector.Bytes
	// pushed and bytes measure what the worker has been given, for whichever owner.
	pushed, bytes int

	// stretches divides headed among the partitions.
	headed    []vector.Headed
	stretches []stretch
	// stretchOf has, for each slot, its place in stretches plus one, and owners that place for
	// each row of the parcels.
	stretchOf, owners []int32
	sorter            vector.Sorter

	groups []Group
	rows   []Row
	// ranks has the Rank of each Row by its number, if there is a Holder.
	ranks []int32
}

// parcel is the rows of an input that one worker owns.
type parcel struct {
	*input
	// Once they are sifted, rows are in batch, which is the input's or a copy of what is left of that.
	batch *vector.Batch
	rows  []int32
	// weights goes with the strings. The first of them has an address and a number.
	weights []int64
	address int64
	first   int32
}

// stretch is one partition's part of a desk's rows.
type stretch struct{ slot, from, to int32 }

func (d *desk) accept(in *input, rows []int32) {
	if len(rows) > 0 {
		d.parcels = append(d.parcels, parcel{input: in, batch: in.Batch, rows: rows, weights: in.Weights})
		d.strings = append(d.strings, in.strings)
	}
}

func (d *desk) clear() {
	clear(d.parcels)
	clear(d.strings)
	d.parcels, d.strings, d.stretches = d.parcels[:0], d.strings[:0], d.stretches[:0]
}

func zeros[T any](room []T, n int) []T {
	room = slices.Grow(room[:0], n)[:n]
	clear(room)
	return room
}

// group sorts the parcels' rows into stretches, by counting.
func (d *desk) group(open func(state.Keys, []int32) []int32) {
	owners, stretches := d.owners[:0], d.stretches
	for _, p := range d.parcels {
		for _, slot := range open(p.keys, p.rows) {
			if int(slot) >= len(d.stretchOf) {
				d.stretchOf = append(d.stretchOf, make([]int32, int(slot)+1+int(slot)/4-len(d.stretchOf))...)
			}
			if d.stretchOf[slot] == 0 {
				stretches = append(stretches, stretch{slot: slot})
				d.stretchOf[slot] = int32(len(stretches))
			}
			owner := d.stretchOf[slot] - 1
			stretches[owner].to++
			owners = append(owners, owner)
		}
	}
	var at int32
	for i, s := range stretches {
		stretches[i], d.stretchOf[s.slot], at = stretch{s.slot, at, at}, 0, at+s.to
	}
	headed := slices.Grow(d.headed[:0], len(owners))[:len(owners)]
	d.owners, d.stretches, d.headed = owners, stretches, headed
	for i, p := range d.parcels {
		heads := p.heads
		for j, row := range p.rows {
			s := &stretches[owners[j]]
			headed[s.to] = vector.Headed{Head: heads[row], Place: vector.Place{Part: int32(i), Row: row}}
			s.to++
		}
		owners = owners[len(p.rows):]
	}
	d.sorter.Use(d.strings)
}

func (d *desk) stringAt(p vector.Place) []byte { return d.strings[p.Part].At(int(p.Row)) }

// handOver gives take the groups, with about a vector of rows at a time.
func (d *desk) handOver(vectorRows int, take func([]Group)) {
	for rest := d.stretches; len(rest) > 0; {
		n, rows := 0, 0
		for ; n < len(rest) && max(n, rows) < vectorRows; n++ {
			rows += int(rest[n].to - rest[n].from)
		}
		d.rows, d.groups = slices.Grow(d.rows[:0], rows), d.groups[:0]
		for _, s := range rest[:n] {
			from := len(d.rows)
			d.addRows(d.headed[s.from:s.to])
			d.groups = append(d.groups, Group{Slot: s.slot, Rows: d.rows[from:]})
		}
		take(d.groups)
		for i := range d.rows {
			if r := &d.rows[i]; r.Rank != 0 {
				d.ranks[r.number] = r.Rank
			}
		}
		clear(d.rows[:rows])
		rest = rest[n:]
	}
}

// addRows sorts a partition's rows, adds up those that are equal, and drops those that cancel.
func (d *desk) addRows(headed []vector.Headed) {
	if len(headed) > 1 {
		d.sorter.Sort(headed)
	}
	rows := d.rows
	for i := 0; i < len(headed); {
		h := headed[i]
		p, element, weight := &d.parcels[h.Part], d.stringAt(h.Place), d.weightAt(h.Place)
		for i++; i < len(headed) && headed[i].Head == h.Head && bytes.Equal(d.stringAt(headed[i].Place), element); i++ {
			weight += d.weightAt(headed[i].Place)
		}
		if weight != 0 {
			rows = rows[:len(rows)+1]
			r := &rows[len(rows)-1]
			r.Key, r.Head, r.Weight = element, h.Head, weight
			r.Address, r.number = p.address+d.strings[h.Part].Offsets[h.Row], p.first+h.Row
		}
	}
	d.rows = d.rows[:len(rows)]
}

func (d *desk) weightAt(p vector.Place) int64 {
	if weights := d.parcels[p.Part].weights; weights != nil {
		return weights[p.Row]
	}
	return 1
}

func (d *desk) showNew(w *operator.Worker, h Holder) {
	for _, p := range d.parcels {
		if len(p.rows) == 0 {
			continue
		}
		ranks, selected, n := make([]int64, p.batch.Len), make([]int32, len(p.rows)+1), 0
		for i, row := range p.rows {
			ranks[row] = int64(d.ranks[int(p.first)+i])
		}
		for row, rank := range ranks {
			selected[n] = int32(row)
			n += int(uint64(-rank) >> 63) // a branch would be a guess
		}
		if n > 0 {
			h.ShowNew(w, vector.NewBatch(p.batch.Columns, p.batch.Len).Select(selected[:n]), ranks)
		}
	}
}
