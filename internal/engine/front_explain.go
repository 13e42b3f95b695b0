package engine

import (
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine/sink"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// explainStages returns the plan of a view or sink as the cluster cuts it.
func (st *statement) explainStages(o object, made sql.Statement) ([]string, error) {
	d, err := st.place(&o, made, st.front.Tasks())
	if err != nil {
		return nil, err
	}
	return d.Explain(), nil
}

func (st *statement) explainRunningStages(o *object) ([]string, error) {
	made, err := o.statement()
	if err != nil {
		return nil, err
	}
	then, err := st.asWhenMade(o)
	if err != nil {
		return nil, err
	}
	return then.explainStages(*o, made)
}

// trialOf returns as much of the object of a CREATE as it takes to place it.
func (st *statement) trialOf(plan *planner.Plan, tuning queryOptions, made sql.Statement) object {
	o := object{Relation: &planner.Relation{Shape: plan.Shape}, Object: &exec.Object{Flow: new(exec.Flow)}, tuning: tuning}
	if create, ok := made.(*sql.CreateSink); ok {
		conn, _, _ := newOptions(create.Options, 0).connector(st.connectors)
		if o.sink = new(sink.Writer); st.front.Spreads(conn.Name) {
			o.placed.shares = st.front.Tasks()
		}
	}
	return o
}
