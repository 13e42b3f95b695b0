package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// Functions implements planner.FunctionCatalog. The name may start with a schema and a dot.
func (st *statement) Functions(name string) (overloads []*planner.Function) {
	written := sql.Name{Name: name}
	if schema, local, ok := strings.Cut(name, "."); ok && st.catalog.checkSchema(schema, 0) == nil {
		written = sql.Name{Schema: schema, Name: local}
	}
	for _, o := range st.functionsNamed(st.catalog, written) {
		overloads = append(overloads, o.function)
	}
	return overloads
}

// functionsNamed returns the overloads of a name in a catalog, but for those that one in an
// earlier schema hides.
func (st *statement) functionsNamed(c *catalog, name sql.Name) (overloads []*object) {
	all := slices.DeleteFunc(slices.Clone(c.objects), func(o *object) bool { return o.function == nil || o.LocalName() != name.Name })
	if len(all) == 0 {
		return nil
	}
	for _, schema := range st.schemasFor(name) {
		for _, o := range all {
			hides := func(other *object) bool { return slices.Equal(other.function.Types, o.function.Types) }
			if o.schemaName() == schema && !slices.ContainsFunc(overloads, hides) {
				overloads = append(overloads, o)
			}
		}
	}
	return overloads
}

// functionsLike returns the function of a signature, or all of a name that comes without one.
func (st *statement) functionsLike(s sql.FunctionSignature) ([]*object, error) {
	if isSystemSchema(s.Name.Schema) {
		return nil, readOnlySchema(s.Name.Schema, s.Name.Pos)
	}
	return slices.DeleteFunc(st.functionsNamed(st.catalog, s.Name), func(o *object) bool {
		return s.Params != nil && !slices.Equal(o.function.Types, planner.ParamTypes(s.Params))
	}), st.catalog.checkSchema(s.Name.Schema, s.Name.Pos)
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
	name, err := st.qualified(create.Name)
	if err != nil {
		return err
	}
	same, err := st.functionsLike(sql.FunctionSignature{Name: name, Params: create.Params})
	switch {
	case err != nil:
		return err
	case st.IsReserved(create.Name.Name):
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
	return st.add(ctx, create, old)
}

func (st *statement) buildFunction(o *object, create *sql.CreateFunction) error {
	f, err := st.DefineFunction(create)
	if err != nil {
		return err
	}
	o.Relation, o.function = st.newRelation(o, create.Name, sql.FunctionObject, planner.Shape{}), f
	f.Name = o.Name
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
		found, err := st.functionsLike(s)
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
