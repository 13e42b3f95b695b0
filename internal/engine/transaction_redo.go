package engine

import (
	"context"
	"errors"

	"github.com/streamsql/streamsql/sql"
)

// Where two batches write the same row, PostgreSQL makes one wait, so programs do not expect to
// run a batch again. A group that has lost such a race therefore does its writes again by itself,
// provided that all that the client has been told of them stays true: how many rows they affect.

// groupWrite is a write that a group can do again.
type groupWrite struct {
	*statement
	write    sql.Statement
	affected int64
}

// groupWrites has all that has led to a group's drafts, unless it is incomplete.
type groupWrites struct {
	list       []groupWrite
	incomplete bool
}

// maxGroupWrites bounds what a long batch keeps of its statements.
const maxGroupWrites = 10_000

// executeInGroup runs a statement in a given way, and notes it.
func (st *statement) executeInGroup(ctx context.Context, s sql.Statement, execute func(*statement) (*Result, error)) (r *Result, err error) {
	tx := st.block.transaction
	switch s.(type) {
	case *sql.Insert, *sql.Update, *sql.Delete:
		err = tx.retryConflicts(ctx, func() (err error) {
			r, err = execute(st)
			return err
		})
		if err == nil && r.Rows == nil && !tx.writes.incomplete && len(tx.writes.list) < maxGroupWrites {
			tx.writes.list = append(tx.writes.list, groupWrite{st, s, r.Affected})
			return r, nil
		}
	default:
		r, err = execute(st)
	}
	if tx.hasEffects() || r != nil && r.Copy != nil {
		tx.writes = groupWrites{incomplete: true}
	}
	return r, err
}

// retryConflicts tries something with a group's drafts, and makes those anew for as long as they conflict.
func (tx *transaction) retryConflicts(ctx context.Context, try func() error) error {
	err := try()
	for isConflict(err) && !tx.writes.incomplete && len(tx.writes.list) > 0 && tx.snapshot == nil {
		if err = tx.redo(ctx, err); err == nil {
			err = try()
		}
	}
	return err
}

func isConflict(err error) bool {
	e, ok := errors.AsType[*sql.Error](err)
	return ok && e.Code == sql.SerializationFailure && !errors.Is(err, errAltered)
}

// redo fails with the conflict if a write now affects another number of rows.
func (tx *transaction) redo(ctx context.Context, conflict error) error {
	tx.drafts = nil
	for _, d := range tx.writes.list {
		r, err := d.execute(ctx, d.write)
		if err != nil {
			return err
		}
		if r.Affected != d.affected {
			tx.writes = groupWrites{incomplete: true}
			return conflict
		}
	}
	return ctx.Err()
}
