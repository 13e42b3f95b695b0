package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// settle waits until objects are current, and returns the first one's failure.
func (e *Engine) settle(ctx context.Context, patience exec.Patience, objects ...*object) error {
	return e.settleNoting(ctx, patience, func(string, ...any) {}, objects...)
}

// currentRows returns an object's rows if there is nothing to wait for and nothing to say of them.
// It takes the object's lineage.
func (e *Engine) currentRows(lineage []*object) *exec.Rows {
	if e.unstarted.Load() || slices.ContainsFunc(lineage, e.isUnsteady) {
		return nil
	}
	rows, _ := e.pipeline.ReadCurrent(lineage[0].Store) // the long way meets the same error
	return rows
}

func (e *Engine) isUnsteady(o *object) bool {
	return o.Source != nil && (e.pipeline.IsPaused() || e.pipeline.IsSourcePaused(o.stored()) || o.loader != nil && !o.loader.isSteady())
}

// settleNoting gives a notice for each object that a pause keeps from being current.
func (e *Engine) settleNoting(ctx context.Context, patience exec.Patience, notice func(string, ...any), objects ...*object) error {
	if err := e.Start(ctx); err != nil {
		return err
	}
	var (
		flows   []*exec.Flow
		owners  []*object
		failure error
	)
	for _, o := range lineage(objects...) {
		if o.loader != nil {
			loadFailure, err := o.loader.await(ctx, patience)
			if err != nil {
				return err
			}
			failure = cmp.Or(failure, o.incomplete(loadFailure))
		}
	}
	for _, o := range objects {
		if o.Flow != nil {
			flows, owners = append(flows, o.Flow), append(owners, o)
		} else {
			e.notePause(notice, o, exec.Settled{})
		}
	}
	if len(flows) == 0 {
		return failure
	}
	var settled []exec.Settled
	err := e.unlessOutage(ctx, fullOutboxes, objects, func(ctx context.Context) (err error) {
		settled, err = e.pipeline.Settle(ctx, patience, flows...)
		return err
	})
	if err != nil {
		return err
	}
	for i, s := range settled {
		failure = cmp.Or(failure, owners[i].failed(s.Err))
		e.notePause(notice, owners[i], s)
	}
	return failure
}

// pausedInput returns the object, or one that leads to it, that is paused. It may be nil.
func (e *Engine) pausedInput(o *object, s exec.Settled) *object {
	for _, input := range lineage(o) {
		if input.Flow != nil && input.Name == s.PausedBy || input.Source != nil && e.pipeline.IsSourcePaused(input.stored()) {
			return input
		}
	}
	return nil
}

func (e *Engine) notePause(notice func(string, ...any), o *object, s exec.Settled) {
	if paused := e.pausedInput(o, s); paused != nil && paused.is(o) {
		notice("%s is paused, so it may be behind its input", o)
	} else if paused != nil {
		notice("%s may be behind its input: %s is paused", o, paused)
	}
}

// awaitInputs holds back a new continuous query until its inputs are fit to start from.
// That may take long, so it is for before the catalog is locked.
//
// A table that a connector fills has to be complete before a stream's rows meet it. And
// what leaves the engine must not start from a view that is still being replayed.
func (st *statement) awaitInputs(ctx context.Context, q *sql.Query, leavesEngine bool) error {
	var (
		inputs []*object
		scans  []*planner.Scan
	)
	// A query that cannot be planned is refused later.
	if plan, err := st.Continuous(q, planner.Options{}); err == nil {
		inputs, scans = st.catalog.inputsOf(plan), plan.Scans()
	}
	all := lineage(inputs...)
	hasStream := slices.ContainsFunc(all, func(o *object) bool { return o.Kind == sql.StreamObject })
	if st.front != nil {
		if err := st.awaitLoads(ctx, slices.DeleteFunc(all, func(o *object) bool { return !hasStream || o.Source == nil || o.Kind != sql.TableObject })); err != nil {
			return err
		}
		return st.awaitLookedUp(ctx, scans)
	}
	for _, o := range all {
		var err error
		if hasStream && o.loader != nil && o.Kind == sql.TableObject {
			err = o.loader.awaitFirstLoad(ctx, st.life, exec.SkipPaused)
		} else if leavesEngine && o.Flow != nil && st.pipeline.IsDurable() {
			err = st.pipeline.AwaitReplay(ctx, o.Flow)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
