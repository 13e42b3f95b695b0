package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine/password"
	"github.com/streamsql/streamsql/sql"
)

// user does not change once it is made. Its next version has the same identity and ID.
type user struct {
	*exec.Object
	name     string
	role     sql.Role
	verifier password.Verifier
	identity *Identity
	// seed is the same for all users, and is stored as the recipe's uuid. Decoys are made of it.
	seed string
}

// userList is sorted by name.
type userList []*user

func (l userList) named(name string) *user {
	if i := slices.IndexFunc(l, func(u *user) bool { return u.name == name }); i >= 0 {
		return l[i]
	}
	return nil
}

func (l userList) without(gone ...*user) userList {
	return slices.DeleteFunc(slices.Clone(l), func(u *user) bool { return slices.Contains(gone, u) })
}

func (l userList) with(u *user) userList {
	next := append(l.without(l.named(u.name)), u)
	slices.SortFunc(next, func(a, b *user) int { return strings.Compare(a.name, b.name) })
	return next
}

func (l userList) havePassword(least sql.Role) bool {
	return slices.ContainsFunc(l, func(u *user) bool { return u.role >= least && u.verifier.IsSet() })
}

func (l userList) seed() string {
	if len(l) == 0 {
		return rand.Text()
	}
	return l[0].seed
}

func (u *user) hasPassword(password string) bool {
	return u.verifier.IsSet() && (u.verifier.Text() == password || u.verifier.Accepts(password))
}

func (u *user) statement() string {
	text := "CREATE USER " + sql.QuoteIdent(u.name) + " ROLE " + u.role.String()
	if u.verifier.IsSet() {
		text += " PASSWORD " + sql.QuoteLiteral(u.verifier.Text())
	}
	return text
}

func (e *Engine) restoreUser(o *object, s *sql.CreateUser) error {
	v, err := password.NewVerifier(s.Password)
	e.users.set(e.users.all().with(&user{o.Object, s.Name.Name, s.Role, v, newIdentity(s.Role), o.uuid}))
	return err
}

func undefinedUser(name sql.Ident) *sql.Error {
	return sql.Errorf(sql.UndefinedObject, "user %q does not exist", name.Name).At(name.Pos)
}

func (st *statement) createUser(ctx context.Context, s *sql.CreateUser) error {
	switch name := s.Name.Name; {
	case st.users.seenBy(st).named(name) == nil:
		return st.saveUser(ctx, name, nil, s.UserOptions)
	case s.IfNotExists:
		st.notice("user %q already exists, skipping", name)
		return nil
	default:
		return sql.Errorf(sql.DuplicateObject, "user %q already exists", name).At(s.Name.Pos)
	}
}

func (st *statement) alterUser(ctx context.Context, s *sql.AlterUser) error {
	name := sql.Ident{Pos: s.Name.Pos, Name: cmp.Or(s.Name.Name, st.User())}
	switch old := st.users.seenBy(st).named(name.Name); {
	case old != nil:
		return st.saveUser(ctx, name.Name, old, s.UserOptions)
	case name.Name == st.User() && s.Password != "" && (st.shared.identity == Guest || st.shared.identity == nil):
		// So \password is all that it takes to close a new server.
		options := s.UserOptions
		options.Role = cmp.Or(options.Role, sql.AdminRole)
		st.notice("user %q is created", name.Name)
		return st.saveUser(ctx, name.Name, nil, options)
	case s.IfExists:
		st.notice("%v, skipping", undefinedUser(name))
		return nil
	default:
		return undefinedUser(name).WithHint("CREATE USER adds one.")
	}
}

// saveUser stores a user, of which old is the present version or nil.
func (st *statement) saveUser(ctx context.Context, name string, old *user, o sql.UserOptions) (err error) {
	if st.IsPeer(name) {
		return sql.Errorf(sql.DuplicateObject, "user %q is that of the cluster's nodes", name)
	}
	before := st.users.seenBy(st)
	u := user{name: name, role: sql.ReadOnlyRole, identity: new(Identity), seed: before.seed()}
	var replaced []*exec.Object
	if old != nil {
		u, replaced = *old, append(replaced, old.Object)
		u.Object = &exec.Object{ID: old.ID}
	} else {
		u.Object = &exec.Object{ID: st.pipeline.NewID()}
	}
	if u.role == o.Revoked {
		u.role = sql.ReadOnlyRole
	}
	if u.role = cmp.Or(o.Role, u.role); o.SetsPassword {
		if u.verifier, err = password.NewVerifier(o.Password); err != nil {
			return err
		}
	}
	u.Definition = recipe{text: u.statement(), zone: "UTC", uuid: u.seed}.encode()
	return st.changeUsers(ctx, before.with(&u), []*exec.Object{u.Object}, replaced, func() { u.identity.become(u.role) })
}

func (st *statement) dropUsers(ctx context.Context, s *sql.DropUser) error {
	var (
		gone    userList
		entries []*exec.Object
	)
	for _, name := range s.Names {
		switch u := st.users.seenBy(st).named(name.Name); {
		case u == nil && s.IfExists:
			st.notice("%v, skipping", undefinedUser(name))
		case u == nil:
			return undefinedUser(name)
		case st.isUser(u):
			return sql.Errorf(sql.ObjectInUse, "the current user cannot be dropped").At(name.Pos)
		default:
			gone, entries = append(gone, u), append(entries, u.Object)
		}
	}
	if len(gone) == 0 {
		return nil
	}
	return st.changeUsers(ctx, st.users.seenBy(st).without(gone...), nil, entries, func() { st.expel(gone) })
}

// changeUsers makes a list the present one, unless that takes away the last way in for an admin
// or the last password. The owner may, since it needs no password to undo that.
func (st *statement) changeUsers(ctx context.Context, after userList, added, dropped []*exec.Object, then func()) error {
	before := st.users.seenBy(st)
	wasClosed, closed := before.havePassword(sql.ReadOnlyRole), after.havePassword(sql.ReadOnlyRole)
	hadAdmin, hasAdmin := before.havePassword(sql.AdminRole), after.havePassword(sql.AdminRole)
	const advice = "First give another admin a password."
	switch {
	case st.shared.identity == nil:
	case hadAdmin && !hasAdmin:
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "no admin with a password would be left").WithHint(advice)
	case wasClosed && !closed:
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "no password would be left, so that anybody could connect as an admin").WithHint(advice)
	}
	if err := st.apply(ctx, st.users.edit(after, added, dropped, then)); err != nil {
		return err
	}
	switch {
	case closed && !hasAdmin && (hadAdmin || !wasClosed):
		st.notice("all clients now need a password, and no admin has one: before this session ends, run CREATE USER name PASSWORD '...' ROLE admin, " +
			"or else start the server with --password-file")
	case wasClosed && !closed:
		st.notice("no user has a password now, so a server lets any client on its machine connect as an admin")
	}
	return nil
}

func (st *statement) showUsers() *Result {
	var rows [][]any
	for _, u := range st.users.seenBy(st) {
		rows = append(rows, []any{u.name, u.role.String()})
	}
	return textTable([]string{"name", "role"}, rows)
}

// account is a user as the catalog lists it. Its id is 0 if it is not stored.
type account struct {
	id   uint64
	name string
	role sql.Role
}

// accounts returns the users, among them the session's own.
func (st *statement) accounts() (all []account) {
	users := st.users.seenBy(st)
	if users.named(st.User()) == nil {
		all = append(all, account{0, st.User(), st.Role()})
	}
	for _, u := range users {
		all = append(all, account{u.ID, u.name, u.role})
	}
	return all
}
