package engine

import (
	"errors"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/sql"
)

// User returns the name of the session's user.
func (s *Session) User() string { return s.user }

func (s *Session) isUser(u *user) bool { return s.shared.identity == u.identity }

// Role returns what the session's user may do now.
func (s *Session) Role() sql.Role {
	if id := s.shared.identity; id != nil {
		return sql.Role(id.role.Load())
	}
	return sql.AdminRole
}

// isAdmin reports whether the session may do and see everything.
func (s *Session) isAdmin() bool { return s.Role() == sql.AdminRole }

// RequireAdmin refuses something other than a statement to all but admins.
func (s *Session) RequireAdmin(what string) error {
	if !s.isAdmin() {
		return s.denied(what, sql.AdminRole)
	}
	return nil
}

// authorize refuses a statement that the session's role does not allow. What depends on the
// objects that it turns out to change is left to mayChange.
func (st *statement) authorize(s sql.Statement) error {
	role := st.Role()
	if role == sql.AdminRole {
		return nil
	}
	if needed := st.roleFor(s); role < needed {
		return st.denied(sql.Command(s), needed).At(s.Position())
	}
	return nil
}

// roleFor returns the least role that may run a statement. One that is not listed takes an admin.
func (st *statement) roleFor(s sql.Statement) sql.Role {
	switch s := s.(type) {
	case *sql.Query, *sql.Flush, *sql.Describe, *sql.ShowObjects, *sql.ShowCreate, *sql.ShowUsers, *sql.ShowSecrets,
		*sql.Begin, *sql.End, *sql.SetTransaction, *sql.Savepoint, *sql.EndSavepoint,
		*sql.Set, *sql.SetDefaultModes, *sql.Show, *sql.Discard, *sql.Unlisten,
		*sql.Declare, *sql.Fetch, *sql.Close, *sql.Deallocate:
		return sql.ReadOnlyRole
	case *sql.Prepare, *sql.Execute: // what is prepared is authorized each time that it runs
		return sql.ReadOnlyRole
	case *sql.Explain:
		if s.Statement == nil {
			return sql.ReadOnlyRole
		}
		return st.roleFor(s.Statement)
	case *sql.CopyTo:
		if s.Source == nil {
			return sql.ReadOnlyRole
		}
		return st.roleFor(s.Source)
	case *sql.Insert, *sql.CopyFrom, *sql.Update, *sql.Delete, *sql.AdvanceWatermark,
		*sql.CreateView, *sql.CreateFunction, *sql.CreateSchema, *sql.Drop, *sql.DropFunction, *sql.DropSchema,
		*sql.AddColumns, *sql.AlterOptions, *sql.Pause, *sql.Resume, *sql.Comment:
		return sql.WriteRole
	case *sql.CreateRelation:
		if !namesConnector(s.Options) {
			return sql.WriteRole
		}
	case *sql.AlterUser:
		if own := s.Name.Name == "" || s.Name.Name == st.User(); own && s.Password != "" && s.Role == sql.NoRole && s.Revoked == sql.NoRole {
			return sql.ReadOnlyRole
		}
	case *sql.CreateSink, *sql.Seek, *sql.Backup, *sql.Checkpoint,
		*sql.CreateUser, *sql.DropUser, *sql.CreateSecret, *sql.AlterSecret, *sql.DropSecret:
	}
	return sql.AdminRole
}

// mayChange keeps all but admins from altering, pausing or dropping what has a connector.
func (st *statement) mayChange(objects ...*object) error {
	if i := slices.IndexFunc(objects, (*object).hasConnector); i >= 0 && !st.isAdmin() {
		return st.denied(objects[i].String()+", which has a connector", sql.AdminRole)
	}
	return nil
}

func (s *Session) denied(what string, needed sql.Role) *sql.Error {
	return sql.Errorf(sql.InsufficientPrivilege, "permission denied for %s", what).
		WithDetail("This takes the role %s, and user %q has the role %s.", needed, s.User(), s.Role())
}

// withheld stands for the reason of a reject, which may quote its bytes.
const withheld = "only an admin may see the reason"

// Screen returns what the session's user may be told of an error.
func (s *Session) Screen(err error) error {
	if f, ok := errors.AsType[*followerFailure](err); ok && !s.isAdmin() {
		return sql.Errorf(f.err.Code, "%s has failed: %s", f.follower, withheld)
	}
	if bad, ok := errors.AsType[*source.Quotation](err); ok && !s.isAdmin() {
		e := sql.AsError(err, sql.DataException)
		// What comes before the record's place says which object has failed.
		lead := e.Message[:max(0, strings.Index(e.Message, bad.Place))]
		return sql.Errorf(e.Code, "%s%s: the record is bad; %s", lead, bad.Place, withheld)
	}
	return err
}
