package state

import (
	"bytes"
	"slices"
	"sort"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/storage"
)

// edits is changes to spaces, in no order.
type edits []edit

// edit writes a run or, if it has none, deletes the keys in [from, to).
type edit struct {
	part uint32
	// run is called when the section is written, so that steps do not wait for it.
	run      func() run
	from, to []byte
}

// run is distinct keys, in any order, with what to do to each.
type run struct {
	keys vector.Bytes
	// value adds the i-th key's value to a record, or returns false to delete the key.
	// It is nil for tombstones, which give way to the same key in another run.
	value func(record []byte, i int32) ([]byte, bool)

	// rest has the rows that are still to be written, in the order of their keys.
	rest []int32
}

func (e *edits) write(part uint32, r func() run) { *e = append(*e, edit{part: part, run: r}) }

func (e *edits) deleteRange(part uint32, from, to []byte) {
	*e = append(*e, edit{part: part, from: from, to: to})
}

func (e *edits) of(part uint32) edits {
	return slices.DeleteFunc(slices.Clone(*e), func(x edit) bool { return x.part != part })
}

// writeTo sorts the runs of one space and merges them.
func (e *edits) writeTo(w storage.Writer) error {
	var runs []*run // in the order of their next keys
	for _, edit := range *e {
		if edit.run == nil {
			w.DeleteRange(edit.from, edit.to)
		} else if r := edit.run(); r.keys.Len() > 0 {
			r.rest = r.keys.SortedRows()
			runs = append(runs, &r)
			for i := len(runs) - 1; i > 0 && runs[i].precedes(runs[i-1]); i-- {
				runs[i], runs[i-1] = runs[i-1], runs[i]
			}
		}
	}
	*e = nil // the copies go with the runs, even if the section is kept
	var last, record []byte
	for isFirst := true; len(runs) > 0; isFirst = false {
		r := runs[0]
		if key := r.key(); isFirst || !bytes.Equal(key, last) {
			last, record = key, r.writeNext(w, record[:0])
		}
		if r.rest = r.rest[1:]; len(r.rest) == 0 {
			runs = runs[1:]
			continue
		}
		passed := sort.Search(len(runs)-1, func(i int) bool { return r.precedes(runs[i+1]) })
		copy(runs, runs[1:passed+1])
		runs[passed] = r
	}
	return nil
}

func (r *run) key() []byte { return r.keys.At(int(r.rest[0])) }

func (r *run) precedes(o *run) bool {
	order := bytes.Compare(r.key(), o.key())
	return order < 0 || order == 0 && r.value != nil
}

// writeNext returns the buffer, for use with the next key.
func (r *run) writeNext(w storage.Writer, buffer []byte) []byte {
	exists := false
	if r.value != nil {
		buffer, exists = r.value(buffer, r.rest[0])
	}
	if exists {
		w.Set(r.key(), buffer)
	} else {
		w.Delete(r.key())
	}
	return buffer
}
