package engine

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// declare runs DECLARE. The cursor reads the rows as they are now, and computes its own as
// they are fetched.
func (st *statement) declare(ctx context.Context, d *sql.Declare) error {
	if st.block == nil && !d.Hold {
		return needsBlock("DECLARE CURSOR")
	}
	p := st.newPortal(d.Name.Name, &Prepared{Parsed: sql.Parsed{Statement: d.Query, Text: st.text}}, nil)
	if p.hold, p.binary = d.Hold, d.Binary; d.Binary {
		p.Formats = []pgformat.Format{pgformat.Binary}
	}
	r, err := p.open(func() (*Result, error) { return st.execute(ctx, d.Query) })
	if err != nil {
		return err
	}
	p.Columns, r.Command, r.Zone = r.Columns, sql.Command(d.Query), st.Context.Zone
	set := st.portals
	if st.block == nil {
		set = st.shared.held
	}
	return sql.ErrorAt(st.addPortal(p, set), d.Name.Pos)
}

func missingCursor(name sql.Ident) error {
	return sql.Errorf(sql.InvalidCursorName, "cursor %q does not exist", name.Name).At(name.Pos)
}

func (st *statement) closeCursor(c *sql.Close) error {
	if c.Cursor.Name == "" {
		st.closeAllPortals()
	} else if !st.ClosePortal(c.Cursor.Name) {
		return missingCursor(c.Cursor)
	}
	return nil
}

// columnsOfFetch returns nil for a cursor that is not there yet, as PostgreSQL does.
func (s *Session) columnsOfFetch(f *sql.Fetch) []planner.Column {
	if p := s.findPortal(f.Cursor.Name); p != nil && !f.Move {
		return p.Columns
	}
	return nil
}

// fetch runs FETCH and MOVE.
func (st *statement) fetch(ctx context.Context, f *sql.Fetch) (*Result, error) {
	p := st.findPortal(f.Cursor.Name)
	if p == nil {
		return nil, missingCursor(f.Cursor)
	}
	if p.Columns == nil {
		return nil, p.cannotRun()
	}
	opened, err := p.open(func() (*Result, error) { return st.runWithin(ctx, p.Prepared, p.params) })
	if err != nil {
		return nil, err
	}
	if opened.Endless && st.isGrouped() {
		// Or it might wait for changes that the group itself holds back.
		if err := st.commitEarly(ctx); err != nil {
			return nil, err
		}
	}
	rows := &fetchedRows{portal: p, endless: opened.Endless, patience: st.settings().FetchTimeout}
	onRow, err := rows.aim(ctx, f)
	switch {
	case err != nil:
		return nil, err
	case !f.Move:
		return &Result{Columns: p.Columns, Rows: rows, Endless: opened.Endless, Binary: p.binary}, nil
	case onRow:
		return &Result{Affected: 1}, nil
	}
	if err := Discard(ctx, rows); err != nil {
		return nil, err
	}
	return &Result{Affected: rows.taken}, nil
}

// fetchedRows is the rows of one FETCH, which it takes from the cursor as they are read.
type fetchedRows struct {
	portal  *Portal
	endless bool
	// patience is how long to wait for a first change, or 0 for ever.
	patience     time.Duration
	count, taken int64
	// bytes is the size of those that were taken.
	bytes int
}

// maxEndlessFetch ends a FETCH from a cursor whose changes come faster than they are sent.
const maxEndlessFetch = 16 << 20

// aim settles which rows are meant. It reports whether that is just the row that was read
// last, which MOVE can count, but which is gone for FETCH.
func (r *fetchedRows) aim(ctx context.Context, f *sql.Fetch) (onRow bool, _ error) {
	p := r.portal
	if err := p.enter(ctx); err != nil {
		return false, err
	}
	defer p.leave()
	ended, position := errors.Is(p.end, io.EOF), plus(p.position, p.owed)
	if p.end != nil && !ended {
		return false, p.end
	}
	r.count, onRow = f.Count, f.Count == 0 && position > 0 && !ended
	if f.Absolute {
		r.count -= min(position, max(f.Count, 0))
	}
	if f.Count < 0 || onRow && !f.Move || f.Absolute && f.Count <= position && position > 0 {
		return false, sql.Errorf(sql.ObjectNotInPrerequisiteState, "cursor can only scan forward").At(f.Pos)
	}
	if (f.Absolute || f.Relative) && r.count > 0 {
		p.owed, r.count = plus(p.owed, r.count-1), 1
	}
	return onRow, nil
}

// plus adds counts of rows, of which the greatest stands for all.
func plus(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

// Next waits for changes only while it has had no row.
func (r *fetchedRows) Next(ctx context.Context) (*vector.Batch, error) {
	if r.taken == r.count || r.endless && r.bytes >= maxEndlessFetch {
		return nil, io.EOF
	}
	b, err := r.next(ctx)
	switch {
	case b != nil:
		r.taken, r.bytes = r.taken+int64(b.Len), r.bytes+b.Size()
		return b, nil
	case err == nil, r.endless && r.taken > 0: // the next FETCH gets the error
		err = io.EOF
	}
	r.count = r.taken
	return nil, err
}

// next returns nil if there are no changes for now. It says so only once all writes that have
// returned are through, however long that takes.
func (r *fetchedRows) next(ctx context.Context) (*vector.Batch, error) {
	p, most := r.portal, r.count-r.taken
	if p.changes == nil || r.taken > 0 || r.patience == 0 {
		return p.next(ctx, most, r.taken == 0)
	}
	for {
		waiting, cancel := context.WithTimeout(ctx, r.patience)
		b, err := p.next(waiting, most, true)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return b, err
		}
		if p.changes.isCurrent(ctx) {
			return p.next(ctx, most, false)
		}
	}
}

// Close moves the cursor past the rows that were not read, unless they have yet to happen.
func (r *fetchedRows) Close() {
	if p := r.portal; !r.endless && r.taken < r.count {
		_ = p.enter(context.Background()) // it only fails with its context
		defer p.leave()
		p.owed, r.count = plus(p.owed, r.count-r.taken), r.taken
	}
}
