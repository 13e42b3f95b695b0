package function

import (
	"fmt"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Catalog is what functions can ask about the objects in the database. A class is the type of
// an object's OID, such as "regclass".
type Catalog interface {
	// OIDOf finds an object by a name as SQL spells it.
	OIDOf(class, name string) (uint32, error)
	// NameOf undoes OIDOf. It reports whether there is such an object.
	NameOf(class string, oid uint32) (string, bool)
	// UserName returns the name of a role, without quotes.
	UserName(oid uint32) (string, bool)
	// IsVisible reports whether the search path leads to an object.
	IsVisible(class string, oid uint32) (visible, exists bool)
	// FormatType spells a type. The modifier is nil if it is not known.
	FormatType(oid uint32, modifier *int) string
	// Definition returns SQL text, if the OID is that of something with such a part.
	Definition(part Part, oid uint32) (string, bool)
	// IndexDefinition returns the name of an index's column, or for column 0 its statement.
	IndexDefinition(oid uint32, column int, pretty bool) (string, bool)
	// Comment returns that on an object, or on a column of it. The table that lists the
	// object may be left empty.
	Comment(table string, oid uint32, column int) (string, bool)
	// ColumnNames returns those of a relation.
	ColumnNames(oid uint32) []string
	// Sizes returns the bytes that relations take. A kernel must not call it, since it waits
	// for the workers.
	Sizes() (map[uint32]int64, error)
	// Allows reports whether a user, by default the session's, has a privilege on an object
	// that exists.
	Allows(user, class string, oid uint32, privilege string) (bool, error)
}

// Part is a piece of SQL text that describes an object.
type Part uint8

// The parts of views, of constraints and of functions.
const (
	ViewQuery Part = iota
	ViewRule
	KeyConstraint
	Arguments
	IdentityArguments
	ResultType
	FunctionStatement
)

var catalogFunctions = slices.Concat(descriptions, sizeFunctions, privilegeFunctions)

var descriptions = []definition{
	define("format_type", "The name of a type, with a modifier such as `pg_attribute.atttypmod`.",
		asking("oid, int -> text", formatType).lenient()),
	define("oidvectortypes", "The names of some types, with commas between them.", asking("oidvector -> text", formatTypes)),
	define("pg_get_expr", "The text of an expression in the catalog, such as a default.", on("pg_node_tree, oid, boolean? -> text", relabel)),
	define("pg_get_viewdef", "The query of a view or a sink, as it was written.",
		asking("regclass, boolean? -> text", definitionOf(ViewQuery)), asking("regclass, int -> text", definitionOf(ViewQuery))),
	define("pg_get_ruledef", "The rule in `pg_rewrite` that stands for a view.", asking("oid, boolean? -> text", definitionOf(ViewRule))),
	define("pg_get_constraintdef", "The clause of a primary key.", asking("oid, boolean? -> text", definitionOf(KeyConstraint))),
	define("pg_get_indexdef", "The statement that would make a primary key's index, or the name of its nth column.",
		asking("oid -> text", indexDefinition), asking("oid, int, boolean -> text", indexDefinition)),
	define("pg_get_functiondef", "A statement that makes a function.", asking("oid -> text", definitionOf(FunctionStatement))),
	define("pg_get_function_arguments", "Its parameters.", asking("oid -> text", definitionOf(Arguments))),
	define("pg_get_function_identity_arguments", "The same without defaults.", asking("oid -> text", definitionOf(IdentityArguments))),
	define("pg_get_function_result", "Its result's type.", asking("oid -> text", definitionOf(ResultType))),
	define("pg_get_userbyid", "The name of a role.", asking("oid -> name", userByID)),
	define("pg_table_is_visible", "Whether `search_path` leads to a relation.", asking("oid -> boolean", isVisible("regclass"))),
	define("pg_function_is_visible", "The same for a function.", asking("oid -> boolean", isVisible("regproc"))),
	define("pg_type_is_visible", "The same for a type.", asking("oid -> boolean", isVisible("regtype"))),
	define("pg_collation_is_visible, pg_conversion_is_visible, pg_opclass_is_visible, pg_operator_is_visible, pg_opfamily_is_visible, "+
		"pg_statistics_obj_is_visible, pg_ts_config_is_visible, pg_ts_dict_is_visible, pg_ts_parser_is_visible, pg_ts_template_is_visible",
		"True: no schema but `pg_catalog` can have such objects.", on("oid -> boolean", total(func(int64) bool { return true }))),
	define("obj_description, shobj_description", "The comment on an object, which the named table of the catalog lists.",
		asking("oid, name? -> text", objectComment)),
	define("col_description", "The comment on a column, by its number.", asking("oid, int -> text", columnComment)),
	define("to_regclass", "The relation of a name, or NULL.", bound("text -> regclass", bindLookup)),
	define("to_regtype", "The same for a type.", bound("text -> regtype", bindLookup)),
	define("to_regproc", "The same for a function without overloads.", bound("text -> regproc", bindLookup)),
	define("to_regprocedure", "The same for a function with the types of its parameters.", bound("text -> regprocedure", bindLookup)),
	define("to_regnamespace", "The same for a schema.", bound("text -> regnamespace", bindLookup)),
	define("to_regrole", "The same for a role.", bound("text -> regrole", bindLookup)),
	define("pg_encoding_to_char", "`UTF8` for 6, the number of the only encoding.", on("int -> name", encodingName)),
	define("pg_char_to_encoding", "Its inverse, or -1.", on("name -> int", encodingNumber)),
	define("getdatabaseencoding, pg_client_encoding", "`UTF8`.", on("-> name", constantText(utf8Name))),
	define("pg_tablespace_location", "The empty string: all is in the data folder.", on("oid -> text", constantText(""))),
	define("pg_relation_is_publishable", "False: there is no logical replication.",
		asking("regclass -> boolean", func(Catalog, arguments) (any, error) { return false, nil })),
	define("pg_get_serial_sequence", "NULL: no column has a sequence.", asking("text, text -> text", serialSequence)),
	define("pg_get_partkeydef, pg_get_partition_constraintdef, pg_get_statisticsobjdef, pg_get_statisticsobjdef_columns, "+
		"pg_get_function_sqlbody, pg_get_triggerdef", "NULL: no object has such a part.", on("oid, boolean? -> text", allNull)),
}

func allNull(c *Call) *vector.Vector { return vector.Nulls(c.Result, c.Len) }

func formatType(catalog Catalog, a arguments) (any, error) {
	switch {
	case !a.given(0):
		return nil, errNull
	case !a.given(1):
		return catalog.FormatType(a.oid(), nil), nil
	}
	return catalog.FormatType(a.oid(), new(a.int(1))), nil
}

func formatTypes(catalog Catalog, a arguments) (any, error) {
	oids, offsets := a.columns[0].Slice(a.row, a.row+1).Elements()
	var names []string
	for i := offsets[0]; i < offsets[1]; i++ {
		names = append(names, catalog.FormatType(oids.OID(int(i)), nil))
	}
	return strings.Join(names, ", "), nil
}

func definitionOf(part Part) question {
	return func(catalog Catalog, a arguments) (any, error) { return ifFound(catalog.Definition(part, a.oid())) }
}

func indexDefinition(catalog Catalog, a arguments) (any, error) {
	if !a.given(1) {
		return ifFound(catalog.IndexDefinition(a.oid(), 0, false))
	}
	return ifFound(catalog.IndexDefinition(a.oid(), a.int(1), a.columns[2].Bools()[a.row]))
}

func userByID(catalog Catalog, a arguments) (any, error) {
	if name, ok := catalog.UserName(a.oid()); ok {
		return name, nil
	}
	return fmt.Sprintf("unknown (OID=%d)", a.oid()), nil
}

func isVisible(class string) question {
	return func(catalog Catalog, a arguments) (any, error) { return ifFound(catalog.IsVisible(class, a.oid())) }
}

func objectComment(catalog Catalog, a arguments) (any, error) {
	if !a.given(1) {
		return ifFound(catalog.Comment("", a.oid(), 0))
	}
	return ifFound(catalog.Comment(a.text(1), a.oid(), 0))
}

func columnComment(catalog Catalog, a arguments) (any, error) {
	return ifFound(catalog.Comment("pg_class", a.oid(), a.int(1)))
}

func bindLookup(b *binding) error {
	catalog, err := b.catalog()
	b.Kernel = func(c *Call) *vector.Vector {
		return Regs(c, catalog, func(row int) (uint32, error) {
			oid, err := catalog.OIDOf(c.Result.Flavor.String(), textAt(c.Args[0], row))
			if err != nil && sql.AsError(err, "").Code != sql.InvalidName {
				err = errNull
			}
			return oid, err
		})
	}
	return err
}

const utf8Name, utf8Number = "UTF8", 6

func encodingName(c *Call) *vector.Vector {
	return answers(c, func(a arguments) (any, error) { return map[int]string{utf8Number: utf8Name}[a.int(0)], nil })
}

func encodingNumber(c *Call) *vector.Vector {
	return answers(c, func(a arguments) (any, error) {
		if slices.Contains([]string{utf8Name, "utf8", "UTF-8", "utf-8"}, a.text(0)) {
			return utf8Number, nil
		}
		return -1, nil
	})
}

func constantText(text string) Kernel {
	return func(c *Call) *vector.Vector { return answers(c, func(arguments) (any, error) { return text, nil }) }
}

// serialSequence only checks that the column exists.
func serialSequence(catalog Catalog, a arguments) (any, error) {
	oid, err := catalog.OIDOf("regclass", a.text(0))
	if err == nil {
		err = checkColumn(catalog, oid, a.text(1))
	}
	return nil, err
}

func checkColumn(catalog Catalog, relation uint32, column string) error {
	if slices.Contains(catalog.ColumnNames(relation), column) {
		return nil
	}
	name, _ := catalog.NameOf("regclass", relation)
	return sql.Errorf(sql.UndefinedColumn, "column %q of relation %q does not exist", column, name)
}
