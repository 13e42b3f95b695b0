package result

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
)

// Selection says which rows a reader can do without. It may be given more than it wants.
type Selection struct {
	// Key, if not nil, has the only values that are wanted in KeyColumns.
	Key        []*vector.Vector
	KeyColumns []int
	Ranges     []vector.Range
}

// Select returns a function that gives dense batches of some columns, and nil after the last.
// A batch may be empty, so that no call takes long.
func (r Rows) Select(columns []int, s Selection) func() (*vector.Batch, error) {
	switch {
	case s.Key != nil && r.CanFind() && slices.Equal(s.KeyColumns, r.Key): // a view that is replaced may get another
		return func() (*vector.Batch, error) {
			key := s.Key
			if s.Key = nil; key == nil {
				return nil, nil
			}
			b, err := r.Find(key)
			if err != nil {
				return nil, err
			}
			return b.Pick(columns), nil
		}
	case r.sorted:
		from, to := r.bounds(s.Ranges)
		if from = slices.MaxFunc([][]byte{from, r.cutoffKey()}, bytes.Compare); to != nil && bytes.Compare(from, to) >= 0 {
			return func() (*vector.Batch, error) { return nil, nil }
		}
		return (&Cursor{rows: r, columns: columns, merger: r.merged(from, to)}).Next
	case !r.Changing && !r.drafted:
		if z := r.newZoneScan(columns, s); z != nil {
			return z.next
		}
	}
	return r.Scan(columns, nil).Next
}

// bounds returns between which keys the sorted rows within some ranges are. The second is nil
// if they go to the end.
func (f *format) bounds(ranges []vector.Range) (from, to []byte) {
	// What follows a key is not part of it on disk, and an added column may be left off.
	order := f.order[:f.original()]
	if len(f.keyTypes) > 0 {
		order = order[:len(f.keyTypes)]
	}
	var prefix []byte
	for _, column := range order {
		i := slices.IndexFunc(ranges, func(r vector.Range) bool { return r.Column == column })
		if i < 0 {
			break
		}
		switch r := ranges[i]; {
		case r.Only != nil:
			prefix = append(prefix, encodeColumn(r.Only).Data...)
		case r.Least == r.Greatest:
			prefix = vector.AppendIntKey(prefix, r.Least)
		default:
			return vector.AppendIntKey(slices.Clip(prefix), r.Least), prefixEnd(vector.AppendIntKey(slices.Clip(prefix), r.Greatest))
		}
	}
	return prefix, prefixEnd(prefix)
}

// prefixEnd returns the least key after all that start with a prefix, or nil if there is none.
func prefixEnd(prefix []byte) []byte {
	for i, b := range slices.Backward(prefix) {
		if b != 0xff {
			return append(slices.Clone(prefix[:i]), b+1)
		}
	}
	return nil
}
