package engine

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// block is a session's open transaction. Its statements run one at a time.
type block struct {
	*transaction
	// turn is a lock, which guards the transaction and ended.
	turn  chan struct{}
	ended bool
	// implicit says that it is a group's, and has had no BEGIN.
	implicit bool
	// failed says that only a rollback can follow.
	failed atomic.Bool
}

var errFailedBlock = sql.Errorf(sql.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")

// InTransaction reports whether a BEGIN has not been ended yet.
func (s *Session) InTransaction() bool { return s.Status() != 'I' }

// Fail aborts the open transaction, if any, for an error that Execute has not seen.
func (s *Session) Fail() {
	if b := s.block.Load(); b != nil {
		b.failed.Store(true)
	}
}

// Begin returns a session with the same settings that runs one transaction, and then no
// more statements.
func (s *Session) Begin(ctx context.Context) (*Session, error) {
	if s.engine.life.Err() != nil {
		return nil, exec.ErrClosed
	}
	own := s.Fork()
	own.confined = true
	own.block.Store(s.newBlock())
	return own, ctx.Err()
}

func (s *Session) newBlock() *block {
	return &block{transaction: s.newTransaction(), turn: make(chan struct{}, 1)}
}

// Adopt takes over the open transaction of a session that runs no statement. If it has one
// already, it rolls the other back and fails.
func (s *Session) Adopt(from *Session) error {
	if s.block.CompareAndSwap(nil, from.block.Load()) {
		from.block.Store(nil)
		return nil
	}
	from.Rollback()
	return sql.Errorf(sql.ActiveSQLTransaction, "there is already a transaction in progress")
}

// Commit is COMMIT, but for a transaction that has failed it is an error.
func (s *Session) Commit(ctx context.Context) error {
	defer s.Rollback() // in case it does not get its turn
	return s.run(ctx, "", nil, func(st *statement) error {
		if r, err := st.end(exec.WithLockTimeout(ctx, st.settings().LockTimeout), &sql.End{}); err != nil || r == nil {
			return err
		}
		return sql.Errorf(sql.InFailedSQLTransaction, "the transaction was rolled back, since one of its statements had failed")
	})
}

// Rollback ends the open transaction, and reports whether there was one.
func (s *Session) Rollback() bool {
	if s.block.Load() == nil {
		return false
	}
	b, _ := s.enter(context.Background()) // it fails only without one
	if b != nil {
		defer b.leave()
		s.close(b, nil)
	}
	return b != nil
}

// enter waits for its turn in the open transaction. Without one it returns nil.
func (s *Session) enter(ctx context.Context) (*block, error) {
	if s.grouped && s.block.Load() == nil {
		b := s.newBlock()
		b.implicit = true
		s.block.Store(b)
	}
	for b := s.block.Load(); b != nil; b = s.block.Load() {
		select {
		case b.turn <- struct{}{}:
		case <-ctx.Done():
			b.failed.Store(true)
			return nil, ctx.Err()
		}
		if !b.ended {
			return b, nil
		}
		b.leave()
	}
	if s.confined {
		return nil, sql.Errorf(sql.NoActiveSQLTransaction, "the transaction has ended")
	}
	return nil, nil
}

func (b *block) leave() { <-b.turn }

// close ends a block, whose turn the caller has. The next may be nil.
func (s *Session) close(b, next *block) {
	s.closePortals()
	b.release()
	b.ended = true
	s.block.Store(next)
}

// control runs a statement that begins or shapes a transaction, and reports whether s is one.
func (st *statement) control(s sql.Statement) (bool, error) {
	switch s := s.(type) {
	case *sql.Begin:
		return true, st.begin(s)
	case *sql.SetTransaction:
		if st.block != nil {
			return true, st.block.setModes(s.Modes)
		}
		st.warning(sql.NoActiveSQLTransaction, "SET TRANSACTION can only be used in transaction blocks")
	case *sql.Savepoint:
		if st.block == nil || st.isGrouped() {
			return true, needsBlock("a savepoint")
		}
		st.block.savepoints = append(st.block.savepoints, savepoint{s.Name.Name, st.block.clone(), st.block.settings.Load(), st.portalsSoFar()})
		return true, st.block.account()
	case *sql.EndSavepoint:
		if st.block == nil || st.isGrouped() {
			return true, needsBlock("a savepoint")
		}
		err := st.block.endSavepoint(s)
		if st.block.failed.Store(err != nil); err == nil && s.Rollback {
			st.closePortalsAfter(st.block.savepoints[len(st.block.savepoints)-1].portals)
		}
		return true, err
	default:
		return false, nil
	}
	return true, nil
}

// begin runs BEGIN. In a group, the statements before it become part of the transaction.
func (st *statement) begin(s *sql.Begin) error {
	if st.isGrouped() {
		err := st.block.setModes(s.Modes)
		st.block.implicit, st.block.writes = err != nil, groupWrites{incomplete: true}
		return err
	}
	if st.block == nil {
		b := st.newBlock()
		if err := b.setModes(s.Modes); err != nil || st.Session.block.CompareAndSwap(nil, b) {
			return err
		}
	}
	st.warning(sql.ActiveSQLTransaction, "there is already a transaction in progress")
	return nil
}

func needsBlock(what string) error {
	return sql.Errorf(sql.NoActiveSQLTransaction, "%s can only be used in transaction blocks", what)
}

// end runs COMMIT or ROLLBACK. The transaction ends even if that fails. Only a COMMIT that has
// to roll back has a result.
func (st *statement) end(ctx context.Context, s *sql.End) (r *Result, _ error) {
	b := st.block
	if b == nil || b.implicit {
		if s.Chain {
			return nil, needsBlock("AND CHAIN")
		}
		if st.warning(sql.NoActiveSQLTransaction, "there is no transaction in progress"); b == nil {
			return nil, nil
		}
	}
	var next *block
	defer func() { st.close(b, next) }()
	if failed := b.failed.Load(); failed && !s.Rollback {
		st.notice("the transaction is rolled back, since one of its statements has failed")
		r = &Result{Command: sql.Command(&sql.End{Rollback: true})}
	} else if !s.Rollback {
		if err := st.commitBlock(ctx); err != nil {
			return nil, err
		}
		st.keepSettings(b.transaction)
		st.holdCursors()
	}
	if s.Chain {
		next = st.newBlock()
		next.isolation, next.readOnly = b.isolation, b.readOnly
	}
	return r, nil
}

// admit refuses a statement that cannot be part of the transaction.
func (b *block) admit(s sql.Statement) error {
	if back, ok := s.(*sql.EndSavepoint); ok && back.Rollback {
		return nil
	}
	if _, ends := s.(*sql.End); b.failed.Load() && !ends {
		return errFailedBlock
	}
	switch s.(type) {
	case *sql.Query, *sql.Explain, *sql.Insert, *sql.CopyFrom, *sql.Update, *sql.Delete, *sql.AdvanceWatermark:
		return b.start()
	}
	return nil
}

// blockRows are the rows of a statement whose failure is that of its transaction.
type blockRows struct {
	Rows
	block *block
}

func (r blockRows) Next(ctx context.Context) (*vector.Batch, error) {
	b, err := r.Rows.Next(ctx)
	if err != nil && !errors.Is(err, io.EOF) {
		r.block.failed.Store(true)
	}
	return b, err
}

func (r blockRows) unwrap() Rows { return r.Rows }
