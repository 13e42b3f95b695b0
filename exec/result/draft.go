package result

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Draft is changes to a stream or table that are not part of it yet. They can be laid
// over any of its versions, which is how a transaction sees its own writes.
//
// A draft does not change, and the zero Draft has no changes.
type Draft struct {
	// net may have rows of negative weight.
	net *Version
}

// ErrConflict is the error of reading a row that a draft retracts and somebody else has
// changed since, or a key that both have added.
var ErrConflict = sql.Errorf(sql.SerializationFailure, "could not serialize access due to concurrent update").
	WithHint("Run the transaction again.")

// With returns the draft with further changes to a relation. Once it is called on a draft
// again, the earlier result and its successors are of no more use.
func (d Draft) With(l Layout, changes []*vector.Batch) Draft {
	if d.net == nil {
		l.Retention = Retention{}
		d.net = Empty(l)
	}
	return Draft{d.net.With(changes, 0)}
}

// Bytes returns about how much memory the draft keeps.
func (d Draft) Bytes() int64 {
	if d.net == nil {
		return 0
	}
	spillable, resident := d.net.Memory()
	return spillable + resident
}

// Changes returns what the draft comes to, in dense batches with the retractions first.
func (d Draft) Changes() []*vector.Batch {
	switch {
	case d.net == nil:
		return nil
	case d.net.sorted:
		return d.net.decodeBySign(d.merged())
	}
	return d.net.log.segments()
}

func (d Draft) merged() *run {
	all := newRun(0, 0)
	for _, r := range slices.Backward(d.net.runs) {
		all = merge(r, all)
	}
	return all
}

// Under returns the rows as a draft leaves them. They are only for reading, which fails
// with a SerializationFailure where it finds that the draft does not fit them.
func (r Rows) Under(d Draft) Rows {
	if d.net == nil {
		return r
	}
	v := *r.Version
	r.Version, v.drafted = &v, true
	if !v.sorted && !d.net.sorted {
		v.log.sealed, v.log.tail = slices.Concat(v.log.segments(), d.net.log.segments()), nil
		v.log.end += d.net.log.end
		return r
	}
	v.runs, v.sorted = slices.Concat(v.runs, d.net.runs), true
	if unsorted := slices.Concat(v.log.segments(), d.net.log.segments()); len(unsorted) > 0 {
		v.runs = append(v.runs, v.sort(unsorted))
	}
	return r
}

// Admit fails if a draft does not fit the rows anywhere.
func (r Rows) Admit(d Draft) error {
	if d.net == nil || !d.net.sorted {
		return nil // rows without a key can always be added
	}
	if r = r.Under(d); len(r.keyTypes) > 0 {
		changed := d.merged()
		keys := vector.MakeBytes(changed.len(), 0)
		for i := range changed.len() {
			keys.Append(r.keyOf(changed.rows.At(i)))
		}
		_, _, err := r.Lookup(keys)
		return err
	}
	for m := r.merged(nil, nil); ; {
		piece, err := m.next()
		if piece == nil {
			return err
		}
		if r.conflictsIn(piece, nil) {
			return ErrConflict
		}
	}
}

func (f *format) keyOf(row []byte) []byte { return row[:vector.KeyLength(row, f.keyTypes)] }

// conflictsIn reports whether some rows, after one that may be nil, cannot be a relation's.
func (f *format) conflictsIn(piece *run, previous []byte) bool {
	for i, weight := range piece.weights {
		row := piece.rows.At(i)
		if weight < 0 || len(f.keyTypes) > 0 && (weight > 1 || bytes.HasPrefix(previous, f.keyOf(row))) {
			return true
		}
		previous = row
	}
	return false
}

// conflicting reports whether the entries of one key come to more than a row, or less
// than none.
func conflicting(matches []entry) bool {
	var rows int64
	for _, e := range matches {
		if rows += e.weight; e.weight < 0 {
			return true
		}
	}
	return rows > 1
}
