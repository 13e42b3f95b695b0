package planner

import (
	"math"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// maxExprSize bounds an expression once BETWEEN, CASE and IN have repeated their
// operands, which nested they do exponentially.
const maxExprSize = 100_000

// expr binds an expression. A quoted literal or NULL is left of unknown type.
func (s *scope) expr(e sql.Expr) (*expr.Expr, error) {
	bound, err := s.bind(e)
	if err != nil {
		return nil, sql.ErrorAt(err, e.Position())
	}
	if bound.Size() > maxExprSize {
		return nil, sql.Errorf(sql.StatementTooComplex, "expression is too complex").At(e.Position())
	}
	if err := bound.Type.CheckSize(); err != nil && !s.Rebuilding {
		return nil, sql.ErrorAt(err, e.Position())
	}
	return bound, nil
}

func (s *scope) exprs(list []sql.Expr) ([]*expr.Expr, error) {
	bound := make([]*expr.Expr, len(list))
	for i, e := range list {
		var err error
		if bound[i], err = s.expr(e); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

// value binds an expression that nothing gives a type.
func (s *scope) value(e sql.Expr) (*expr.Expr, error) {
	bound, err := s.expr(e)
	if err != nil {
		return nil, err
	}
	return s.typed(bound, sql.Text.Type(), e.Position())
}

func (s *scope) condition(e sql.Expr, construct string) (*expr.Expr, error) {
	bound, err := s.expr(e)
	if err != nil {
		return nil, err
	}
	return s.require(bound, sql.Boolean.Type(), function.Implicit, construct, e.Position())
}

func (s *scope) bind(e sql.Expr) (*expr.Expr, error) {
	if s.intercept != nil {
		if bound, err := s.intercept(s, e); bound != nil || err != nil {
			return bound, err
		}
	}
	if bound, err := s.rowComparison(e); bound != nil || err != nil {
		return bound, err
	}
	switch e := e.(type) {
	case *sql.Literal:
		return literal(e)
	case *sql.Param:
		return s.param(e)
	case *sql.ColumnRef:
		return s.column(e)
	case *sql.Operator:
		return s.operator(e)
	case *sql.Call:
		return s.call(e)
	case *sql.Cast:
		if err := e.Type.CheckStorable(e.Pos); err != nil && s.continuous {
			return nil, err
		}
		operand, err := s.expr(castOperand(e))
		if err != nil {
			return nil, err
		}
		return s.cast(operand, e.Type, function.Explicit, e.Operand.Position())
	case *sql.Logical:
		return s.logical(e)
	case *sql.Not:
		operand, err := s.condition(e.Operand, "NOT")
		if err != nil {
			return nil, err
		}
		return s.apply("not", operand)
	case *sql.Is:
		return s.is(e)
	case *sql.IsDistinct:
		return s.applyTo("is distinct from", e.Left, e.Right)
	case *sql.Between:
		return s.between(e)
	case *sql.In:
		return s.inList(e)
	case *sql.Case:
		return s.caseOf(e)
	case *sql.Subquery:
		return s.subquery(e)
	case *sql.Quantified:
		if q, ok := e.Right.(*sql.Subquery); ok && q.Kind == sql.RowsSubquery {
			return s.subquery(e)
		}
		return s.nested(e)
	case *sql.Array, *sql.Subscript, *sql.Row, *sql.Field, *sql.Star:
		return s.nested(e)
	}
	return nil, refuse(e)
}

// refuse explains why an expression cannot be bound.
func refuse(e sql.Expr) error {
	switch e := e.(type) {
	case *sql.Default:
		return sql.Errorf(sql.SyntaxError, "DEFAULT is not allowed in this context")
	case *sql.NamedArg:
		return sql.Unsupported(e.Pos, "a named argument of this function")
	case *sql.GroupingSets:
		return sql.Unsupported(e.Pos, e.Keyword)
	}
	return sql.Errorf(sql.SyntaxError, "* is not allowed in this context")
}

func literal(l *sql.Literal) (*expr.Expr, error) {
	switch l.Kind {
	case sql.NullLiteral:
		return expr.Null(sql.Type{}), nil
	case sql.BooleanLiteral:
		return expr.Bool(l.Text == "true"), nil
	case sql.StringLiteral:
		text := vector.MakeBytes(1, len(l.Text))
		text.Append([]byte(l.Text))
		return expr.Constant(vector.OfBytes(sql.Type{}, text, nil)), nil
	}
	if n, err := strconv.ParseInt(l.Text, 10, 64); err == nil {
		kind := sql.BigInt
		if n >= math.MinInt32 && n <= math.MaxInt32 {
			kind = sql.Int
		}
		return expr.Constant(vector.Of(kind.Type(), []int64{n}, nil)), nil
	}
	d, t, err := value.ParseDecimalLiteral(l.Text)
	if err == nil {
		return expr.Constant(vector.Of(t, []value.Decimal{d}, nil)), nil
	}
	// A number such as 1e300 has too many digits for NUMERIC.
	if x, floatErr := value.ParseFloat([]byte(l.Text), sql.Double); floatErr == nil && strings.ContainsAny(l.Text, "eE") {
		return expr.Constant(vector.Of(sql.Double.Type(), []float64{x}, nil)), nil
	}
	return nil, err
}

func (s *scope) operator(o *sql.Operator) (*expr.Expr, error) {
	if o.Left == nil {
		return s.applyTo(o.Symbol, o.Right)
	}
	name, negated := operatorName(o.Symbol)
	e, err := s.applyTo(name, o.Left, o.Right)
	if err != nil || !negated {
		return e, err
	}
	return s.apply("not", e)
}

// operatorName returns the function behind a symbol, and whether that negates it.
func operatorName(symbol string) (name string, negated bool) {
	positive, negated := strings.CutPrefix(symbol, "!")
	if name, isLike := map[string]string{"~~": "like", "~~*": "ilike"}[positive]; isLike {
		return name, negated
	}
	return symbol, false
}

func (s *scope) is(e *sql.Is) (*expr.Expr, error) {
	name := map[sql.Test]string{sql.IsTrue: "is true", sql.IsFalse: "is false", sql.IsUnknown: "is null"}[e.Test]
	operand, err := s.condition(e.Operand, "IS")
	if err != nil {
		return nil, err
	}
	return s.apply(name, operand)
}
