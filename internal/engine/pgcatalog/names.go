package pgcatalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

func qualify(s Schema, name string) string {
	return sql.QuoteIdent(s.Name) + "." + sql.QuoteIdent(name)
}

// searched returns the schemas in which the engine looks for a name.
func (db *Database) searched(name sql.Name) []string {
	if name.Schema != "" {
		return []string{name.Schema}
	}
	return append(slices.Clip(db.state().Path), catalogSchema.Name)
}

func (db *Database) relation(oid uint32) *Relation {
	parts := db.parts()
	return cmp.Or(parts[0].classByOID[oid], parts[1].classByOID[oid])
}

func (db *Database) relationNamed(name sql.Name) *Relation {
	for _, schema := range db.searched(name) {
		for _, o := range db.parts() {
			if r := o.classByName[qualified{schema, name.Name}]; r != nil {
				return r
			}
		}
	}
	return nil
}

func (db *Database) function(oid uint32) *Function {
	parts := db.parts()
	return cmp.Or(parts[0].funcByOID[oid], parts[1].funcByOID[oid])
}

// functionsNamed returns the overloads that no earlier one in the search path hides.
func (db *Database) functionsNamed(name sql.Name) (found []*Function) {
	for _, schema := range db.searched(name) {
		earlier := found
		for _, o := range db.parts() {
			for _, f := range o.funcsByName[qualified{schema, name.Name}] {
				if !slices.ContainsFunc(earlier, func(e *Function) bool { return slices.Equal(e.paramOIDs(), f.paramOIDs()) }) {
					found = append(found, f)
				}
			}
		}
	}
	return found
}

func (db *Database) schema(test func(Schema) bool) (Schema, bool) {
	for _, o := range db.parts() {
		if i := slices.IndexFunc(o.Schemas, test); i >= 0 {
			return o.Schemas[i], true
		}
	}
	return Schema{}, false
}

func (db *Database) role(test func(Role) bool) (Role, bool) {
	roles := db.roles()
	if i := slices.IndexFunc(roles, test); i >= 0 {
		return roles[i], true
	}
	return Role{}, false
}

func (db *Database) roleNamed(name string) (Role, bool) {
	return db.role(func(r Role) bool { return r.Name == name })
}

// findType returns the type of a name as SQL spells it.
func findType(text string) (*pgType, error) {
	// The engine takes these for text, and forgets which they were.
	aliases := map[string]string{"character varying": "varchar", "character": "bpchar", "char": "bpchar"}
	bare, isArray := strings.CutSuffix(strings.ToLower(strings.Join(strings.Fields(text), " ")), "[]")
	bare, _, _ = strings.Cut(bare, "(")
	listed := typesByName[aliases[strings.TrimSpace(bare)]]
	if name, err := sql.ParseName(strings.TrimSuffix(text, "[]")); listed == nil && err == nil && cmp.Or(name.Schema, catalogSchema.Name) == catalogSchema.Name {
		listed = typesByName[name.Name]
	}
	if listed != nil && isArray && listed.element == nil {
		listed = typesByOID[listed.arrayOID]
	}
	if listed != nil {
		return listed, nil
	}
	t, err := sql.ParseType(text)
	if err != nil {
		return nil, sql.Errorf(sql.UndefinedObject, "type %q does not exist", text)
	}
	return listedAs(t), nil
}

// OIDOf implements function.Catalog.
func (db *Database) OIDOf(class, text string) (uint32, error) {
	switch class {
	case "regtype":
		t, err := findType(text)
		if err != nil {
			return 0, err
		}
		return t.oid, nil
	case "regprocedure":
		return db.procedureOID(text)
	}
	name, err := sql.ParseName(text)
	if err != nil {
		return 0, err
	}
	if _, ok := db.schema(func(s Schema) bool { return s.Name == name.Schema }); !ok && name.Schema != "" {
		return 0, sql.Errorf(sql.InvalidSchemaName, "schema %q does not exist", name.Schema)
	}
	switch class {
	case "regclass":
		if r := db.relationNamed(name); r != nil {
			return r.OID, nil
		}
		return 0, sql.Errorf(sql.UndefinedTable, "relation %q does not exist", name.String())
	case "regproc":
		switch found := db.functionsNamed(name); len(found) {
		case 0:
			return 0, sql.Errorf(sql.UndefinedFunction, "function %q does not exist", text)
		case 1:
			return found[0].OID, nil
		}
		return 0, sql.Errorf(sql.AmbiguousFunction, "more than one function named %q", text)
	case "regnamespace":
		if s, ok := db.schema(func(s Schema) bool { return s.Name == name.String() }); ok {
			return s.OID, nil
		}
		return 0, sql.Errorf(sql.InvalidSchemaName, "schema %q does not exist", name.String())
	case "regrole":
		if r, ok := db.roleNamed(name.String()); ok {
			return r.OID, nil
		}
		return 0, sql.Errorf(sql.UndefinedObject, "role %q does not exist", name.String())
	}
	return 0, sql.Errorf(sql.UndefinedObject, "text search configuration %q does not exist", text)
}

// procedureOID finds a function by its name and the types of its parameters.
func (db *Database) procedureOID(text string) (uint32, error) {
	name, params, err := sql.SplitSignature(text)
	if err != nil {
		return 0, err
	}
	oids := make([]uint32, len(params))
	for i, p := range params {
		if oids[i], err = db.OIDOf("regtype", p); err != nil {
			return 0, err
		}
	}
	for _, f := range db.functionsNamed(name) {
		if slices.Equal(f.paramOIDs(), oids) {
			return f.OID, nil
		}
	}
	return 0, sql.Errorf(sql.UndefinedFunction, "function %q does not exist", text)
}

// NameOf implements function.Catalog. A name has its schema only if it needs that.
func (db *Database) NameOf(class string, oid uint32) (string, bool) {
	switch class {
	case "regclass":
		if r := db.relation(oid); r != nil {
			return db.shortName(r), true
		}
	case "regtype":
		if t := typesByOID[oid]; t != nil {
			return t.String(), true
		}
	case "regproc":
		if f := db.function(oid); f != nil {
			alone := slices.Equal(db.functionsNamed(sql.Name{Name: f.Name}), []*Function{f})
			return choose(alone, sql.QuoteIdent(f.Name), qualify(f.Schema, f.Name)), true
		}
	case "regprocedure":
		if f := db.function(oid); f != nil {
			return db.signature(f), true
		}
	case "regnamespace":
		s, ok := db.schema(func(s Schema) bool { return s.OID == oid })
		return sql.QuoteIdent(s.Name), ok
	case "regrole":
		name, ok := db.UserName(oid)
		return sql.QuoteIdent(name), ok
	}
	return "", false
}

// UserName implements function.Catalog.
func (db *Database) UserName(oid uint32) (string, bool) {
	r, ok := db.role(func(r Role) bool { return r.OID == oid })
	return r.Name, ok
}

func (db *Database) shortName(r *Relation) string {
	if visible, _ := db.IsVisible("regclass", r.OID); visible {
		return sql.QuoteIdent(r.Name)
	}
	return qualify(r.Schema, r.Name)
}

func (db *Database) signature(f *Function) string {
	types := make([]string, len(f.Params))
	for i, p := range f.Params {
		types[i] = p.typeName()
	}
	visible, _ := db.IsVisible("regproc", f.OID)
	return choose(visible, sql.QuoteIdent(f.Name), qualify(f.Schema, f.Name)) + "(" + strings.Join(types, ",") + ")"
}

// IsVisible implements function.Catalog.
func (db *Database) IsVisible(class string, oid uint32) (visible, exists bool) {
	switch class {
	case "regclass":
		r := db.relation(oid)
		return r != nil && db.relationNamed(sql.Name{Name: r.Name}) == r, r != nil
	case "regproc":
		f := db.function(oid)
		return f != nil && slices.Contains(db.functionsNamed(sql.Name{Name: f.Name}), f), f != nil
	}
	return true, typesByOID[oid] != nil
}
