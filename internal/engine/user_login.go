package engine

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/xdg-go/scram"

	"github.com/streamsql/streamsql/internal/engine/password"
	"github.com/streamsql/streamsql/sql"
)

// Identity is who a client has proved to be. All sessions of a user share one, so a change of
// its role holds for them at once. A nil Identity is the owner of the engine.
type Identity struct{ role atomic.Uint32 }

func newIdentity(role sql.Role) *Identity {
	id := new(Identity)
	id.become(role)
	return id
}

func (id *Identity) become(role sql.Role) { id.role.Store(uint32(role)) }

var (
	// Guest is any client that is let in while no password is set.
	Guest = newIdentity(sql.AdminRole)
	// nobody cannot connect.
	nobody = newIdentity(sql.NoRole)
)

// NeedsPassword reports whether any user has a password, so that all clients need one.
func (e *Engine) NeedsPassword() bool { return e.users.all().havePassword(sql.ReadOnlyRole) }

// HasAdmin reports whether some admin has a password.
func (e *Engine) HasAdmin() bool { return e.users.all().havePassword(sql.AdminRole) }

// Credentials returns what to check the proof of a client with, and who that is if it passes.
// The credentials of a user that is unknown look like any others, but nothing passes.
func (e *Engine) Credentials(name string) (scram.StoredCredentials, *Identity) {
	if e.IsPeer(name) {
		return scram.StoredCredentials(e.front.peer()), peer
	}
	users := e.users.all()
	v, id := password.Decoy(users.seed(), name), nobody
	if u := users.named(name); u != nil && u.verifier.IsSet() {
		v, id = u.verifier, u.identity
	}
	return scram.StoredCredentials(v), id
}

// CheckPassword is for protocols in which a client sends its password. It takes as long for a
// user that is unknown.
func (e *Engine) CheckPassword(name, given string) (_ *Identity, ok bool) {
	if credentials, id := e.Credentials(name); password.Verifier(credentials).Accepts(given) && id != peer {
		return id, true
	}
	return nobody, false
}

// EnsureAdmin makes a user an admin with a password, whether or not it exists.
func (e *Engine) EnsureAdmin(ctx context.Context, name, password string) error {
	return e.NewSession().run(ctx, "", nil, func(st *statement) error {
		return st.locked(ctx, func(ctx context.Context) error {
			old := e.users.all().named(name)
			if old != nil && old.role == sql.AdminRole && old.hasPassword(password) {
				return nil
			}
			return st.saveUser(ctx, name, old, sql.UserOptions{SetsPassword: true, Password: password, Role: sql.AdminRole})
		})
	})
}

// admitLogin refuses a session whose user was dropped while it logged in. The session must be
// among the connected, where any later DROP USER finds it.
func (s *Session) admitLogin() error {
	if s.Role() == sql.NoRole {
		return sql.Errorf(sql.InvalidAuthorization, "user %q does not exist", s.user)
	}
	if f := s.engine.front; f != nil && !f.open.Load() && !s.isPeer() {
		return sql.Errorf(sql.CannotConnectNow, "the database system is starting up")
	}
	return nil
}

// expel ends the connections of some users, and with them their cursors and subscriptions.
func (e *Engine) expel(gone userList) {
	for _, u := range gone {
		u.identity.become(sql.NoRole)
	}
	e.connected.mu.Lock()
	defer e.connected.mu.Unlock()
	for _, s := range e.connected.byID {
		if s.connection.Terminate != nil && slices.ContainsFunc(gone, s.isUser) {
			s.connection.Terminate()
		}
	}
}
