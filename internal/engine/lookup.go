package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// lookup is what a prepared query for one row keeps from one run to the next, so that it needs
// neither the planner nor any operator.
type lookup struct {
	mu sync.Mutex
	// runs counts up to the one that plans it. Most statements are prepared for a single run.
	runs int
	// These are what the plan depends on.
	catalog *catalog
	zone    *time.Location
	path    []string

	// plan is nil if the query is of another form.
	plan                 *planner.Lookup
	object               *object
	key, filter, outputs *expr.Program
}

// lookUp answers a query by the statement's lookup. It returns nil if that does not suit, and
// also leaves all errors and notices to the general way.
func (st *statement) lookUp(q *sql.Query) *Result {
	p := st.prepared
	if p == nil || p.Statement != q || !st.seesLatest() || !p.lookup.mu.TryLock() {
		return nil
	}
	l := &p.lookup
	defer l.mu.Unlock()
	if l.runs == 0 {
		l.runs++
		return nil
	}
	if l.catalog != st.catalog || l.zone != st.Context.Zone || !slices.Equal(l.path, st.settings().path) {
		l.replan(st, q, p.Params)
	}
	if l.plan == nil || !slices.EqualFunc(st.Params, p.Params, func(v *vector.Vector, t sql.Type) bool { return v.Type == t }) {
		return nil
	}
	rows := st.currentRows(l.object)
	if rows == nil {
		return nil
	}
	defer rows.Release()
	found, ok := l.find(rows, st.Params, st.Now)
	if !ok {
		return nil
	}
	return &Result{Columns: l.plan.Columns, Rows: &found}
}

// seesLatest reports whether no transaction makes the statement see other rows than anybody would.
func (st *statement) seesLatest() bool {
	return st.block == nil || st.block.snapshot == nil && len(st.block.drafts) == 0 && st.catalog == st.Engine.catalog.Load()
}

func (l *lookup) replan(st *statement, q *sql.Query, params []sql.Type) {
	l.catalog, l.zone, l.path = st.catalog, st.Context.Zone, st.settings().path
	if l.plan = st.Lookup(q, params); l.plan == nil {
		return
	}
	if l.object = st.catalog.objectOf(l.plan.Relation); l.object == nil || l.object.Store == nil || !st.prepared.promises(l.plan.Columns) {
		l.plan = nil
		return
	}
	l.key, l.filter, l.outputs = expr.Compile(l.plan.Key...), nil, expr.Compile(l.plan.Exprs...)
	if l.plan.Condition != nil {
		l.filter = expr.Compile(l.plan.Condition)
	}
}

func (l *lookup) find(rows *exec.Rows, params []*vector.Vector, now int64) (_ Batches, ok bool) {
	key, failures := l.key.Run(vector.NewBatch(params, 1), now)
	if len(failures) > 0 || !rows.CanFind() {
		return nil, false
	}
	if slices.ContainsFunc(key, func(v *vector.Vector) bool { return v.IsNull(0) }) {
		return nil, true
	}
	row, err := rows.Find(key)
	if err != nil || row.Len == 0 {
		return nil, err == nil
	}
	row = vector.NewBatch(slices.Concat(params, row.Columns), 1)
	if l.filter != nil {
		if passes, failures := l.filter.Run(row, now); len(failures) > 0 || !expr.Truths(passes[0])[0] {
			return nil, len(failures) == 0
		}
	}
	columns, failures := l.outputs.Run(row, now)
	return Batches{vector.NewBatch(columns, 1)}, len(failures) == 0
}
