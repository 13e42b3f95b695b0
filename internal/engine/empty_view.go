package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/internal/monitor"
)

// withholds reports whether the object shows some rows only once time has moved on.
func (o *object) withholds() bool {
	return o.Flow != nil && (o.Flow.Waiting.Windows || o.Flow.Waiting.Rows)
}

// noteEmpty gives a notice for each view among a query's inputs that is empty while its windows are open, or
// those of a view that it reads.
func (st *statement) noteEmpty(ctx context.Context, inputs []*object) {
	for _, o := range inputs {
		if o.Flow == nil || o.Store == nil || !st.pipeline.IsBlank(o.Store) || !o.restsOn((*object).withholds) || !st.isCommitted(o) {
			continue
		}
		all := lineage(o)
		snapshot, err := st.snapshotOf(ctx, monitor.Scope{}, all)
		if err != nil {
			return // the query will tell
		}
		i := slices.IndexFunc(all, func(up *object) bool { return up.withholds() && snapshot.Flow(up.Name).StateRows > 0 })
		if i < 0 {
			continue
		}
		what, whose := "windows are open", "its"
		if !all[i].Flow.Waiting.Windows {
			what = "rows wait for the watermark"
		}
		if i > 0 {
			whose = all[i].Name + "'s"
		}
		if waits := snapshot.Flow(o.Name).WaitingFor(); waits != "" {
			st.notice("%s is empty because %s %s; it is waiting for %s", o, whose, what, waits)
		} else {
			st.notice("%s is empty because %s %s", o, whose, what)
		}
	}
}

// isCommitted reports whether others can see an object.
func (e *Engine) isCommitted(o *object) bool {
	return slices.ContainsFunc(e.catalog.Load().objects, o.is)
}
