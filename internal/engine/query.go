package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

func (st *statement) plainOptions() planner.Options {
	return planner.Options{NoSalting: st.config.NoSalting}
}

func (st *statement) query(ctx context.Context, q *sql.Query) (*Result, error) {
	if q.EmitChanges {
		sub, err := st.subscribe(ctx, q)
		if err != nil {
			return nil, err
		}
		return &Result{Columns: withOp(sub.Columns), Rows: &changeRows{Subscription: sub}, Endless: true, Changes: sub}, nil
	}
	if r := st.readByKey(q); r != nil {
		return r, nil
	}
	plan, err := st.Query(q, st.plainOptions())
	if err != nil {
		return nil, err
	}
	rows, err := st.open(ctx, plan)
	if err != nil {
		return nil, err
	}
	return &Result{Columns: plan.Columns, Rows: rows}, nil
}

// open starts a plan that runs once, when its input has every acknowledged write
// and all of its bounded sources.
func (st *statement) open(ctx context.Context, plan *planner.Plan) (*exec.Query, error) {
	q, err := st.awaitReady(ctx, plan, nil)
	if err != nil {
		return nil, err
	}
	query, err := q.start(ctx)
	if err == nil && st.front == nil {
		q.noteEmpty(ctx)
	}
	return query, err
}

// readyQuery is a query that has nothing more to wait for, and has yet to take the rows of
// the objects that store them.
type readyQuery struct {
	*statement
	config exec.QueryConfig
	stored []*object
	// current has the rows of the only one, if those have been taken already.
	current *exec.Rows
	// previews has each after those that it reads, and previewed the views of those that the plan reads.
	previews  []preview
	previewed []*object
}

// awaitReady waits for a plan's inputs. The table that it is to change, if any, is always current.
func (st *statement) awaitReady(ctx context.Context, plan *planner.Plan, changed *object) (*readyQuery, error) {
	inputs := st.catalog.inputsOf(plan)
	if err := st.makeWayToRead(ctx, inputs); err != nil {
		return nil, err
	}
	st.awaitRejects(ctx, inputs)
	c := exec.QueryConfig{
		Plan: plan, Tuning: st.config.Tuning, Now: st.Now, Name: nameOfFirst(inputs), Inputs: map[*planner.Relation]exec.QueryInput{},
	}
	for _, scan := range plan.Scans() {
		if file := st.fileOf(scan.Relation); file != nil {
			c.Inputs[scan.Relation], c.Name = exec.QueryInput{Source: file.Source}, cmp.Or(c.Name, file.Name)
		} else if st.catalog.objectOf(scan.Relation) == nil {
			rows, err := st.systemRows(ctx, scan.Relation)
			if c.Inputs[scan.Relation] = (exec.QueryInput{Rows: rows}); err != nil {
				return nil, err
			}
		}
	}
	var stored []*object
	for _, o := range inputs {
		switch {
		case o.Store != nil:
			stored = append(stored, o)
		case o.recording != nil:
			rows, err := st.recorded(ctx, o)
			if c.Inputs[o.Relation] = (exec.QueryInput{Rows: rows}); err != nil {
				return nil, err
			}
		case o.isUnbounded() && !o.Source.Queryable():
			return nil, sql.Errorf(sql.FeatureNotSupported, "%s does not end, so a plain SELECT cannot read all of it", o).
				WithHint("Add EMIT CHANGES, or select from a view on it.")
		default:
			c.Inputs[o.Relation] = exec.QueryInput{Source: o.Source}
		}
	}
	q := &readyQuery{statement: st, config: c, stored: stored}
	if st.block != nil && st.block.hasEffects() {
		q.planPreviews()
		stored = q.stored
	}
	if st.front != nil || len(inputs) == 0 || len(inputs) == 1 && inputs[0] == changed {
		return q, nil
	}
	if len(inputs) == 1 && len(stored) == 1 && changed == nil {
		if q.current = st.currentRows(lineage(stored[0])); q.current != nil {
			return q, nil
		}
	}
	if err := st.settleNoting(ctx, exec.SkipPaused, st.notice, stored...); err != nil {
		return nil, err
	}
	for _, o := range stored {
		if o.restsOn((*object).hasSource) && st.pipeline.IsPaused() {
			st.notice("%s may be behind its source: too little disk is free to read more", o)
		}
	}
	return q, nil
}

// give settles which rows of an object the query reads.
func (q *readyQuery) give(o *object, rows result.Rows) {
	q.stored = slices.DeleteFunc(q.stored, func(version *object) bool {
		if version.is(o) {
			q.config.Inputs[version.Relation] = exec.QueryInput{Rows: rows}
		}
		return version.is(o)
	})
}

// start takes the stored rows, all as of one moment.
func (q *readyQuery) start(ctx context.Context) (*exec.Query, error) {
	if len(q.stored) == 0 {
		return q.launch(ctx)
	}
	if q.front != nil {
		return q.startInFront(ctx)
	}
	held, err := q.read(ctx)
	if err != nil {
		return nil, err
	}
	q.config.OnClose = func() {
		for _, rows := range held {
			rows.Release()
		}
	}
	for i, o := range q.stored {
		if q.block != nil {
			if err := q.block.see(o, held[i]); err != nil {
				q.config.OnClose()
				return nil, err
			}
		}
		q.config.Inputs[o.Relation] = exec.QueryInput{Rows: held[i].Rows}
	}
	return q.launch(ctx)
}

func (q *readyQuery) launch(ctx context.Context) (*exec.Query, error) {
	if len(q.previews) > 0 {
		if err := q.runPreviews(ctx); err != nil {
			q.config.OnClose()
			return nil, err
		}
	}
	return q.pipeline.NewQuery(q.config), nil
}

func (q *readyQuery) read(ctx context.Context) ([]*exec.Rows, error) {
	if q.current != nil {
		return []*exec.Rows{q.current}, nil
	}
	stores := make([]*exec.Store, len(q.stored))
	for i, o := range q.stored {
		stores[i] = o.Store
	}
	return q.pipeline.Read(ctx, stores...)
}

// nameOfFirst returns the name under which a query without one reports rows.
func nameOfFirst(inputs []*object) string {
	if len(inputs) == 0 {
		return ""
	}
	return inputs[0].Name
}
