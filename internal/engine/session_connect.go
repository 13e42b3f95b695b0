package engine

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/internal/engine/setting"
	"github.com/streamsql/streamsql/sql"
)

// Login is what a client says when it connects.
type Login struct {
	User, Address string
	// Identity is nil for the owner of the engine.
	Identity *Identity
	// Settings has the values with which the session starts, and to which RESET returns.
	Settings map[string]string
	// Terminate ends the connection, for pg_terminate_backend. It must not block.
	Terminate func()
}

// connection is what a session has if a client is connected to it.
type connection struct {
	Login
	since time.Time
	attendance
	// reported has the values that the client was last told, which came from lastReported.
	reported     map[string]string
	lastReported *setting.Values
}

// roster is the sessions that are connected.
type roster struct {
	mu     sync.Mutex
	lastID uint32
	byID   map[uint32]*Session
}

// newID returns a number that fits an INT, and that no connected session has.
func (r *roster) newID() uint32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		if r.lastID = r.lastID%math.MaxInt32 + 1; r.byID[r.lastID] == nil {
			return r.lastID
		}
	}
}

func (r *roster) add(s *Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID == nil {
		r.byID = map[uint32]*Session{}
	}
	r.byID[s.ID()] = s
}

func (r *roster) remove(s *Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byID, s.ID())
}

// find returns nil unless a session of the number is connected.
func (r *roster) find(id uint32) *Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byID[id]
}

func (r *roster) all() []*Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.byID), func(a, b *Session) int { return cmp.Compare(a.ID(), b.ID()) })
}

// Connect returns the session of a client that has been authenticated. It must be closed.
func (e *Engine) Connect(l Login) (*Session, error) {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(l.Settings)) {
		d, err := setting.Find(name)
		if err != nil {
			return nil, err
		}
		if d.Live {
			return nil, sql.Errorf(sql.CantChangeRuntimeParam, "parameter %q cannot be set when connecting", d.Name)
		}
		if values[d.Key()], err = d.Read(l.Settings[name]); err != nil {
			return nil, err
		}
	}
	s := e.newSession(setting.Initial.With(values))
	if err := s.shared.startup.Check(); err != nil {
		return nil, err
	}
	s.user, s.connection = l.User, &connection{Login: l, since: time.Now(), reported: map[string]string{}}
	s.shared.identity = l.Identity
	s.connection.done, s.connection.stopped = s.connection.finish, s.connection.since
	e.connected.add(s)
	if err := s.admitLogin(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// ID is the number by which others know a connected session, as pg_backend_pid gives it.
func (s *Session) ID() uint32 { return s.shared.id }

// Close rolls back what is open, and frees all that the session holds.
func (s *Session) Close() {
	s.Rollback()
	s.closePortals()
	s.closeAllPortals()
	s.forgetAll()
	if s.connection != nil {
		s.engine.connected.remove(s)
		s.connection.release()
	}
}

var (
	errIdleInTransaction = sql.Errorf(sql.IdleInTransactionTimeout, "terminating connection due to idle-in-transaction timeout")
	errIdleSession       = sql.Errorf(sql.IdleSessionTimeout, "terminating connection due to idle-session timeout")
)

// IdleTimeout returns how long the client may now take to send more, or 0 for ever, and the
// error with which to end its connection after that.
func (s *Session) IdleTimeout() (time.Duration, *sql.Error) {
	if s.Status() != 'I' {
		return s.settings().IdleInTransaction, errIdleInTransaction
	}
	return s.settings().IdleSession, errIdleSession
}

// Setting is a name and its value.
type Setting struct{ Name, Value string }

// Reports returns those of the settings that clients follow that have changed since the last call.
func (s *Session) Reports() (changed []Setting) {
	c, now := s.connection, s.settings()
	if c == nil || c.lastReported == now {
		return nil
	}
	c.lastReported = now
	st := s.newStatement("", nil)
	for _, d := range setting.All {
		if !d.Reported {
			continue
		}
		value := st.valueOf(d, now)
		if last, ok := c.reported[d.Name]; !ok || last != value {
			c.reported[d.Name], changed = value, append(changed, Setting{d.Name, value})
		}
	}
	return changed
}
