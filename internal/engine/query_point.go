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

// pointRead is what a prepared query for one row keeps from one run to the next, so that it needs
// neither the planner nor any operator.
type pointRead struct {
	mu sync.Mutex
	// runs counts up to the one that plans it. Most statements are prepared for a single run.
	runs int
	// These are what the plan depends on.
	catalog *catalog
	zone    *time.Location
	path    []string

	// plan is nil if the query is of another form.
	plan                 *planner.Lookup
	lineage              []*object
	withholds            bool
	key, filter, outputs shortcut
}

// readByKey answers a query by the statement's lookup. It returns nil if that does not suit, and
// also leaves all errors and notices to the general way.
func (st *statement) readByKey(q *sql.Query) *Result {
	p := st.prepared
	if p == nil || p.Statement != q || st.front != nil || !st.seesLatest() || !p.pointRead.mu.TryLock() {
		return nil
	}
	l := &p.pointRead
	defer l.mu.Unlock()
	if l.runs == 0 {
		l.runs++
		return nil
	}
	if l.catalog != st.catalog || l.zone != st.Context.Zone || !slices.Equal(l.path, st.settings().Path) {
		l.replan(st, q, p.Params)
	}
	if l.plan == nil || !slices.EqualFunc(st.Params, p.Params, func(v *vector.Vector, t sql.Type) bool { return v.Type == t }) {
		return nil
	}
	rows := st.currentRows(l.lineage)
	if rows == nil {
		return nil
	}
	defer rows.Release()
	if l.withholds && rows.IsBlank() {
		return nil
	}
	rows.Warm(st.pipeline.SpareMemory())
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

func (l *pointRead) replan(st *statement, q *sql.Query, params []sql.Type) {
	l.catalog, l.zone, l.path = st.catalog, st.Context.Zone, st.settings().Path
	if l.plan = st.Lookup(q, params); l.plan == nil {
		return
	}
	o := st.catalog.objectOf(l.plan.Relation)
	if o == nil || o.Store == nil || !st.prepared.promises(l.plan.Columns) {
		l.plan = nil
		return
	}
	l.lineage, l.key, l.outputs = lineage(o), newShortcut(l.plan.Key), newShortcut(l.plan.Exprs)
	if l.withholds = o.restsOn((*object).withholds); l.plan.Condition != nil {
		l.filter = newShortcut([]*expr.Expr{l.plan.Condition})
	}
}

func (l *pointRead) find(rows *exec.Rows, params []*vector.Vector, now int64) (_ Batches, ok bool) {
	key, ok := l.key.run(params, now)
	if !ok || !rows.CanFind() {
		return nil, false
	}
	if slices.ContainsFunc(key, func(v *vector.Vector) bool { return v.IsNull(0) }) {
		return nil, true
	}
	row, err := rows.FindOne(key, l.plan.Read)
	if row == nil {
		return nil, err == nil
	}
	if row = append(row, params...); l.plan.Condition != nil {
		if passes, ok := l.filter.run(row, now); !ok || !expr.Truths(passes[0])[0] {
			return nil, ok
		}
	}
	columns, ok := l.outputs.run(row, now)
	return Batches{vector.NewBatch(columns, 1)}, ok
}

// shortcut computes expressions over one row. Mostly they are some of its columns, in order.
type shortcut struct {
	from, to int
	// program is nil if they are.
	program *expr.Program
}

func newShortcut(exprs []*expr.Expr) (s shortcut) {
	for i, e := range exprs {
		if s.from, s.to = exprs[0].Column, e.Column+1; e.Op != expr.OpColumn || e.Column != s.from+i {
			return shortcut{program: expr.Compile(exprs...)}
		}
	}
	return s
}

func (s shortcut) run(row []*vector.Vector, now int64) (_ []*vector.Vector, ok bool) {
	if s.program == nil {
		return row[s.from:s.to:s.to], true
	}
	out, failures := s.program.Run(vector.NewBatch(row, 1), now)
	return out, len(failures) == 0
}
