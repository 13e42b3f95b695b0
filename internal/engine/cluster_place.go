package engine

import (
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// placed is how an object lies in a cluster.
type placed struct {
	planner.Placement
	// entry is the ID of the Entry that it was made for, and shares is as there.
	entry  uint64
	shares int
	// hops is how many exchanges a row may cross on its way to it.
	hops int
	// maxRate is the option of a stream whose shares each have a part of that, or 0.
	maxRate int64
	// partOf is the view or sink that it is a stage or an exchange of, or nil.
	partOf *object
}

// sinkBudget returns how long a sink's connector may take. Each share commits for itself, and so
// had better do it less often than a whole sink would.
func (p *placed) sinkBudget(b planner.Budget) time.Duration {
	if p.shares > 1 {
		return 4 * b.Sink
	}
	return b.Sink
}

// whole returns the view or sink that an object is a stage of, or else the object.
func (o *object) whole() *object {
	if o.placed.partOf != nil && o.Kind == sql.SinkObject {
		return o.placed.partOf
	}
	return o
}

// statementOf returns what makes an entry again on a catalog.
func (e *Engine) statementOf(entry Entry, id uint64, on *catalog) (st *statement, made sql.Statement, o *object, err error) {
	r, err := decodeRecipe(entry.Definition)
	if err != nil {
		return nil, nil, nil, err
	}
	o = newObject(&exec.Object{ID: id, Definition: entry.Definition}, r)
	o.placed = placed{entry: entry.ID, shares: entry.Shares}
	if st, err = e.asOf(r); err != nil {
		return nil, nil, nil, err
	}
	st.Rebuilding, st.catalog = true, on
	made, err = r.statement()
	return st, made, o, err
}

// cannotRestore names the statement of an entry that cannot be made again.
func (o *object) cannotRestore(cause error) error {
	if cause == nil {
		return nil
	}
	return sql.AsError(cause, sql.InternalError).Prefixed("cannot restore %q: ", o.shownText()).At(0)
}

// place finds where an object that has been built is to lie. For a view or a sink it returns how
// its plan is cut, and otherwise nil.
func (st *statement) place(o *object, made sql.Statement, tasks int) (*planner.Distribution, error) {
	if o.Flow == nil {
		// The records with one key of a table have to meet, and they need not be in one partition.
		o.placed.Placement = planner.Placement{Spread: o.placed.shares > 0 && o.Kind == sql.StreamObject, Scales: o.placed.shares > 0 || st.config.SpreadLocal}
		return nil, nil
	}
	query, written := partsOfCreate(made)
	plan, err := st.Continuous(query, o.tuning.Options) // the object's own is not to be used up
	if err != nil {
		return nil, err
	}
	c := planner.Cluster{Tasks: tasks, Placement: st.placementOf}
	if plan.Shape = o.Shape; o.sink != nil {
		opts := newOptions(written, 0)
		c.Home, c.Replaces = o.placed.shares == 0, opts.OneOf("envelope", "", "append", "upsert", "debezium") != "debezium"
		if c.Key, err = opts.sinkKey(o.Shape); err != nil {
			return nil, err
		}
	}
	d := plan.Distribute(c)
	o.placed.Placement, o.placed.hops = d.Last.Placement, d.Hops()
	for _, input := range o.inputs {
		o.placed.hops = max(o.placed.hops, d.Hops()+input.placed.hops)
	}
	return d, nil
}

func (st *statement) placementOf(r *planner.Relation) planner.Placement {
	if o := st.catalog.objectOf(r); o != nil {
		return o.placed.Placement
	}
	return planner.Placement{Spread: true, Scales: true} // each task has its own rejects
}

// refuseInCluster returns the error for what only a single node can do.
func refuseInCluster(pos sql.Pos, what, why string) *sql.Error {
	return sql.Errorf(sql.FeatureNotSupported, "%s is not supported in a cluster", what).At(pos).WithDetail("%s", why)
}
