package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/sql"
)

// pgType is a row of pg_type.
type pgType struct {
	oid, arrayOID uint32
	name          string
	// spelling is the name in SQL, if that is another.
	spelling string
	size     int
	// category is PostgreSQL's letter, with a * if the type is the preferred one in it.
	category string
	// io starts the names of the functions that read and write it.
	io string

	// element is set for an array.
	element *pgType
}

// baseTypes has the types of values, of the catalog's own columns, and of functions' parameters.
var baseTypes = []*pgType{
	{16, 1000, "bool", "boolean", 1, "B*", "bool", nil},
	{17, 1001, "bytea", "", -1, "U", "bytea", nil},
	{18, 1002, "char", `"char"`, 1, "Z", "char", nil},
	{19, 1003, "name", "", 64, "S", "name", nil},
	{20, 1016, "int8", "bigint", 8, "N", "int8", nil},
	{21, 1005, "int2", "smallint", 2, "N", "int2", nil},
	{22, 1006, "int2vector", "", -1, "A", "int2vector", nil},
	{23, 1007, "int4", "integer", 4, "N", "int4", nil},
	{24, 1008, "regproc", "", 4, "N", "regproc", nil},
	{25, 1009, "text", "", -1, "S*", "text", nil},
	{26, 1028, "oid", "", 4, "N*", "oid", nil},
	{28, 1011, "xid", "", 4, "U", "xid", nil},
	{30, 1013, "oidvector", "", -1, "A", "oidvector", nil},
	{114, 199, "json", "", -1, "U", "json_", nil},
	{194, 0, "pg_node_tree", "", -1, "Z", "pg_node_tree_", nil},
	{700, 1021, "float4", "real", 4, "N", "float4", nil},
	{701, 1022, "float8", "double precision", 8, "N*", "float8", nil},
	{705, 0, "unknown", "", -2, "X", "unknown", nil},
	{869, 1041, "inet", "", -1, "I*", "inet_", nil},
	{1033, 1034, "aclitem", "", 12, "U", "aclitem", nil},
	{1042, 1014, "bpchar", "character", -1, "S", "bpchar", nil},
	{1043, 1015, "varchar", "character varying", -1, "S", "varchar", nil},
	{1082, 1182, "date", "", 4, "D", "date_", nil},
	{1083, 1183, "time", "time without time zone", 8, "D", "time_", nil},
	{1114, 1115, "timestamp", "timestamp without time zone", 8, "D", "timestamp_", nil},
	{1184, 1185, "timestamptz", "timestamp with time zone", 8, "D*", "timestamptz_", nil},
	{1186, 1187, "interval", "", 16, "T*", "interval_", nil},
	{1700, 1231, "numeric", "", -1, "N", "numeric_", nil},
	{2202, 2207, "regprocedure", "", 4, "N", "regprocedure", nil},
	{2204, 2209, "regoperator", "", 4, "N", "regoperator", nil},
	{2205, 2210, "regclass", "", 4, "N", "regclass", nil},
	{2206, 2211, "regtype", "", 4, "N", "regtype", nil},
	{2249, 2287, "record", "", -1, "P", "record_", nil},
	{2275, 1263, "cstring", "", -2, "P", "cstring_", nil},
	{2276, 0, "any", `"any"`, 4, "P", "any_", nil},
	{2277, 0, "anyarray", "", -1, "P", "anyarray_", nil},
	{2278, 0, "void", "", 4, "P", "void_", nil},
	{2279, 0, "trigger", "", 4, "P", "trigger_", nil},
	{2281, 0, "internal", "", 8, "P", "internal_", nil},
	{2776, 0, "anynonarray", "", 4, "P", "anynonarray_", nil},
	{2950, 2951, "uuid", "", 16, "U", "uuid_", nil},
	{3220, 3221, "pg_lsn", "", 8, "U", "pg_lsn_", nil},
	{3734, 3735, "regconfig", "", 4, "N", "regconfig", nil},
	{3802, 3807, "jsonb", "", -1, "U", "jsonb_", nil},
	{3838, 0, "event_trigger", "", 4, "P", "event_trigger_", nil},
	{4089, 4090, "regnamespace", "", 4, "N", "regnamespace", nil},
	{4096, 4097, "regrole", "", 4, "N", "regrole", nil},
	{5077, 0, "anycompatible", "", 4, "P", "anycompatible_", nil},
	{5078, 0, "anycompatiblearray", "", -1, "P", "anycompatiblearray_", nil},
}

// allTypes has the baseTypes and their arrays.
var allTypes, typesByName, typesByOID = func() (all []*pgType, byName map[string]*pgType, byOID map[uint32]*pgType) {
	byName, byOID = map[string]*pgType{}, map[uint32]*pgType{}
	for _, t := range baseTypes {
		if all = append(all, t); t.arrayOID != 0 {
			all = append(all, &pgType{oid: t.arrayOID, name: "_" + t.name, size: -1, category: "A", io: "array_", element: t})
		}
	}
	for _, t := range all {
		byName[t.name], byOID[t.oid] = t, t
	}
	return all, byName, byOID
}()

var typeTables = []table{
	{oid: typeClass, name: "pg_type", columns: `oid oid, typname, typnamespace oid = 11, typowner oid = 10, typlen int2, typbyval bool,
		typtype char, typcategory char, typispreferred bool, typisdefined bool = t, typdelim char, typrelid oid = 0,
		typsubscript regproc = 0, typelem oid, typarray oid, typinput regproc, typoutput regproc, typreceive regproc,
		typsend regproc, typmodin regproc = 0, typmodout regproc = 0, typanalyze regproc = 0, typalign char, typstorage char,
		typnotnull bool = f, typbasetype oid = 0, typtypmod int4 = -1, typndims int4 = 0, typcollation oid,
		typdefaultbin pg_node_tree, typdefault text, typacl _aclitem`,
		fixed: func() []Row { return each(allTypes, (*pgType).row) }},
	{oid: 3456, name: "pg_collation", columns: `oid oid, collname, collnamespace oid = 11, collowner oid = 10, collprovider char = c,
		collisdeterministic bool = t, collencoding int4 = -1, collcollate text, collctype text, colliculocale text, collversion text`,
		fixed: these(
			Row{"oid": defaultCollation, "collname": "default", "collprovider": "d"},
			Row{"oid": cCollation, "collname": "C", "collcollate": "C", "collctype": "C"},
			Row{"oid": 951, "collname": "POSIX", "collcollate": "POSIX", "collctype": "POSIX"})},
}

const (
	defaultCollation = 100
	cCollation       = 950
)

func (t *pgType) row() Row {
	function := func(suffix string) *Function {
		return builtIn().funcsByName[qualified{catalogSchema.Name, t.io + suffix}][0]
	}
	element := map[string]uint32{"name": 18, "int2vector": 21, "oidvector": 26}[t.name]
	if t.element != nil {
		element = t.element.oid
	}
	return Row{
		"oid": t.oid, "typname": t.name, "typlen": t.size, "typbyval": t.byValue(), "typdelim": ",",
		"typtype": choose(t.isPseudo(), "p", "b"), "typcategory": choose(t.name == "_record", "P", t.category[:1]),
		"typispreferred": len(t.category) > 1, "typelem": element, "typarray": t.arrayOID,
		"typinput": function("in"), "typoutput": function("out"), "typreceive": function("recv"), "typsend": function("send"),
		"typalign": t.alignment(), "typstorage": t.storage(), "typcollation": t.collation(),
	}
}

func (t *pgType) isPseudo() bool {
	return t.category == "P" || t.category == "X" || t.name == "_record"
}

func (t *pgType) byValue() bool { return t.size > 0 && t.size <= 8 }

func (t *pgType) alignment() string {
	switch base := cmp.Or(t.element, t); {
	case base.size == 8, base.name == "interval", base.name == "record", strings.HasSuffix(t.name, "array") && t.size < 0:
		return "d"
	case t.size == 2:
		return "s"
	case t.size == 1, t.size == -2, t.name == "name", t.name == "uuid":
		return "c"
	}
	return "i"
}

func (t *pgType) storage() string {
	switch {
	case t.name == "numeric", t.name == "inet":
		return "m"
	case t.size == -1 && (t.element != nil || t.category != "A"):
		return "x"
	}
	return "p"
}

func (t *pgType) collation() uint32 {
	switch base := cmp.Or(t.element, t); {
	case base.name == "name":
		return cCollation
	case base.category[0] == 'S', base.name == "pg_node_tree":
		return defaultCollation
	}
	return 0
}

// sqlType returns the type in which the engine holds t's values: text, if it lacks t.
func (t *pgType) sqlType() sql.Type {
	if t.element != nil {
		return sql.ArrayOf(t.element.sqlType())
	}
	if i := slices.IndexFunc(pgformat.Types, func(info pgformat.TypeInfo) bool { return info.OID == t.oid }); i >= 0 {
		return pgformat.Types[i].Type
	}
	return sql.Text.Type()
}

// String returns the name in SQL.
func (t *pgType) String() string {
	if t.element != nil {
		return t.element.String() + "[]"
	}
	return cmp.Or(t.spelling, t.name)
}

// headerSize is what PostgreSQL adds to a length or a precision to make a modifier.
const headerSize = 4

// modified returns the name in SQL with a modifier, which is -1 for none.
func (t *pgType) modified(modifier int) string {
	switch name := t.String(); {
	case t.element != nil:
		return t.element.modified(modifier) + "[]"
	case modifier < 0:
		return choose(t.name == "bpchar", t.name, name)
	case t.name == "numeric" && modifier >= headerSize:
		return fmt.Sprintf("numeric(%d,%d)", (modifier-headerSize)>>16, (modifier-headerSize)&0xffff)
	case (t.name == "varchar" || t.name == "bpchar") && modifier > headerSize:
		return fmt.Sprintf("%s(%d)", name, modifier-headerSize)
	case strings.HasPrefix(t.name, "time"):
		return strings.Replace(name, " ", fmt.Sprintf("(%d) ", modifier), 1)
	default:
		return name
	}
}

// innermost returns the type of the elements of an array, or of an array of arrays.
func innermost(t sql.Type) sql.Type {
	for t.Kind == sql.ArrayKind {
		t = t.Element()
	}
	return t
}

// listedAs returns the row of pg_type that clients are given for a type.
func listedAs(t sql.Type) *pgType {
	return cmp.Or(typesByOID[pgformat.Describe(t).OID], typesByName["text"])
}

func (c Column) pgType() *pgType {
	if c.listed != nil {
		return c.listed
	}
	return listedAs(c.Type)
}
