package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/sql"
)

// outcome is what has come of a revision in a task, for the front that proposed it.
type outcome struct {
	Revision int
	Notices  []Notice
	// Repaired says that a part of the task has taken the repair, and Skipped that one has skipped something.
	Repaired, Skipped bool
	// Code is empty unless there was an error.
	Code                  sql.Code
	Message, Detail, Hint string
}

// shownOutcome returns what the user may see of that of the request's revision. It is nil unless this run
// of the task has lately applied that.
func (a *answering) shownOutcome() *outcome {
	t := a.config.task
	out := t.outcomes[a.Revision%len(t.outcomes)].Load()
	if out == nil || out.Revision != a.Revision {
		return nil
	}
	shown := *out
	shown.Notices = slices.Clone(out.Notices)
	for i, n := range shown.Notices {
		if n.MayQuote && !a.isAdmin() { // the task ran the statement as an admin
			shown.Notices[i].Message = "something is still amiss; see streamsql.views"
		}
	}
	return &shown
}

// repair runs a revision's statement on each of the task's parts of its target.
func (t *Task) repair(ctx context.Context, r Revision, out *outcome) error {
	recipe, err := decodeRecipe(r.Repair)
	if err != nil {
		return err
	}
	if err := t.engine.Start(ctx); err != nil {
		return err
	}
	_, parts := t.engine.catalog.Load().withoutEntries([]uint64{r.Target})
	for _, o := range parts {
		if o.Flow == nil && (o.placed.partOf != nil || t.shareOf(o) < 0) {
			continue
		}
		st, err := t.engine.asOf(recipe)
		if err != nil {
			return err
		}
		s, err := recipe.statement()
		if err != nil {
			return err
		}
		if target, _ := repairOf(s); target != nil {
			target.Kind, target.Name = o.Kind, sql.Name{Schema: o.schemaName(), Name: o.LocalName()}
		}
		if _, err := st.execute(ctx, s); err != nil {
			return err
		}
		out.Repaired, out.Skipped, out.Notices = true, out.Skipped || !st.noneSkipped, append(out.Notices, st.notices...)
	}
	return nil
}
