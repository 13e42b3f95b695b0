package engine

import (
	"bytes"
	"context"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// changeable returns a table whose rows can be updated and deleted.
func (st *statement) changeable(name sql.Name) (*object, error) {
	o, err := st.writable(name)
	if err == nil && o.Kind != sql.TableObject {
		return nil, sql.Errorf(sql.WrongObjectType, "cannot change the rows of %s", o).At(name.Pos).
			WithHint("A stream only grows. Use CREATE TABLE for rows that change.")
	}
	return o, err
}

func (st *statement) update(ctx context.Context, s *sql.Update) (*Result, error) {
	o, err := st.changeable(s.Table)
	if err != nil {
		return nil, err
	}
	bound, err := st.Update(s, o.definition, st.plainOptions())
	if err != nil {
		return nil, err
	}
	return st.change(ctx, o, updating, bound, func(t table, before, rest *vector.Batch) (exec.Write, *vector.Batch, error) {
		width := len(o.Columns)
		after, err := source.Complete(o.definition, o.options, vector.NewBatch(rest.Columns[:width], rest.Len), st.Now)
		if err != nil {
			return exec.Write{}, nil, err
		}
		w, err := t.replace(before, after)
		return w, beside(after, rest.Columns[width:]), err
	})
}

func (st *statement) delete(ctx context.Context, s *sql.Delete) (*Result, error) {
	o, err := st.changeable(s.Table)
	if err != nil {
		return nil, err
	}
	bound, err := st.Delete(s, o.definition, st.plainOptions())
	if err != nil {
		return nil, err
	}
	return st.change(ctx, o, deleting, bound, func(_ table, before, rest *vector.Batch) (exec.Write, *vector.Batch, error) {
		return replacing(before, nil), beside(before, rest.Columns), nil
	})
}

func beside(b *vector.Batch, columns []*vector.Vector) *vector.Batch {
	return vector.NewBatch(slices.Concat(b.Columns, columns), b.Len)
}

// change finds the rows that a statement changes, while nobody else can change them. Prepare
// gets them, if there are any, and the rest of the plan's columns.
func (st *statement) change(
	ctx context.Context, o *object, kind writeKind, bound *planner.Change,
	prepare func(t table, before, rest *vector.Batch) (exec.Write, *vector.Batch, error),
) (*Result, error) {
	ready, err := st.awaitReady(ctx, bound.Rows, o)
	if err != nil {
		return nil, err
	}
	return st.write(ctx, o, kind, bound.Returning, func(t table) (exec.Write, *vector.Batch, error) {
		// A transaction has no lock to keep the table as it is until the others are read.
		if t.fetch == nil && (st.block == nil || len(ready.stored) == 1) {
			ready.give(o, t.rows)
		}
		query, err := ready.start(ctx)
		if err != nil {
			return exec.Write{}, nil, err
		}
		defer query.Close()
		rows, err := query.Collect(ctx)
		if rows != nil && bound.Joined {
			rows, err = t.onceEach(rows)
		}
		if err != nil || rows == nil {
			return exec.Write{}, nil, err
		}
		width := len(o.Columns)
		return prepare(t, vector.NewBatch(rows.Columns[:width], rows.Len), vector.NewBatch(rows.Columns[width:], rows.Len))
	})
}

// onceEach takes rows of the table, each followed by one of its matches, and leaves each
// with the least of those.
func (t table) onceEach(matches *vector.Batch) (*vector.Batch, error) {
	seen, whole := state.NewTable(), vector.EncodeKeys(matches.Columns, matches.Len)
	var least []int32
	for row, n := range numberKeys(seen, vector.EncodeKeys(matches.Columns[:len(t.Columns)], matches.Len)) {
		if int(n) == len(least) {
			least = append(least, int32(row))
		} else if bytes.Compare(whole.At(row), whole.At(int(least[n]))) < 0 {
			least[n] = int32(row)
		}
	}
	if len(t.Key) > 0 {
		return matches.Take(least), nil
	}
	// Only the table can tell two equal rows from one that has two matches.
	chosen := make(map[string]int32, len(least))
	for n, match := range least {
		chosen[string(seen.Key(int32(n)))] = match
	}
	all, err := t.rowsWith(nil)
	if err != nil {
		return nil, err
	}
	var rows []int32
	for cursor := all.Scan(allColumns(t.object), nil); ; {
		b, err := cursor.Next()
		if b == nil {
			return matches.Take(rows), exec.StorageError(err)
		}
		keys := vector.EncodeKeys(b.Columns, b.Len)
		for row := range b.Len {
			if match, ok := chosen[string(keys.At(row))]; ok {
				rows = append(rows, vector.Filled(int(b.Weight(row)), match)...)
			}
		}
	}
}
