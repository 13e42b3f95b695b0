package planner

import (
	"cmp"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/sql"
)

// selfReference is what the name of a query of WITH RECURSIVE means within that query.
type selfReference struct {
	// recursive is nil where the name may not be used, and then misplaced says why.
	*recursive
	misplaced string
	// pos is where the name was found, if it has been.
	pos sql.Pos
}

func (r *selfReference) bind(b *binder, name sql.Name) (Node, error) {
	switch {
	case b.continuous:
		return nil, sql.Unsupported(name.Pos, "WITH RECURSIVE in a continuous query").WithHint("A plain SELECT can have it.")
	case r.recursive == nil:
		return nil, sql.Errorf(sql.InvalidRecursion, r.misplaced, name.Name).At(name.Pos)
	case r.pos != 0 && r.pos != name.Pos:
		return nil, sql.Errorf(sql.InvalidRecursion, "recursive reference to query %q must not appear more than once", name.Name).At(name.Pos)
	}
	r.pos = name.Pos
	return &Previous{Columns: sequence(len(r.columns)), recursive: r.recursive}, nil
}

// seeing returns the binder for the CTE's own query.
func (c *cte) seeing(self *selfReference) *binder {
	b := *c.binder
	b.with = append(slices.Clip(b.with), &cte{CTE: c.CTE, self: self})
	return &b
}

// bindRecursive binds a query of WITH RECURSIVE, which need not read itself.
func (c *cte) bindRecursive() (Node, error) {
	if c.binding {
		return nil, sql.Unsupported(c.Name.Pos, "mutual recursion between WITH items")
	}
	c.binding = true
	defer func() { c.binding = false }()
	if op, ok := c.Query.Body.(*sql.SetOperation); ok && op.Keyword == "UNION" {
		if n, err := c.recursion(op); n != nil || err != nil {
			return n, err
		}
	}
	self := &selfReference{misplaced: "recursive query %q does not have the form non-recursive-term UNION [ALL] recursive-term"}
	return c.seeing(self).query(c.Query)
}

// recursion returns nil if the second term does not read the first.
func (c *cte) recursion(op *sql.SetOperation) (Node, error) {
	self := &selfReference{misplaced: "recursive reference to query %q must not appear within its non-recursive term"}
	b, err := c.seeing(self).correlated(c.binder.enclosing).including(c.Query.With)
	if err != nil {
		return nil, err
	}
	first, err := b.query(&sql.Query{Pos: op.Left.Position(), Body: op.Left})
	if err != nil {
		return nil, err
	}
	names, err := c.names(first.Shape())
	if err != nil {
		return nil, err
	}
	types := mapped(first.Shape().Types(), func(t sql.Type) sql.Type { return t.Map(roomy) })
	next, err := c.recursiveTerm(op, self, names, types)
	if err != nil || self.pos == 0 {
		return nil, err
	}
	if finer := withFinerScales(types, next.Shape().Types()); !slices.Equal(finer, types) {
		if next, err = c.recursiveTerm(op, self, names, finer); err != nil {
			return nil, err
		}
	}
	if q := c.Query; q.OrderBy != nil || q.Limit != nil || q.Offset != nil {
		return nil, sql.Unsupported(q.Pos, "ORDER BY, LIMIT or OFFSET in a recursive query")
	}
	n := &Recursion{Distinct: !op.All, recursive: self.recursive}
	for _, term := range []Node{first, next} {
		if term, err = b.asColumnsOf(n, term, op); err != nil {
			return nil, err
		}
		n.Inputs = append(n.Inputs, term)
	}
	return n, nil
}

// recursiveTerm binds the second term, for a previous round that has the given columns.
func (c *cte) recursiveTerm(op *sql.SetOperation, self *selfReference, names []string, types []sql.Type) (Node, error) {
	self.recursive = &recursive{name: c.Name.Name}
	for i, t := range types {
		self.columns = append(self.columns, Column{Name: names[i], Type: t})
	}
	b, err := c.seeing(self).correlated(c.binder.enclosing).including(c.Query.With)
	if err != nil {
		return nil, err
	}
	term := &sql.Query{Pos: op.Right.Position(), Body: op.Right}
	s, err := b.body(term, untyped)
	switch {
	case err != nil:
		return nil, err
	case len(s.exprs) != len(types):
		return nil, sql.Errorf(sql.SyntaxError, "each UNION query must have the same number of columns").At(term.Pos)
	case self.pos != 0 && len(*s.calls) > 0 && slices.ContainsFunc(nodesOf[*Previous](s.input), self.isReadBy):
		return nil, sql.Errorf(sql.InvalidRecursion, "aggregate functions are not allowed in a recursive query's recursive term").At(term.Pos)
	}
	return s.ordered(term)
}

func (r *selfReference) isReadBy(n *Previous) bool { return n.recursive == r.recursive }

// roomy returns a type without the limits that a first round's values happen to keep.
func roomy(t sql.Type) sql.Type {
	if t.Kind == sql.Numeric {
		return sql.NumericType(sql.MaxPrecision, t.Scale)
	}
	return paramType(t)
}

// withFinerScales gives a NUMERIC whose fraction may grow in each round the scale of one that is
// declared without any, at least. It can only have one scale.
func withFinerScales(types, next []sql.Type) []sql.Type {
	finer := slices.Clone(types)
	for i, t := range types {
		if t.Kind == sql.Numeric && next[i].Kind == sql.Numeric && next[i].Scale > t.Scale {
			finer[i].Scale = max(next[i].Scale, sql.DefaultScale)
		}
	}
	return finer
}

// asColumnsOf casts a term's columns to the types of a recursion, which the first term decides.
func (b *binder) asColumnsOf(n *Recursion, term Node, op *sql.SetOperation) (Node, error) {
	s, p := b.newScope(), asProject(term)
	for i, c := range n.columns {
		column := expr.Column(i, c.Type)
		common, err := function.CommonType([]function.Arg{column.Arg(), p.Exprs[i].Arg()})
		if err != nil {
			return nil, sql.ErrorAt(sql.AsError(err, sql.DatatypeMismatch).Prefixed("UNION "), op.Right.Position())
		}
		if kindsOnly(common) != kindsOnly(c.Type) {
			return nil, sql.Errorf(sql.DatatypeMismatch, "recursive query %q column %d has type %s in non-recursive term but type %s overall",
				n.name, i+1, c.Type, common).WithHint("Cast the output of the non-recursive term to the correct type.").At(op.Left.Position())
		}
		if p.Exprs[i], err = s.cast(p.Exprs[i], c.Type, function.Assignment, op.Right.Position()); err != nil {
			return nil, err
		}
		if n.Distinct {
			if _, err := s.apply("=", column, column); err != nil {
				return nil, sql.ErrorAt(err, op.Pos)
			}
		}
	}
	return p, nil
}

func kindsOnly(t sql.Type) sql.Type {
	return t.Map(func(t sql.Type) sql.Type { return cmp.Or(t.Kind, sql.Text).Type() })
}
