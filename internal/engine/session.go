package engine

import (
	"sync"
	"sync/atomic"

	"github.com/streamsql/streamsql/internal/engine/setting"
)

// Session is a user's settings and transaction. Outside one it may run many statements at once.
type Session struct {
	engine *Engine
	// Script says that nobody else uses the engine. EMIT CHANGES then sets the pace
	// of its sources and ends once they have drained, and system tables wait for them.
	Script bool
	// Copies says that its user sees to the Copy of a result. Others cannot run COPY.
	Copies bool
	shared *shared
	block  atomic.Pointer[block]
	// confined says that it runs nothing outside a transaction.
	confined bool
	// grouped says that it runs all up to Sync in a transaction.
	grouped bool

	// user is empty for the program that has opened the engine.
	user string
	// connection is nil unless the session is from Connect.
	connection *connection

	portals portalSet
}

// shared is what a session has in common with its forks.
type shared struct {
	id       uint32
	identity *Identity
	// startup has the values to which RESET returns.
	startup *setting.Values
	// settings holds outside transactions. It is replaced under mu.
	settings atomic.Pointer[setting.Values]
	memory   allowance

	// mu guards the rest, and the portals of the session and its forks.
	mu          sync.Mutex
	kept        map[string]keptStatement
	held        portalSet
	portalsMade uint64
}

// NewSession returns a session with the initial settings.
func (e *Engine) NewSession() *Session { return e.newSession(setting.Initial) }

func (e *Engine) newSession(startup *setting.Values) *Session {
	s := &shared{id: e.connected.newID(), startup: startup, kept: map[string]keptStatement{}, held: portalSet{}}
	s.memory.reserved = e.pipeline.Reserve()
	s.settings.Store(startup)
	return &Session{engine: e, shared: s, portals: portalSet{}}
}

// Fork returns a session that shares the settings of s, but has its own transactions.
func (s *Session) Fork() *Session {
	return &Session{engine: s.engine, Script: s.Script, shared: s.shared, portals: portalSet{}, user: s.user}
}
