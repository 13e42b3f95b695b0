package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/streamsql/streamsql/sql"
)

// A group is the statements that a client sends at once. Outside BEGIN they share an implicit
// transaction, as in PostgreSQL. But a group may be a whole script, whose author expects each
// statement to have had its effect on the views. So it commits early wherever a statement could
// not be right otherwise, and only what follows is still open to a rollback.

// TransactionStatus is the protocol's letter for the state of a session.
type TransactionStatus = byte

// Status returns 'I' outside BEGIN, 'T' inside, and 'E' in a transaction that has failed.
func (s *Session) Status() TransactionStatus {
	switch b := s.block.Load(); {
	case b == nil || b.implicit:
		return 'I'
	case b.failed.Load():
		return 'E'
	}
	return 'T'
}

// Group says that more statements may follow the next one before Sync, so that they are to
// succeed or fail together. A statement on its own is better off without: it costs less, and
// its writes cannot conflict with those of others.
func (s *Session) Group() { s.grouped = true }

// Sync ends what a client has sent at once. Outside BEGIN it commits the group, or after a
// failure undoes it, and closes the portals. It starts the sources of what was created,
// except in a script, whose views are to share their readings.
func (s *Session) Sync(ctx context.Context) (err error) {
	s.grouped = false
	if b := s.block.Load(); b == nil {
		s.closePortals()
	} else if b.implicit && b.failed.Load() {
		s.Rollback()
	} else if b.implicit {
		err = s.Commit(ctx)
	}
	if s.Script || !s.engine.unstarted.Load() {
		return err
	}
	// What was created has to run, even if the client has given up.
	return cmp.Or(err, s.engine.Start(context.WithoutCancel(ctx)))
}

func (st *statement) isGrouped() bool { return st.block != nil && st.block.implicit }

// commitEarly commits what a group has done so far. Its transaction goes on.
func (st *statement) commitEarly(ctx context.Context) error {
	if err := st.commitBlock(ctx); err != nil {
		return err
	}
	st.block.startOver()
	return nil
}

// makeWay comes before each statement. It commits a group before one that acts on what is committed.
func (st *statement) makeWay(ctx context.Context, s sql.Statement) error {
	if st.front != nil {
		if err := st.makeWayInFront(ctx, s); err != nil {
			return err
		}
	}
	if st.block == nil {
		return nil
	}
	if target, loses := repairOf(s); target != nil {
		return st.makeWayToRepair(ctx, s, *target, loses)
	}
	if s, ok := s.(*sql.AlterSecret); ok {
		return st.makeWayToAlterSecret(ctx, s)
	}
	if st.isGrouped() && needsCommitted(s) {
		return st.commitEarly(ctx)
	}
	return nil
}

func needsCommitted(s sql.Statement) bool {
	switch s := s.(type) {
	case *sql.Query:
		return s.EmitChanges
	case *sql.Explain:
		return s.Statement == nil && s.Analyze
	case *sql.CreateSink: // it is to send only what is written after it
		return !newOptions(s.Options, 0).Bool("snapshot", true)
	case *sql.Flush, *sql.Checkpoint, *sql.Backup:
		return true
	}
	return false
}

// makeWayToRead commits a group if some of the objects would not show what it has done.
func (st *statement) makeWayToRead(ctx context.Context, inputs []*object) error {
	if st.isGrouped() && slices.ContainsFunc(inputs, st.block.isBehind) {
		return st.commitEarly(ctx)
	}
	return nil
}

// makeWayToWrite commits a group that has moved a stream's watermark, for which the rows that
// follow may be late.
func (st *statement) makeWayToWrite(ctx context.Context, o *object) error {
	if !st.isGrouped() {
		return nil
	}
	if d := st.block.draftOf(o); d != nil && d.watermark != nil {
		return st.commitEarly(ctx)
	}
	return nil
}
