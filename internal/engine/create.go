package engine

import (
	"context"
	"slices"
	"strings"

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
		st.warn(o)
	}
	if o.hasConnector() {
		e.recheck = sameSecrets
	}
	return st.apply(ctx, e)
}

func (st *statement) warn(o *object) {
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
	name, err := st.placed(name)
	if err != nil {
		return false, err
	}
	o := st.catalog.named(identify(name.Schema, name.Name, sql.AnyObject).Name)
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
	name, err := st.placed(name)
	return err == nil && st.catalog.named(identify(name.Schema, name.Name, sql.AnyObject).Name) != nil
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

// continuous plans the query of a view or a sink.
func (st *statement) continuous(q *sql.Query, opts options) (*planner.Plan, queryOptions, error) {
	o, err := opts.query(st.config.NoSalting)
	if err != nil {
		return nil, o, err
	}
	plan, err := st.Continuous(q, o.Options)
	if err != nil {
		return nil, o, err
	}
	for _, scan := range plan.Scans() {
		if err := st.checkFollowable(scan.Relation, q.Pos); err != nil {
			return nil, o, err
		}
	}
	if o.pipeline, err = st.pipelineOf(st.catalog.inputsOf(plan), o.pipeline, opts.subscribes); err != nil {
		return nil, o, sql.ErrorAt(err, opts.posOf("pipeline"))
	}
	return plan, o, nil
}

// pipelineOf checks that a query reads no view of another pipeline than its own, which it
// returns. A subscription follows the views.
func (st *statement) pipelineOf(inputs []*object, own string, follows bool) (string, error) {
	var first *object
	for _, o := range inputs {
		switch other := o.tuning.pipeline; {
		case o.Kind != sql.ViewObject || st.rebuilding:
		case follows && first == nil:
			first, own = o, other
		case other != own && follows:
			return "", sql.Errorf(sql.FeatureNotSupported, "cannot follow %s and %s at once, since they are in the pipelines %q and %q", first, o, own, other).
				WithHint("Subscribe to each, or create them in one pipeline.")
		case other != own:
			return "", sql.Errorf(sql.FeatureNotSupported, "%s is in pipeline %q, and cannot be read from pipeline %q", o, other, own).
				WithHint("Add WITH (pipeline = %s), or read the streams and tables that it reads.", sql.QuoteLiteral(other))
		}
	}
	return own, nil
}

// flowConfig describes the flow of a plan, whose rejects go under the given name.
func (st *statement) flowConfig(name string, plan *planner.Plan, o queryOptions) exec.FlowConfig {
	c := exec.FlowConfig{
		Name: name, Lane: o.lane(), Plan: plan, Tuning: st.config.Tuning, Budget: o.budget, Origins: map[*planner.Relation]exec.Origin{},
	}
	if o.batchRows > 0 {
		c.Tuning.StepRows = o.batchRows
	}
	for _, input := range st.catalog.inputsOf(plan) {
		if c.Origins[input.Relation] = (exec.Origin{Store: input.Store}); input.Store == nil {
			c.Origins[input.Relation] = exec.Origin{Source: input.Source}
		}
	}
	for _, scan := range plan.Scans() {
		if isRejects(scan.Relation) {
			c.Origins[scan.Relation] = exec.Origin{Store: st.pipeline.RejectStore()}
		}
	}
	return c
}

func (st *statement) planView(create *sql.CreateView) (*planner.Plan, queryOptions, error) {
	opts := newOptions(create.Options, create.Name.Pos)
	plan, o, err := st.continuous(create.Query, opts)
	if err != nil {
		return nil, o, err
	}
	if err := opts.view(plan, &o); err != nil {
		return nil, o, err
	}
	return plan, o, plan.Rename(create.Columns, create.Name.Pos)
}

func (st *statement) buildView(o *object, create *sql.CreateView) error {
	plan, opts, err := st.planView(create)
	if err != nil {
		return err
	}
	o.Relation = st.newRelation(o, create.Name, sql.ViewObject, plan.Shape)
	config := st.flowConfig(o.Name, plan, opts)
	config.ID, config.Retention, config.ByWindow = o.ID, opts.retention, !o.early
	if opts.history != "keep" { // the windows that are kept were made by another query
		o.Span = plan.Span()
	}
	o.Flow, o.inputs, o.readsRejects = st.pipeline.NewFlow(config), st.catalog.inputsOf(plan), scansRejects(plan)
	o.Store, o.tuning = o.Flow.View, opts
	return nil
}

func describeDependants(readers []*object, of ...*object) string {
	lines := make([]string, len(readers))
	for i, r := range readers {
		lines[i] = r.String() + " depends on " + r.inputAmong(slices.Concat(of, readers)).String()
	}
	return strings.Join(lines, "\n")
}
