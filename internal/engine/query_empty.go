package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/monitor"
)

// withholds reports whether the object shows some rows only once time has moved on.
func (o *object) withholds() bool {
	return o.Flow != nil && (o.Flow.Waiting.Windows || o.Flow.Waiting.Rows)
}

// noticePatience is the most that a notice may add to a read. Only a stalled checkpoint takes it all.
const noticePatience = 2 * time.Second

// noteEmpty gives a notice for each view that a started query has found empty while its windows are open, or
// those of a view that it reads.
func (q *readyQuery) noteEmpty(ctx context.Context) {
	for _, o := range q.stored {
		if o.Flow == nil || !q.config.Inputs[o.Relation].Rows.IsBlank() || q.settings().NoNotices {
			continue
		}
		// A transaction's preview of a view reads others on the query's behalf.
		isAsked := slices.ContainsFunc(q.catalog.inputsOf(q.config.Plan), o.is)
		if isAsked && o.restsOn((*object).withholds) && q.isCommitted(o) {
			q.noteWithheld(ctx, o)
		}
	}
}

func (st *statement) noteWithheld(ctx context.Context, o *object) {
	ctx, cancel := context.WithTimeout(ctx, noticePatience)
	defer cancel()
	all := lineage(o)
	snapshot, err := st.snapshotOf(ctx, exec.Glance, monitor.Scope{}, all)
	if err != nil {
		return // the answer matters more
	}
	// If a view further up has rows, it is the query above it that leaves none.
	i := slices.IndexFunc(all, func(up *object) bool {
		return up.withholds() && snapshot.Flow(up.Name).StateRows > 0 && (up == o || st.pipeline.IsBlank(up.Store))
	})
	if i < 0 {
		return
	}
	what, whose := "windows are open", "its"
	if !all[i].Flow.Waiting.Windows {
		what = "rows wait for the watermark"
	}
	if i > 0 {
		whose = all[i].Name + "'s"
	}
	// Not "because": HAVING or retention may have left nothing of windows that have closed.
	text := fmt.Sprintf("%s is empty while %s %s", o, whose, what)
	if waits := snapshot.Flow(o.Name).WaitingFor(); waits != "" {
		text += "; it is waiting for " + waits
	}
	st.noticeQuoting("%s", text) // a wait may quote an error
}
