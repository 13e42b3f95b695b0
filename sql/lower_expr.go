package sql

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"
)

// lowering walks TiDB's tree of a skeleton and joins the leaves into our own.
// It mirrors the rewriter, which decides the shapes that can occur: any other is
// a bug, and panics.
type lowering struct {
	source *cursor
	leaves []any
}

// leaf returns the entry of the side table that is called mN.
func (l lowering) leaf(name ast.CIStr) any {
	n, err := strconv.Atoi(name.O[1:])
	if err != nil {
		panic(err)
	}
	return l.leaves[n]
}

// unpack returns the leaf and the arguments of mN or mN(arguments), and nil for
// any other node.
func (l lowering) unpack(node ast.ExprNode) (any, []ast.ExprNode) {
	switch node := node.(type) {
	case *ast.ColumnNameExpr:
		return l.leaf(node.Name.Name), nil
	case *ast.FuncCallExpr:
		return l.leaf(node.FnName), node.Args
	}
	return nil, nil
}

// expr lowers an expression. It passes nil through, for optional clauses.
func (l lowering) expr(node ast.ExprNode) Expr {
	if node == nil {
		return nil
	}
	binary, ok := node.(*ast.BinaryOperationExpr)
	switch {
	case !ok:
		return l.operand(l.unpack(node))
	case binary.Op == opcode.Xor:
		return l.chain(flatten(binary))
	}
	terms := flatten(binary)
	pos, _ := l.unpack(terms[1])
	logical := &Logical{Pos: pos.(Pos), Or: binary.Op == opcode.LogicOr}
	for i := 0; i < len(terms); i += 2 {
		logical.Operands = append(logical.Operands, l.expr(terms[i]))
	}
	return logical
}

// flatten returns the terms of a op b op c, which TiDB nests to the left.
func flatten(root *ast.BinaryOperationExpr) []ast.ExprNode {
	var terms []ast.ExprNode
	for node := root; ; {
		terms = append(terms, node.R)
		left, ok := node.L.(*ast.BinaryOperationExpr)
		if !ok || left.Op != root.Op {
			terms = append(terms, node.L)
			slices.Reverse(terms)
			return terms
		}
		node = left
	}
}

func (l lowering) exprs(nodes []ast.ExprNode) []Expr {
	return l.items(nodes).exprs
}

// items is a list with its carriers sorted out.
type items struct {
	exprs   []Expr
	orderBy []OrderItem
	over    *WindowSpec
}

// items lowers a list, and fills the slots in it.
func (l lowering) items(nodes []ast.ExprNode) items {
	var list items
	for _, node := range nodes {
		if window, ok := node.(*ast.WindowFuncExpr); ok {
			list.over = l.windowSpec(&window.Spec)
			continue
		}
		leaf, args := l.unpack(node)
		switch leaf := leaf.(type) {
		case slot:
			*leaf = l.expr(args[0])
		case *OrderItem:
			leaf.Expr = l.expr(args[0])
			list.orderBy = append(list.orderBy, *leaf)
		default:
			list.exprs = append(list.exprs, l.expr(node))
		}
	}
	return list
}

// operand gives a leaf its children.
func (l lowering) operand(leaf any, args []ast.ExprNode) Expr {
	switch e := leaf.(type) {
	case parenthesized:
		fields := l.exprs(args)
		if len(fields) == 1 {
			return fields[0]
		}
		return &Row{Pos: e.Pos, Fields: fields}
	case *specialCall:
		l.items(args)
		e.call.Args = slices.DeleteFunc(e.args[:], func(arg Expr) bool { return arg == nil })
		return e.call
	case *Call:
		list := l.items(args)
		e.Args, e.OrderBy, e.Over = list.exprs, list.orderBy, list.over
	case *NamedArg:
		e.Value = l.expr(args[0])
	case *Cast:
		if e.Operand == nil {
			e.Operand = l.expr(args[0])
		}
	case *Case:
		l.caseBody(e, args[0].(*ast.CaseExpr))
	case *Subquery:
		e.Query = l.subquery(args[0])
	case *Array:
		e.Elements = l.exprs(args)
	case *Row:
		e.Fields = l.exprs(args)
	case *GroupingSets:
		e.Sets = l.exprs(args)
	case *Literal, *Param, *ColumnRef, *Star:
	default:
		panic(fmt.Sprintf("%T as an operand", leaf))
	}
	return leaf.(Expr)
}

func (l lowering) caseBody(e *Case, node *ast.CaseExpr) {
	e.Operand = l.expr(node.Value)
	for _, when := range node.WhenClauses {
		e.Whens = append(e.Whens, When{Condition: l.expr(when.Expr), Result: l.expr(when.Result)})
	}
	e.Else = l.expr(node.ElseClause)
}

func (l lowering) windowSpec(node *ast.WindowSpec) *WindowSpec {
	spec := l.leaf(node.Ref).(*WindowSpec)
	if node.PartitionBy != nil {
		spec.PartitionBy = l.byItems(node.PartitionBy.Items).exprs
	}
	if node.OrderBy != nil {
		spec.OrderBy = l.byItems(node.OrderBy.Items[1:]).orderBy
	}
	return spec
}

// byItems lowers the list of a GROUP BY, PARTITION BY or ORDER BY.
func (l lowering) byItems(list []*ast.ByItem) items {
	nodes := make([]ast.ExprNode, len(list))
	for i, item := range list {
		nodes[i] = item.Expr
	}
	return l.items(nodes)
}
