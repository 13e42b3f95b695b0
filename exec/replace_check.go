package exec

import (
	"context"
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/exec/accumulate"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// objections has the reason of each reader that cannot follow a replacement.
type objections map[*Flow]error

// add takes a reason, which may be nil. It returns that if the reader is not one to be left behind.
func (all objections) add(f *Flow, reason error) error {
	if !f.IsSubscription() && !f.isProvisional() {
		return reason
	}
	if reason != nil && all[f] == nil {
		all[f] = sql.AsError(reason, sql.InternalError).Prefixed("the view was replaced, and the subscription cannot follow: ").
			WithHint("Subscribe again.")
	}
	return nil
}

// checkReaders compares the new view with what the readers of the old were planned on.
func (r *Replacement) checkReaders() (objections, error) {
	leaving, shape := objections{}, r.new.Plan.Shape
	for _, in := range r.readers() {
		f, reason := in.flow, shape.Extends(r.old.Plan.Shape)
		switch {
		case f.isProvisional():
			reason = context.Canceled // its own statement starts again
		case reason != nil:
			reason = sql.AsError(reason, sql.InternalError).WithDetail("%s reads it, so columns can only be added at the end.", f.title())
		case f.Lane != r.new.Lane:
			reason = sql.Errorf(sql.DependentObjectsStillExist, "%s reads it, and could not from another pipeline", f.title())
		default:
			if promise := shape.Breaks(in.leaf.(*planner.Scan).Relation.Shape); promise != "" {
				reason = sql.Errorf(sql.DependentObjectsStillExist, "%s relies on what would no longer hold: %s", f.title(), promise).
					WithHint("Drop %s first, and create it again afterwards.", f.title())
			}
		}
		if err := leaving.add(f, reason); err != nil {
			return nil, err
		}
	}
	return leaving, nil
}

func (f *Flow) isProvisional() bool { return f.replacement != nil && f.replacement.new == f }

func (f *Flow) title() string {
	switch {
	case f.IsSubscription():
		return "a subscription"
	case f.Outbox != nil:
		return fmt.Sprintf("sink %q", f.Name)
	}
	return fmt.Sprintf("view %q", f.Name)
}

// demand is what a reader cannot take of a difference.
type demand struct {
	flow *Flow
	// nothing says that it has seen the end, and additions that it takes no retraction.
	nothing, additions bool
	// passed has, for some columns, the time below which it has closed its windows.
	passed map[int]int64
}

// check is checkReaders with a look at the difference. Both flows must have stopped.
func (r *Replacement) check(ctx context.Context) (leaving objections, err error) {
	var (
		demands []demand
		rows    *Rows
	)
	err = r.await(ctx, func() (_ bool, err error) {
		if leaving, err = r.checkReaders(); err != nil {
			return false, err
		}
		for _, in := range r.readers() {
			if in.flow.err != nil || leaving[in.flow] != nil {
				continue
			}
			d, reason := r.demandOf(in)
			if err := leaving.add(in.flow, reason); err != nil {
				return false, err
			} else if d.nothing || d.additions || len(d.passed) > 0 {
				demands = append(demands, d)
			}
		}
		if len(demands) > 0 {
			rows = r.new.difference.rows()
		}
		return true, nil
	})
	if rows == nil {
		return leaving, err
	}
	defer rows.Release()
	for cursor := rows.Scan(vector.FirstColumns(len(rows.Types)), nil); len(demands) > 0 && ctx.Err() == nil; {
		b, err := cursor.Next()
		if b == nil {
			return leaving, StorageError(err)
		}
		for _, d := range demands {
			if err := leaving.add(d.flow, d.check(b)); err != nil {
				return nil, err
			}
		}
		demands = slices.DeleteFunc(demands, func(d demand) bool { return leaving[d.flow] != nil })
	}
	return leaving, ctx.Err()
}

func (r *Replacement) demandOf(in *input) (demand, error) {
	f, was, is := in.flow, r.old.View.progress, r.new.View.progress
	// A subscriber is told of retractions in any case, so only operators can mind them.
	passesOn := f.IsSubscription() && f.isLive() && f.dataflow.state.IsEmpty() && !f.traits.ReadsClock
	d := demand{flow: f, nothing: was.Ended, additions: in.leaf.Shape().AppendOnly && !passesOn && !in.isOnlySummed(), passed: map[int]int64{}}
	if was.Ended && !is.Ended {
		return d, d.finished()
	}
	for i, c := range in.leaf.Shape().Columns {
		column := in.columns[i]
		if c.Time.Kind == planner.NoTime || !f.needs.AwaitsWatermarks {
			continue
		}
		if d.passed[column] = c.Time.Passed(was.At(column)); is.At(column) < was.At(column) && r.new.floor == nil {
			return d, sql.Errorf(sql.ObjectNotInPrerequisiteState, "the watermark of column %q would go back for %s", c.Name, f.title())
		}
	}
	return d, nil
}

// isOnlySummed reports whether the input's rows go into nothing but counts and sums, which can
// take one back whatever they were planned on.
func (in *input) isOnlySummed() bool {
	return slices.ContainsFunc(in.flow.Plan.Aggregates(), func(a *planner.Aggregate) bool {
		return a.FollowsOnly(in.leaf) && !slices.ContainsFunc(a.Calls, func(c planner.AggregateCall) bool {
			return !accumulate.Call{Func: c.Func, Distinct: c.Distinct}.IsAdditive()
		})
	})
}

// outOfStep returns the flows that merge the old view with other input, if it has stopped short of
// the swap. They have no answer until they have come to that.
func (r *Replacement) outOfStep() (flows []*Flow, err error) {
	if r.old.frontier >= r.seq {
		return nil, nil
	}
	for _, f := range r.pipeline.flows {
		lineage := f.lineage()
		if !f.isLive() || !f.merges() || f == r.old || !slices.ContainsFunc(lineage, func(in *input) bool { return in.flow == r.old }) {
			continue
		}
		if i := slices.IndexFunc(lineage, func(in *input) bool { return in.flow != r.old && in.flow.paused }); i >= 0 {
			return nil, sql.Errorf(sql.ObjectNotInPrerequisiteState, "it is behind its input, and %s could not catch up with it", f.title()).
				WithHint("Resume %s first.", lineage[i].flow.title())
		}
		flows = append(flows, f)
	}
	return flows, nil
}

func (d demand) finished() error {
	return sql.Errorf(sql.ObjectNotInPrerequisiteState, "its answer would change, but %s has had the end of it", d.flow.title()).
		WithHint("Drop %s first, and create it again afterwards.", d.flow.title())
}

func (d demand) check(b *vector.Batch) error {
	const hint = "Add WITH (history = 'keep') if the view has windows, or drop %s first."
	if d.nothing {
		return d.finished()
	}
	if d.additions && b.Retracts() {
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "it would lose rows, but %s relies on its only adding them", d.flow.title()).
			WithHint(hint, d.flow.title())
	}
	for column, time := range d.passed {
		if below, _ := (&floor{column, time}).split([]*vector.Batch{b}); len(below) > 0 {
			return sql.Errorf(sql.ObjectNotInPrerequisiteState, "rows behind its watermark would change, and %s is done with those", d.flow.title()).
				WithHint(hint, d.flow.title())
		}
	}
	return nil
}
