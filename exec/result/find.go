package result

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
)

// CanFind reports whether rows can be found by the values of their key.
func (v *Version) CanFind() bool { return len(v.Key) > 0 && len(v.keyTypes) == len(v.Key) }

// Find returns the rows that have any of some keys, given as the values of their columns.
func (r Rows) Find(key []*vector.Vector) (*vector.Batch, error) {
	keys := r.encodeKeys(key)
	b, _, err := r.Lookup(keys.Take(distinct(keys)))
	return b, err
}

// FindOne is Find for one key, with less to allocate. It returns the columns of a row, or nil.
func (r Rows) FindOne(key []*vector.Vector, columns []int) ([]*vector.Vector, error) {
	keys := r.encodeKeys(key)
	stored, err := r.fetch(keys)
	if err != nil {
		return nil, err
	}
	var room [4]entry
	row, err := r.encodedRow(keys.Data, stored, room[:0])
	if row == nil {
		return nil, err
	}
	if len(r.added) > 0 {
		found := newRun(1, len(row))
		found.add(row, 1)
		return r.decode(found).Pick(columns).Columns, nil
	}
	out := make([]*vector.Vector, len(columns), len(columns)+len(key))
	for i, column := range columns {
		place := r.places[column]
		out[i] = vector.DecodeAt(row, []int64{int64(vector.KeyLength(row, r.types[:place]))}, r.types[place])
	}
	return out, nil
}

func (f *format) encodeKeys(key []*vector.Vector) vector.Bytes {
	encoded := key
	if len(key) > 1 {
		encoded = make([]*vector.Vector, len(key))
		for i, column := range f.Key {
			encoded[f.places[column]] = key[i]
		}
	}
	return vector.EncodeKeys(encoded, key[0].Len())
}

// distinct returns a row for each different key, in the order of the keys.
func distinct(keys vector.Bytes) []int32 {
	return slices.CompactFunc(keys.SortedRows(), func(a, b int32) bool { return bytes.Equal(keys.At(int(a)), keys.At(int(b))) })
}

// Lookup finds a table's rows by their keys, as EncodeKeys writes them. It returns
// the rows that there are, and for each key its row among those, or -1.
func (r Rows) Lookup(keys vector.Bytes) (*vector.Batch, []int32, error) {
	stored, err := r.fetch(keys)
	if err != nil {
		return nil, nil, err
	}
	found, places, room := newRun(0, 0), make([]int32, keys.Len()), make([]entry, 0, 8)
	for i := range places {
		row, err := r.encodedRow(keys.At(i), stored, room)
		if err != nil {
			return nil, nil, err
		}
		if places[i] = -1; row != nil {
			places[i] = int32(found.len())
			found.add(row, 1)
		}
	}
	return r.decode(found), places, nil
}

// encodedRow returns the encoded row of a key, or nil. Matches is empty, and has room.
func (r Rows) encodedRow(key []byte, stored storedRows, matches []entry) ([]byte, error) {
	for _, run := range r.runs {
		matches = run.addMatches(matches, key)
	}
	if stored.copy != nil {
		matches = stored.copy.addMatches(matches, key)
	} else if stored.fetched != nil {
		matches = stored.fetched.addMatches(matches, key)
	}
	if r.drafted && conflicting(matches) {
		return nil, ErrConflict
	}
	if at := slices.IndexFunc(matches, func(e entry) bool { return e.weight > 0 }); at >= 0 && bytes.Compare(key, r.cutoffKey()) >= 0 {
		return matches[at].row, nil
	}
	return nil, nil
}

// storedRows has at least those with some keys. It has neither part if there are none.
type storedRows struct {
	copy    *warmCopy
	fetched *run
}

func (r Rows) fetch(keys vector.Bytes) (storedRows, error) {
	if c := r.warmCopy(); c != nil || !r.hasStoredRows {
		return storedRows{copy: c}, nil
	}
	fetched, err := r.fetchFromDisk(keys)
	return storedRows{fetched: fetched}, err
}

func (r Rows) fetchFromDisk(keys vector.Bytes) (*run, error) {
	fetched, order := newRun(0, 0), distinct(keys)
	key := func(i int) []byte { return keys.At(int(order[i])) }
	err := r.Disk.Get(r.rowSpace(), len(order), key, func(i int, value []byte) { r.addStored(fetched, key(i), value) })
	return fetched, err
}
