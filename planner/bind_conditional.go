package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

func (s *scope) logical(l *sql.Logical) (*expr.Expr, error) {
	op, keyword := expr.OpAnd, "AND"
	if l.Or {
		op, keyword = expr.OpOr, "OR"
	}
	operands := make([]*expr.Expr, len(l.Operands))
	for i, operand := range l.Operands {
		var err error
		if operands[i], err = s.guardAfter(i).condition(operand, keyword); err != nil {
			return nil, err
		}
	}
	return s.junction(op, operands...)
}

// guardAfter returns the scope of operand i, of which only the first is sure to be
// computed.
func (s *scope) guardAfter(i int) *scope {
	if i == 0 {
		return s
	}
	return s.guard()
}

// junction returns an AND or an OR without the constants that decide nothing.
func (s *scope) junction(op expr.Op, operands ...*expr.Expr) (*expr.Expr, error) {
	neutral := expr.Bool(op == expr.OpAnd)
	operands = slices.DeleteFunc(operands, neutral.Equal)
	switch len(operands) {
	case 0:
		return neutral, nil
	case 1:
		return operands[0], nil
	}
	return s.fold(expr.Conditional(op, operands...))
}

func (s *scope) between(b *sql.Between) (*expr.Expr, error) {
	args, err := s.exprs([]sql.Expr{b.Operand, b.Low, b.High})
	if err != nil {
		return nil, err
	}
	within := func(low, high *expr.Expr) (*expr.Expr, error) {
		above, err := s.apply(">=", args[0], low)
		if err != nil {
			return nil, err
		}
		below, err := s.apply("<=", args[0], high)
		if err != nil {
			return nil, err
		}
		return s.junction(expr.OpAnd, above, below)
	}
	forward, err := within(args[1], args[2])
	if err != nil || !b.Symmetric {
		return forward, err
	}
	backward, err := within(args[2], args[1])
	if err != nil {
		return nil, err
	}
	return s.junction(expr.OpOr, forward, backward)
}

func (s *scope) inList(in *sql.In) (*expr.Expr, error) {
	operand, err := s.expr(in.Operand)
	if err != nil {
		return nil, err
	}
	equalities := make([]*expr.Expr, len(in.List))
	for i, item := range in.List {
		candidate, err := s.expr(item)
		if err != nil {
			return nil, err
		}
		if equalities[i], err = s.resolve("=", []*expr.Expr{operand, candidate}, []sql.Expr{in.Operand, item}); err != nil {
			return nil, err
		}
	}
	return s.anyEqual(equalities)
}

// anyEqual returns the OR of equalities with one operand. Those with constants become
// one lookup for each way in which they cast it.
func (s *scope) anyEqual(equalities []*expr.Expr) (*expr.Expr, error) {
	type set struct {
		operand *expr.Expr
		values  []*vector.Vector
	}
	var (
		sets  []set
		tests []*expr.Expr
	)
	for _, equal := range equalities {
		if equal.Op != expr.OpCall || equal.Args[1].Op != expr.OpConstant || equal.Args[0].Type != equal.Args[1].Type {
			tests = append(tests, equal)
			continue
		}
		i := slices.IndexFunc(sets, func(s set) bool { return s.operand.Equal(equal.Args[0]) })
		if i < 0 {
			i, sets = len(sets), append(sets, set{operand: equal.Args[0]})
		}
		sets[i].values = append(sets[i].values, equal.Args[1].Value)
	}
	lookups := mapped(sets, func(s set) *expr.Expr { return expr.In(s.operand, vector.Concat(s.values)) })
	return s.junction(expr.OpOr, append(lookups, tests...)...)
}

func (s *scope) caseOf(c *sql.Case) (*expr.Expr, error) {
	conditions, err := s.whens(c)
	if err != nil {
		return nil, err
	}
	written := mapped(c.Whens, func(w sql.When) sql.Expr { return w.Result })
	if written = append(written, c.Else); c.Else == nil {
		written[len(c.Whens)] = &sql.Literal{Pos: c.Whens[len(c.Whens)-1].Result.Position(), Kind: sql.NullLiteral}
	}
	results, err := s.guard().exprs(written)
	if err != nil {
		return nil, err
	}
	if results, err = s.guard().unify(results, written, "CASE"); err != nil {
		return nil, err
	}
	var args []*expr.Expr
	for i, condition := range conditions {
		args = append(args, condition, results[i])
	}
	return s.fold(expr.Conditional(expr.OpCase, append(args, results[len(conditions)])...))
}

func (s *scope) whens(c *sql.Case) (conditions []*expr.Expr, err error) {
	var operand *expr.Expr
	if c.Operand != nil {
		if operand, err = s.value(c.Operand); err != nil {
			return nil, err
		}
	}
	for i, when := range c.Whens {
		var condition *expr.Expr
		if inner := s.guardAfter(i); operand == nil {
			condition, err = inner.condition(when.Condition, "CASE/WHEN")
		} else if condition, err = inner.expr(when.Condition); err == nil {
			condition, err = inner.apply("=", operand, condition)
		}
		if err != nil {
			return nil, sql.ErrorAt(err, when.Condition.Position())
		}
		conditions = append(conditions, condition)
	}
	return conditions, nil
}

func (s *scope) coalesce(c *sql.Call) (*expr.Expr, error) {
	if len(c.Args) == 0 {
		return nil, sql.Errorf(sql.SyntaxError, "COALESCE needs an argument")
	}
	args := make([]*expr.Expr, len(c.Args))
	for i, arg := range c.Args {
		var err error
		if args[i], err = s.guardAfter(i).expr(arg); err != nil {
			return nil, err
		}
	}
	args, err := s.guard().unify(args, c.Args, "COALESCE")
	if err != nil {
		return nil, err
	}
	if len(args) == 1 {
		return args[0], nil
	}
	return s.fold(expr.Conditional(expr.OpCoalesce, args...))
}
