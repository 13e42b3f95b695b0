package planner

import (
	"slices"

	"github.com/streamsql/streamsql/sql"
)

// cte is a query of WITH. It is bound when it is first used.
type cte struct {
	sql.CTE
	// binder sees what there was to see where the query was written.
	binder *binder
	shared *Shared
	// width is the number of its columns, to which withOrder may add.
	width int
	// binding is set while a query of WITH RECURSIVE is being bound.
	binding bool
	// self is set in the stand-in for such a query that it sees itself.
	self *selfReference
}

// including returns a binder that also knows the queries of a WITH.
func (b *binder) including(with []sql.CTE) (*binder, error) {
	for i, c := range with {
		if slices.ContainsFunc(with[:i], func(o sql.CTE) bool { return o.Name.Name == c.Name.Name }) {
			return nil, sql.Errorf(sql.DuplicateAlias, "WITH query name %q specified more than once", c.Name.Name).At(c.Name.Pos)
		}
		next := *b
		next.with = append(slices.Clip(b.with), &cte{CTE: c, binder: b})
		b = &next
	}
	for _, c := range b.with[len(b.with)-len(with):] {
		if c.Recursive {
			c.binder = b // it sees the later ones too
		}
	}
	return b, nil
}

func (c *cte) use() (Node, error) {
	if c.shared != nil {
		return &Use{Shared: c.shared, Columns: sequence(c.width)}, nil
	}
	n, err := c.bind()
	if err != nil {
		return nil, err
	}
	shape := n.Shape()
	names, err := c.names(shape)
	if err != nil {
		return nil, err
	}
	n = &Project{Input: n, Exprs: shape.references(), Names: names}
	for outer := c.binder.enclosing; outer != nil; outer = outer.scope.enclosing {
		if outer.isUnder(n) {
			return n, nil // it is rewritten for the outer rows wherever it is used
		}
	}
	c.shared, c.width = share(n), len(names)
	return c.shared.use(), nil
}

func (c *cte) bind() (Node, error) {
	if c.Recursive {
		return c.bindRecursive()
	}
	return c.binder.query(c.Query)
}

// names returns those of the query's columns, with the ones that WITH gives in their place.
func (c *cte) names(shape Shape) ([]string, error) {
	if len(c.Columns) > len(shape.Columns) {
		return nil, sql.Errorf(sql.InvalidColumnReference, "WITH query %q has %d columns available but %d columns specified",
			c.Name.Name, len(shape.Columns), len(c.Columns)).At(c.Name.Pos)
	}
	names := shape.Names()
	copy(names, mapped(c.Columns, func(c sql.Ident) string { return c.Name }))
	return names, nil
}
