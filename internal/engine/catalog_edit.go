package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
)

// edit is what one statement does to the catalog. Its new object is built, but none of its parts
// runs until the edit is enacted: at once, or at the COMMIT of its transaction.
type edit struct {
	// added is a new object, the next version of one, or nil.
	added *object
	gone  []*object
	// columns and source are what a next version adds to its store and has got from its connector.
	columns []exec.Column
	source  connector.Source
	// registered is nil unless the edit is to the users or secrets.
	registered *registration
	// topics and restarts are for a cluster, as in Entry and Revision.
	topics   []Topic
	restarts bool
	// recheck, if set, tells at COMMIT whether the edit still fits what is outside the catalog.
	recheck func(context.Context) error
}

// isNew reports whether the edit makes an object.
func (e edit) isNew() bool { return e.added != nil && e.added.earlier == nil }

func (c *catalog) after(edits ...edit) *catalog {
	for _, e := range edits {
		if c = c.without(e.gone...); e.added == nil {
			continue
		}
		if i := slices.IndexFunc(c.objects, e.added.is); i >= 0 {
			c.objects[i] = e.added
		} else {
			c.objects = append(c.objects, e.added)
		}
	}
	return c
}

func goneBy(edits []edit) (gone []*object) {
	for _, e := range edits {
		gone = append(gone, e.gone...)
	}
	return gone
}

// survivingEdits returns the edits that add to what none of them drops.
func survivingEdits(edits []edit) []edit {
	gone := goneBy(edits)
	return slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return e.added == nil || slices.ContainsFunc(gone, e.added.is) })
}

// apply takes over an edit. Outside a transaction the catalog must be locked.
func (st *statement) apply(ctx context.Context, e edit) error {
	if e.isNew() {
		e.added.latest.Store(e.added)
	}
	defer st.refresh()
	if st.block != nil {
		return st.block.keep(ctx, e)
	}
	edits := []edit{e}
	var err error
	if e.isNew() && e.added.sink != nil {
		err = st.whileUnlocked(ctx, func(ctx context.Context) error { return st.openSinks(ctx, edits) })
	}
	if err == nil {
		err = st.confirm(e)
	}
	if err == nil && st.front != nil {
		return st.proposeEdits(ctx, edits)
	} else if err == nil {
		err = st.pipeline.Define(ctx, st.changeOf(edits))
	}
	if err != nil {
		st.abandon(edits)
		return err
	}
	return st.releaseAll(e.gone)
}

func (e *Engine) openSinks(ctx context.Context, edits []edit) error {
	for _, edit := range survivingEdits(edits) {
		if w := edit.added.sink; w != nil {
			if err := w.Open(ctx, e.life); err != nil {
				return err
			}
		}
	}
	return nil
}

// changeOf returns what enacts some edits. The catalog must be locked while it is made.
func (e *Engine) changeOf(edits []edit) *exec.Change {
	c, kept := &exec.Change{Dropped: partsOf(goneBy(edits))}, survivingEdits(edits)
	for _, edit := range edits {
		if r := edit.registered; r != nil {
			c.Added = slices.DeleteFunc(append(c.Added, r.added...), func(o *exec.Object) bool { return slices.Contains(r.dropped, o) })
			c.Dropped = append(c.Dropped, r.dropped...)
		}
	}
	for _, edit := range kept {
		c.Added, c.Columns = append(c.Added, cmp.Or(edit.added.entry, edit.added.Object)), append(c.Columns, edit.columns...)
	}
	c.Publish = func() {
		for _, edit := range kept {
			o := edit.added
			if o.latest.Store(o); o.sink != nil {
				o.sink.Start(e.life, o.Flow)
			}
			// Whoever can see the object has to know that it needs starting.
			if edit.isNew() && o.restsOn((*object).hasSource) {
				e.unstarted.Store(true)
			}
		}
		for _, edit := range edits {
			if edit.registered != nil {
				edit.registered.publish()
			}
		}
		e.catalog.Store(e.catalog.Load().after(edits...))
	}
	return c
}

// abandon frees what edits hold that are not to be enacted. It drops errors, since that of the
// statement or the commit is the one to tell.
func (e *Engine) abandon(edits []edit) {
	for _, edit := range slices.Backward(edits) {
		if discard(edit.source); !edit.isNew() {
			continue
		}
		if _ = e.release(edit.added); edit.added.loader != nil {
			e.pipeline.Withdraw(edit.added.Object)
		}
		dropOutside(edit.added)
	}
}

func (st *statement) releaseAll(gone []*object) (err error) {
	for _, o := range slices.Backward(gone) {
		err = cmp.Or(err, st.release(o))
	}
	for _, left := range dropOutside(gone...) {
		st.noticeQuoting("%v", left)
	}
	return err
}
