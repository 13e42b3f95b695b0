package engine

import (
	"context"

	"github.com/streamsql/streamsql/exec"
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

// deliver takes what is on its way to a view across one more exchange. Unlike FLUSH it reads no other source.
func (a *answering) deliver(ctx context.Context, view *object) error {
	parts := a.catalog.withParts(view)
	return a.outlasting(ctx, anyOutput, parts, func(ctx context.Context) error {
		for _, o := range parts {
			if o.Source != nil && o.Source.HasRecords {
				if err := a.pipeline.ReadToPresent(ctx, o.Source); err != nil {
					return err
				}
			}
		}
		return a.flushSome(ctx, exec.SkipPaused, func(string, ...any) {}, parts)
	})
}
