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
	for round := 0; hops > 0 && round <= hops; round++ {
		if _, err := st.askAll(ctx, q); err != nil {
			return err
		}
	}
	return nil
}

// checkpoint runs CHECKPOINT.
func (st *statement) checkpoint(ctx context.Context) error {
	if st.front == nil {
		return st.pipeline.Checkpoint(ctx)
	}
	_, err := st.askAll(ctx, st.newRequest(toCheckpoint))
	return err
}

// flushInFront runs FLUSH. Each round takes all rows across one more exchange.
func (st *statement) flushInFront(ctx context.Context) error {
	hops := 0
	for _, o := range st.Engine.catalog.Load().objects {
		hops = max(hops, o.placed.hops)
	}
	for round := 0; ; round++ {
		replies, err := st.askAll(ctx, st.newRequest(toFlush))
		if err != nil || round == hops {
			st.addNotices(replies...)
			return err
		}
	}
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
