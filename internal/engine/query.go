package engine

import (
	"context"

	"github.com/streamsql/streamsql/exec"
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
		columns := append([]planner.Column{{Name: "op", Type: sql.Text.Type()}}, sub.Columns...)
		return &Result{Columns: columns, Rows: &changeRows{Subscription: sub}, Endless: true}, nil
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
	c := exec.QueryConfig{Plan: plan, Tuning: st.config.Tuning, Now: st.Now, Inputs: map[*planner.Relation]exec.QueryInput{}}
	var held []*exec.Rows
	c.OnClose = func() {
		for _, rows := range held {
			rows.Release()
		}
	}
	for _, scan := range plan.Scans() {
		var in exec.QueryInput
		var err error
		switch input := st.catalog.find(scan.Relation.Name); {
		case input == nil || input.Relation != scan.Relation:
			in.Rows, err = st.systemRows(ctx, scan.Relation)
		case input.Store != nil:
			var rows *exec.Rows
			if rows, err = st.read(ctx, input); err == nil {
				in.Rows, held, c.Name = rows.Rows, append(held, rows), input.Name
			}
		case input.isUnbounded():
			err = sql.Errorf(sql.FeatureNotSupported, "%s does not end, so a plain SELECT cannot read all of it", input).
				WithHint("Add EMIT CHANGES, or select from a view on it.")
		default:
			err = st.Start(ctx)
			in.Source, c.Name = input.Source, input.Name
		}
		if c.Inputs[scan.Relation] = in; err != nil {
			c.OnClose()
			return nil, err
		}
	}
	return st.pipeline.NewQuery(c), nil
}

// read returns an object's stored rows once they are current.
func (st *statement) read(ctx context.Context, o *object) (*exec.Rows, error) {
	if err := st.settle(ctx, exec.SkipPaused, o); err != nil {
		return nil, err
	}
	if o.root().Source != nil && st.pipeline.IsPaused() {
		st.notice("%s may be behind its source: too little disk is free to read more", o)
	}
	return st.pipeline.Read(ctx, o.Store)
}
