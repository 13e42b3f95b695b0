package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var (
	errCanceled         = sql.Errorf(sql.QueryCanceled, "canceling statement due to user request")
	errStatementTimeout = sql.Errorf(sql.QueryCanceled, "canceling statement due to statement timeout")
)

// attendance is what a connected session is working on.
//
// One context serves piece after piece of work until one of them is canceled, so that a
// point read pays for neither a context nor a timer. Nothing may keep it beyond its piece.
type attendance struct {
	// done is finish, bound once.
	done func(error) error

	mu          sync.Mutex
	parent, ctx context.Context
	cancel      context.CancelCauseFunc
	timer       *time.Timer
	// deadline is zero without a timeout.
	deadline time.Time

	active bool
	// text and started are those of the present or else the last piece of work.
	text    string
	started time.Time
	// stopped is when that ended.
	stopped time.Time
}

// Attend returns the context for a piece of a connected client's work on a statement, which
// ends at statement_timeout or with Cancel. Done takes the error of that work, and returns what
// to tell. It must be called before the next Attend.
func (s *Session) Attend(ctx context.Context, text string) (_ context.Context, done func(error) error) {
	a, timeout, now := &s.connection.attendance, s.settings().StatementTimeout, time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.parent != ctx || a.ctx.Err() != nil {
		if a.cancel != nil {
			a.cancel(nil)
		}
		a.parent = ctx
		a.ctx, a.cancel = context.WithCancelCause(ctx)
	}
	a.active, a.text, a.started = true, text, now
	if timeout > 0 {
		if a.deadline = now.Add(timeout); a.timer == nil {
			a.timer = time.AfterFunc(timeout, a.expire)
		} else {
			a.timer.Reset(timeout)
		}
	}
	return a.ctx, a.done
}

func (a *attendance) finish(err error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.active, a.stopped = false, time.Now(); !a.deadline.IsZero() {
		a.deadline = time.Time{}
		a.timer.Stop()
	}
	return interruption(a.ctx, err)
}

// expire may run late, when the work that it was meant for is done.
func (a *attendance) expire() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.deadline.IsZero() && !time.Now().Before(a.deadline) {
		a.cancel(errStatementTimeout)
	}
}

func (a *attendance) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.cancel != nil {
		a.cancel(nil)
	}
}

// Cancel ends the work that is attended to, if any. It may be called on any goroutine.
func (s *Session) Cancel() {
	a := &s.connection.attendance
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.active {
		a.cancel(errCanceled)
	}
}

// interruption replaces the error of a context with its cause, if that is meant for users.
func interruption(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		if cause, ok := errors.AsType[*sql.Error](context.Cause(ctx)); ok {
			return cause
		}
	}
	return err
}

// timed calls f under statement_timeout, which goes on for the rows of its result, unless that
// is left to Attend.
func (s *Session) timed(ctx context.Context, f func(context.Context) (*Result, error)) (*Result, error) {
	timeout := s.settings().StatementTimeout
	if timeout == 0 || s.connection != nil {
		return f(ctx)
	}
	deadline := time.Now().Add(timeout)
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, errStatementTimeout)
	defer cancel()
	r, err := f(ctx)
	if err == nil && r.Rows != nil {
		r.Rows = timedRows{r.Rows, deadline}
	}
	return r, interruption(ctx, err)
}

type timedRows struct {
	Rows
	deadline time.Time
}

func (r timedRows) Next(ctx context.Context) (*vector.Batch, error) {
	ctx, cancel := context.WithDeadlineCause(ctx, r.deadline, errStatementTimeout)
	defer cancel()
	b, err := r.Rows.Next(ctx)
	return b, interruption(ctx, err)
}
