package engine

import (
	"slices"

	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// searchPath returns the schemas in search_path that exist, in order.
func (st *statement) searchPath() []string {
	if st.path != nil {
		return st.path
	}
	path := []string{}
	for _, name := range st.settings().Path {
		// A user who is called streamsql does not mean the system tables.
		if name == "$user" && st.catalog.schema(st.User()) != nil {
			name = st.User()
		}
		if (isBuiltInSchema(name) || st.catalog.schema(name) != nil) && !slices.Contains(path, name) {
			path = append(path, name)
		}
	}
	return path
}

// schemasFor returns where to look for a name. The catalog comes last unless the path says
// otherwise, so that a relation that is added to it hides none of the user's.
func (st *statement) schemasFor(name sql.Name) []string {
	if name.Schema != "" {
		return []string{name.Schema}
	}
	return append(slices.Clip(st.searchPath()), catalogSchema)
}

// relationNamed returns a name with its schema as a relation has them.
func relationNamed(schema, name string, kind sql.ObjectKind) planner.Relation {
	if schema == userSchema {
		return planner.Relation{Name: name, Kind: kind}
	}
	return planner.Relation{Name: schema + "." + name, Schema: schema, Kind: kind}
}

// in returns a user's stream, table, view or sink in a schema, or nil.
func (c *catalog) in(schema, name string) *object {
	if o := c.named(relationNamed(schema, name, sql.AnyObject).Name); o != nil && o.schemaName() == schema {
		return o
	}
	return nil
}

// resolve returns what a name stands for: a user's object, a system table, or neither.
func (st *statement) resolve(name sql.Name) (*object, *planner.Relation) {
	for _, schema := range st.schemasFor(name) {
		if o := st.catalog.in(schema, name.Name); o != nil {
			return o, nil
		}
		if r := systemRelation(schema, name.Name); r != nil {
			return nil, r
		}
	}
	return nil, nil
}

// find returns the user's stream, table, view or sink of a name, or nil.
func (st *statement) find(name sql.Name) *object {
	o, _ := st.resolve(name)
	return o
}

// isMissing reports whether IF EXISTS is to skip a name. A script that is about to make a table
// need not know that the catalog has one of that name.
func (st *statement) isMissing(name sql.Name) bool {
	return st.find(name) == nil && !isSystemSchema(name.Schema)
}

// lookup returns a user's object of the given kind.
func (st *statement) lookup(name sql.Name, kind sql.ObjectKind) (*object, error) {
	switch o, system := st.resolve(name); {
	case system != nil:
		return nil, readOnlySchema(system.Schema, name.Pos)
	case o == nil && isSystemSchema(name.Schema):
		return nil, readOnlySchema(name.Schema, name.Pos)
	case o == nil:
		return nil, st.undefinedRelation(name, kind)
	case kind != sql.AnyObject && o.Kind != kind:
		return nil, sql.Errorf(sql.WrongObjectType, "%q is a %s, not a %s", o.Name, o.Kind, kind).At(name.Pos)
	default:
		return o, nil
	}
}

func (st *statement) undefinedRelation(name sql.Name, kind sql.ObjectKind) error {
	if err := st.catalog.checkSchema(name.Schema, name.Pos); err != nil {
		return err
	}
	err := sql.Errorf(sql.UndefinedTable, "%s %q does not exist", kind, name.String()).At(name.Pos)
	var near []string
	if name.Schema == systemSchema {
		near = systemTableNames()
	}
	schemas := st.schemasFor(name)
	for _, o := range st.catalog.objects {
		switch {
		case !o.Kind.IsRelation():
		case o.LocalName() == name.Name:
			return err.WithHint("There is one of that name in schema %q.", o.schemaName())
		case slices.Contains(schemas, o.schemaName()):
			near = append(near, o.LocalName())
		}
	}
	return err.Suggest(name.Name, near)
}

// describable is lookup, but also finds the system tables.
func (st *statement) describable(name sql.Name, kind sql.ObjectKind) (*object, error) {
	switch o, system := st.resolve(name); {
	case system != nil:
		return &object{Relation: system}, nil
	case o == nil:
		return nil, st.undefinedRelation(name, kind)
	}
	return st.lookup(name, kind)
}

// Relation implements planner.Catalog.
func (st *statement) Relation(name sql.Name) (*planner.Relation, error) {
	o, err := st.describable(name, sql.AnyObject)
	if err != nil {
		return nil, err
	}
	if o.Kind == sql.SinkObject && o.recording == nil {
		return nil, sql.Errorf(sql.WrongObjectType, "%s cannot be read", o).WithHint("Create a view, and feed the sink from that.")
	}
	return o.Relation, nil
}

// OIDOf implements planner.OIDCatalog.
func (st *statement) OIDOf(r *planner.Relation) uint32 {
	if o := st.catalog.objectOf(r); o != nil {
		return o.oid()
	}
	return r.TableOID
}

// qualified returns the name of a new object with its schema, which users must be able to change.
func (st *statement) qualified(name sql.Name) (sql.Name, error) {
	if path := st.searchPath(); name.Schema == "" && len(path) == 0 {
		return name, sql.Errorf(sql.InvalidSchemaName, "no schema has been selected to create in").At(name.Pos).
			WithHint("Set search_path, or write the schema before the name.")
	} else if name.Schema == "" {
		name.Schema = path[0]
	}
	if isSystemSchema(name.Schema) {
		return name, readOnlySchema(name.Schema, name.Pos)
	}
	return name, st.catalog.checkSchema(name.Schema, name.Pos)
}

// newRelation names an object whose name has been claimed, and makes it depend on its schema.
func (st *statement) newRelation(o *object, name sql.Name, kind sql.ObjectKind, shape planner.Shape) *planner.Relation {
	name, _ = st.qualified(name)
	if schema := st.catalog.schema(name.Schema); schema != nil {
		o.uses = append(o.uses, schema)
	}
	r := relationNamed(name.Schema, name.Name, kind)
	r.Shape = shape
	return &r
}

// replaces reports whether a statement is to replace an object that there is.
func (st *statement) replaces(create *sql.CreateView) bool {
	name, err := st.qualified(create.Name)
	return create.OrReplace && err == nil && st.find(name) != nil
}
