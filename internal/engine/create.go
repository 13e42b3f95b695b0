package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// define runs a statement that changes the catalog.
func (st *statement) define(ctx context.Context, s sql.Statement) error {
	if err := st.checkStorable(s); err != nil {
		return err
	}
	unlock, err := st.lockCatalog(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	st.refresh()
	switch s := s.(type) {
	case *sql.CreateRelation:
		return st.create(ctx, s, s.Name, s.IfNotExists)
	case *sql.CreateSink:
		return st.create(ctx, s, s.Name, s.IfNotExists)
	case *sql.CreateView:
		if st.replaces(s) {
			return errAltered // it has been made meanwhile
		}
		return st.create(ctx, s, s.Name, s.IfNotExists)
	case *sql.CreateFunction:
		return st.createFunction(ctx, s)
	case *sql.DropFunction:
		return st.dropFunctions(ctx, s)
	case *sql.CreateSchema:
		return st.createSchema(ctx, s)
	case *sql.DropSchema:
		return st.dropSchemas(ctx, s)
	case *sql.Comment:
		return st.comment(ctx, s)
	case *sql.CreateUser:
		return st.createUser(ctx, s)
	case *sql.AlterUser:
		return st.alterUser(ctx, s)
	case *sql.DropUser:
		return st.dropUsers(ctx, s)
	case *sql.CreateSecret:
		return st.createSecret(ctx, s)
	case *sql.DropSecret:
		return st.dropSecrets(ctx, s)
	case *sql.Drop:
		return st.drop(ctx, s)
	}
	return sql.Unsupported(s.Position(), "this statement")
}

// checkStorable refuses a statement whose text is not enough to run it again.
func (st *statement) checkStorable(s sql.Statement) error {
	if st.usesParams {
		return sql.Unsupported(s.Position(), "a parameter in a definition")
	}
	return nil
}

// create adds an object if its name is free.
func (st *statement) create(ctx context.Context, s sql.Statement, name sql.Name, ifNotExists bool) error {
	if free, err := st.claim(name, ifNotExists); !free {
		return err
	}
	return st.add(ctx, s, nil)
}

// add adds an object, and drops the one that it replaces if that is not nil.
func (st *statement) add(ctx context.Context, s sql.Statement, replaced *object) error {
	o := newObject(&exec.Object{ID: st.pipeline.NewID()}, st.newRecipe())
	e := edit{added: o}
	if replaced != nil {
		o.inherit(replaced.number())
		e.gone = []*object{replaced}
	}
	sameSecrets := st.secrets.unchanged()
	err := st.build(o, s)
	if err == nil && st.front != nil {
		e.topics, err = st.distribute(ctx, o, s)
	}
	if err != nil {
		_ = st.release(o) // the first error is the one to tell
		return err
	}
	if o.Definition = o.encode(); o.Flow != nil {
		st.notePlanWarnings(o)
	}
	if o.hasConnector() {
		e.recheck = sameSecrets
	}
	return st.apply(ctx, e)
}

func (st *statement) notePlanWarnings(o *object) {
	for _, warning := range o.Flow.Plan.Warnings(o.tuning.budget) {
		st.notice("%s: %s", o, warning)
	}
}

// build gives an object the parts that its statement calls for. It starts none of them.
func (st *statement) build(o *object, s sql.Statement) error {
	st.Called, st.Named = nil, nil
	defer func() { o.uses = append(o.uses, st.used()...) }()
	switch s := s.(type) {
	case *sql.CreateRelation:
		return st.buildRelation(o, s)
	case *sql.CreateFunction:
		return st.buildFunction(o, s)
	case *sql.CreateSchema:
		o.Relation = &planner.Relation{Name: s.Name.Name, Kind: sql.SchemaObject}
		return nil
	case *sql.Comment:
		return st.buildComment(o, s)
	case *sql.CreateView:
		return st.buildView(o, s)
	case *sql.CreateSink:
		return st.buildSink(o, s)
	}
	return sql.Unsupported(s.Position(), "this statement")
}

// claim reports whether an object of the name is to be made.
func (st *statement) claim(name sql.Name, ifNotExists bool) (bool, error) {
	name, err := st.qualified(name)
	if err != nil {
		return false, err
	}
	o := st.catalog.named(relationNamed(name.Schema, name.Name, sql.AnyObject).Name)
	switch {
	case o == nil:
		return true, nil
	case ifNotExists:
		st.notice("%s already exists, skipping", o)
		return false, nil
	}
	return false, sql.Errorf(sql.DuplicateTable, "%s already exists", o).At(name.Pos)
}

// isTaken reports whether claim would make no object, so that there is no input to wait for.
func (st *statement) isTaken(name sql.Name) bool {
	name, err := st.qualified(name)
	return err == nil && st.catalog.named(relationNamed(name.Schema, name.Name, sql.AnyObject).Name) != nil
}

// publish adds an object that is stored already to the catalog, in the place of the view that it
// replaces if there is one.
func (st *statement) publish(o *object) {
	// Whoever can see the object has to know that it needs starting.
	if o.restsOn((*object).hasSource) {
		st.unstarted.Store(true)
	}
	if slices.ContainsFunc(st.catalog.objects, o.is) {
		st.publishVersion(o)
		return
	}
	o.latest.Store(o)
	st.catalog = st.catalog.with(o)
	st.Engine.catalog.Store(st.catalog)
}
