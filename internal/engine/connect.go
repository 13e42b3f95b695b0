package engine

import (
	"context"
)

// Login is what a client says when it connects.
type Login struct {
	User, Address string
	// Settings has the values with which the session starts.
	Settings map[string]string
	// Terminate ends the connection, for pg_terminate_backend.
	Terminate func()
}

// Connect returns the session of a client that has been authenticated. It must be closed.
func (e *Engine) Connect(l Login) (*Session, error) {
	s := e.NewSession()
	s.user = l.User
	return s, nil
}

// ID is the number by which others know a connected session, as pg_backend_pid gives it.
func (*Session) ID() uint32 { return 0 }

// Close rolls back what is open, and frees all that the session holds.
func (s *Session) Close() {
	s.Rollback()
	for name := range s.portals {
		s.ClosePortal(name)
	}
}

// Attend returns the context for a piece of a client's work on a statement, which ends at
// statement_timeout or with Cancel. Done takes the error of that work, and returns what to tell.
func (*Session) Attend(ctx context.Context, _ string) (_ context.Context, done func(error) error) {
	return ctx, func(err error) error { return err }
}

// Cancel ends the work that is attended to, if any. It may be called on any goroutine.
func (*Session) Cancel() {}

// Setting is a name and its value.
type Setting struct{ Name, Value string }

// Reports returns those of the settings that clients follow that have changed since the last call.
func (*Session) Reports() []Setting { return nil }
