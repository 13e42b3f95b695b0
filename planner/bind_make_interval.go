package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

var intervalParts = []string{"years", "months", "weeks", "days", "hours", "mins", "secs"}

// makeInterval binds the one built-in function whose arguments are mostly given by name.
// Those that are left out are zero.
func (s *scope) makeInterval(c *sql.Call) (*expr.Expr, error) {
	first := slices.IndexFunc(c.Args, func(e sql.Expr) bool {
		_, named := e.(*sql.NamedArg)
		return named
	})
	if first < 0 {
		return s.applyTo(c.Name, c.Args...)
	}
	args := make([]sql.Expr, max(first, len(intervalParts)))
	copy(args, c.Args[:first])
	for _, arg := range c.Args[first:] {
		named, ok := arg.(*sql.NamedArg)
		if !ok {
			return nil, sql.Errorf(sql.SyntaxError, "positional argument cannot follow named argument").At(arg.Position())
		}
		at := slices.Index(intervalParts, named.Name)
		switch {
		case at < 0:
			return nil, sql.Errorf(sql.UndefinedFunction, "function %s has no parameter %q", c.Name, named.Name).
				At(named.Pos).Suggest(named.Name, intervalParts)
		case args[at] != nil:
			return nil, sql.Errorf(sql.SyntaxError, "argument name %q used more than once", named.Name).At(named.Pos)
		}
		args[at] = named.Value
	}
	for i, arg := range args {
		if arg == nil {
			args[i] = &sql.Literal{Pos: c.Pos, Kind: sql.NumberLiteral, Text: "0"}
		}
	}
	return s.applyTo(c.Name, args...)
}
