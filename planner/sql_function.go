package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/sql"
)

// Function is one from CREATE FUNCTION. The names in its body mean for ever what they did
// when it was made, so it cannot call itself, however indirectly.
type Function struct {
	Name string
	// Types has that of each parameter. As in PostgreSQL, they have no modifiers.
	Types []sql.Type
	// Reads and Calls are what the names in the body stand for.
	Reads []*Relation
	Calls []*Function

	create *sql.CreateFunction
	// These have the same by the names as they are written, whatever the search path is later.
	relations map[string]*Relation
	functions map[string][]*Function
}

// FunctionCatalog is a Catalog that also has functions.
type FunctionCatalog interface {
	Catalog
	// Functions returns the overloads of a name.
	Functions(name string) []*Function
}

// Signature returns the name with the types of the parameters.
func (f *Function) Signature() string { return Signature(f.Name, f.Types) }

// Signature returns how a function is told from its overloads.
func Signature(name string, types []sql.Type) string {
	return fmt.Sprintf("%s(%s)", name, list(mapped(types, sql.Type.String)))
}

// Result returns the type that the function was declared to return.
func (f *Function) Result() sql.Type { return unmodified(f.create.Returns) }

// ParamTypes returns what Function.Types would be.
func ParamTypes(params []sql.FunctionParam) []sql.Type {
	return mapped(params, func(p sql.FunctionParam) sql.Type { return unmodified(p.Type) })
}

func unmodified(t sql.Type) sql.Type {
	if t.Kind.IsNested() {
		return t
	} else if t.Flavor != sql.Plain {
		return t.Flavor.Type()
	}
	return t.Kind.Type()
}

// DefineFunction binds CREATE FUNCTION, and with it the body, for the sake of its errors.
func (c *Context) DefineFunction(create *sql.CreateFunction) (*Function, error) {
	f := &Function{Name: create.Name.Name, Types: ParamTypes(create.Params), create: create}
	f.relations, f.functions = map[string]*Relation{}, map[string][]*Function{}
	if err := checkParams(create.Params); err != nil {
		return nil, err
	}
	own := *c
	own.Catalog, own.Called, own.Named = recorder{c, f}, nil, nil
	b := &binder{Context: &own}
	args := make([]*expr.Expr, len(f.Types))
	for i, p := range create.Params {
		if args[i] = expr.Column(i, f.Types[i]); p.Default == nil {
			continue
		}
		if _, err := b.defaultArgument(f, i); err != nil {
			return nil, err
		}
	}
	_, err := b.functionBody(f, args, false)
	f.Calls, c.Called = own.Called, append(c.Called, own.Called...)
	return f, err
}

const maxParams = 100

func checkParams(params []sql.FunctionParam) error {
	for i, p := range params {
		switch {
		case i == maxParams:
			return sql.Errorf(sql.ProgramLimitExceeded, "functions cannot have more than %d parameters", maxParams).At(p.Name.Pos)
		case p.Name.Name != "" && paramNamed(params, p.Name.Name) < i:
			return sql.Errorf(sql.InvalidFunctionDefinition, "parameter name %q used more than once", p.Name.Name).At(p.Name.Pos)
		case i > 0 && p.Default == nil && params[i-1].Default != nil:
			return sql.Errorf(sql.InvalidFunctionDefinition, "parameters after one with a default value must also have defaults").At(p.Name.Pos)
		}
	}
	return nil
}

func paramNamed(params []sql.FunctionParam, name string) int {
	return slices.IndexFunc(params, func(p sql.FunctionParam) bool { return p.Name.Name == name })
}

// IsBuiltIn reports whether a name is that of a function that is not written in SQL.
func (c *Context) IsBuiltIn(name string) bool {
	_, isWindow := windowFunctions[name]
	return isWindow || name == "coalesce" || name == "grouping" || slices.Contains(overFunctions, name) ||
		function.Exists(name) || function.ReturnsRows(name) || c.Library[name] != nil || c.namesAggregate(name)
}

// IsReserved reports whether no function from CREATE FUNCTION can have a name.
func (c *Context) IsReserved(name string) bool {
	return c.IsBuiltIn(name) && !function.Yields(name) || c.Library[name] != nil
}

func (c *Context) overloadsOf(name string) []*Function {
	if catalog, ok := c.Catalog.(FunctionCatalog); ok {
		return catalog.Functions(name)
	}
	return nil
}

// recorder is the catalog in which a new function is bound. It notes what that reads.
type recorder struct {
	outer *Context
	f     *Function
}

func (r recorder) Functions(name string) []*Function {
	r.f.functions[name] = r.outer.overloadsOf(name)
	return r.f.functions[name]
}

func (r recorder) Relation(name sql.Name) (*Relation, error) {
	relation, err := r.outer.Catalog.Relation(name)
	if r.f.relations[name.SQL()] = relation; err == nil && !slices.Contains(r.f.Reads, relation) {
		r.f.Reads = append(r.f.Reads, relation)
	}
	return relation, err
}

// recorded is the catalog in which a function is bound from then on.
type recorded struct{ *Function }

func (r recorded) Functions(name string) []*Function {
	return slices.DeleteFunc(slices.Clone(r.functions[name]), func(f *Function) bool { return !slices.Contains(r.Calls, f) })
}

func (r recorded) Relation(name sql.Name) (*Relation, error) {
	if relation := r.relations[name.SQL()]; relation != nil {
		return relation, nil
	}
	return nil, sql.Errorf(sql.InternalError, "function %s has lost relation %q", r.Signature(), name)
}
