package engine

import (
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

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
		case o.Kind != sql.ViewObject || st.Rebuilding:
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
