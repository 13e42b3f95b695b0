package engine

import (
	"context"
	"errors"
	"io"
	"math"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Portal is a statement with its parameters, whose rows can be taken a few at a time. A cursor
// is a portal that DECLARE has made and opened.
//
// The context of a call covers only that call: a portal keeps none.
type Portal struct {
	*Prepared
	// Formats has the protocol's code for each column, one for all, or none for text.
	Formats []int16

	session *Session
	name    string
	params  []*vector.Vector
	// serial counts the session's portals up to this one.
	serial uint64
	// since is zero for the portal without a name.
	since        time.Time
	binary, hold bool
	// opening says that its statement is running, which must not lead back to it.
	opening bool
	result  *Result
	// changes is nil unless the rows are those of EMIT CHANGES.
	changes *changeRows
	closed  atomic.Bool

	// turn is a lock, which guards the rest. Whoever has it when the portal is closed frees it.
	turn chan struct{}
	// rows is nil before Open, and once there is an end.
	rows Rows
	rest *vector.Batch
	// end is io.EOF or the error that all further reads get.
	end error
	// position counts the rows that were read or skipped, and owed those yet to be skipped.
	position, owed int64
	// charged is its part of the session's memory.
	charged int64
}

// Open runs the statement unless it has been run. The result's rows are to be read with Next.
func (p *Portal) Open(ctx context.Context) (*Result, error) {
	if p.result != nil && p.session.Status() == 'E' {
		return nil, errFailedBlock
	}
	return p.open(func() (*Result, error) { return p.session.Run(ctx, p.Prepared, p.params) })
}

func (p *Portal) open(run func() (*Result, error)) (*Result, error) {
	switch {
	case p.opening, p.result != nil && p.result.Rows == nil:
		return nil, p.cannotRun()
	case p.result != nil:
		return p.result, nil
	}
	p.opening = true // and stays so if it fails
	r, err := run()
	if err != nil {
		return nil, err
	}
	p.opening, p.result, p.rows = false, r, r.Rows
	if p.changes, _ = p.source().(*changeRows); r.Rows != nil {
		r.Rows = portalRows{p}
	}
	if err := p.account(); err != nil {
		p.finish(p.cannotRun())
		return nil, err
	}
	if p.closed.Load() { // by its own statement, such as COMMIT
		p.free()
	}
	return r, nil
}

func (p *Portal) cannotRun() error {
	return sql.Errorf(sql.ObjectNotInPrerequisiteState, "portal %q cannot be run", p.name)
}

// source returns the rows without what watches over them.
func (p *Portal) source() Rows {
	for rows := p.rows; ; {
		wrapper, ok := rows.(interface{ unwrap() Rows })
		if !ok {
			return rows
		}
		rows = wrapper.unwrap()
	}
}

// account reserves what a portal keeps between reads. The one without a name costs no more than
// any statement that runs.
func (p *Portal) account() error {
	if p.name == "" {
		return nil
	}
	bytes := statementBytes(p.Prepared)
	for _, v := range p.params {
		bytes += int64(v.Size())
	}
	switch rows := p.source().(type) {
	case *exec.Query:
		if err := rows.Park(); err != nil {
			return err
		}
	case *Batches:
		bytes += rows.size()
	case *changeRows:
		if bytes += rows.pending.size(); p.rest != nil {
			bytes += int64(p.rest.Size())
		}
	}
	if err := p.session.shared.memory.grow(bytes - p.charged); err != nil {
		return err
	}
	p.charged = bytes
	return nil
}

// Next is Rows.Next for at most a number of rows.
func (p *Portal) Next(ctx context.Context, most int) (*vector.Batch, error) {
	return p.next(ctx, int64(most), true)
}

// Poll is Next, but returns nil rather than wait for changes.
func (p *Portal) Poll(ctx context.Context, most int) (*vector.Batch, error) {
	return p.next(ctx, int64(most), false)
}

// next is Next. Unless it is to wait, it returns nil if an endless result has no rows for now.
func (p *Portal) next(ctx context.Context, most int64, wait bool) (*vector.Batch, error) {
	if err := p.enter(ctx); err != nil {
		return nil, err
	}
	defer p.leave()
	for p.owed > 0 {
		b, err := p.take(ctx, p.owed, wait)
		if b == nil {
			return nil, err
		}
		p.owed -= int64(b.Len)
	}
	return p.take(ctx, most, wait)
}

// take needs the turn.
func (p *Portal) take(ctx context.Context, most int64, wait bool) (b *vector.Batch, err error) {
	if p.end != nil {
		return nil, p.end
	}
	endless := p.changes != nil
	switch {
	case p.rest != nil:
		b, p.rest = p.rest, nil
	case endless && !wait:
		b, err = p.changes.poll(ctx)
	default:
		b, err = p.rows.Next(ctx)
	}
	if b != nil {
		if n := int(min(most, math.MaxInt32)); b.Len > n {
			b, p.rest = b.Slice(0, n), b.Slice(n, b.Len)
		}
		if p.position += int64(b.Len); endless {
			err = p.account()
		}
	}
	switch {
	case err == nil:
		return b, nil
	case errors.Is(err, io.EOF):
		p.finish(err)
	case !endless:
		p.finish(p.cannotRun())
	case ctx.Err() == nil || !errors.Is(err, ctx.Err()): // a wait that is given up loses nothing
		p.finish(err)
	}
	return nil, err
}

// finish frees the rows. It needs the turn.
func (p *Portal) finish(end error) {
	if p.rows != nil {
		p.rows.Close()
	}
	p.rows, p.rest, p.end = nil, nil, end
}

func (p *Portal) enter(ctx context.Context) error {
	if p.tryEnter() {
		return nil
	}
	select {
	case p.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *Portal) tryEnter() bool {
	select {
	case p.turn <- struct{}{}:
		return true
	default:
		return false
	}
}

func (p *Portal) leave() {
	if <-p.turn; p.closed.Load() {
		p.free()
	}
}

// close does not wait for a read on another goroutine, but ends one that waits for changes.
func (p *Portal) close() {
	if p.closed.Store(true); p.changes != nil {
		p.changes.Close()
	}
	p.free()
}

var errClosedPortal = sql.Errorf(sql.InvalidCursorName, "the cursor has been closed")

func (p *Portal) free() {
	if p.tryEnter() {
		p.finish(errClosedPortal)
		p.session.shared.memory.shrink(p.charged)
		p.charged = 0
		<-p.turn
	}
}

// portalRows stands for a portal's rows in its result, which must not keep them from being freed.
type portalRows struct{ portal *Portal }

func (r portalRows) Next(ctx context.Context) (*vector.Batch, error) {
	return r.portal.Next(ctx, math.MaxInt)
}

// Close leaves the rows to their portal.
func (portalRows) Close() {}
