package join

import (
	"math"
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// layout is what all joins do with the rows that they have brought together. A pair is
// the kept columns of the left side and then those of the right.
type layout struct {
	operator.Output
	kind  planner.JoinKind
	sides [2]*side
	set   *state.Set
	// residuals has the rest of the condition for each worker, over the tested columns of pairs.
	// It is nil if the keys are all of it.
	residuals []*expr.Program
	tested    []int
	// all has each column of a pair.
	all []int
	// shown picks the output from a pair, or from the left columns and the mark.
	shown []int
	// sources has where each output column is from.
	sources []source
}

type source struct {
	side planner.Side
	// column is negative if the output has no watermark for it.
	column int
}

func newLayout(m planner.Matching, shape planner.Shape, times [2]*expr.Expr, c Config) *layout {
	l := &layout{Output: c.Output, kind: m.Kind, set: c.State}
	split := len(m.Sides[planner.Left].Columns)
	isMark := func(column int) bool { return m.Kind == planner.MarkJoin && column == split }
	used := make([]bool, split+len(m.Sides[planner.Right].Columns))
	for _, column := range m.Output {
		if !isMark(column) {
			used[column] = true
		}
	}
	if m.Residual != nil {
		m.Residual.MarkColumns(used)
	}
	places, width := make([]*expr.Expr, len(used)), 0
	for which, s := range m.Sides {
		var kept []*expr.Expr
		for i, column := range s.Columns {
			if at := which*split + i; used[at] {
				kept, places[at], width = append(kept, expr.Column(i, column.Type)), expr.Column(width, column.Type), width+1
			}
		}
		l.sides[which] = newSide(m, planner.Side(which), kept, times[which], l.workers())
	}
	for i, column := range m.Output {
		from := source{planner.Left, column}
		if column >= split {
			from = source{planner.Right, column - split}
		}
		if shape.Columns[i].Time.Kind == planner.NoTime {
			from.column = -1
		}
		if l.sources = append(l.sources, from); isMark(column) {
			l.shown = append(l.shown, len(l.sides[planner.Left].kept))
		} else {
			l.shown = append(l.shown, places[column].Column)
		}
	}
	for column := range width {
		l.all = append(l.all, column)
	}
	if m.Residual != nil {
		l.compile(m.Residual.Substitute(places), width)
	}
	return l
}

// compile takes a residual over pairs of some width.
func (l *layout) compile(residual *expr.Expr, width int) {
	isRead, places := make([]bool, width), make([]*expr.Expr, width)
	residual.MarkColumns(isRead)
	for column, t := range slices.Concat(l.sides[planner.Left].kept, l.sides[planner.Right].kept) {
		if isRead[column] {
			places[column], l.tested = expr.Column(len(l.tested), t), append(l.tested, column)
		}
	}
	for range l.workers() {
		l.residuals = append(l.residuals, expr.Compile(residual.Substitute(places)))
	}
}

func (l *layout) workers() int { return len(l.Stats.Workers) }

// sideOf returns which of a side's kept columns one of a pair is.
func (l *layout) sideOf(column int) (planner.Side, int) {
	if split := len(l.sides[planner.Left].kept); column >= split {
		return planner.Right, column - split
	}
	return planner.Left, column
}

// newTables makes the table of a side's rows.
func (l *layout) newTables(which planner.Side) *state.Tables {
	return operator.NewTables(l.set, [...]string{"left", "right"}[which], l.workers())
}

// found is stored rows that are on their way to the output.
type found struct {
	rows   vector.Bytes
	counts []int64
}

func (f *found) len() int { return len(f.counts) }

func (f *found) add(row []byte, count int64) {
	if f.rows.Offsets == nil {
		f.rows = vector.MakeBytes(0, 0)
	}
	f.rows.Append(row)
	f.counts = append(f.counts, count)
}

func (f *found) reset() {
	if f.len() > 0 {
		f.rows.Offsets, f.rows.Data, f.counts = f.rows.Offsets[:1], f.rows.Data[:0], f.counts[:0]
	}
}

// batch decodes the rows, which are of the given side.
func (f *found) batch(s *side) *vector.Batch {
	b := vector.NewBatch(s.decode(f.rows), f.len())
	if slices.ContainsFunc(f.counts, func(count int64) bool { return count != 1 }) {
		b.Weights = slices.Clone(f.counts)
	}
	return b
}

// maxCopies bounds the weight of a pair, so that counts of them are far from overflowing.
const maxCopies = 1 << 40

var errTooManyCopies = sql.Errorf(sql.ProgramLimitExceeded, "a join gives more than %d copies of one row", int64(maxCopies)).
	WithHint("A condition may be missing.")

// pair puts together rows of one side and as many of the other. The pairs have the
// watermarks and origins of the first.
func (l *layout) pair(which planner.Side, own, other *vector.Batch) *vector.Batch {
	pairs := *own
	if pairs.Columns = slices.Concat(own.Columns, other.Columns); which == planner.Right {
		pairs.Columns = slices.Concat(other.Columns, own.Columns)
	}
	pairs.Weights = product(own, other.Weights)
	return &pairs
}

// product returns the weights of pairs, given those of the other side's rows.
func product(own *vector.Batch, others []int64) []int64 {
	if others == nil {
		return own.Weights
	}
	weights := make([]int64, own.Len)
	for row, weight := range others {
		if math.Abs(float64(weight)*float64(own.Weight(row))) > maxCopies {
			operator.Halt(errTooManyCopies)
		}
		weights[row] = weight * own.Weight(row)
	}
	return weights
}

// matching returns those of the pairs that count which meet the rest of the condition.
func (l *layout) matching(w *operator.Worker, pairs *vector.Batch) []int32 {
	var truth []int32
	if l.residuals == nil {
		truth = vector.Sequence(pairs.Rows())
	} else {
		truth = l.test(w, pairs.Pick(l.tested), func() *vector.Batch { return pairs })
	}
	if pairs.Selected != nil {
		return vector.Gather(pairs.Selected, truth)
	}
	return truth
}

// test runs the residual on the tested columns of pairs. One on which it fails is reported with
// all of its columns, and is no match.
func (l *layout) test(w *operator.Worker, tested *vector.Batch, whole func() *vector.Batch) []int32 {
	columns, failures := l.residuals[w.ID].RunOn(w, tested, w.Now)
	if len(failures) == 0 {
		return expr.TrueRows(columns[0])
	}
	kept := w.Fail(whole(), failures)
	return vector.Gather(kept, expr.TrueRows(columns[0].Take(kept)))
}

// alone returns rows of one side as the join shows them without a partner.
func (l *layout) alone(which planner.Side, b *vector.Batch, isMatched bool) *vector.Batch {
	if l.kind.HasPairs() {
		return l.pair(which, b, vector.NewBatch(l.sides[which.Other()].nulls(b.Len), b.Len))
	}
	return withMarks(b, vector.Filled(b.Len, isMatched))
}

func withMarks(b *vector.Batch, marks []bool) *vector.Batch {
	marked := *b
	marked.Columns = append(slices.Clip(b.Columns), vector.Of(sql.Boolean.Type(), marks, nil))
	return &marked
}

// progress returns the output's, given the earliest Time of each side that it can still have.
func (l *layout) progress(horizons [2]int64, ended bool) operator.Progress {
	p := operator.Progress{Ended: ended, Watermarks: vector.Filled(len(l.sources), window.Beginning)}
	for i, from := range l.sources {
		if s := l.sides[from.side]; from.column >= 0 {
			follows, _ := s.Follows(from.column)
			p.Watermarks[i] = s.Columns[from.column].Time.Watermark(window.Shift(horizons[from.side], follows))
		}
	}
	return p
}
