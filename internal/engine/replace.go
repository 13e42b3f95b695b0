package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// What reads a view stays bound to the version that it was planned on, also across a restart. So a
// view that is replaced leaves a stand-in among the stored entries, with its name and shape. Its
// statement would not do, since what that reads may be dropped.

// errReplaced is the error of a statement that met a view just as it was replaced.
var errReplaced = sql.Errorf(sql.SerializationFailure, "could not serialize access: a view was replaced meanwhile").
	WithHint("Run the transaction again.").WithCause(errAltered)

// replaceView runs CREATE OR REPLACE VIEW. The catalog is not locked while the new one catches up.
func (st *statement) replaceView(ctx context.Context, create *sql.CreateView) error {
	if err := st.checkStorable(create); err != nil {
		return err
	}
	if st.front != nil {
		return st.locked(ctx, func(ctx context.Context) error { return st.replaceInFront(ctx, create) })
	}
	if st.block != nil {
		if done, err := st.newSwap(create).replaceInBlock(ctx); done || err != nil {
			return err
		}
	}
	r := st.newSwap(create)
	err := st.locked(ctx, r.begin)
	if err == nil {
		err = r.refusal(r.catchUp(ctx))
	}
	if err == nil {
		err = st.locked(ctx, r.swap)
	}
	if r.Replacement != nil && !r.Close() {
		_ = st.release(r.new) // the first error is the one to tell
	}
	if err != nil && st.life.Err() != nil {
		return exec.ErrClosed
	}
	return err
}

// viewSwap is one run of CREATE OR REPLACE VIEW.
type viewSwap struct {
	*statement
	*exec.Replacement
	create   *sql.CreateView
	old, new *object
	// plannedOn is the catalog as it was at the start.
	plannedOn *catalog
}

func (st *statement) newSwap(create *sql.CreateView) *viewSwap {
	return &viewSwap{statement: st, create: create, new: newObject(&exec.Object{ID: st.pipeline.NewID()}, st.newRecipe())}
}

// refusal names the view in an error. It passes nil, and a cancellation, through.
func (r *viewSwap) refusal(err error) error {
	if e, ok := errors.AsType[*sql.Error](err); ok {
		return e.Prefixed("cannot replace %s: ", r.old).At(r.create.Name.Pos)
	}
	return err
}

func (r *viewSwap) begin(ctx context.Context) (err error) {
	if err := r.plan(ctx); err != nil {
		return err
	}
	r.Replacement, err = r.pipeline.Replace(ctx, r.old.Object, r.new.Object, r.keeps())
	return r.refusal(err)
}

func (r *viewSwap) keeps() bool { return r.new.tuning.history == "keep" }

// plan builds the new view, and checks that it can take the place of the old.
func (r *viewSwap) plan(ctx context.Context) error {
	name, err := r.qualified(r.create.Name)
	if err != nil || r.find(name) == nil {
		return errReplaced // it has been dropped meanwhile
	}
	if r.old, err = r.lookup(name, sql.ViewObject); err != nil {
		return err
	}
	r.plannedOn = r.catalog
	r.new.inherit(r.old.number())
	if err := r.build(r.new, r.create); err != nil {
		return err
	}
	if err = r.checkDependants(); err == nil && r.keeps() {
		err = r.new.CanKeep(r.old.Shape)
	} else if err == nil {
		err = r.checkCovered(ctx)
	}
	r.new.Definition = r.new.encode()
	return r.refusal(err)
}

// checkDependants leaves to the pipeline what views and sinks can follow.
func (r *viewSwap) checkDependants() error {
	for _, o := range r.catalog.objects {
		if o.function != nil && slices.ContainsFunc(o.uses, r.old.is) {
			return sql.Errorf(sql.DependentObjectsStillExist, "%s reads it", o).WithHint("Drop the function first, and create it again afterwards.")
		}
	}
	above := append(r.catalog.dependants(r.old), r.old)
	for _, input := range slices.Concat(r.new.inputs, r.new.uses) {
		if slices.ContainsFunc(above, input.is) {
			return sql.Errorf(sql.InvalidObjectDefinition, "it would read itself").WithDetail("The new query reads %s.", input)
		}
	}
	return nil
}

func (r *viewSwap) checkCovered(ctx context.Context) error {
	if r.new.tuning.history != "" {
		return nil
	}
	var loss string
	if r.old.readsRejects && r.pipeline.HasDroppedRejects() {
		loss = "streamsql.rejects keeps only the latest."
	}
	for _, input := range r.old.inputs {
		loss = cmp.Or(loss, r.lossOf(ctx, input.latest.Load()))
	}
	if loss == "" {
		return nil
	}
	return sql.Errorf(sql.ObjectNotInPrerequisiteState, "its input no longer covers its answer").WithDetail("%s", loss).
		WithHint("Add WITH (history = 'discard') to start from what is left, or 'keep' to keep its closed windows too.")
}

// lossOf says what an input has had and no longer has, if anything.
func (st *statement) lossOf(ctx context.Context, input *object) string {
	switch {
	case input.Store != nil && st.pipeline.HasExpired(input.Store):
		return fmt.Sprintf("The retention of %s has removed rows.", input)
	case input.Store == nil:
		if lost, _ := input.Source.Changes(ctx); lost != "" {
			return fmt.Sprintf("%s is gone or shorter.", lost)
		}
	}
	return ""
}

// catchUp starts no source but those of the new query.
func (r *viewSwap) catchUp(ctx context.Context) error {
	for _, o := range lineage(r.new) {
		if o.loader != nil {
			if err := o.loader.awaitFirstLoad(ctx, r.life, exec.AwaitPaused); err != nil {
				return err
			}
		}
	}
	return r.CatchUp(ctx)
}

func (r *viewSwap) swap(ctx context.Context) error {
	// A restart makes the view from the catalog as it is now.
	isStale := func(o *object) bool {
		return o.latest.Load().Relation != o.Relation || !slices.ContainsFunc(r.catalog.objects, o.is)
	}
	if isStale(r.old) || slices.ContainsFunc(slices.Concat(r.new.inputs, r.new.uses), isStale) {
		return errReplaced
	}
	if slices.ContainsFunc(r.new.uses, r.hasRival) {
		return errReplaced
	}
	if err := r.checkDependants(); err != nil {
		return r.refusal(err)
	}
	var (
		standIn *exec.Object
		dropped []*exec.Object
	)
	for _, view := range r.old.former {
		if r.catalog.isBoundTo(view) {
			r.new.former = append(r.new.former, view)
		} else {
			dropped = append(dropped, view.entry)
		}
	}
	if r.catalog.isBoundTo(r.old) {
		outline := r.old.recipe
		outline.outline = r.old.AppendStored(wire.AppendBytes(nil, r.old.Name))
		standIn = &exec.Object{ID: r.pipeline.NewID(), Definition: outline.encode()}
		r.new.former = append(r.new.former, &object{Relation: r.old.Relation, entry: standIn})
	}
	if err := r.Swap(ctx, standIn, dropped, errReplaced); err != nil {
		return r.refusal(err)
	}
	r.new.latest = r.old.latest
	r.publish(r.new)
	r.notePlanWarnings(r.new)
	r.pipeline.Release(r.old.Object, errReplaced)
	return nil
}

// hasRival reports whether an object has been made meanwhile for which a name of another could now stand.
func (r *viewSwap) hasRival(o *object) bool {
	return slices.ContainsFunc(r.catalog.objects, func(other *object) bool {
		return other.isNamedLike(o) && !slices.ContainsFunc(r.plannedOn.objects, other.is)
	})
}

// isBoundTo reports whether some object was planned on a version of a view.
func (c *catalog) isBoundTo(view *object) bool {
	return slices.ContainsFunc(c.objects, func(o *object) bool {
		return slices.ContainsFunc(slices.Concat(o.inputs, o.uses), func(input *object) bool { return input.Relation == view.Relation })
	})
}

// remakeStandIn publishes what stands for a replaced view until the restart comes to the next.
func (st *statement) remakeStandIn(o *object) error {
	made, err := o.statement()
	if err != nil {
		return err
	}
	d := wire.NewDecoder(o.outline)
	d.Bytes() // the name
	shape := planner.ReadShape(&d)
	view, isView := made.(*sql.CreateView)
	if !isView || d.End() != nil {
		return wire.ErrMalformed
	}
	o.Relation = st.newRelation(o, view.Name, sql.ViewObject, shape)
	o.entry, o.Object = o.Object, &exec.Object{Store: new(exec.Store)}
	st.publishRebuilt(o)
	return nil
}

// publishRebuilt publishes an object at a restart, in the place of its stand-in if it has one.
func (st *statement) publishRebuilt(o *object) {
	if standIn := st.catalog.named(o.Name); standIn != nil && o.Kind == sql.ViewObject {
		o.latest, o.former = standIn.latest, slices.Concat(standIn.former, []*object{standIn})
		st.pipeline.Redirect(standIn.Store, o.Store)
	}
	st.publish(o)
}
