package planner

import (
	"strconv"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// numberedParams is the table whose column n is $n.
const numberedParams = "$"

// param binds $n.
func (s *scope) param(p *sql.Param) (*expr.Expr, error) {
	f := s.inlining.Function
	switch {
	case f != nil && p.Number >= 1 && p.Number <= len(f.Types):
		return s.bind(&sql.ColumnRef{Pos: p.Pos, Parts: []string{numberedParams, strconv.Itoa(p.Number)}})
	case f == nil && p.Number >= 1 && p.Number <= len(s.open):
		return s.identified(s.open[p.Number-1])
	case f == nil && p.Number >= 1 && p.Number <= len(s.Params):
		return s.identified(expr.Constant(s.Params[p.Number-1]))
	}
	return nil, sql.Errorf(sql.UndefinedParameter, "there is no parameter $%d", p.Number)
}

// identified looks up the objects that a parameter of a type such as regclass names.
func (s *scope) identified(param *expr.Expr) (*expr.Expr, error) {
	f, err := function.Identify(param.Type, s.env())
	if f == nil {
		return param, err
	}
	return s.fold(expr.Call(f, param))
}

// InferParams calls bind for the sake of types alone, and returns those of the parameters. One
// that is unknown takes the type that a quoted literal would in its first place, or else text.
//
// Bind is called again once all are known. Its plans have stand-ins for values, and must not be run.
func (c *Context) InferParams(types []sql.Type, bind func() error) ([]sql.Type, error) {
	defer func(values []*vector.Vector) { c.inference, c.Params = nil, values }(c.Params)
	c.inference, c.Params = &inference{untyped: map[*vector.Vector]int{}}, mapped(types, standIn)
	for i, v := range c.Params {
		if v.Type.Kind == sql.Unknown {
			c.inference.untyped[v] = i
		}
	}
	if len(c.inference.untyped) > 0 {
		if err := bind(); err != nil {
			return nil, err
		}
	}
	for i, v := range c.Params {
		c.Params[i] = standIn(v.Type.Map(paramType))
	}
	return mapped(c.Params, func(v *vector.Vector) sql.Type { return v.Type }), bind()
}

// inference is the state of InferParams.
type inference struct {
	// untyped has the index of each parameter that had no type, by its stand-in.
	untyped map[*vector.Vector]int
}

// isDry reports whether only types are wanted, so that no value may cause an error.
func (c *Context) isDry() bool { return c.inference != nil }

// evaluate computes an expression that reads no column, unless only types are wanted.
func (c *Context) evaluate(e *expr.Expr) (*vector.Vector, error) {
	if c.isDry() && e.Op != expr.OpConstant {
		return standIn(e.Type), nil
	}
	if e.Any(acts) {
		return nil, sql.Unsupported(0, "a function with effects in place of a constant")
	}
	return expr.Evaluate(e, c.Now)
}

// untypedParam returns the index of the parameter that e is, if that is waiting for a type.
func (c *Context) untypedParam(e *expr.Expr) (int, bool) {
	if c.inference == nil || e.Op != expr.OpConstant {
		return 0, false
	}
	i, ok := c.inference.untyped[e.Value]
	return i, ok
}

// inferParam notes that a parameter is used as a type, and returns it as that.
func (c *Context) inferParam(i int, t sql.Type) *expr.Expr {
	if c.Params[i].Type.Kind == sql.Unknown {
		c.Params[i] = standIn(t.Map(paramType))
	}
	return expr.Constant(standIn(t))
}

func paramType(t sql.Type) sql.Type {
	if t.Kind == sql.Unknown {
		return sql.Text.Type()
	}
	return unmodified(t)
}

// standIn returns a value that no clause refuses for being NULL, where some would.
func standIn(t sql.Type) *vector.Vector {
	switch {
	case t.Kind.IsInteger():
		return vector.Of(t, []int64{1}, nil)
	case t.Kind == sql.Interval:
		return vector.Of(t, []value.Interval{{Micros: value.Second}}, nil)
	case t.Kind.IsFloat():
		return vector.Of(t, []float64{1}, nil)
	case t.Kind == sql.Numeric:
		return vector.Of(t, []value.Decimal{{}}, nil)
	}
	return vector.Nulls(t, 1)
}
