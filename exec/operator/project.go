package operator

import (
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
)

// Programs is a list of expressions, compiled for each worker when it first needs
// them.
type Programs struct {
	exprs    []*expr.Expr
	compiled []*expr.Program
}

// NewPrograms prepares expressions for the given number of workers.
func NewPrograms(workers int, exprs ...*expr.Expr) *Programs {
	return &Programs{exprs: exprs, compiled: make([]*expr.Program, workers)}
}

func (p *Programs) of(w *Worker) *expr.Program {
	if p.compiled[w.ID] == nil {
		p.compiled[w.ID] = expr.Compile(p.exprs...)
	}
	return p.compiled[w.ID]
}

// Run returns a dense batch of the expressions' values. It reports the rows on
// which one fails and leaves them out.
func (p *Programs) Run(w *Worker, b *vector.Batch) *vector.Batch {
	columns, failures := p.of(w).RunOn(w, b, w.Now)
	out := b.Replace(columns)
	if len(failures) > 0 {
		out = out.Take(w.Fail(b, failures))
	}
	return out
}

type project struct {
	Output
	programs *Programs
	// sources has the input column that each output column copies, or -1.
	sources  []int
	copyOnly bool
}

// NewProject returns an operator that computes columns.
func NewProject(out Output, exprs []*expr.Expr) Operator {
	p := &project{Output: out, programs: NewPrograms(len(out.Stats.Workers), exprs...), sources: Sources(exprs), copyOnly: true}
	for _, source := range p.sources {
		p.copyOnly = p.copyOnly && source >= 0
	}
	return p
}

// Sources returns the input column that each expression is, or -1.
func Sources(exprs []*expr.Expr) []int {
	sources := make([]int, len(exprs))
	for i, e := range exprs {
		if sources[i] = -1; e.Op == expr.OpColumn {
			sources[i] = e.Column
		}
	}
	return sources
}

func (p *project) Push(w *Worker, b *vector.Batch) {
	p.Begin(w, b)
	if p.copyOnly {
		p.Emit(w, b.Pick(p.sources))
	} else {
		p.Emit(w, p.programs.Run(w, b))
	}
}

func (p *project) Finish(s *Step, progress Progress) { p.Next.Finish(s, progress.Pick(p.sources)) }

type filter struct {
	Output
	condition *Programs
}

// NewFilter returns an operator that keeps the rows for which a condition is true.
func NewFilter(out Output, condition *expr.Expr) Operator {
	return &filter{Output: out, condition: NewPrograms(len(out.Stats.Workers), condition)}
}

func (f *filter) Push(w *Worker, b *vector.Batch) {
	f.Begin(w, b)
	columns, failures := f.condition.of(w).RunOn(w, b, w.Now)
	if len(failures) > 0 {
		kept := w.Fail(b, failures)
		b, columns[0] = b.Select(kept), columns[0].Take(kept)
	}
	f.Emit(w, b.Select(expr.TrueRows(columns[0])))
}

func (f *filter) Finish(s *Step, p Progress) { f.Next.Finish(s, p) }
