package planner

import (
	"slices"
	"time"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// untyped leaves the literals of a select list for the other side of a set operation to
// give a type.
var untyped = make([]sql.Type, maxColumns)

// setOperation binds UNION, INTERSECT or EXCEPT. All but UNION ALL are groupings of both
// sides' rows.
func (b *binder) setOperation(op *sql.SetOperation) (Node, error) {
	var sides [2]*Project
	for i, body := range []sql.QueryBody{op.Left, op.Right} {
		n, err := b.operand(body)
		if err != nil {
			return nil, err
		}
		sides[i] = asProject(n)
	}
	if err := b.unifySides(op, sides); err != nil {
		return nil, err
	}
	names, width := sides[0].Names, len(sides[0].Exprs)
	if op.Keyword != "UNION" {
		for i, side := range sides {
			side.Exprs, side.Names = append(side.Exprs, expr.Bool(i == 0)), append(slices.Clip(side.Names), "is_left")
		}
	}
	n := union(withoutIdentity(sides[0]), withoutIdentity(sides[1]))
	if op.Keyword == "UNION" && op.All {
		return n, nil
	}
	refs := n.Shape().references()
	s := &selection{scope: b.scopeOf(n, ""), input: n, pos: op.Pos, keys: refs[:width], exprs: refs[:width:width], names: names}
	if op.Keyword == "UNION" {
		return s.finish()
	}
	return s.compareSides(op, refs[width])
}

// operand binds one side. A long chain of them is not a deep nest of queries.
func (b *binder) operand(body sql.QueryBody) (Node, error) {
	if op, ok := body.(*sql.SetOperation); ok {
		return b.setOperation(op)
	}
	return b.queryInto(&sql.Query{Pos: body.Position(), Body: body}, untyped)
}

// asProject returns n as a projection whose slices are its own.
func asProject(n Node) *Project {
	if p, ok := n.(*Project); ok {
		return &Project{Input: p.Input, Exprs: slices.Clone(p.Exprs), Names: p.Names}
	}
	shape := n.Shape()
	return &Project{Input: n, Exprs: shape.references(), Names: shape.Names()}
}

// withoutIdentity returns the union under p, if p changes nothing of it.
func withoutIdentity(p *Project) Node {
	if _, ok := p.Input.(*Union); ok && dropIdentity(p) != nil && slices.Equal(p.Names, p.Input.Shape().Names()) {
		return p.Input
	}
	return p
}

// unifySides casts the columns of both sides to common types.
func (b *binder) unifySides(op *sql.SetOperation, sides [2]*Project) error {
	if len(sides[0].Exprs) != len(sides[1].Exprs) {
		return sql.Errorf(sql.SyntaxError, "each %s query must have the same number of columns", op.Keyword).At(op.Right.Position())
	}
	if len(sides[0].Exprs) == 0 {
		return sql.Unsupported(op.Pos, op.Keyword+" of empty select lists")
	}
	places := []sql.Expr{&sql.Literal{Pos: op.Left.Position()}, &sql.Literal{Pos: op.Right.Position()}}
	for c := range sides[0].Exprs {
		unified, err := b.newScope().unify([]*expr.Expr{sides[0].Exprs[c], sides[1].Exprs[c]}, places, op.Keyword)
		if err != nil {
			return err
		}
		sides[0].Exprs[c], sides[1].Exprs[c] = unified[0], unified[1]
	}
	return nil
}

// compareSides finishes an INTERSECT or EXCEPT by counting each row on both sides.
func (s *selection) compareSides(op *sql.SetOperation, isLeft *expr.Expr) (Node, error) {
	width := len(s.exprs)
	for _, side := range []*expr.Expr{isLeft, builtIn("not", isLeft)} {
		count := CallOf("count")
		count.Filter = side
		s.exprs = append(s.exprs, expr.Column(len(s.columns)+addCall(s.calls, count), count.Func.Result))
	}
	s.names = append(slices.Clip(s.names), "on_left", "on_right")
	n, err := s.finish()
	if err != nil {
		return nil, err
	}
	counts, none := n.Shape().references()[width:], bigint(0)
	switch {
	case op.Keyword == "INTERSECT" && op.All:
		n = &Repeat{n, builtIn("least", counts...)}
	case op.Keyword == "INTERSECT":
		n = &Filter{n, builtIn(">", builtIn("least", counts...), none)}
	case op.All:
		n = &Repeat{n, builtIn("greatest", builtIn("-", counts...), none)}
	default:
		n = &Filter{n, builtIn("=", counts[1], none)}
	}
	return firstColumns(n, width), nil
}

// firstColumns returns n with only its first columns.
func firstColumns(n Node, width int) Node {
	shape := n.Shape()
	if len(shape.Columns) == width {
		return n
	}
	return &Project{Input: n, Exprs: shape.references()[:width], Names: shape.Names()[:width]}
}

// builtIn applies a function to arguments that need no cast.
func builtIn(name string, args ...*expr.Expr) *expr.Expr {
	f, err := function.Resolve(name, mapped(args, func(e *expr.Expr) function.Arg { return function.Arg{Type: e.Type} }), function.Env{Zone: time.UTC})
	if err != nil {
		panic(err)
	}
	return expr.Call(f, args...)
}

func bigint(x int64) *expr.Expr { return expr.Constant(vector.Of(sql.BigInt.Type(), []int64{x}, nil)) }
