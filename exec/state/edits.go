package state

import (
	"bytes"
	"slices"
	"sort"
	"unsafe"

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
	// warmers bring what value reads for some keys into the cache.
	warmers []warmer

	// rest has the rows that are still to be written, in the order of their keys. That is
	// not the order in which they lie, so they are fetched a block at a time.
	rest []int32
	// ahead has the keys of the block, of which at is that of the first of the rest.
	ahead vector.Bytes
	at    int
}

type warmer func(rows []int32)

// aheadRows is how many entries, of a few kilobytes each, stay in the cache until they are written.
const aheadRows = 128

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
			r.fetch()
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
		if !r.advance() {
			runs = runs[1:]
			continue
		}
		passed := sort.Search(len(runs)-1, func(i int) bool { return r.precedes(runs[i+1]) })
		copy(runs, runs[1:passed+1])
		runs[passed] = r
	}
	return nil
}

// advance goes on to the next key, if there is one.
func (r *run) advance() bool {
	if r.rest, r.at = r.rest[1:], r.at+1; r.at == r.ahead.Len() && len(r.rest) > 0 {
		r.fetch()
	}
	return len(r.rest) > 0
}

func (r *run) fetch() {
	block := r.rest[:min(len(r.rest), aheadRows)]
	r.ahead, r.at = r.keys.Take(block), 0
	for _, warm := range r.warmers {
		warm(block)
	}
}

// warmValues is the warmer of an array with a value for each row.
func warmValues[T any](values []T, rows []int32) {
	var places [aheadRows]unsafe.Pointer
	for i, row := range rows {
		places[i] = unsafe.Pointer(&values[row])
	}
	prefetch(places[:len(rows)])
}

func (r *run) key() []byte { return r.ahead.At(r.at) }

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
