package engine

import (
	"context"

	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// awaitLookedUp waits for the rows that are on their way to the views in which a plan looks rows up. A
// stream's backlog would otherwise meet only a part of a view that has just been made.
func (st *statement) awaitLookedUp(ctx context.Context, scans []*planner.Scan) error {
	q, hops := st.newRequest(toDeliver), 0
	for _, scan := range scans {
		o := st.catalog.objectOf(scan.Relation)
		if !scan.LookedUp || o == nil || o.placed.hops == 0 {
			continue
		} else if !st.isCommitted(o) {
			return sql.Errorf(sql.ActiveSQLTransaction, "in a cluster, %s has to be committed before a query can look rows up in it", o)
		}
		q.Objects, hops = append(q.Objects, o.stored().ID), max(hops, o.placed.hops)
	}
	if hops == 0 {
		return nil
	}
	_, err := st.askInRounds(ctx, q, hops)
	return err
}

// checkpoint runs CHECKPOINT.
func (st *statement) checkpoint(ctx context.Context) error {
	if st.front == nil {
		return st.pipeline.Checkpoint(ctx)
	}
	_, err := st.askAll(ctx, st.newRequest(toCheckpoint))
	return err
}

// flushInFront runs FLUSH.
func (st *statement) flushInFront(ctx context.Context) error {
	hops := 0
	for _, o := range st.Engine.catalog.Load().objects {
		hops = max(hops, o.placed.hops)
	}
	replies, err := st.askInRounds(ctx, st.newRequest(toFlush), hops)
	st.addNotices(replies...)
	return err
}

// askInRounds asks all tasks once, and again for each of some exchanges, since a round takes rows
// across one. It returns the last replies.
func (e *Engine) askInRounds(ctx context.Context, q request, hops int) (replies []reply, err error) {
	for round := 0; round <= hops && err == nil; round++ {
		replies, err = e.askAll(ctx, q)
	}
	return replies, err
}

// awaitLoads is awaitInputs for a front.
func (st *statement) awaitLoads(ctx context.Context, tables []*object) error {
	q := st.newRequest(toLoad)
	for _, o := range tables {
		if q.Objects = append(q.Objects, o.stored().ID); !st.isCommitted(o) {
			return sql.Errorf(sql.ActiveSQLTransaction, "%s has to be committed, and loaded, before a query can join it to a stream", o)
		}
	}
	if len(tables) == 0 {
		return nil
	}
	_, err := st.askOne(ctx, home, q)
	return err
}
