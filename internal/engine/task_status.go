package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/sql"
)

// describeShare is snapshot for a task. It shows the stages of a view or sink as one, and leaves out
// what it has no share of.
func (st *statement) describeShare(ctx context.Context, depth exec.Depth, scope monitor.Scope) (*monitor.Snapshot, error) {
	t, objects := st.config.task, st.Engine.catalog.Load().relations()
	parts, err := st.snapshotOf(ctx, depth, scope, objects)
	if err != nil {
		return nil, err
	}
	named := func(name string) *object {
		return objects[slices.IndexFunc(objects, func(o *object) bool { return o.Name == name })]
	}
	whole := &monitor.Snapshot{At: parts.At, Engine: parts.Engine}
	for _, in := range parts.Inputs {
		o := named(in.Name)
		if o.placed.partOf != nil {
			in.Kind = monitor.Exchange
		}
		if o.placed.partOf != nil || t.shareOf(o) >= 0 {
			whole.Inputs = append(whole.Inputs, in)
		}
	}
	for _, f := range parts.Flows {
		o := named(f.Name)
		f.Reads = slices.DeleteFunc(f.Reads, func(name string) bool { return name != systemSchema+".rejects" && named(name).placed.partOf != nil })
		if of := o.placed.partOf; of != nil {
			f = f.AsStage(of.Name, of.Kind.String(), int(o.ID-of.ID))
		} else if !o.placed.Spread && t.Number != home {
			continue
		}
		whole.Add(&monitor.Snapshot{Flows: []monitor.Flow{f}})
	}
	return whole, nil
}

// list returns the task's rows of a system table, as messages.
func (a *answering) list(ctx context.Context) ([]byte, error) {
	r := systemRelation(systemSchema, a.Table)
	if r == nil {
		return nil, sql.Errorf(sql.UndefinedTable, "another node's release has no system table %q", a.Table)
	}
	b, err := a.systemBatch(ctx, r)
	if err != nil {
		return nil, err
	}
	return repartition.NewCodec(r.Types()).Append(nil, b), nil
}
