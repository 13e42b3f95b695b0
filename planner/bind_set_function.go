package planner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// setCall is the placeholder for a function that returns rows in a select list.
type setCall struct{ f *function.Scalar }

// Equal implements expr.Placeholder.
func (c setCall) Equal(other expr.Placeholder) bool {
	o, ok := other.(setCall)
	return ok && c.f.Name == o.f.Name
}

// setFunction binds a call of a function that returns rows, or else returns nil.
func (s *scope) setFunction(c *sql.Call) (*expr.Expr, error) {
	switch {
	case !function.ReturnsRows(c.Name):
		return nil, nil
	case c.Star || c.Distinct || c.Filter != nil || len(c.OrderBy) > 0:
		return nil, sql.Errorf(sql.WrongObjectType, "%s is not an aggregate function", c.Name)
	case s.clause != "" && s.clause != "GROUP BY":
		return nil, misplacedSet(s.clause)
	case s.guarded:
		return nil, misplacedSet("CASE, COALESCE, AND or OR")
	}
	call, err := s.tableCall(c.Name, c.Args)
	if err != nil {
		return nil, err
	}
	return expr.Hold(setCall{call.Func}, call.Func.Result, call.Args...), nil
}

func misplacedSet(place string) *sql.Error {
	return sql.Errorf(sql.FeatureNotSupported, "set-returning functions are not allowed in %s", place).
		WithHint("Move the function into FROM.")
}

func (s *scope) tableCall(name string, written []sql.Expr) (TableCall, error) {
	args, err := s.exprs(written)
	if err != nil {
		return TableCall{}, err
	}
	f, err := function.Resolve(name, mapped(args, (*expr.Expr).Arg), s.env())
	if err != nil {
		return TableCall{}, err
	}
	for i, arg := range args {
		if args[i], err = s.cast(arg, f.Params[i], function.Assignment, written[i].Position()); err != nil {
			return TableCall{}, err
		}
	}
	return newTableCall(f, args), nil
}

func newTableCall(f *function.Scalar, args []*expr.Expr) TableCall {
	return TableCall{Func: f, Args: slices.Clone(args), Columns: []Column{{Name: f.Name, Type: f.Result}}}
}

// withSets computes the select list's calls of functions that return rows. Those that
// are nested equally deep run side by side.
func (s *selection) withSets(n Node, exprs []*expr.Expr) (Node, []*expr.Expr, error) {
	if s.having != nil && expr.Holds[setCall](s.having) {
		return nil, nil, misplacedSet("HAVING").At(s.pos)
	}
	for slices.ContainsFunc(exprs, expr.Holds[setCall]) {
		u, width := &Unnest{Input: n, Once: !s.continuous}, len(n.Shape().Columns)
		exprs, _ = expr.Fill(exprs, func(c setCall, held *expr.Expr) (*expr.Expr, error) {
			isOfThisLevel := func(column int) bool { return column >= width }
			if held.Reads(isOfThisLevel) || slices.ContainsFunc(held.Args, expr.Holds[setCall]) {
				return held, nil
			}
			u.Calls = append(u.Calls, newTableCall(c.f, held.Args))
			return expr.Column(width+len(u.Calls)-1, held.Type), nil
		})
		for _, call := range u.Calls {
			if err := s.checkRepeatable(n, s.pos, call.Args...); err != nil {
				return nil, nil, err
			}
		}
		n = u
	}
	return n, exprs, nil
}

// tableFunction binds a call in FROM.
func (b *binder) tableFunction(call *sql.TableFunction) (Node, *scope, error) {
	if _, ok := windowFunctions[call.Name]; ok {
		n, s, err := b.window(call)
		if err != nil {
			return nil, nil, err
		}
		return aliased(n, s, call.Alias)
	}
	if len(call.PartitionBy) > 0 {
		return nil, nil, sql.Errorf(sql.SyntaxError, "%s takes no PARTITION BY", call.Name).At(call.Pos)
	}
	bind := b.unnest
	if !function.ReturnsRows(call.Name) || len(b.overloadsOf(call.Name)) > 0 || b.Library[call.Name] != nil {
		bind = b.scalarInFrom
	}
	n, err := bind(b.newScope().in("the arguments of a function in FROM"), call)
	if err != nil {
		return nil, nil, sql.ErrorAt(err, call.Pos)
	}
	s := b.scopeOf(n, call.Name)
	if u, ok := n.(*Unnest); len(s.columns) == 1 && (!ok || !u.Calls[0].Spread) {
		s.columns[0].isWhole = true
	}
	if n, err = b.withArgumentSubqueries(n); err != nil {
		return nil, nil, err
	}
	return aliased(n, s, call.Alias)
}

// withArgumentSubqueries computes the subqueries of a function in FROM, in the row that it
// stands on.
func (b *binder) withArgumentSubqueries(n Node) (Node, error) {
	places, width := n.exprs(), len(n.Shape().Columns)
	args := mapped(places, func(e **expr.Expr) *expr.Expr { return *e })
	if !slices.ContainsFunc(args, expr.Holds[*subquery]) {
		return n, nil
	}
	row, args, err := b.withSubqueries(oneRow(), args)
	if err != nil {
		return nil, err
	}
	if err := b.checkRepeatable(row, 0, args...); err != nil {
		return nil, err
	}
	*n.inputs()[0] = row
	for i, place := range places {
		*place = args[i]
	}
	all := sequence(len(n.Shape().Columns))
	return picked(n, all[len(all)-width:]), nil
}

func (b *binder) unnest(s *scope, call *sql.TableFunction) (Node, error) {
	argumentLists := [][]sql.Expr{call.Args}
	if call.Name == "unnest" && len(call.Args) > 1 {
		argumentLists = slices.Collect(slices.Chunk(call.Args, 1))
	}
	u := &Unnest{Input: oneRow(), Ordinality: call.Ordinality, Once: !b.continuous}
	for _, args := range argumentLists {
		c, err := s.tableCall(call.Name, args)
		if err != nil {
			return nil, err
		}
		switch t := c.Func.Result; {
		case t.Kind == sql.StructKind:
			c.Spread, c.Columns = true, mapped(t.Fields(), func(f sql.StructField) Column { return Column{Name: f.Name, Type: f.Type} })
		case strings.Contains(call.Name, "_array_elements"):
			c.Columns[0].Name = "value"
		case len(argumentLists) == 1:
			c.Columns[0].Name = cmp.Or(call.Alias.Name, call.Name)
		}
		u.Calls = append(u.Calls, c)
	}
	return u, nil
}

// scalarInFrom binds any other function, which gives one row.
func (*binder) scalarInFrom(s *scope, call *sql.TableFunction) (Node, error) {
	e, err := s.value(&sql.Call{Pos: call.Pos, Name: call.Name, Args: call.Args})
	if err != nil {
		if !function.Exists(call.Name) && sql.AsError(err, sql.DataException).Code == sql.UndefinedFunction {
			err = sql.Errorf(sql.UndefinedFunction, "table function %s does not exist", call.Name).
				Suggest(call.Name, append(slices.Sorted(maps.Keys(windowFunctions)), function.TableNames()...))
		}
		return nil, err
	}
	p := &Project{Input: oneRow(), Exprs: []*expr.Expr{e}, Names: []string{cmp.Or(call.Alias.Name, call.Name)}}
	if call.Ordinality {
		p.Exprs, p.Names = append(p.Exprs, expr.Constant(vector.Of(sql.BigInt.Type(), []int64{1}, nil))), append(p.Names, "ordinality")
	}
	return p, nil
}
