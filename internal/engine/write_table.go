package engine

import (
	"bytes"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// table is a stream or table with its rows just before a write. Its methods work
// out that write from dense batches without weights.
type table struct {
	*object
	rows result.Rows
	// fetch, if set, is to be asked for the rows with some keys, or with nil for all.
	fetch func(keys [][]byte) (result.Rows, error)
}

// rowsWith returns at least the rows that have some keys, or with nil all.
func (t table) rowsWith(keys *vector.Bytes) (result.Rows, error) {
	switch {
	case t.fetch == nil:
		return t.rows, nil
	case keys == nil:
		return t.fetch(nil)
	}
	return t.fetch(valuesOf(*keys))
}

// find is result.Rows.Lookup.
func (t table) find(keys vector.Bytes) (found *vector.Batch, places []int32, _ error) {
	rows, err := t.rowsWith(&keys)
	if err != nil {
		return nil, nil, err
	}
	found, places, err = rows.Lookup(keys)
	return found, places, exec.StorageError(err)
}

// replacing returns the write that removes some rows and adds others. Either may
// be nil.
func replacing(removed, added *vector.Batch) exec.Write {
	var w exec.Write
	if removed != nil && removed.Len > 0 {
		w.Changes = append(w.Changes, &vector.Batch{Columns: removed.Columns, Len: removed.Len, Weights: vector.Filled(removed.Len, int64(-1))})
	}
	if added != nil && added.Len > 0 {
		w.Changes = append(w.Changes, vector.NewBatch(added.Columns, added.Len))
	}
	return w
}

func (t table) keysOf(b *vector.Batch) vector.Bytes {
	return vector.EncodeKeys(b.Pick(t.Key).Columns, b.Len)
}

// numberKeys gives each distinct key a number, in the order in which they first appear.
func numberKeys(seen *state.Table, keys vector.Bytes) []int32 {
	numbers, _ := seen.Open(state.HashKeys(keys), vector.Sequence(keys.Len()))
	return numbers
}

// replace is replacing, if that leaves no two rows with one key.
func (t table) replace(removed, added *vector.Batch) (exec.Write, error) {
	if len(t.Key) == 0 || added == nil {
		return replacing(removed, added), nil
	}
	if row, err := t.firstDuplicate(removed, added); err != nil {
		return exec.Write{}, err
	} else if row >= 0 {
		return exec.Write{}, t.duplicate(added, row)
	}
	return replacing(removed, added), nil
}

// firstDuplicate returns the first of the added rows whose key is taken, or -1.
func (t table) firstDuplicate(removed, added *vector.Batch) (int, error) {
	seen := state.NewTable()
	if removed != nil {
		numberKeys(seen, t.keysOf(removed))
	}
	keys, freed := t.keysOf(added), int32(seen.Len())
	_, places, err := t.find(keys)
	if err != nil {
		return -1, err
	}
	taken := make([]bool, seen.Len()+added.Len)
	for row, n := range numberKeys(seen, keys) {
		if taken[n] || places[row] >= 0 && n >= freed {
			return row, nil
		}
		taken[n] = true
	}
	return -1, nil
}

func (t table) duplicate(b *vector.Batch, row int) error {
	names := make([]string, len(t.Key))
	for i, column := range t.Key {
		names[i] = t.Columns[column].Name
	}
	err := sql.Errorf(sql.UniqueViolation, "duplicate key value violates unique constraint %q", t.KeyConstraint())
	err.Constraint = t.KeyConstraint()
	return err.WithDetail("Key (%s)=%s already exists.", strings.Join(names, ", "), operator.FormatRow(b.Pick(t.Key).Columns, row))
}

// upsert lets each record replace any earlier row with its key. Unlike the other methods it takes
// weights, those of connector.Records. A row that stays as it is is no part of the write.
func (t table) upsert(records *vector.Batch) (exec.Write, error) {
	if len(t.Key) == 0 {
		return replacing(nil, records), nil
	}
	last := t.lastOfEachKey(records)
	old, places, err := t.find(t.keysOf(last))
	if err != nil {
		return exec.Write{}, err
	}
	var before, after vector.Bytes
	if old.Len > 0 {
		before, after = vector.EncodeKeys(old.Columns, old.Len), vector.EncodeKeys(last.Columns, last.Len)
	}
	removed, added := make([]int32, 0, old.Len), make([]int32, 0, last.Len)
	for row, place := range places {
		stays := last.Weight(row) > 0
		if stays && place >= 0 && bytes.Equal(before.At(int(place)), after.At(row)) {
			continue
		}
		if place >= 0 {
			removed = append(removed, place)
		}
		if stays {
			added = append(added, int32(row))
		}
	}
	return replacing(old.Select(removed).Dense(), last.Select(added).Dense()), nil
}

// lastOfEachKey leaves out the records that change nothing, and those that a later one overrides.
func (t table) lastOfEachKey(records *vector.Batch) *vector.Batch {
	seen := state.NewTable()
	numbers := numberKeys(seen, t.keysOf(records))
	latest := vector.Filled(seen.Len(), int32(-1))
	for row, n := range numbers {
		if records.Weight(row) != 0 {
			latest[n] = int32(row)
		}
	}
	return records.Take(slices.DeleteFunc(latest, func(row int32) bool { return row < 0 }))
}

// insert adds rows, and returns those that it inserts or updates.
func (t table) insert(b *vector.Batch, conflict *planner.Conflict, now int64) (exec.Write, *vector.Batch, error) {
	if conflict == nil || len(t.Key) == 0 {
		w, err := t.replace(nil, b)
		return w, b, err
	}
	keys := t.keysOf(b)
	existing, places, err := t.find(keys)
	if err != nil {
		return exec.Write{}, nil, err
	}
	var fresh, clashing, clashed []int32
	distinct := int32(0)
	for row, n := range numberKeys(state.NewTable(), keys) {
		switch {
		case n < distinct && conflict.Set != nil:
			return exec.Write{}, nil, sql.Errorf(sql.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
				WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")
		case n < distinct:
			continue
		case places[row] < 0:
			fresh = append(fresh, int32(row))
		default:
			clashing, clashed = append(clashing, int32(row)), append(clashed, places[row])
		}
		distinct++
	}
	added := b.Take(fresh)
	if conflict.Set == nil || len(clashing) == 0 {
		return replacing(nil, added), added, nil
	}
	before, after, err := t.resolve(existing.Take(clashed), b.Take(clashing), conflict, now)
	if err != nil {
		return exec.Write{}, nil, err
	}
	added = vector.ConcatBatches([]*vector.Batch{added, after})
	w, err := t.replace(before, added)
	return w, added, err
}

// resolve applies DO UPDATE to rows and those that were proposed in their place.
func (t table) resolve(old, proposed *vector.Batch, c *planner.Conflict, now int64) (before, after *vector.Batch, err error) {
	pairs := vector.NewBatch(slices.Concat(old.Columns, proposed.Columns), old.Len)
	wanted, failures := expr.Compile(c.Where).Run(pairs, now)
	if len(failures) > 0 {
		return nil, nil, failures[0].Err
	}
	rows := expr.TrueRows(wanted[0])
	columns, failures := expr.Compile(c.Set...).Run(pairs.Take(rows), now)
	if len(failures) > 0 {
		return nil, nil, failures[0].Err
	}
	after, err = source.Complete(t.definition, t.options, vector.NewBatch(columns, len(rows)), now)
	return old.Take(rows), after, err
}
