package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// These schemas are always there. Users can change only the first.
const (
	userSchema        = "public"
	systemSchema      = "streamsql"
	catalogSchema     = "pg_catalog"
	informationSchema = "information_schema"
)

func isSystemSchema(name string) bool {
	return name == systemSchema || name == catalogSchema || name == informationSchema
}

func isBuiltInSchema(name string) bool { return name == userSchema || isSystemSchema(name) }

func readOnlySchema(name string, pos sql.Pos) error {
	return sql.Errorf(sql.InsufficientPrivilege, "schema %q is read-only", name).At(pos)
}

// schemaName returns the name of the object's schema.
func (o *object) schemaName() string { return cmp.Or(o.Schema, userSchema) }

// schemas returns those that users have made, by name.
func (c *catalog) schemas() []*object { return c.ofKind(sql.SchemaObject) }

// schema returns one that a user has made, or nil.
func (c *catalog) schema(name string) *object {
	if i := slices.IndexFunc(c.objects, func(o *object) bool { return o.Kind == sql.SchemaObject && o.Name == name }); i >= 0 {
		return c.objects[i]
	}
	return nil
}

func (c *catalog) schemaNames() []string {
	names := []string{userSchema, systemSchema, catalogSchema, informationSchema}
	for _, o := range c.schemas() {
		names = append(names, o.Name)
	}
	slices.Sort(names)
	return names
}

// checkSchema refuses a name that is neither empty nor that of a schema.
func (c *catalog) checkSchema(name string, pos sql.Pos) error {
	if name == "" || isBuiltInSchema(name) || c.schema(name) != nil {
		return nil
	}
	return sql.Errorf(sql.InvalidSchemaName, "schema %q does not exist", name).At(pos).Suggest(name, c.schemaNames())
}

func (st *statement) createSchema(ctx context.Context, create *sql.CreateSchema) error {
	name := create.Name
	switch exists := st.catalog.checkSchema(name.Name, 0) == nil; {
	case exists && create.IfNotExists:
		st.notice("schema %q already exists, skipping", name.Name)
		return nil
	case exists:
		return sql.Errorf(sql.DuplicateSchema, "schema %q already exists", name.Name).At(name.Pos)
	case strings.HasPrefix(name.Name, "pg_") || strings.Contains(name.Name, ".") || name.Name == "$user":
		return sql.Errorf(sql.ReservedName, "unacceptable schema name %q", name.Name).At(name.Pos).
			WithDetail("The name of a schema has no dot, does not start with pg_, and is not $user.")
	}
	return st.add(ctx, create, nil)
}

func (st *statement) dropSchemas(ctx context.Context, d *sql.DropSchema) error {
	var named []*object
	for _, name := range d.Names {
		switch o := st.catalog.schema(name.Name); {
		case o != nil:
			named = append(named, o)
		case isBuiltInSchema(name.Name):
			return sql.Errorf(sql.InsufficientPrivilege, "cannot drop schema %q, which is always there", name.Name).At(name.Pos)
		case d.IfExists:
			st.notice("schema %q does not exist, skipping", name.Name)
		default:
			return st.catalog.checkSchema(name.Name, name.Pos)
		}
	}
	return st.dropAll(ctx, named, d.Cascade, d.Pos)
}
