package expr

import (
	"slices"

	"github.com/streamsql/streamsql/sql"
)

// Placeholder is a part of an expression that takes an operator of its own to compute,
// such as a subquery. The planner puts a column in its place before anything runs.
type Placeholder interface {
	// Equal reports whether the two have the same value for the same arguments.
	Equal(Placeholder) bool
}

// Hold returns an expression that stands for p. Its arguments are all that p needs of
// the row, so that whatever rewrites the expression around it rewrites those too.
func Hold(p Placeholder, t sql.Type, args ...*Expr) *Expr {
	return (&Expr{Op: OpPlaceholder, Type: t, Placeholder: p}).WithArgs(args)
}

// Holds reports whether e has a placeholder of type P.
func Holds[P Placeholder](e *Expr) bool {
	return e.Any(func(n *Expr) bool {
		_, ok := n.Placeholder.(P)
		return ok
	})
}

// Fill returns exprs with a replacement for each placeholder of type P. It asks for
// inner ones first, and once for those that are equal.
func Fill[P Placeholder](exprs []*Expr, replace func(p P, held *Expr) (*Expr, error)) ([]*Expr, error) {
	var (
		held, replacements []*Expr
		failure            error
	)
	filled := make([]*Expr, len(exprs))
	for i, e := range exprs {
		filled[i] = e.Rewrite(func(n *Expr) *Expr {
			p, ok := n.Placeholder.(P)
			if !ok || failure != nil {
				return n
			}
			if at := slices.IndexFunc(held, n.Equal); at >= 0 {
				return replacements[at]
			}
			replacement, err := replace(p, n)
			if failure = err; err != nil {
				return n
			}
			held, replacements = append(held, n), append(replacements, replacement)
			return replacement
		})
	}
	return filled, failure
}

// Rewrite applies f to each node of e, from the leaves up. A node in which nothing
// changes stays the same node.
func (e *Expr) Rewrite(f func(*Expr) *Expr) *Expr {
	args := make([]*Expr, len(e.Args))
	for i, a := range e.Args {
		args[i] = a.Rewrite(f)
	}
	if !slices.Equal(args, e.Args) {
		e = e.WithArgs(args)
	}
	return f(e)
}
