package function

import (
	"slices"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

const columnPrivileges = "SELECT INSERT UPDATE REFERENCES"

var privilegeFunctions = []definition{
	define("has_table_privilege", "Whether a user's role allows one of a list of privileges. The user, who comes first, may be left out.",
		protected{"regclass", "SELECT INSERT UPDATE DELETE TRUNCATE REFERENCES TRIGGER", false}.overloads()...),
	define("has_any_column_privilege", "The same: a role's privileges are alike for all columns.",
		protected{"regclass", columnPrivileges, false}.overloads()...),
	define("has_column_privilege", "The same for one column.", protected{"regclass", columnPrivileges, true}.overloads()...),
	define("has_schema_privilege", "The same for a schema.", protected{"regnamespace", "USAGE CREATE", false}.overloads()...),
	define("has_function_privilege", "The same for a function.", protected{"regprocedure", "EXECUTE", false}.overloads()...),
	define("has_type_privilege", "The same for a type.", protected{"regtype", "USAGE", false}.overloads()...),
	define("has_database_privilege", "The same for the database, under any name.", protected{"", "CONNECT CREATE TEMP TEMPORARY", false}.overloads()...),
	define("pg_has_role", "Whether a user is a given one, or an admin.", protected{"regrole", "MEMBER USAGE", false}.overloads()...),
}

// protected is a kind of object with privileges.
type protected struct {
	// class is empty for the database.
	class, privileges string
	// byColumn says that a column follows the object.
	byColumn bool
}

// overloads take a user, an object and a column each by its name or by its number.
func (p protected) overloads() (all []overload) {
	columns := []string{""}
	if p.byColumn {
		columns = []string{"text, ", "int, "}
	}
	for _, user := range []string{"", "name, ", "oid, "} {
		for _, object := range []string{"text, ", "oid, "} {
			for _, column := range columns {
				all = append(all, asking(user+object+column+"text -> boolean", func(catalog Catalog, a arguments) (any, error) {
					if user == "" {
						return p.allows(catalog, "", a)
					}
					return p.allows(catalog, userOf(catalog, a), arguments{a.columns[1:], a.row})
				}))
			}
		}
	}
	return all
}

// userOf takes an OID that is nobody's for everybody, as PostgreSQL does.
func userOf(catalog Catalog, a arguments) string {
	if a.isText(0) {
		return a.text(0)
	}
	if name, ok := catalog.UserName(a.oid()); ok {
		return name
	}
	return "public"
}

func (p protected) allows(catalog Catalog, user string, a arguments) (any, error) {
	oid, err := p.object(catalog, a)
	if err != nil {
		return nil, err
	}
	allowed := false
	for written := range strings.SplitSeq(a.text(len(a.columns)-1), ",") {
		privilege, option, _ := strings.Cut(strings.ToUpper(strings.TrimSpace(written)), " WITH ")
		if !slices.Contains(strings.Fields(p.privileges), privilege) || !slices.Contains([]string{"", "GRANT OPTION", "ADMIN OPTION"}, option) {
			return nil, sql.Errorf(sql.InvalidParameterValue, "unrecognized privilege type: %q", strings.TrimSpace(written))
		}
		has, err := catalog.Allows(user, p.class, oid, privilege)
		if err != nil {
			return nil, err
		}
		allowed = allowed || has && option == "" // there is no GRANT
	}
	return allowed, nil
}

// object finds what the arguments name. A wrong name is an error, and a wrong number NULL.
func (p protected) object(catalog Catalog, a arguments) (oid uint32, err error) {
	switch {
	case p.class == "":
	case !a.isText(0):
		oid = a.oid()
		if _, exists := catalog.NameOf(p.class, oid); !exists {
			err = errNull
		}
	case p.class == "regnamespace" || p.class == "regrole":
		oid, err = catalog.OIDOf(p.class, sql.QuoteIdent(a.text(0)))
	default:
		oid, err = catalog.OIDOf(p.class, a.text(0))
	}
	switch {
	case err != nil || !p.byColumn:
	case a.isText(1):
		err = checkColumn(catalog, oid, a.text(1))
	case a.int(1) < 1 || a.int(1) > len(catalog.ColumnNames(oid)):
		err = errNull
	}
	return oid, err
}
