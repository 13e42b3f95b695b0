package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/sql"
)

// A change to an object makes a new version of it, which takes its place in the catalog.
// Whatever was bound to the earlier version stays so.
//
// The pipeline stores each change as an entry of its own, with the ALTER statement as its
// recipe. A restart runs all entries in their order, so each object finds the same versions
// and functions as when it was made.

// errAltered is the error of a write that was bound to an earlier version. Only in a
// transaction is it not tried again.
var errAltered = sql.Errorf(sql.SerializationFailure, "could not serialize access: a column was added meanwhile").
	WithHint("Run the transaction again.")

// nextVersion returns a copy of an object, to be changed by the statement of an entry.
func (o *object) nextVersion(entry *exec.Object) *object {
	next := *o
	next.Object = &exec.Object{ID: o.ID, Store: o.Store, Source: o.Source, Flow: o.Flow}
	next.earlier, next.entry, next.uses = o, entry, slices.Clip(o.uses)
	return &next
}

// publishVersion puts an object's next version in the catalog.
func (st *statement) publishVersion(o *object) {
	objects := slices.Clone(st.catalog.objects)
	objects[slices.IndexFunc(objects, o.is)] = o
	o.latest.Store(o)
	st.catalog = &catalog{objects}
	st.Engine.catalog.Store(st.catalog)
}

// lockTarget returns the object of an ALTER with its writes and the catalog locked, or nil
// if it may be missing and is. A transaction leaves the writes to its COMMIT.
func (st *statement) lockTarget(ctx context.Context, target sql.Target) (_ *object, unlock func(), _ error) {
	for {
		if target.IfExists && st.isMissing(target.Name) {
			st.notice("%s %q does not exist, skipping", target.Kind, target.Name.String())
			return nil, nil, nil
		}
		o, err := st.lookup(target.Name, target.Kind)
		if err != nil {
			return nil, nil, err
		}
		if err := st.mayChange(o); err != nil {
			return nil, nil, sql.ErrorAt(err, target.Name.Pos)
		}
		// A writer may be waiting for a stuck sink, which it must stay possible to drop.
		unlockWrites := func() {}
		if o.Store != nil && o.definition != nil && st.block == nil {
			if unlockWrites, err = o.Store.LockWrites(ctx); err != nil {
				return nil, nil, err
			}
		}
		unlockCatalog, err := st.lockCatalog(ctx)
		if err != nil {
			unlockWrites()
			return nil, nil, err
		}
		unlock = func() {
			unlockCatalog()
			unlockWrites()
		}
		if st.refresh(); st.catalog.named(o.Name) == o {
			return o, unlock, nil
		}
		unlock()
	}
}
