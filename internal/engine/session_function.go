package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine/pgcatalog"
	"github.com/streamsql/streamsql/internal/engine/setting"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// caller is a statement as its functions see it.
type caller struct{ st *statement }

// userName is User, but the program that has opened the engine goes by the owner's name.
func (s *Session) userName() string { return cmp.Or(s.User(), pgcatalog.DatabaseName) }

// Facts implements function.Session.
func (c caller) Facts() function.SessionFacts {
	return function.SessionFacts{
		Version: setting.ServerVersion, Database: pgcatalog.DatabaseName, User: c.st.userName(), ID: c.st.ID(),
		Schemas: c.st.searchPath(), Started: c.st.opened,
	}
}

// Settings implements function.Session.
func (c caller) Settings() (lookUp func(name string) (string, error), live bool) {
	fixed, live := c.st.settings(), c.st.acts
	return func(name string) (string, error) {
		in := fixed
		if live {
			in = c.st.settings()
		}
		d, err := c.st.current(nil).Find(name)
		if err != nil {
			return "", err
		}
		return d.Shown(c.st.valueOf(d, in)), nil
	}, live
}

// Act implements function.Session.
func (c caller) Act() function.Effects {
	c.st.acts = true
	return c
}

// Set implements function.Effects.
func (c caller) Set(name string, value *string, local bool) (string, error) {
	d, err := setting.Find(name)
	if err != nil {
		return "", err
	}
	if d.Name == setting.TransactionIsolation || d.Name == setting.TransactionReadOnly {
		return "", sql.Unsupported(0, "set_config of "+d.Name).WithHint("Use SET TRANSACTION.")
	}
	if err := c.st.assign(d, value, local); err != nil {
		return "", err
	}
	return d.Shown(c.st.valueOf(d, c.st.settings())), nil
}

// Signal implements function.Effects.
func (c caller) Signal(id int, terminate bool) (bool, error) {
	target := c.st.connected.find(uint32(min(max(id, 0), math.MaxInt32)))
	switch {
	case target == nil:
		return false, nil
	case !c.st.oversees(target):
		return false, sql.Errorf(sql.InsufficientPrivilege, "permission denied to signal the session of another user").
			WithDetail("Only an admin can.")
	case !terminate:
		target.Cancel()
	case target.connection.Terminate != nil:
		target.connection.Terminate()
	}
	return true, c.st.work.Err() // it may be its own target
}

// oversees reports whether a session may see and end what another is doing.
func (s *Session) oversees(other *Session) bool {
	return s.isAdmin() || s.shared.identity == other.shared.identity
}

// Sleep implements function.Effects.
func (c caller) Sleep(d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-c.st.work.Done():
		return c.st.work.Err()
	case <-c.st.life.Done():
		return exec.ErrClosed
	}
}

// actingRows are those of a statement with effects, which heed the context of each read.
type actingRows struct {
	Rows
	st *statement
}

func (r actingRows) Next(ctx context.Context) (*vector.Batch, error) {
	r.st.work = ctx
	b, err := r.Rows.Next(ctx)
	if err != nil && ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil, ctx.Err() // rather than the failure of an expression
	}
	return b, err
}

func (r actingRows) unwrap() Rows { return r.Rows }
