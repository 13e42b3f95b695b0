package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// Functions implements planner.FunctionCatalog.
func (c *catalog) Functions(name string) (overloads []*planner.Function) {
	for _, o := range c.functionsNamed(name) {
		overloads = append(overloads, o.function)
	}
	return overloads
}

func (c *catalog) functionsNamed(name string) (overloads []*object) {
	for _, o := range c.objects {
		if o.function != nil && o.Name == name {
			overloads = append(overloads, o)
		}
	}
	return overloads
}

// functionsLike returns the function of a signature, or all of a name that comes without one.
func (c *catalog) functionsLike(s sql.FunctionSignature) ([]*object, error) {
	return slices.DeleteFunc(c.functionsNamed(s.Name.Name), func(o *object) bool {
		return s.Params != nil && !slices.Equal(o.function.Types, planner.ParamTypes(s.Params))
	}), checkUserSchema(s.Name)
}

func (c *catalog) undefinedFunction(s sql.FunctionSignature) *sql.Error {
	name := s.Name.Name
	if s.Params != nil {
		name = planner.Signature(name, planner.ParamTypes(s.Params))
	}
	var names []string
	for _, o := range c.ofKind(sql.FunctionObject) {
		names = append(names, o.function.Signature())
	}
	return sql.Errorf(sql.UndefinedFunction, "function %s does not exist", name).At(s.Name.Pos).Suggest(name, names)
}

// used returns the functions and relations that the statement has bound.
func (st *statement) used() []*object {
	return slices.DeleteFunc(slices.Clone(st.catalog.objects), func(o *object) bool {
		return !slices.Contains(st.Called, o.function) && !slices.Contains(st.Named, o.Relation)
	})
}

func (st *statement) createFunction(ctx context.Context, create *sql.CreateFunction) error {
	same, err := st.catalog.functionsLike(sql.FunctionSignature{Name: create.Name, Params: create.Params})
	switch {
	case err != nil:
		return err
	case st.IsBuiltIn(create.Name.Name):
		return sql.Errorf(sql.DuplicateFunction, "function %q is built in", create.Name.Name).At(create.Name.Pos).WithHint("Choose another name.")
	case len(same) == 0:
		return st.add(ctx, create, nil)
	case !create.OrReplace:
		return sql.Errorf(sql.DuplicateFunction, "%s already exists", same[0]).At(create.Name.Pos)
	}
	old := same[0]
	switch users := st.catalog.dependants(old); {
	case len(users) > 0 && old.text == st.text:
		return nil // as when a script is run again
	case len(users) > 0:
		return sql.Errorf(sql.DependentObjectsStillExist, "cannot replace %s because other objects depend on it", old).
			At(create.Name.Pos).WithDetail("%s", describeDependants(users, old)).WithHint("Drop them first, or choose another name.")
	}
	st.catalog = st.catalog.without(old)
	st.Catalog = st.catalog
	return st.add(ctx, create, old)
}

func (st *statement) buildFunction(o *object, create *sql.CreateFunction) error {
	f, err := st.DefineFunction(create)
	if err != nil {
		return err
	}
	o.Relation, o.function = &planner.Relation{Name: f.Name, Kind: sql.FunctionObject}, f
	for _, r := range f.Reads {
		if read := st.catalog.objectOf(r); read != nil {
			o.uses = append(o.uses, read)
		}
	}
	return nil
}

func (st *statement) dropFunctions(ctx context.Context, d *sql.DropFunction) error {
	var named []*object
	for _, s := range d.Functions {
		found, err := st.catalog.functionsLike(s)
		switch {
		case err != nil:
			return err
		case len(found) > 1:
			return sql.Errorf(sql.AmbiguousFunction, "function name %q is not unique", s.Name.Name).At(s.Name.Pos).
				WithHint("Give the types of its parameters.")
		case len(found) == 0 && !d.IfExists:
			return st.catalog.undefinedFunction(s)
		case len(found) == 0:
			st.notice("%s, skipping", st.catalog.undefinedFunction(s).Message)
		}
		named = append(named, found...)
	}
	// PostgreSQL would take away only a default or a column, and never the rows.
	for _, user := range st.catalog.dependants(named...) {
		if user.definition != nil {
			return sql.Errorf(sql.DependentObjectsStillExist, "cannot drop a function that a column of %s depends on", user).
				At(d.Pos).WithHint("Drop the %s first.", user.Kind)
		}
	}
	return st.dropAll(ctx, named, d.Cascade, d.Pos)
}

func (st *statement) showFunctions() *Result {
	var rows [][]any
	for _, o := range st.catalog.ofKind(sql.FunctionObject) {
		types := strings.TrimPrefix(o.function.Signature(), o.Name)
		rows = append(rows, []any{o.Name, types[1 : len(types)-1], o.function.Result().String()})
	}
	return textTable([]string{"name", "parameters", "result"}, rows)
}
