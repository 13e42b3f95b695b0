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
	// opened is what the keys' owners have found, for when DISTINCT brings a key again. Each
	// writes only the elements for its own keys. It may be nil.
	opened openedSlots
}

// openedSlots has a key's slot plus one, or zero before it is looked up.
type openedSlots []int32

// newSharedKeys encodes the keys of n rows.
func newSharedKeys(repeats *vector.Repeats, columns []*vector.Vector, n int) sharedKeys {
	firsts, kinds := repeats.Find(columns, n)
	if firsts != nil {
		columns, n = takeAll(columns, firsts), len(firsts)
	}
	return sharedKeys{Keys: state.HashKeys(vector.EncodeKeys(columns, n)), places: slices.Clone(kinds)}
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
	return sharedKeys{k.Keys, rows, k.opened}
}

// folder adds rows to their groups. It is one worker's scratch space.
type folder struct{ opened, used, wanted, slots []int32 }

// fold adds some rows of an input to their slots. It asks open for those that are not among
// the opened, which may be nil.
func (f *folder) fold(in *input, rows []int32, opened openedSlots, open func(keys state.Keys, places []int32) (*groups, []int32)) {
	if in.keys.places == nil {
		g, slots := open(in.keys.Keys, rows)
		if opened != nil {
			opened.note(rows, slots)
		}
		g.add(slots, rows, in)
		return
	}
	if opened == nil {
		opened = resized(&f.opened, in.keys.Len())
		clear(opened)
	}
	slots := resized(&f.slots, len(rows))
	gatherInto(slots, in.keys.places, rows)
	wanted := slots
	if len(rows) > len(opened) {
		wanted = f.distinct(slots, len(opened))
	}
	wanted = opened.lacking(wanted, resized(&f.wanted, len(wanted)))
	g, found := open(in.keys.Keys, wanted)
	opened.note(wanted, found)
	opened.resolve(slots)
	g.add(slots, rows, in)
}

func gatherInto(out, values, rows []int32) {
	out = out[:len(rows)]
	for i, row := range rows {
		out[i] = values[row]
	}
}

// distinct returns each of some places once. They are all below a limit.
func (f *folder) distinct(places []int32, limit int) []int32 {
	used, n := resized(&f.used, limit), int32(0)
	clear(used)
	for _, place := range places {
		used[place] = 1
	}
	for place, isUsed := range used {
		used[n] = int32(place)
		n += isUsed
	}
	return used[:n]
}

// lacking returns, in room, those of some places that have yet to be noted.
func (o openedSlots) lacking(places, room []int32) []int32 {
	n := uint32(0)
	for _, place := range places {
		room[n] = place
		n += uint32(o[place]-1) >> 31
	}
	return room[:n]
}

func (o openedSlots) note(places, slots []int32) {
	for i, place := range places {
		o[place] = slots[i] + 1
	}
}

// resolve replaces places by their slots.
func (o openedSlots) resolve(places []int32) {
	for i, place := range places {
		places[i] = o[place] - 1
	}
}

// resized gives a scratch slice n arbitrary elements, and returns it.
func resized[T any](s *[]T, n int) []T {
	*s = slices.Grow((*s)[:0], n)[:n]
	return *s
}
