package expr

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
)

// Program computes a list of expressions, each common part once. It keeps vectors
// of its constants between runs, so each goroutine needs its own.
type Program struct {
	outputs []*node
	memos   int // how many nodes are used more than once
	// acts says that it has effects, so that no row may be computed twice.
	acts bool
}

type node struct {
	*Expr
	args []*node
	// memo is the node's place in a frame's memo, or -1 if it is used only once.
	memo int
	// cheap says that the whole subtree cannot fail and is not worth skipping.
	cheap bool
	// repeated is a constant, as long as the longest batch so far.
	repeated *vector.Vector
}

// Compile prepares expressions for running.
func Compile(exprs ...*Expr) *Program {
	c := compiler{nodes: map[string]*node{}}
	for _, e := range exprs {
		c.outputs = append(c.outputs, c.compile(e))
	}
	return &c.Program
}

type compiler struct {
	Program
	nodes map[string]*node
}

func (c *compiler) compile(e *Expr) *node {
	n := &node{Expr: e, memo: -1, cheap: e.Op != OpCall || e.Func.Cheap}
	name := fmt.Appendf(nil, "%d %#v %d %q", e.Op, e.Type, e.Column, e.valueKey())
	for _, a := range e.Args {
		arg := c.compile(a)
		n.args = append(n.args, arg)
		n.cheap = n.cheap && arg.cheap
		name = fmt.Appendf(name, " %p", arg)
	}
	if e.Op == OpCall {
		c.acts = c.acts || e.Func.Acts
		if name = append(name, e.Func.Name...); e.Func.Volatile {
			name = fmt.Appendf(name, " %p", e.Func) // one for each call that was written
		}
	}
	same, ok := c.nodes[string(name)]
	if !ok {
		c.nodes[string(name)] = n
		return n
	}
	if same.memo < 0 && e.Op != OpConstant {
		same.memo = c.memos
		c.memos++
	}
	return same
}

// Run computes the expressions for the rows of b that count, with now as the
// clock. It also returns, in order, the rows on which one of them failed; their
// values are arbitrary.
func (p *Program) Run(b *vector.Batch, now int64) ([]*vector.Vector, []function.Failure) {
	return p.RunOn(nil, b, now)
}

// attempt is Run for all rows at once. It reports whether their values were small enough for that.
func (p *Program) attempt(b *vector.Batch, now int64) (_ []*vector.Vector, _ []function.Failure, fits bool) {
	defer func() {
		if cause := recover(); cause != nil && cause != (function.TooLarge{}) {
			panic(cause)
		}
	}()
	r := &run{batch: b, now: now, divisible: b.Rows() > 1 && !p.acts}
	all := &frame{run: r, n: b.Rows(), memo: make([]*vector.Vector, p.memos)}
	out := make([]*vector.Vector, len(p.outputs))
	for i, n := range p.outputs {
		out[i] = all.compute(n)
	}
	// A row's first failure is the cause of any others.
	slices.SortStableFunc(r.failures, func(a, b function.Failure) int { return int(a.Row - b.Row) })
	return out, slices.CompactFunc(r.failures, func(a, b function.Failure) bool { return a.Row == b.Row }), true
}

// Evaluate computes an expression that reads no column.
func Evaluate(e *Expr, now int64) (*vector.Vector, error) {
	if e.Op == OpConstant {
		return e.Value, nil
	}
	out, failures := Compile(e).Run(vector.NewBatch(nil, 1), now)
	if len(failures) > 0 {
		return nil, failures[0].Err
	}
	return out[0], nil
}

type run struct {
	batch    *vector.Batch
	now      int64
	failures []function.Failure
	// divisible says that it may give up with function.TooLarge.
	divisible bool
}

// frame is a set of rows for which nodes are computed: all of a run's, or those
// that reach one argument of a conditional.
type frame struct {
	*run
	parent *frame
	rows   []int32 // of the parent
	n      int
	memo   []*vector.Vector
}

// narrow returns the frame of some of f's rows.
func (f *frame) narrow(rows []int32) *frame {
	if len(rows) == f.n {
		return f
	}
	return &frame{run: f.run, parent: f, rows: rows, n: len(rows), memo: make([]*vector.Vector, len(f.memo))}
}

// lift renumbers rows of f as rows of an ancestor. Above the first frame, which
// is nil, are the batch's own row numbers.
func (f *frame) lift(rows []int32, ancestor *frame) []int32 {
	for ; f != ancestor; f = f.parent {
		mapping := f.rows
		if f.parent == nil {
			mapping = f.batch.Selected
		}
		switch {
		case rows == nil:
			rows = mapping
		case mapping != nil:
			rows = vector.Gather(mapping, rows)
		}
	}
	return rows
}

func (f *frame) compute(n *node) *vector.Vector {
	if n.memo < 0 {
		return f.computeAnew(n)
	}
	for a := f; a != nil && f.memo[n.memo] == nil; a = a.parent {
		if known := a.memo[n.memo]; known != nil {
			f.memo[n.memo] = known.Take(f.lift(nil, a))
		}
	}
	if f.memo[n.memo] == nil {
		f.memo[n.memo] = f.computeAnew(n)
	}
	return f.memo[n.memo]
}

func (f *frame) computeAnew(n *node) *vector.Vector {
	switch n.Op {
	case OpColumn:
		if rows := f.lift(nil, nil); rows != nil {
			return f.batch.Columns[n.Column].Take(rows)
		}
		return f.batch.Columns[n.Column]
	case OpConstant:
		if n.repeated == nil || n.repeated.Len() < f.n {
			// A small constant is no reason to divide even a long batch.
			if size := n.Value.Size(); f.divisible && size > 64 && size*f.n > function.MaxVectorSize {
				panic(function.TooLarge{})
			}
			n.repeated = n.Value.Repeat(f.n)
		}
		return n.repeated.Slice(0, f.n)
	case OpCall:
		return f.call(n)
	case OpCase:
		return f.choose(n)
	case OpCoalesce:
		return f.coalesce(n)
	default:
		return f.logical(n)
	}
}

func (f *frame) call(n *node) *vector.Vector {
	args := make([]*vector.Vector, len(n.args))
	for i, a := range n.args {
		args[i] = f.compute(a)
	}
	out, failures := n.Func.Attempt(args, f.n, f.now, f.divisible)
	for _, failure := range failures {
		for a := f; a.parent != nil; a = a.parent {
			failure.Row = a.rows[failure.Row]
		}
		f.failures = append(f.failures, failure)
	}
	return out
}
