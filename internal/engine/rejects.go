package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// streamsql.rejects is the one system table that a continuous query can read. It is no object, and so
// among nobody's inputs.

func isRejects(r *planner.Relation) bool {
	return r.Schema == systemSchema && r.LocalName() == "rejects"
}

func scansRejects(plan *planner.Plan) bool {
	return slices.ContainsFunc(plan.Scans(), func(s *planner.Scan) bool { return isRejects(s.Relation) })
}

// followsRejects reports whether the object reads them, however indirectly.
func (o *object) followsRejects() bool {
	return o.restsOn(func(o *object) bool { return o.readsRejects })
}

// followerFailure is the cause of the failure of an object that follows the rejects. Its rows are records,
// which any of its errors may quote.
type followerFailure struct {
	follower string
	err      *sql.Error
}

func (f *followerFailure) Error() string { return f.err.Error() }

func (f *followerFailure) Unwrap() error { return f.err }

// checkFollowable refuses a relation that a continuous query cannot read.
func (st *statement) checkFollowable(r *planner.Relation, pos sql.Pos) error {
	switch {
	case isRejects(r) && !st.isAdmin():
		return st.denied("a continuous query over "+r.Name, sql.AdminRole).At(pos)
	case !isRejects(r) && st.catalog.objectOf(r) == nil, r.Kind == sql.SinkObject:
		return sql.Unsupported(pos, "a continuous query over "+r.Name)
	}
	return nil
}

// splitFollowers returns the objects that do not follow the rejects, and those that do. The second
// are current only some time after the first.
func splitFollowers(objects []*object) (rejecting, following []*object) {
	for _, o := range objects {
		if o.followsRejects() {
			following = append(following, o)
		} else {
			rejecting = append(rejecting, o)
		}
	}
	return rejecting, following
}

// awaitRejects lets a query of views that follow the rejects see what one of the table would.
func (st *statement) awaitRejects(ctx context.Context, inputs []*object) {
	if slices.ContainsFunc(inputs, (*object).followsRejects) {
		rejecting, _ := splitFollowers(st.Engine.catalog.Load().objects)
		st.settleBriefly(ctx, rejecting...)
	}
}
