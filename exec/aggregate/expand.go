package aggregate

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

type expand struct {
	operator.Output
	sets [][]int
	// programs gives the input's columns and then the keys, of which there are keys.
	programs *operator.Programs
	keys     int
	// sources has the input column that each output column copies, or -1.
	sources []int
}

// NewExpand returns the operator that repeats rows for grouping sets. The copies share
// their columns.
func NewExpand(out operator.Output, n *planner.Expand) operator.Operator {
	var exprs []*expr.Expr
	for i, t := range n.Input.Shape().Types() {
		exprs = append(exprs, expr.Column(i, t))
	}
	return &expand{
		Output: out, sets: n.Sets, keys: len(n.Keys),
		programs: operator.NewPrograms(len(out.Stats.Workers), slices.Concat(exprs, n.Keys)...),
		sources:  append(operator.Sources(exprs), vector.Filled(len(n.Keys)+1, -1)...),
	}
}

func (e *expand) Push(w *operator.Worker, b *vector.Batch) {
	e.Begin(w, b)
	b = e.programs.Run(w, b)
	first := len(b.Columns) - e.keys
	blank := append(slices.Clone(b.Columns), nil)
	for i, key := range b.Columns[first:] {
		blank[first+i] = vector.Nulls(key.Type, b.Len)
	}
	for number, set := range e.sets {
		columns := slices.Clone(blank)
		for _, key := range set {
			columns[first+key] = b.Columns[first+key]
		}
		columns[len(columns)-1] = vector.Of(sql.Int.Type(), vector.Filled(b.Len, int64(number)), nil)
		e.Emit(w, b.Replace(columns))
	}
}

func (e *expand) Finish(s *operator.Step, p operator.Progress) { e.Next.Finish(s, p.Pick(e.sources)) }
