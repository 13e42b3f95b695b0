package planner

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// subquery is the placeholder for a query in an expression. Its arguments are the left
// operands of its comparisons, and then its correlation's args.
type subquery struct {
	kind        sql.SubqueryKind
	correlation *correlation
	pos         sql.Pos
	// take returns a plan of the query that nothing else has.
	take func() (Node, error)
	// written and constants are set if each call of a function binds the query again, to the
	// same effect for the same arguments.
	written   *sql.Subquery
	constants []*expr.Expr

	// comparisons are for ANY and ALL, one for each column. Their right operands read the
	// query's columns. For a row they are joined by junction, and for ALL negated.
	comparisons []*expr.Expr
	junction    expr.Op
	negated     bool
}

// Equal implements expr.Placeholder.
func (q *subquery) Equal(o expr.Placeholder) bool {
	p, ok := o.(*subquery)
	return q == p || ok && q.written != nil && q.written == p.written && slices.EqualFunc(q.constants, p.constants, (*expr.Expr).Equal)
}

// subquery binds an expression that has a query as its operand.
func (s *scope) subquery(e sql.Expr) (*expr.Expr, error) {
	quantified, _ := e.(*sql.Quantified)
	if quantified != nil {
		e = quantified.Right
	}
	written := e.(*sql.Subquery)
	q, columns, err := s.bindSubquery(written)
	switch {
	case err != nil:
		return nil, err
	case quantified != nil:
		return s.quantified(quantified, q, columns)
	case q.kind == sql.ExistsSubquery:
		return expr.Hold(q, sql.Boolean.Type(), q.correlation.args...), nil
	case len(columns) != 1:
		return nil, sql.Errorf(sql.SyntaxError, "subquery must return only one column").At(q.pos)
	}
	return expr.Hold(q, columns[0].Type, q.correlation.args...), nil
}

func (s *scope) bindSubquery(written *sql.Subquery) (*subquery, []*expr.Expr, error) {
	q := &subquery{kind: written.Kind, correlation: &correlation{scope: s}, pos: written.Pos}
	inner, query := s.correlated(q.correlation), written.Query
	bind := func() (Node, error) { return inner.query(query) }
	switch q.kind {
	case sql.ExistsSubquery:
		query = forExists(query)
	case sql.ArraySubquery:
		q.kind, bind = sql.ScalarSubquery, func() (Node, error) { return inner.arrayOf(query) }
	}
	first, err := bind()
	if err != nil {
		return nil, nil, err
	}
	if s.inlining.Function != nil && !drawsChance(first) {
		q.written, q.constants = written, s.inlining.constants
	}
	columns := first.Shape().references()
	q.take = func() (Node, error) {
		if n := first; n != nil {
			first = nil
			return n, nil
		}
		return bind()
	}
	return q, columns, nil
}

func drawsChance(root Node) (found bool) {
	walk(root, func(n Node) {
		found = found || slices.ContainsFunc(n.exprs(), func(e **expr.Expr) bool { return (*e).Any(isChance) })
	})
	return found
}

// compareWithQuery binds a comparison of a row with the only row of a subquery.
func (s *scope) compareWithQuery(symbol string, left *sql.Row, written *sql.Subquery) (*expr.Expr, error) {
	q, columns, err := s.bindSubquery(written)
	switch {
	case err != nil:
		return nil, err
	case len(columns) > len(left.Fields):
		return nil, sql.Errorf(sql.SyntaxError, "subquery has too many columns").At(q.pos)
	case len(columns) < len(left.Fields):
		return nil, sql.Errorf(sql.SyntaxError, "subquery has too few columns").At(q.pos)
	}
	record, err := s.record(columns, strconv.Itoa)
	if err != nil {
		return nil, err
	}
	take := q.take
	q.take = func() (Node, error) {
		n, err := take()
		return &Project{Input: n, Exprs: []*expr.Expr{record}, Names: []string{"row"}}, err
	}
	held, inner := expr.Hold(q, record.Type, q.correlation.args...), *s
	inner.intercept = func(at *scope, e sql.Expr) (*expr.Expr, error) {
		switch {
		case e == sql.Expr(written):
			return held, nil
		case s.intercept != nil:
			return s.intercept(at, e)
		}
		return nil, nil
	}
	return inner.compareRows(symbol, left, &sql.Row{Pos: q.pos, Fields: mapped(sequence(len(columns)), func(i int) sql.Expr {
		return &sql.Field{Pos: q.pos, Operand: written, Name: strconv.Itoa(i)}
	})})
}

// forExists drops a LIMIT that cannot change whether a query has a row, and fills an empty
// select list.
func forExists(q *sql.Query) *sql.Query {
	simpler := *q
	if limit, ok := q.Limit.(*sql.Literal); ok && q.Offset == nil {
		if n, err := strconv.Atoi(limit.Text); err == nil && n > 0 {
			simpler.Limit = nil
		}
	}
	if sel, ok := q.Body.(*sql.Select); ok && len(sel.Items) == 0 {
		filled := *sel
		filled.Items, simpler.Body = []sql.SelectItem{{Expr: &sql.Literal{Pos: sel.Pos, Kind: sql.NullLiteral}}}, &filled
	}
	return &simpler
}

// arrayOf binds the query of ARRAY(...) as one for that array.
func (b *binder) arrayOf(q *sql.Query) (Node, error) {
	column := func(i int) sql.Expr { return &sql.ColumnRef{Pos: q.Pos, Parts: []string{strconv.Itoa(i)}} }
	rows, names := *q, []string{"0"}
	call := &sql.Call{Pos: q.Pos, Name: "array_agg", Args: []sql.Expr{column(0)}, OrderBy: slices.Clone(q.OrderBy)}
	for i, item := range q.OrderBy {
		call.OrderBy[i].Expr = column(0)
		if sel, ok := rows.Body.(*sql.Select); ok && len(sel.Items) > 0 && !isOutput(item.Expr, sel.Items[0]) {
			wider := *sel
			wider.Items = append(slices.Clip(sel.Items), sql.SelectItem{Expr: item.Expr, Alias: "order " + strconv.Itoa(i)})
			rows.Body, call.OrderBy[i].Expr, names = &wider, column(len(names)), append(names, strconv.Itoa(len(names)))
		}
	}
	n, err := b.query(&rows)
	if err != nil {
		return nil, err
	}
	if len(n.Shape().Columns) != len(names) {
		return nil, sql.Errorf(sql.SyntaxError, "subquery must return only one column").At(q.Pos)
	}
	n = &Project{Input: n, Exprs: n.Shape().references(), Names: names}
	s := &selection{scope: b.scopeOf(n, ""), input: n, pos: q.Pos}
	array := &sql.Call{Pos: q.Pos, Name: "coalesce", Args: []sql.Expr{call, &sql.Literal{Pos: q.Pos, Kind: sql.StringLiteral, Text: "{}"}}}
	if err := s.items([]sql.SelectItem{{Expr: array}}, nil); err != nil {
		return nil, err
	}
	return s.finish()
}

// isOutput reports whether a key of ORDER BY names a select list's only item.
func isOutput(key sql.Expr, item sql.SelectItem) bool {
	ref, isName := key.(*sql.ColumnRef)
	_, isNumber := key.(*sql.Literal)
	return isNumber || isName && len(ref.Parts) == 1 && ref.Parts[0] == cmp.Or(item.Alias, label(item.Expr))
}

// quantified binds ANY, ALL and IN. ALL holds where no row is known to fail the comparison.
func (s *scope) quantified(e *sql.Quantified, q *subquery, columns []*expr.Expr) (*expr.Expr, error) {
	written := []sql.Expr{e.Left}
	if row, ok := e.Left.(*sql.Row); ok {
		written = row.Fields
	}
	symbol := e.Symbol
	if q.junction, q.negated = expr.OpAnd, e.All; e.All && symbol == "<>" {
		symbol, q.negated = "=", false
	} else if symbol == "<>" {
		q.junction = expr.OpOr
	}
	switch {
	case len(columns) > len(written):
		return nil, sql.Errorf(sql.SyntaxError, "subquery has too many columns").At(e.Pos)
	case len(columns) < len(written):
		return nil, sql.Errorf(sql.SyntaxError, "subquery has too few columns").At(e.Pos)
	case len(columns) > 1 && symbol != "=" && symbol != "<>":
		return nil, sql.Unsupported(e.Pos, symbol+" between a row and a subquery")
	}
	name, isNegation := operatorName(symbol)
	q.negated = q.negated != isNegation
	operands, err := s.exprs(written)
	if err != nil {
		return nil, err
	}
	for i, column := range columns {
		comparison, err := s.resolve(name, []*expr.Expr{operands[i], column}, []sql.Expr{written[i], e.Right})
		if err != nil {
			return nil, err
		}
		if comparison.Type.Kind != sql.Boolean {
			return nil, sql.Errorf(sql.DatatypeMismatch, "the operator of ANY or ALL must give boolean, not type %s", comparison.Type)
		}
		q.comparisons, operands[i] = append(q.comparisons, comparison), comparison.Args[0]
	}
	held := expr.Hold(q, sql.Boolean.Type(), slices.Concat(operands, q.correlation.args)...)
	if e.All {
		return builtIn("not", held), nil
	}
	return held, nil
}

// dependent returns the query of a placeholder that is computed where a condition holds.
func (q *subquery) dependent(held, reached *expr.Expr) (dependent, error) {
	n, err := q.take()
	return dependent{node: n, correlation: q.correlation, values: held.Args[len(q.comparisons):], reached: reached, pos: q.pos}, err
}
