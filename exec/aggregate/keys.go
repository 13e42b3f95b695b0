package aggregate

import (
	"slices"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
)

// sharedKeys is the keys of a vector's rows. Rows that repeat a key mostly share it, so that
// it is encoded, hashed and looked up once.
type sharedKeys struct {
	state.Keys
	// places has the place of each row's key. It is nil if each row has its own.
	places []int32
}

// newSharedKeys encodes the keys of n rows.
func newSharedKeys(repeats *vector.Repeats, columns []*vector.Vector, n int) sharedKeys {
	firsts, kinds := repeats.Find(columns, n)
	if firsts != nil {
		columns, n = takeAll(columns, firsts), len(firsts)
	}
	return sharedKeys{state.HashKeys(vector.EncodeKeys(columns, n)), slices.Clone(kinds)}
}

func takeAll(columns []*vector.Vector, rows []int32) []*vector.Vector {
	taken := make([]*vector.Vector, len(columns))
	for i, c := range columns {
		taken[i] = c.Take(rows)
	}
	return taken
}

// of returns a row's key.
func (k *sharedKeys) of(row int) []byte {
	if k.places != nil {
		row = int(k.places[row])
	}
	return k.At(row)
}

// spread turns a value for each key into one for each row.
func (k *sharedKeys) spread(values []uint64) []uint64 {
	if k.places == nil {
		return values
	}
	return vector.Gather(values, k.places)
}

// take returns the keys of some rows, without copying any. It may keep the slice.
func (k *sharedKeys) take(rows []int32) sharedKeys {
	if k.places != nil {
		rows = vector.Gather(k.places, rows)
	}
	return sharedKeys{k.Keys, rows}
}

// folder adds rows to their groups. It is one worker's scratch space.
type folder struct{ byKey, wanted, slots []int32 }

// fold adds some rows of an input to the slots that open gives for their keys.
func (f *folder) fold(in *input, rows []int32, open func(keys state.Keys, places []int32) (*groups, []int32)) {
	places, keys := in.keys.places, in.keys.Len()
	if places == nil {
		g, slots := open(in.keys.Keys, rows)
		g.add(slots, rows, in)
		return
	}
	slots := resized(&f.slots, len(rows))
	for i, row := range rows {
		slots[i] = places[row]
	}
	if len(rows) < keys/4 { // too few to pay for a pass over the keys
		g, slots := open(in.keys.Keys, slots)
		g.add(slots, rows, in)
		return
	}
	byKey, wanted, n := resized(&f.byKey, keys), resized(&f.wanted, keys), int32(0)
	clear(byKey)
	for _, place := range slots {
		byKey[place] = 1
	}
	for place, isWanted := range byKey {
		wanted[n] = int32(place)
		n += isWanted
	}
	g, opened := open(in.keys.Keys, wanted[:n])
	for i, slot := range opened {
		byKey[wanted[i]] = slot
	}
	for i, place := range slots {
		slots[i] = byKey[place]
	}
	g.add(slots, rows, in)
}

// resized gives a scratch slice n arbitrary elements, and returns it.
func resized[T any](s *[]T, n int) []T {
	*s = slices.Grow((*s)[:0], n)[:n]
	return *s
}
