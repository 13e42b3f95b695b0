package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/internal/engine/password"
	"github.com/streamsql/streamsql/sql"
)

// front is the part of an engine that serves a cluster's clients. Its objects are built, so that
// statements can be bound to them, but none of their parts runs.
type front struct {
	Cluster
	// applied counts the revisions that the catalog has had.
	applied atomic.Int64
	// latest has that of each entry that there has been. It is guarded as the catalog is.
	latest map[uint64]*atomic.Pointer[object]
	// failure is why the catalog has stopped following.
	failure atomic.Pointer[error]
	// open says that clients may connect, as other nodes always may.
	open atomic.Bool
	peer func() password.Verifier
}

// OpenFront returns the front of a node, with the catalog so far. The configuration has no data folder.
func OpenFront(ctx context.Context, c Config, cluster Cluster) (*Engine, error) {
	e, err := Open(c)
	if err != nil {
		return nil, err
	}
	e.front = &front{Cluster: cluster, latest: map[uint64]*atomic.Pointer[object]{}, peer: peerVerifier(cluster)}
	if err := e.syncCatalog(ctx); err != nil {
		_ = e.Close() // the first error is the one to tell
		return nil, err
	}
	go e.followCatalog()
	return e, nil
}

// Admit lets clients connect to a front. It does nothing to another engine.
func (e *Engine) Admit() {
	if e.front != nil {
		e.front.open.Store(true)
	}
}

// IsCutOff reports whether it is the front of a node that is not in touch with its cluster.
func (e *Engine) IsCutOff() bool { return e.front != nil && !e.front.IsMember() }

// isDurable reports whether the database outlives the process.
func (e *Engine) isDurable() bool { return e.config.DataDir != "" || e.front != nil }

func (e *Engine) followCatalog() {
	for {
		_, changed := e.front.Revisions()
		if e.applyKnown(e.life) != nil {
			return // Err tells, unless the engine is closed
		}
		select {
		case <-changed:
		case <-e.life.Done():
			return
		}
	}
}

// syncCatalog brings in all changes that have been acknowledged on any node.
func (e *Engine) syncCatalog(ctx context.Context) error {
	if err := e.front.Sync(ctx); err != nil {
		return err
	}
	return e.applyKnown(ctx)
}

func (e *Engine) applyKnown(ctx context.Context) error {
	if revisions, _ := e.front.Revisions(); len(revisions) == int(e.front.applied.Load()) {
		return nil
	}
	unlock, err := e.lockCatalog(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return e.applyRevisions()
}

// hasNewerCatalog reports whether an error may be for want of an object that another node has just made,
// and the catalog has changed since the statement took it.
func (st *statement) hasNewerCatalog(ctx context.Context, err error) bool {
	unknown := []sql.Code{sql.UndefinedTable, sql.UndefinedColumn, sql.UndefinedFunction, sql.InvalidSchemaName}
	if e, ok := errors.AsType[*sql.Error](err); !ok || !slices.Contains(unknown, e.Code) || st.unlockCatalog != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return st.syncCatalog(ctx) == nil && st.Engine.catalog.Load() != st.committed
}

// applyRevisions needs the catalog locked.
func (e *Engine) applyRevisions() error {
	f := e.front
	if failure := f.failure.Load(); failure != nil {
		return *failure
	}
	revisions, _ := f.Revisions()
	applied := int(f.applied.Load())
	var gone []*object
	err, c := error(nil), e.catalog.Load()
	if applied == 0 || slices.ContainsFunc(revisions[applied:], func(r Revision) bool { return r.Restarts }) {
		gone = c.objects
		c, err = e.addEntries(&catalog{}, entriesAfter(revisions))
	} else {
		for _, r := range revisions[applied:] {
			var dropped []*object
			c, dropped = c.withoutEntries(r.Dropped)
			if c, err = e.addEntries(c, r.Added); err != nil {
				break
			}
			gone = append(gone, dropped...)
		}
	}
	if err != nil {
		f.failure.Store(&err)
		return err
	}
	e.noteEntries(revisions[applied:])
	e.dropRegistered(entriesAfter(revisions))
	// A statement may send the number with an older catalog, but never with a newer one.
	f.applied.Store(int64(len(revisions)))
	e.catalog.Store(c)
	for _, o := range slices.Backward(gone) {
		_ = e.release(o) // none of its parts has run
	}
	return nil
}

// noteEntries keeps their ids from being used again, also those of the ones that are dropped.
func (e *Engine) noteEntries(revisions []Revision) {
	for _, r := range revisions {
		for _, added := range r.Added {
			if e.pipeline.SkipID(added.ID); e.front.latest[added.ID] == nil {
				e.front.latest[added.ID] = new(atomic.Pointer[object])
			}
		}
	}
}

func (e *Engine) addEntries(c *catalog, entries []Entry) (*catalog, error) {
	for _, entry := range entries {
		st, made, o, err := e.statementOf(entry, entry.ID, c)
		if err != nil {
			return nil, err
		}
		if known := e.front.latest[entry.ID]; known != nil {
			o.latest = known
		}
		e.front.latest[entry.ID] = o.latest
		added, err := st.remakeInFront(o, made)
		if err != nil {
			return nil, o.cannotRestore(err)
		}
		if added != nil {
			added.latest.Store(added)
			c = c.after(edit{added: added})
		}
	}
	return c, nil
}

// remakeInFront returns what an entry adds to the catalog, if anything.
func (st *statement) remakeInFront(o *object, made sql.Statement) (*object, error) {
	switch s := made.(type) {
	case *sql.CreateUser:
		return nil, st.replaceUser(o, s)
	case *sql.CreateSecret:
		st.restoreSecret(o, s)
		return nil, nil
	case *sql.AddColumns:
		e, err := st.widenedAgain(s, o)
		for _, c := range e.columns {
			st.pipeline.AddColumn(c)
		}
		return e.added, err
	}
	if err := st.build(o, made); err != nil {
		return nil, err
	}
	_, err := st.place(o, made, st.front.Tasks())
	return o, err
}

// replaceUser is restoreUser for one who may have sessions.
func (e *Engine) replaceUser(o *object, s *sql.CreateUser) error {
	v, err := password.NewVerifier(s.Password)
	users, identity := e.users.all(), new(Identity)
	if old := users.named(s.Name.Name); old != nil && old.ID == o.ID {
		identity = old.identity
	} else if old != nil {
		e.expel(userList{old})
	}
	identity.become(s.Role)
	e.users.set(users.with(&user{o.Object, s.Name.Name, s.Role, v, identity, o.uuid}))
	return err
}

// dropRegistered forgets the users and secrets that are not among some entries.
func (e *Engine) dropRegistered(entries []Entry) {
	has := func(id uint64) bool { return slices.ContainsFunc(entries, func(e Entry) bool { return e.ID == id }) }
	users := e.users.all()
	if gone := slices.DeleteFunc(slices.Clone(users), func(u *user) bool { return has(u.ID) }); len(gone) > 0 {
		e.users.set(users.without(gone...))
		e.expel(gone)
	}
	kept := secretSet{}
	for name, s := range e.secrets.all() {
		if has(s.entry.ID) {
			kept[name] = s
		}
	}
	if len(kept) < len(e.secrets.all()) {
		e.secrets.set(kept)
	}
}
