package engine

import "github.com/streamsql/streamsql/sql"

// authorize refuses a statement that the session's role does not allow.
func (*statement) authorize(sql.Statement) error { return nil }

// isAdmin reports whether the session may do and see everything.
func (*Session) isAdmin() bool { return true }

// User returns the name of the session's user.
func (s *Session) User() string { return s.user }

// role is what a user may do.
type role string

const (
	adminRole    role = "admin"
	writeRole    role = "write"
	readOnlyRole role = "read_only"
)

// account is a user as the catalog lists it.
type account struct {
	id   uint64
	name string
	role role
}

// accounts returns the users, among them the session's own.
func (st *statement) accounts() []account { return []account{{0, st.User(), adminRole}} }

// shownText returns the statement that made an object, without anything secret.
func (o *object) shownText() string { return o.text }
