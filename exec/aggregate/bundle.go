package aggregate

import (
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Among many workers a vector is cut into parcels of a few rows each, for which a lookup is
// mostly fixed costs and waiting for memory. So a receiver puts the small ones together.
const (
	smallParcel = 32
	bundleRows  = 256
)

// foldable is rows or partials.
type foldable interface {
	appendKeys(to *state.Keys, rows []int32)
	addTo(g *groups, slots, rows []int32)
}

// opener returns where to accumulate the keys in some places.
type opener = func(keys state.Keys, places []int32) (*groups, []int32)

// bundle looks up the keys of several parcels at once. It is one worker's scratch space.
type bundle struct {
	keys    state.Keys
	parcels []bundled
	all     []int32
}

type bundled struct {
	from foldable
	rows []int32
}

// add folds a parcel now or at the next flush.
func (b *bundle) add(from foldable, rows []int32, open opener) {
	if len(b.parcels) == 0 {
		b.keys.Offsets, b.keys.Data, b.keys.Hashes = append(b.keys.Offsets[:0], 0), b.keys.Data[:0], b.keys.Hashes[:0]
	}
	from.appendKeys(&b.keys, rows)
	if b.parcels = append(b.parcels, bundled{from, rows}); b.keys.Len() >= bundleRows {
		b.flush(open)
	}
}

func (b *bundle) flush(open opener) {
	if len(b.parcels) == 0 {
		return
	}
	if len(b.all) < b.keys.Len() {
		b.all = vector.Sequence(bundleRows + smallParcel)
	}
	g, slots := open(b.keys, b.all[:b.keys.Len()])
	for _, p := range b.parcels {
		p.from.addTo(g, slots[:len(p.rows)], p.rows)
		slots = slots[len(p.rows):]
	}
	clear(b.parcels)
	b.parcels = b.parcels[:0]
}

// merge is add for partials, however many.
func (b *bundle) merge(from *partials, slots []int32, open opener) {
	if len(slots) < smallParcel {
		b.add(from, slots, open)
		return
	}
	g, own := open(from.keys, slots)
	from.addTo(g, own, slots)
}

func (in *input) appendKeys(to *state.Keys, rows []int32) {
	for _, place := range rows {
		if in.keys.places != nil {
			place = in.keys.places[place]
		}
		appendHashed(to, &in.keys.Keys, place)
	}
}

func (in *input) addTo(g *groups, slots, rows []int32) { g.add(slots, rows, in) }

func (p *partials) appendKeys(to *state.Keys, slots []int32) {
	for _, slot := range slots {
		appendHashed(to, &p.keys, slot)
	}
}

func (p *partials) addTo(g *groups, slots, own []int32) { g.merge(slots, p.groups, own, 1) }

func appendHashed(to, from *state.Keys, place int32) {
	to.Append(from.At(int(place)))
	to.Hashes = append(to.Hashes, from.Hashes[place])
}

// pairParcel is some of a vector's pairs.
type pairParcel struct {
	in    *paired
	which []int32
}

// joinPairs makes parcels with n pairs in all into a vector of its own. Those that make a difference
// then go on to their groups together, and are not cut up once more.
func joinPairs(parcels []pairParcel, n int) *paired {
	first, all, size := parcels[0].in, vector.Sequence(n), 0
	for _, p := range parcels {
		for _, pair := range p.which {
			size += len(p.in.keys.At(int(pair)))
		}
	}
	newKeys := func() state.Keys { return state.Keys{Bytes: vector.MakeBytes(n, size), Hashes: make([]uint64, 0, n)} }
	origin := &input{keys: sharedKeys{Keys: newKeys()}, all: all, routes: make([]uint64, 0, n)}
	joined := &paired{
		keys: newKeys(), origin: origin, rows: all,
		weights: columnsLike(first.weights, n), bits: columnsLike(first.bits, n),
	}
	for _, p := range parcels {
		var room [smallParcel]int32
		rows := room[:len(p.which)]
		for i, pair := range p.which {
			rows[i] = p.in.rows[pair]
			appendHashed(&joined.keys, &p.in.keys, pair)
			origin.routes = append(origin.routes, p.in.origin.routes[rows[i]])
		}
		p.in.origin.appendKeys(&origin.keys.Keys, rows)
		appendRows(joined.weights, p.in.weights, p.which)
		appendRows(joined.bits, p.in.bits, p.which)
	}
	return joined
}

// decodeValues gives joined pairs their values, which have the types of some others.
func (p *paired) decodeValues(like []*vector.Vector) {
	groups := &p.origin.keys
	values := vector.MakeBytes(len(p.rows), p.keys.Total()-groups.Total())
	for pair := range p.rows {
		key := p.keys.At(pair)
		values.Append(key[:len(key)-len(groups.At(pair))])
	}
	var types []sql.Type
	for _, v := range like {
		types = append(types, v.Type)
	}
	p.values = vector.DecodeKeys(values, types)
}

// columnsLike returns as many empty columns, with room for n rows.
func columnsLike[T any](like [][]T, n int) (columns [][]T) {
	for range like {
		columns = append(columns, make([]T, 0, n))
	}
	return columns
}

func appendRows[T any](to, from [][]T, rows []int32) {
	for i, column := range from {
		for _, row := range rows {
			to[i] = append(to[i], column[row])
		}
	}
}
