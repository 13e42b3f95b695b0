package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// Views are kept current only with what is committed. Where a transaction reads one that is behind
// it, the view's query is run once over what the transaction sees, if that has the same answer.

// preview is such a run.
type preview struct {
	view *object
	plan *planner.Plan
}

// isBehind reports whether an object is a view or sink that lacks some of what the transaction has done.
func (tx *transaction) isBehind(o *object) bool {
	if o.Flow == nil || !tx.hasEffects() {
		return false
	}
	return tx.isUncommitted(o) || o.restsOn(func(input *object) bool { return tx.draftOf(input) != nil })
}

// planPreviews adapts the query to its transaction.
func (q *readyQuery) planPreviews() {
	for _, o := range slices.Clone(q.stored) {
		if !q.block.isBehind(o) {
			continue
		}
		if previews, stored := len(q.previews), len(q.stored); q.preview(o) {
			q.previewed = append(q.previewed, o)
		} else {
			q.previews, q.stored = q.previews[:previews], q.stored[:stored]
			q.noteBehind(o)
		}
	}
	q.stored = slices.DeleteFunc(q.stored, func(o *object) bool {
		isNew := q.block.isUncommitted(o)
		if isNew && o.loader != nil && q.front == nil {
			o.loader.start(q.life)
		} else if isNew && o.Flow != nil {
			q.config.Inputs[o.Relation] = exec.QueryInput{Rows: o.rowsOf(nil)}
		}
		return isNew && o.Flow != nil
	})
}

func (st *statement) noteBehind(o *object) {
	if st.block.isUncommitted(o) {
		st.notice("%s shows its rows after COMMIT", o)
	} else {
		st.notice("%s shows this transaction's writes after COMMIT", o)
	}
}

// preview adds the runs and the inputs that a view's answer takes, and reports whether there can be one.
func (q *readyQuery) preview(o *object) bool {
	if slices.ContainsFunc(q.previews, func(p preview) bool { return p.view.Relation == o.Relation }) {
		return true
	}
	plan := q.planOnce(o)
	if plan == nil {
		return false
	}
	isNew := q.block.isUncommitted(o)
	for _, scan := range plan.Scans() {
		switch input := o.inputOf(scan.Relation); {
		case input == nil:
			return false
		case input.Store == nil:
			if !isNew || !input.Bounded || input.transient {
				return false
			}
			q.config.Inputs[input.Relation] = exec.QueryInput{Source: input.Source}
		case !isNew && q.mayHaveExpired(input):
			return false
		case q.block.isBehind(input):
			if !q.preview(input) {
				return false
			}
		default:
			q.stored = append(q.stored, input)
		}
	}
	q.previews = append(q.previews, preview{o, plan})
	return true
}

// mayHaveExpired reports whether an object may lack rows that its views have seen.
func (st *statement) mayHaveExpired(o *object) bool {
	if st.front != nil {
		return st.pipeline.Layout(o.Store).Retention.For > 0
	}
	return st.pipeline.HasExpired(o.Store)
}

// planOnce returns a view's query as one that runs once, or nil if that could have another answer.
func (st *statement) planOnce(o *object) *planner.Plan {
	running := o.Flow.Plan
	traits := running.Traits()
	// A view that has yet to read its files will see their ends, as a query does.
	awaitsTime := traits.AwaitsWatermarks && (!running.Bounded || !st.block.isUncommitted(o))
	looksUp := slices.ContainsFunc(running.Scans(), func(s *planner.Scan) bool { return s.LookedUp })
	if awaitsTime || traits.ReadsClock || looksUp || o.tuning.retention.For > 0 {
		return nil
	}
	made, err := o.statement()
	if err != nil {
		return nil
	}
	then, err := st.asWhenMade(o)
	if err != nil {
		return nil
	}
	plan, err := then.Query(made.(*sql.CreateView).Query, o.tuning.Options)
	if err != nil {
		return nil
	}
	return plan
}

// inputOf returns the input that a view knows as some relation, or nil. One that has been replaced
// since has the parts of its successor.
func (o *object) inputOf(r *planner.Relation) *object {
	i := slices.IndexFunc(o.inputs, func(input *object) bool { return input.Relation == r })
	if i < 0 {
		return nil
	} else if o.inputs[i].Kind != sql.ViewObject {
		return o.inputs[i]
	}
	view := *o.inputs[i].latest.Load()
	view.Relation = r
	return &view
}

// runPreviews puts their answers among the query's inputs, once those have all stored rows. A view
// leaves out a row for which an expression fails, and is not bound by the memory for queries. So
// if a run fails, the views are shown as they are.
func (q *readyQuery) runPreviews(ctx context.Context) error {
	c := q.config
	c.Inputs, c.OnClose = maps.Clone(c.Inputs), nil
	for _, p := range q.previews {
		c.Plan = p.plan
		run := q.pipeline.NewQuery(c)
		q.onClose(run.Close)
		rows, err := run.Collect(ctx)
		if err == nil {
			c.Inputs[p.view.Relation] = exec.QueryInput{Rows: p.view.rowsOf(rows)}
			continue
		}
		if ctx.Err() != nil || sql.AsError(err, sql.InternalError).Code == sql.SerializationFailure {
			return err
		}
		for _, o := range q.previewed {
			q.noteBehind(o)
		}
		return nil
	}
	q.config.Inputs = c.Inputs
	return nil
}

// onClose adds to what is done when the query is closed, before all that was added earlier.
func (q *readyQuery) onClose(release func()) {
	if earlier := q.config.OnClose; earlier != nil {
		q.config.OnClose = func() { release(); earlier() }
	} else {
		q.config.OnClose = release
	}
}

// rowsOf returns a batch, which may be nil, as the rows of a view or sink.
func (o *object) rowsOf(b *vector.Batch) result.Rows {
	shape := o.Flow.Plan.Shape
	version := result.Empty(result.Layout{Types: shape.Types(), Changing: !shape.AppendOnly, Key: shape.Key})
	if b != nil {
		version = version.With([]*vector.Batch{b}, 0)
	}
	return result.Rows{Version: version}
}
