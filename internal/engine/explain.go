package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

const explainHeading = "QUERY PLAN"

func (st *statement) explain(ctx context.Context, s *sql.Explain) (*Result, error) {
	lines, err := st.explanation(ctx, s)
	if err != nil {
		return nil, err
	}
	rows := make([][]any, len(lines))
	for i, line := range lines {
		rows[i] = []any{line}
	}
	return textTable([]string{explainHeading}, rows), nil
}

func (st *statement) explanation(ctx context.Context, s *sql.Explain) ([]string, error) {
	var (
		plan *planner.Plan
		opts queryOptions
		err  error
	)
	switch target := s.Statement.(type) {
	case nil:
		return st.explainObject(ctx, s)
	case *sql.Execute:
		return st.explainNamed(ctx, target, s.Analyze)
	case *sql.CreateView:
		plan, opts, err = st.planView(target)
	case *sql.CreateSink:
		plan, opts, err = st.continuous(target.Query, newOptions(target.Options, target.Name.Pos))
	case *sql.Query:
		if !target.EmitChanges {
			return st.explainQuery(ctx, target, s.Analyze)
		}
		plan, opts, err = st.continuous(target, subscriptionOptions(target.Pos))
	default:
		err = sql.Unsupported(target.Position(), "EXPLAIN of this statement")
	}
	if err == nil && s.Analyze {
		err = sql.Unsupported(s.Pos, "EXPLAIN ANALYZE of a continuous query that is not running").
			WithHint("Create the view, and then run EXPLAIN ANALYZE VIEW on its name.")
	}
	if err != nil {
		return nil, err
	}
	lines := plan.Explain()
	if _, isQuery := s.Statement.(*sql.Query); st.front != nil && !isQuery {
		lines, err = st.explainStages(st.trialOf(plan, opts, s.Statement), s.Statement)
	}
	return explainContinuous(lines, plan, opts), err
}

func explainContinuous(lines []string, plan *planner.Plan, opts queryOptions) []string {
	steps := "Step size: fitted to the budget"
	if opts.batchRows > 0 {
		steps = fmt.Sprintf("Step size: at most %d rows", opts.batchRows)
	}
	return append(explainPlan(lines, plan, opts), steps)
}

func explainPlan(lines []string, plan *planner.Plan, opts queryOptions) []string {
	output := "Output: inserts and retractions"
	if plan.AppendOnly {
		output = "Output: append-only"
	}
	return append(lines, output, "Pipeline: "+opts.pipeline, opts.budget.String())
}

func (st *statement) explainObject(ctx context.Context, s *sql.Explain) ([]string, error) {
	o, err := st.lookup(s.Object, sql.AnyObject)
	if err != nil {
		return nil, err
	}
	if o.Flow == nil {
		return nil, sql.Errorf(sql.WrongObjectType, "%s has no query to explain", o).At(s.Object.Pos)
	}
	plan := cmp.Or(o.replanned, o.Flow.Plan)
	lines := plan.Explain()
	if st.front != nil {
		if lines, err = st.explainRunningStages(o); err != nil {
			return nil, err
		}
	}
	if !s.Analyze {
		return explainContinuous(lines, plan, o.tuning), nil
	}
	if err := st.checkCommitted(s, o); err != nil {
		return nil, err
	}
	st.settleBriefly(ctx, o)
	snapshot, err := st.snapshot(ctx, exec.Audit, monitor.Scope{Recent: true})
	if err != nil {
		return nil, err
	}
	return append(explainPlan(lines, plan, o.tuning), st.analyze(o, snapshot.Flow(o.Name))...), nil
}

func (st *statement) explainQuery(ctx context.Context, q *sql.Query, analyze bool) ([]string, error) {
	plan, err := st.Query(q, st.plainOptions())
	if err != nil {
		return nil, err
	}
	lines := append(plan.Explain(), "Latency budget: none, since the query runs once; add EMIT CHANGES to explain it as a view")
	if !analyze {
		return lines, nil
	}
	query, err := st.open(ctx, plan)
	if err != nil {
		return nil, err
	}
	if err := Discard(ctx, query); err != nil {
		return nil, err
	}
	a := analysis(lines)
	a.addWork(monitor.WorkOf(query.Operators()))
	return a, nil
}
