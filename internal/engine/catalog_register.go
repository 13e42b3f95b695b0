package engine

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/sql"
)

// Users and secrets are entries of the pipeline, but not objects of the catalog: they are in no
// schema, and outlast it when the engine closes. The recipe of each is a CREATE statement
// that is written anew with every change.

// register is a list that is replaced, never changed, by whoever has locked the catalog.
type register[List any] struct{ list atomic.Pointer[List] }

func (r *register[List]) all() (list List) {
	if p := r.list.Load(); p != nil {
		return *p
	}
	return list
}

func (r *register[List]) set(list List) { r.list.Store(&list) }

// registration is a change to a register, with the entries that store it.
type registration struct {
	// list is what the register holds afterwards.
	list           any
	added, dropped []*exec.Object
	publish        func()
}

// seenBy returns the list as a statement's transaction has left it.
func (r *register[List]) seenBy(st *statement) List {
	if st.block == nil {
		return r.all()
	}
	for _, e := range slices.Backward(st.block.edits) {
		if e.registered == nil {
			continue
		}
		if list, ok := e.registered.list.(List); ok {
			return list
		}
	}
	return r.all()
}

// edit returns one that replaces the list, and calls then once that has taken effect.
func (r *register[List]) edit(list List, added, dropped []*exec.Object, then func()) edit {
	publish := func() {
		r.set(list)
		then()
	}
	return edit{registered: &registration{list, added, dropped, publish}, recheck: r.unchanged()}
}

var errRegisterChanged = sql.Errorf(sql.SerializationFailure, "could not serialize access: users or secrets, or what uses them, were changed meanwhile").
	WithHint("Run the transaction again.")

// unchanged returns a check that the list is still the one of now.
func (r *register[List]) unchanged() func(context.Context) error {
	before := r.list.Load()
	return func(context.Context) error {
		if r.list.Load() != before {
			return errRegisterChanged
		}
		return nil
	}
}
