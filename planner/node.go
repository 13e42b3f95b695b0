package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
)

// Node is one step of a plan. Its expressions read the columns of its inputs, one
// input after another.
type Node interface {
	// Shape is computed anew each time, so it asks each input only once.
	Shape() Shape
	// inputs and exprs return places, for rules to replace what is in them.
	inputs() []*Node
	exprs() []**expr.Expr
	// prune may drop the columns that are not needed, and may change that slice. It
	// returns where each column is now: nil for one that is gone.
	prune(needed []bool) []*expr.Expr
	// identity returns the node's line of Plan.Identity.
	identity() string
	// describe returns a line of EXPLAIN for each of the node's stages, the last stage
	// first. It is given the names of the inputs' columns.
	describe(names []string) []string
}

// Traits is what a plan, or one of its nodes, needs of whatever runs it.
type Traits struct {
	// Reorders says that the order of the output depends on the workers.
	Reorders bool
	// AwaitsWatermarks says that state builds up while one partition lags the others.
	AwaitsWatermarks bool
	// ReadsClock says that the answer depends on when rows arrive, OnTimer that time
	// alone can change it, and Expires that it does so before the rows of that time.
	ReadsClock, OnTimer, Expires bool
}

func traitsOf(n Node) (t Traits) {
	if n, ok := n.(interface{ traits() Traits }); ok {
		t = n.traits()
	}
	t.ReadsClock = t.ReadsClock || slices.ContainsFunc(n.exprs(), func(e **expr.Expr) bool { return (*e).Any(readsClock) })
	return t
}

// Traits returns all that any of the plan's nodes has.
func (p *Plan) Traits() (all Traits) {
	walk(p.Root, func(n Node) { all = all.With(traitsOf(n)) })
	return all
}

// With returns the traits that either has.
func (t Traits) With(o Traits) Traits {
	return Traits{
		Reorders: t.Reorders || o.Reorders, AwaitsWatermarks: t.AwaitsWatermarks || o.AwaitsWatermarks,
		ReadsClock: t.ReadsClock || o.ReadsClock, OnTimer: t.OnTimer || o.OnTimer, Expires: t.Expires || o.Expires,
	}
}

// walk visits the nodes under n, and then n. A shared part comes under its first use.
func walk(n Node, visit func(Node)) { (&walker{visit: visit}).walk(n) }

type walker struct {
	visit func(Node)
	// asRead takes inputs in the order in which a query that runs once reads them.
	asRead bool
	seen   []*Shared
}

func (w *walker) walk(n Node) {
	if use, ok := n.(*Use); ok && !slices.Contains(w.seen, use.Shared) {
		w.seen = append(w.seen, use.Shared)
		w.walk(use.Shared.Root)
	}
	inputs := n.inputs()
	if _, ok := n.(interface{ rightFirst() }); ok && w.asRead {
		slices.Reverse(inputs)
	}
	for _, input := range inputs {
		w.walk(*input)
	}
	w.visit(n)
}

// addresses returns the place of each expression.
func addresses(exprs []*expr.Expr) []**expr.Expr {
	return mapped(sequence(len(exprs)), func(i int) **expr.Expr { return &exprs[i] })
}

// contents returns the expression in each place.
func contents(places []**expr.Expr) []*expr.Expr {
	return mapped(places, func(e **expr.Expr) *expr.Expr { return *e })
}
