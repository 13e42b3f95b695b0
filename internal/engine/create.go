package engine

import (
	"context"
	"strings"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// define runs a statement that changes the catalog.
func (st *statement) define(ctx context.Context, s sql.Statement) error {
	if st.usesParams {
		// The statement's text has to be enough to make the object again.
		return sql.Unsupported(s.Position(), "a parameter in a definition")
	}
	unlock, err := st.lockCatalog(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	st.refresh()
	switch s := s.(type) {
	case *sql.CreateRelation:
		return st.createRelation(s)
	case *sql.CreateView:
		return st.createView(ctx, s)
	case *sql.CreateSink:
		return st.createSink(ctx, s)
	case *sql.Drop:
		return st.drop(s)
	}
	return sql.Unsupported(s.Position(), "this statement")
}

// claim reports whether an object of the name is to be made.
func (st *statement) claim(name sql.Name, ifNotExists bool) (bool, error) {
	if err := checkUserSchema(name); err != nil {
		return false, err
	}
	o := st.catalog.find(name.Name)
	switch {
	case o == nil:
		return true, nil
	case ifNotExists:
		st.notice("%s already exists, skipping", o)
		return false, nil
	}
	return false, sql.Errorf(sql.DuplicateTable, "%s already exists", o).At(name.Pos)
}

// install adds an object to the catalog.
func (st *statement) install(o *object) {
	// Whoever can see the object has to know that it needs starting.
	if o.root().source != nil {
		st.unstarted.Store(true)
	}
	o.text, st.catalog = st.text, st.catalog.with(o)
	st.Engine.catalog.Store(st.catalog)
}

func (st *statement) createRelation(create *sql.CreateRelation) error {
	if free, err := st.claim(create.Name, create.IfNotExists); !free {
		return err
	}
	d, err := st.Define(create)
	if err != nil {
		return err
	}
	opts := newOptions(create.Options, create.Name.Pos)
	conn, connected, err := opts.connector(st.connectors)
	if err != nil {
		return err
	}
	o := &object{Relation: &d.Relation, definition: d, options: opts.source(connected)}
	if err := opts.refuse("retention"); err != nil {
		return err
	}
	if d.Kind == sql.TableObject && o.options.MaxRate > 0 {
		return sql.Unsupported(opts.posOf("max_rate"), "max_rate on a table")
	}
	if connected {
		err = st.connect(o, conn, opts)
	} else {
		err = checkNoMetadata(create)
	}
	if err == nil {
		err = opts.place(opts.Check())
	}
	if err != nil {
		_ = st.release(o) // the first error is the one to tell
		return err
	}
	if !connected || d.Kind == sql.TableObject {
		o.store = exec.NewStore(d, o.options)
	}
	if connected && d.Kind == sql.TableObject {
		o.loader = newLoader(st.Engine, o)
	}
	st.install(o)
	return nil
}

func checkNoMetadata(create *sql.CreateRelation) error {
	for _, c := range create.Columns {
		if c.Metadata != "" {
			return sql.Errorf(sql.InvalidTableDefinition, "METADATA column %q needs a connector", c.Name.Name).At(c.Name.Pos)
		}
	}
	return nil
}

// connect gives a stream or a table its source.
func (st *statement) connect(o *object, conn connector.Connector, opts options) error {
	if conn.NewSource == nil {
		return sql.Errorf(sql.WrongObjectType, "connector %q cannot be read from", conn.Name).At(opts.posOf("connector"))
	}
	config := connector.SourceConfig{Name: o.Name, Metadata: map[int]string{}, TimeZone: st.Context.Zone.String(), Options: opts.Options}
	var columns []planner.Column
	for i, column := range o.definition.Supplied() {
		if columns = append(columns, o.Columns[column]); o.definition.Rules[column].Metadata != "" {
			config.Metadata[i] = o.definition.Rules[column].Metadata
		}
	}
	config.Schema = Schema(columns)
	src, err := conn.NewSource(config)
	if err != nil {
		return opts.place(err)
	}
	o.Bounded = src.Bounded()
	report := st.reporter(o.Name)
	o.source = source.New(o.definition, o.options, src, st.now, func(r operator.Report, _ []source.Mark) { report(r) })
	return nil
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
	if scans := plan.Scans(); len(scans) > 0 && st.catalog.inputOf(plan) == nil {
		return nil, o, sql.Unsupported(q.Pos, "a continuous query over "+scans[0].Relation.Name)
	}
	return plan, o, nil
}

// flowConfig describes the flow of a plan, whose rejects go under the given name.
func (st *statement) flowConfig(name string, plan *planner.Plan, o queryOptions) exec.FlowConfig {
	c := exec.FlowConfig{Plan: plan, Tuning: st.config.Tuning, Budget: o.budget, Report: st.reporter(name)}
	if o.batchRows > 0 {
		c.Tuning.StepRows = o.batchRows
	}
	if input := st.catalog.inputOf(plan); input != nil {
		if c.Strict, c.Store = input.root().options.FailOnError, input.store; input.store == nil {
			c.Source = input.source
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
	if err := opts.Check(); err != nil {
		return nil, o, opts.place(err)
	}
	return plan, o, plan.Rename(create.Columns, create.Name.Pos)
}

func (st *statement) createView(ctx context.Context, create *sql.CreateView) error {
	replaced, err := st.replaced(create)
	if err != nil {
		return err
	}
	if free, err := st.claim(create.Name, create.IfNotExists); !free {
		return err
	}
	plan, opts, err := st.planView(create)
	if err != nil {
		return err
	}
	o := &object{Relation: &planner.Relation{Name: create.Name.Name, Kind: sql.ViewObject, Shape: plan.Shape}}
	o.flow, o.input = exec.NewFlow(st.flowConfig(o.Name, plan, opts)), st.catalog.inputOf(plan)
	o.store = o.flow.View
	if err := st.pipeline.Add(ctx, o.flow); err != nil {
		return err
	}
	st.warn(o, plan, opts)
	if st.install(o); replaced != nil {
		return st.release(replaced)
	}
	return nil
}

// replaced returns the view that OR REPLACE takes the place of, if any, and hides
// it from the statement. The new one is computed from the whole of its input.
func (st *statement) replaced(create *sql.CreateView) (*object, error) {
	if !create.OrReplace || st.catalog.find(create.Name.Name) == nil {
		return nil, nil
	}
	old, err := st.catalog.lookup(create.Name, sql.ViewObject)
	if err != nil {
		return nil, err
	}
	if readers := st.catalog.dependants(old); len(readers) > 0 {
		return nil, sql.Errorf(sql.DependentObjectsStillExist, "cannot replace %s because other objects depend on it", old).
			At(create.Name.Pos).WithDetail("%s", describeDependants(readers))
	}
	st.catalog = st.catalog.without(old)
	st.Catalog = st.catalog
	return old, nil
}

func describeDependants(readers []*object) string {
	lines := make([]string, len(readers))
	for i, r := range readers {
		lines[i] = r.String() + " depends on " + r.input.String()
	}
	return strings.Join(lines, "\n")
}

func (st *statement) warn(o *object, plan *planner.Plan, opts queryOptions) {
	for _, warning := range plan.Warnings(opts.budget) {
		st.notice("%s: %s", o, warning)
	}
}
