package planner

import (
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/sql"
)

// libraryFunction binds a call of a scalar function of the Library. It returns nil for
// any other.
func (s *scope) libraryFunction(c *sql.Call) (*expr.Expr, error) {
	if s.Library[c.Name] == nil || s.Library.HasAggregate(c.Name) {
		return nil, nil
	}
	if c.Star || c.Distinct || c.Filter != nil || len(c.OrderBy) > 0 {
		return nil, sql.Errorf(sql.WrongObjectType, "%s is not an aggregate function", c.Name)
	}
	args, err := s.exprs(c.Args)
	if err != nil {
		return nil, err
	}
	f, err := s.Library.Resolve(c.Name, mapped(args, (*expr.Expr).Arg))
	if err != nil {
		return nil, err
	}
	for i, t := range f.Params {
		if args[i], err = s.cast(args[i], t, function.Implicit, c.Args[i].Position()); err != nil {
			return nil, err
		}
	}
	return s.fold(expr.Call(f.Scalar, args...))
}
