package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/sql"
)

// filterBySubqueries is filter for a condition that has some. EXISTS and IN at its top
// become semi and anti joins, after the conditions that need no join.
func (b *binder) filterBySubqueries(input Node, condition *expr.Expr, pos sql.Pos) (n Node, err error) {
	var plain, tests, others []*expr.Expr
	for _, c := range condition.Conjuncts() {
		held, _ := withoutNot(c)
		switch q, ok := held.Placeholder.(*subquery); {
		case !expr.Holds[*subquery](c):
			plain = append(plain, c)
		case ok && q.kind != sql.ScalarSubquery && !slices.ContainsFunc(held.Args, awaitsStage):
			tests = append(tests, c)
		default:
			others = append(others, c)
		}
	}
	if n = input; len(plain) > 0 {
		if n, err = b.filter(n, and(plain), pos); err != nil {
			return nil, err
		}
	}
	for _, c := range tests {
		if n, err = b.semiJoin(n, c); err != nil {
			return nil, err
		}
	}
	if len(others) == 0 {
		return n, nil
	}
	width := len(n.Shape().Columns)
	if n, others, err = b.withSubqueries(n, others); err != nil {
		return nil, err
	}
	if rest := and(others); expr.Holds[*subquery](rest) {
		return nil, checkScalar(rest, "this condition")
	} else if n, err = b.filter(n, rest, pos); err != nil {
		return nil, err
	}
	return firstColumns(n, width), nil
}

func withoutNot(e *expr.Expr) (_ *expr.Expr, negated bool) {
	for isCallOf(e, "not") {
		e, negated = e.Args[0], !negated
	}
	return e, negated
}

// scalar joins n with the value of a subquery.
func (b *binder) scalar(n Node, q *subquery, held, reached *expr.Expr) (Node, *expr.Expr, error) {
	query, err := q.dependent(held, reached)
	if err != nil {
		return nil, nil, err
	}
	if l, ok := b.lift(query.node, query.correlation); !hasAtMostOneRow(query.node) && (!ok || !l.isUnique(query.correlation)) {
		in := query.node.Shape()
		counted := &Aggregate{Input: query.node, Calls: []AggregateCall{CallOf("any_value", in.references()[0]), CallOf("count")}}
		counted.Emit = b.emit(counted, in)
		query.node = counted
	}
	l, err := b.link(n, query, true)
	if err != nil {
		return nil, nil, err
	}
	n, outputs, err := b.attach(l, expr.Bool(true), q.pos)
	if err != nil {
		return nil, nil, err
	}
	if len(outputs) == 1 {
		return n, outputs[0], nil
	}
	return n, expr.Call(function.OnlyRow(held.Type), outputs...), nil
}

// probe is a search for a row that meets a condition over the left and right columns.
type probe struct {
	right Node
	on    *expr.Expr
}

// probes returns the left side and the search for a row that makes EXISTS or ANY true.
// With doubts, ANY has a second one, for a row that makes it unknown if the first fails.
func (b *binder) probes(n Node, q *subquery, held, reached *expr.Expr, doubts bool) (Node, []probe, error) {
	query, err := q.dependent(held, reached)
	if err != nil {
		return nil, nil, err
	}
	l, err := b.link(n, query, false)
	if err != nil || q.kind == sql.ExistsSubquery {
		return l.left, []probe{{l.right, all(l.on)}}, err
	}
	comparisons := mapped(sequence(len(q.comparisons)), func(i int) *expr.Expr {
		return q.comparisons[i].WithArgs([]*expr.Expr{held.Args[i], q.comparisons[i].Args[1].Substitute(l.outputs)})
	})
	test := expr.Conditional(q.junction, comparisons...)
	if q.negated {
		test = builtIn("not", test)
	}
	with := func(c *expr.Expr) *expr.Expr { return all(append(slices.Clip(l.on), c)) }
	if !doubts {
		return l.left, []probe{{l.right, with(test)}}, nil
	}
	right, at := share(l.right), split(len(l.left.Shape().Columns))
	doubt := probe{right.use(), with(builtIn("is null", test))}
	if c := comparisons[0]; len(comparisons) == 1 && isCallOf(c, "=", "<>", "<", "<=", ">", ">=") && !at.reads(c.Args[1], Left) {
		// Any row casts doubt on a NULL, and a NULL on any value. As an equality that spares
		// comparing all rows with all.
		nulls := &Filter{right.use(), builtIn("is null", at.own(c.Args[1]))}
		forNull := expr.Column(int(at)+len(right.shape.Columns), sql.Boolean.Type())
		doubt = probe{
			union(withColumn(doubt.right, "for_null", expr.Bool(true)), withColumn(nulls, "for_null", expr.Bool(false))),
			with(builtIn("=", builtIn("is null", c.Args[0]), forNull)),
		}
	}
	return l.left, []probe{{right.use(), with(test)}, doubt}, nil
}

// semiJoin keeps the rows for which EXISTS or ANY, or its negation, is true.
func (b *binder) semiJoin(n Node, condition *expr.Expr) (Node, error) {
	held, negated := withoutNot(condition)
	q, kind := held.Placeholder.(*subquery), SemiJoin
	if negated {
		kind = AntiJoin
	}
	n, probes, err := b.probes(n, q, held, nil, negated)
	for _, p := range probes {
		if err == nil {
			n, err = b.join(kind, n, p.right, p.on, q.pos)
		}
	}
	return n, err
}

// mark joins n with the value of EXISTS or ANY.
func (b *binder) mark(n Node, q *subquery, held, reached *expr.Expr) (Node, *expr.Expr, error) {
	n, probes, err := b.probes(n, q, held, reached, true)
	if err != nil {
		return nil, nil, err
	}
	width := len(n.Shape().Columns)
	var marks []*expr.Expr
	for i, p := range probes {
		on := renumber(p.on, func(column int) int {
			if column >= width {
				return column + i // after the marks so far
			}
			return column
		})
		if n, err = b.join(MarkJoin, n, p.right, on, q.pos); err != nil {
			return nil, nil, err
		}
		marks = append(marks, expr.Column(width+i, held.Type))
	}
	if len(marks) == 1 {
		return n, marks[0], nil
	}
	return n, expr.Conditional(expr.OpCase, marks[0], expr.Bool(true), marks[1], expr.Null(held.Type), expr.Bool(false)), nil
}
