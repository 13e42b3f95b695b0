package pgcatalog

import (
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/sql"
)

// FormatType implements function.Catalog.
func (db *Database) FormatType(oid uint32, modifier *int) string {
	t, structs := typesByOID[oid], db.state().Objects.indexed().structs
	switch {
	case t == nil:
		return choose(oid == 0, "-", "???")
	case modifier == nil:
		return t.String()
	case strings.TrimPrefix(t.name, "_") == "record" && *modifier >= 0 && *modifier < len(structs):
		return structs[*modifier].String() + choose(t.element != nil, "[]", "")
	}
	return t.modified(*modifier)
}

// Definition implements function.Catalog.
func (db *Database) Definition(part function.Part, oid uint32) (string, bool) {
	switch part {
	case function.ViewQuery:
		if r := db.relation(oid); r != nil && r.Query != "" {
			return r.viewDefinition(), true
		}
	case function.ViewRule:
		if r := db.relation(oid - ruleOffset); r != nil && r.Kind == View && r.Query != "" {
			return `CREATE RULE "_RETURN" AS` + "\n    ON SELECT TO " + db.shortName(r) + " DO INSTEAD " + r.viewDefinition(), true
		}
	case function.KeyConstraint:
		if ix := db.relation(oid - constraintOffset + indexOffset); ix != nil && ix.Kind == index {
			return "PRIMARY KEY (" + ix.columnList() + ")", true
		}
	default:
		if f := db.function(oid); f != nil {
			return f.part(part), true
		}
	}
	return "", false
}

func (f *Function) part(part function.Part) string {
	switch part {
	case function.Arguments, function.IdentityArguments:
		return f.arguments(part == function.Arguments)
	case function.ResultType:
		return f.result()
	}
	return f.definition()
}

// IndexDefinition implements function.Catalog.
func (db *Database) IndexDefinition(oid uint32, column int, pretty bool) (string, bool) {
	switch ix := db.relation(oid); {
	case ix == nil || ix.Kind != index:
		return "", false
	case column == 0:
		return ix.indexDefinition(choose(pretty, db.shortName(ix.indexed), qualify(ix.Schema, ix.indexed.Name))), true
	case column < 0 || column > len(ix.Columns):
		return "", true
	default:
		return sql.QuoteIdent(ix.Columns[column-1].Name), true
	}
}

func (r *Relation) indexDefinition(table string) string {
	return "CREATE UNIQUE INDEX " + sql.QuoteIdent(r.Name) + " ON " + table + " USING btree (" + r.columnList() + ")"
}

func (r *Relation) columnList() string {
	names := make([]string, len(r.Columns))
	for i, c := range r.Columns {
		names[i] = sql.QuoteIdent(c.Name)
	}
	return strings.Join(names, ", ")
}

// viewDefinition is empty for the views of the catalog, which are not made of queries.
func (r *Relation) viewDefinition() string { return choose(r.Query == "", "", " "+r.Query+";") }

// Comment implements function.Catalog.
func (db *Database) Comment(table string, oid uint32, column int) (string, bool) {
	for _, o := range db.parts() {
		text, ok := o.Comments[Subject{oid, column}]
		if ok && (table == "" || builtIn().classByOID[o.classOf(oid)].Name == table) {
			return text, true
		}
	}
	return "", false
}

// ColumnNames implements function.Catalog.
func (db *Database) ColumnNames(oid uint32) (names []string) {
	if r := db.relation(oid); r != nil {
		for _, c := range r.Columns {
			names = append(names, c.Name)
		}
	}
	return names
}

// Sizes implements function.Catalog.
func (db *Database) Sizes() (map[uint32]int64, error) { return db.state().Measure() }

// Allows implements function.Catalog.
func (db *Database) Allows(user, class string, oid uint32, privilege string) (bool, error) {
	role, ok := db.roleNamed(choose(user == "", db.state().User, user))
	switch {
	case !ok && user != "public":
		return false, sql.Errorf(sql.UndefinedObject, "role %q does not exist", user)
	case class == "regclass":
		return role.mayUse(db.relation(oid), privilege), nil
	case class == "regrole":
		return role.Admin || role.OID == oid, nil
	case privilege == "CREATE" && class == "regnamespace":
		return role.Writes && !slices.Contains([]uint32{catalogSchema.OID, informationSchema.OID, SystemSchema.OID}, oid), nil
	case privilege == "CREATE":
		return role.Writes, nil
	}
	return slices.Contains([]string{"USAGE", "EXECUTE", "CONNECT"}, privilege), nil
}

// mayUse reports whether a statement of a kind would be let at a relation.
func (r Role) mayUse(relation *Relation, privilege string) bool {
	switch privilege {
	case "SELECT":
		return relation.Kind != Sink
	case "INSERT":
		return r.Writes && !relation.ReadOnly
	case "UPDATE", "DELETE", "TRUNCATE":
		return r.Writes && !relation.ReadOnly && relation.Kind == Table
	}
	return false
}
