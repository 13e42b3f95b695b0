package pattern

import (
	"slices"

	"github.com/streamsql/streamsql/exec/accumulate"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// probe is a path for which terms are computed, and the first row of its partition.
type probe struct {
	path
	floor int32
}

// term is a planner.Term that is ready to run on one worker.
type term struct {
	planner.Term
	// The rest serves an aggregate.
	operands    *expr.Program
	slots       state.Slots
	accumulator accumulate.Accumulator
}

func newTerms(terms []planner.Term) []*term {
	ready := make([]*term, len(terms))
	for i, t := range terms {
		if ready[i] = (&term{Term: t}); t.Aggregate != nil {
			ready[i].operands = expr.Compile(t.Aggregate.Operands()...)
			ready[i].accumulator = accumulate.New(&ready[i].slots, accumulate.Call{Func: t.Aggregate.Func, Distinct: t.Aggregate.Distinct})
		}
	}
	return ready
}

// condition is the DEFINE of a variable.
type condition struct {
	terms   []*term
	program *expr.Program
}

func newCondition(v planner.Variable) *condition {
	return &condition{terms: newTerms(v.Terms), program: expr.Compile(v.Condition)}
}

// test returns the probes whose last rows meet the condition, and those for which it fails.
func (c *condition) test(s *search, probes []probe) (met []int32, failures []function.Failure) {
	columns, failures := s.compute(c.terms, probes)
	results, failed := c.program.Run(vector.NewBatch(columns, len(probes)), 0)
	return expr.TrueRows(results[0]), append(failures, failed...)
}

// testAll is test for every row, of a condition that is not dependent.
func (c *condition) testAll(s *search) (met []int32, failures []function.Failure) {
	columns := make([]*vector.Vector, len(c.terms))
	for i, t := range c.terms {
		if columns[i] = s.field(t); t.Back == 0 {
			continue
		}
		rows := make([]int32, s.size())
		for _, p := range s.partitions {
			for row := p.from; row < p.to; row++ {
				rows[row] = s.back(row, t.Back, p.from)
			}
		}
		columns[i] = takeOrNull(columns[i], rows)
	}
	results, failures := c.program.Run(vector.NewBatch(columns, s.size()), 0)
	return expr.TrueRows(results[0]), failures
}

// compute returns a column for each term, with a row for each probe.
func (s *search) compute(terms []*term, probes []probe) (columns []*vector.Vector, failures []function.Failure) {
	columns = make([]*vector.Vector, len(terms))
	for i, t := range terms {
		if t.Aggregate == nil {
			columns[i] = s.navigate(t, probes)
			continue
		}
		column, failed := s.aggregate(t, probes)
		columns[i], failures = column, append(failures, failed...)
	}
	return columns, failures
}

func (s *search) field(t *term) *vector.Vector {
	if t.Field == planner.RowTime {
		return vector.Of(t.Type, s.times, nil)
	}
	return s.rows.Columns[t.Field]
}

func (s *search) navigate(t *term, probes []probe) *vector.Vector {
	rows := make([]int32, len(probes))
	for i, p := range probes {
		if rows[i] = s.locate(p.path, t.Of, t.First, int32(t.Offset)); t.Back > 0 && rows[i] != none {
			rows[i] = s.back(rows[i], t.Back, p.floor)
		}
	}
	if t.Field != planner.Classifier {
		return takeOrNull(s.field(t), rows)
	}
	names := vector.MakeBytes(len(s.Variables), 0)
	for _, v := range s.Variables {
		names.Append([]byte(v.Name))
	}
	for i, p := range probes {
		rows[i] = s.classify(p.run, rows[i])
	}
	return takeOrNull(vector.OfBytes(t.Type, names, nil), rows)
}

// previous returns the part of a path before its last run, which must not be the first.
func (s *search) previous(p path) path { return path{s.runs[p.before], p.from} }

// locate returns the row at an offset from the first or the last of some variables, or none.
func (s *search) locate(p path, of planner.VariableSet, first bool, offset int32) int32 {
	if first {
		if offset = s.count(p, of) - 1 - offset; offset < 0 {
			return none
		}
	}
	for ; ; p = s.previous(p) {
		if of.Has(int(p.variable)) {
			if offset < p.end-p.from {
				return p.end - 1 - offset
			}
			offset -= p.end - p.from
		}
		if p.before == none {
			return none
		}
	}
}

func (s *search) count(p path, of planner.VariableSet) (rows int32) {
	for ; ; p = s.previous(p) {
		if of.Has(int(p.variable)) {
			rows += p.end - p.from
		}
		if p.before == none {
			return rows
		}
	}
}

// classify returns the variable that has taken a row, or none.
func (s *search) classify(last run, row int32) int32 {
	for ; row < last.from; last = s.runs[last.before] {
		if last.before == none {
			return none
		}
	}
	return last.variable
}

// back returns the nth row before one, or none. WITHIN limits that too, or else no
// partition could ever be forgotten.
func (s *search) back(row int32, n int, floor int32) int32 {
	if earlier := row - int32(n); earlier >= floor && s.times[row] <= s.deadline(earlier) {
		return earlier
	}
	return none
}

// takeOrNull is Take with NULL for none. It changes rows.
func takeOrNull(v *vector.Vector, rows []int32) *vector.Vector {
	var present vector.Bitmap
	for i, row := range rows {
		if row == none {
			rows[i] = 0
			present.SetNull(i, len(rows))
		}
	}
	if v = v.Take(rows); present == nil {
		return v
	}
	return v.With(v.Type, v.Valid.And(present))
}

// aggregateRows is how many rows are gathered before they are folded.
const aggregateRows = 4096

// aggregate folds the rows of each probe anew.
func (s *search) aggregate(t *term, probes []probe) (*vector.Vector, []function.Failure) {
	defer t.slots.FreeAll()
	for range probes {
		t.slots.New()
	}
	var (
		slots, rows []int32
		failures    []function.Failure
	)
	for len(s.positions) < s.size() {
		s.positions = append(s.positions, int64(len(s.positions)))
	}
	columns := append([]*vector.Vector{vector.Of(sql.BigInt.Type(), s.positions[:s.size()], nil)}, s.rows.Columns...)
	fold := func() {
		operands, failed := t.operands.Run(&vector.Batch{Columns: columns, Len: s.rows.Len, Selected: rows}, 0)
		weights := vector.Filled(len(rows), int64(1))
		for _, f := range failed {
			failures, weights[f.Row] = append(failures, function.Failure{Row: slots[f.Row], Err: f.Err}), 0
		}
		t.accumulator.Add(slots, vector.Sequence(len(rows)), accumulate.NewInput(t.Aggregate.Func, operands, weights))
		slots, rows = slots[:0], rows[:0]
	}
	for slot, p := range probes {
		rows = s.appendRows(rows, p.path, t.Of)
		for len(slots) < len(rows) {
			slots = append(slots, int32(slot))
		}
		if len(rows) >= aggregateRows {
			fold()
		}
	}
	if len(rows) > 0 {
		fold()
	}
	results, failed := t.accumulator.Result(vector.Sequence(len(probes)))
	return results, append(failures, failed...)
}

// appendRows appends, in order, the rows of a path that some variables have taken.
func (s *search) appendRows(rows []int32, p path, of planner.VariableSet) []int32 {
	for start := len(rows); ; p = s.previous(p) {
		for row := p.end - 1; row >= p.from && of.Has(int(p.variable)); row-- {
			rows = append(rows, row)
		}
		if p.before == none {
			slices.Reverse(rows[start:])
			return rows
		}
	}
}
