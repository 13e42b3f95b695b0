package sql

import "github.com/pingcap/tidb/pkg/parser/ast"

func (l lowering) subquery(node ast.ExprNode) *Query {
	return l.query(node.(*ast.SubqueryExpr).Query)
}

func (l lowering) query(node ast.Node) *Query {
	var (
		with    *ast.WithClause
		terms   []ast.Node
		orderBy *ast.OrderByClause
	)
	switch node := node.(type) {
	case *ast.SelectStmt:
		with, terms, orderBy = node.With, []ast.Node{node}, node.OrderBy
	case *ast.SetOprStmt:
		with, terms, orderBy = node.With, node.SelectList.Selects, node.OrderBy
	}
	leaf, _ := l.unpack(orderBy.Items[0].Expr)
	query := leaf.(*Query)
	if with != nil {
		for _, node := range with.CTEs {
			cte := l.leaf(node.Name).(*CTE)
			cte.Query = l.subquery(node.Query)
			query.With = append(query.With, *cte)
		}
	}
	query.Body = l.setOperations(terms)
	query.OrderBy = l.byItems(orderBy.Items[1:]).orderBy
	return withoutParentheses(query)
}

// withoutParentheses merges a query with a body that is a query itself, where
// that keeps the meaning. As in PostgreSQL, (SELECT a FROM t) ORDER BY b can then
// sort by a column of t.
func withoutParentheses(outer *Query) *Query {
	inner, ok := outer.Body.(*Query)
	if !ok {
		return outer
	}
	if outer.With != nil && inner.With != nil || outer.OrderBy != nil && inner.OrderBy != nil ||
		inner.isLimited() && (outer.isLimited() || outer.OrderBy != nil) {
		return outer
	}
	inner.Pos = outer.Pos
	inner.With = append(inner.With, outer.With...)
	inner.OrderBy = append(inner.OrderBy, outer.OrderBy...)
	if outer.isLimited() {
		inner.Limit, inner.Offset, inner.WithTies = outer.Limit, outer.Offset, outer.WithTies
	}
	return inner
}

func (q *Query) isLimited() bool { return q.Limit != nil || q.Offset != nil }

// setOperations builds a tree from terms with operators between them. TiDB
// leaves the list flat, but INTERSECT binds tighter than UNION and EXCEPT.
func (l lowering) setOperations(terms []ast.Node) QueryBody {
	root := l.term(terms[0])
	last := &root // the operand that an INTERSECT would take
	for i := 1; i < len(terms); i += 2 {
		op := l.term(terms[i]).(*SetOperation)
		op.Right = l.term(terms[i+1])
		if op.Keyword == "INTERSECT" {
			op.Left, *last = *last, op
		} else {
			op.Left, root, last = root, op, &op.Right
		}
	}
	return root
}

func (l lowering) term(term ast.Node) QueryBody {
	node := term.(*ast.SelectStmt)
	leaf, args := l.unpack(node.Fields.Fields[0].Expr)
	switch body := leaf.(type) {
	case parenthesized:
		inner := l.subquery(args[0])
		if inner.With == nil && inner.OrderBy == nil && !inner.isLimited() {
			return inner.Body
		}
		return inner
	case *Values:
		fillCells(body.Rows, l.exprs(args))
	case *Select:
		if node.From != nil { // TABLE t came complete
			body.DistinctOn = l.exprs(args)
			l.selectBody(body, node)
		}
	}
	return leaf.(QueryBody)
}

// fillCells puts cells into the places in rows that are still nil.
func fillCells(rows [][]Expr, cells []Expr) {
	for _, row := range rows {
		for i := range row {
			if row[i] == nil {
				row[i], cells = cells[0], cells[1:]
			}
		}
	}
}

func (l lowering) selectBody(s *Select, node *ast.SelectStmt) {
	for _, field := range node.Fields.Fields[1:] {
		item := SelectItem{Expr: l.expr(field.Expr)}
		if field.AsName.O != "" {
			item.Alias = l.leaf(field.AsName).(Ident).Name
		}
		s.Items = append(s.Items, item)
	}
	s.From = l.tableExpr(node.From.TableRefs)
	s.Where = l.expr(node.Where)
	if node.GroupBy != nil {
		s.GroupBy = l.byItems(node.GroupBy.Items).exprs
	}
	if node.Having != nil {
		s.Having = l.expr(node.Having.Expr)
	}
	for i := range node.WindowSpecs {
		window := &node.WindowSpecs[i]
		switch leaf := l.leaf(window.Name).(type) {
		case Ident:
			s.Windows = append(s.Windows, NamedWindow{Name: leaf, Spec: l.windowSpec(window)})
		case slot:
			*leaf = l.expr(window.PartitionBy.Items[0].Expr)
		}
	}
}

func (l lowering) tableExpr(node ast.ResultSetNode) TableExpr {
	if join, ok := node.(*ast.Join); ok {
		return l.join(join)
	}
	source := node.(*ast.TableSource)
	if name, ok := source.Source.(*ast.TableName); ok {
		table, _ := l.leaf(name.Name).(TableExpr) // nil if there was no FROM
		return table
	}
	carried := func() ast.ExprNode { return source.Source.(*ast.SelectStmt).Fields.Fields[0].Expr }
	table := l.leaf(source.AsName).(TableExpr)
	input := table
	if m, ok := table.(*MatchRecognize); ok {
		input = m.Input
	}
	switch table := input.(type) {
	case *Derived:
		table.Query = l.query(source.Source)
	case *Table:
		table.AsOf = l.expr(carried())
	case *TableFunction:
		_, args := l.unpack(carried())
		table.Args = l.exprs(args)
	}
	return table
}

func (l lowering) join(node *ast.Join) TableExpr {
	left := l.tableExpr(node.Left)
	if node.Right == nil { // TiDB wraps a lone table in a join
		return left
	}
	right := l.tableExpr(node.Right)
	if node.On == nil { // a comma
		return &Join{Pos: right.Position(), Kind: CrossJoin, Left: left, Right: right}
	}
	leaf, args := l.unpack(node.On.Expr)
	join := leaf.(*Join)
	join.Left, join.Right = left, right
	if len(args) > 0 {
		join.On = l.expr(args[0])
	}
	return join
}
