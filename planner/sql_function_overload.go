package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/sql"
)

// splitNames returns the values of arguments, and their names, which are empty for those
// that go by position.
func splitNames(args []sql.Expr) (values []sql.Expr, names []string, _ error) {
	for i, arg := range args {
		named, isNamed := arg.(*sql.NamedArg)
		switch {
		case isNamed && slices.Contains(names, named.Name):
			return nil, nil, sql.Errorf(sql.SyntaxError, "argument name %q used more than once", named.Name).At(named.Pos)
		case isNamed:
			values, names = append(values, named.Value), append(names, named.Name)
		case i > 0 && names[i-1] != "":
			return nil, nil, sql.Errorf(sql.SyntaxError, "positional argument cannot follow named argument").At(arg.Position())
		default:
			values, names = append(values, arg), append(names, "")
		}
	}
	return values, names, nil
}

// match returns the parameter that each argument is for, or nil if they do not suit f.
func (f *Function) match(names []string) []int {
	params, places := f.create.Params, []int{}
	for place, name := range names {
		if name != "" {
			place = paramNamed(params, name)
		}
		if place < 0 || place >= len(params) || slices.Contains(places, place) {
			return nil
		}
		places = append(places, place)
	}
	for place, p := range params {
		if p.Default == nil && !slices.Contains(places, place) {
			return nil
		}
	}
	return places
}

func (s *scope) chooseOverload(c *sql.Call, overloads []*Function, args []*expr.Expr, written []sql.Expr, names []string) (*Function, error) {
	types := mapped(args, func(e *expr.Expr) sql.Type { return unmodified(e.Type) })
	best := s.bestOverloads(overloads, args, types, names)
	if len(best) == 0 && s.inlining.Function == nil {
		// A program's number has whatever type its language gave it, so it may take another.
		open := slices.Clone(types)
		for i, e := range written {
			if _, isParam := e.(*sql.Param); isParam && types[i].Kind.IsNumber() {
				open[i] = sql.Type{}
			}
		}
		best = s.bestOverloads(overloads, args, open, names)
	}
	if len(best) == 1 {
		return best[0], nil
	}
	err := undefinedFunction(c, args)
	if len(best) > 1 {
		err = sql.Errorf(sql.AmbiguousFunction, "function %s is not unique", Signature(c.Name, types))
	}
	return nil, err.WithHint("There is %s. You might need to add explicit type casts.", list(mapped(overloads, (*Function).Signature)))
}

// bestOverloads returns those that suit some arguments best, which count as of the given types.
func (s *scope) bestOverloads(overloads []*Function, args []*expr.Expr, types []sql.Type, names []string) []*Function {
	var (
		fitting    []*Function
		candidates [][]sql.Type
	)
	for _, f := range overloads {
		places := f.match(names)
		params, fits := mapped(places, func(place int) sql.Type { return f.Types[place] }), places != nil
		for i, t := range params {
			fits = fits && (s.canCast(args[i], t, function.Implicit) || types[i].Kind == sql.Unknown && t.Kind.IsNumber())
		}
		if fits {
			fitting, candidates = append(fitting, f), append(candidates, params)
		}
	}
	best := function.Choose(candidates, types)
	// Arrays are all of one kind, so only this tells them apart.
	if exact := slices.DeleteFunc(slices.Clone(best), func(i int) bool { return !slices.Equal(candidates[i], types) }); len(exact) > 0 {
		best = exact
	}
	return mapped(best, func(i int) *Function { return fitting[i] })
}
