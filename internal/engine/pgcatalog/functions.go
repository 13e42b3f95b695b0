package pgcatalog

import (
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// Language is what a function is written in, as its OID.
type Language uint32

// The languages.
const (
	internal Language = 12
	SQL      Language = 14
	Go       Language = 14997
)

func (l Language) String() string {
	return map[Language]string{internal: "internal", SQL: "sql", Go: "go"}[l]
}

// Function is one overload.
type Function struct {
	OID      uint32
	Schema   Schema
	Name     string
	Params   []Param
	Result   Param
	Language Language
	// Body is the query of a function in SQL.
	Body                        string
	Aggregate, Strict, Volatile bool
	// Needs is as in a Relation.
	Needs []uint32

	window, variadic, returnsRows bool
}

// Param is a function's parameter or result. Only its Type is required, and Expr is its default.
type Param = Column

var functionTables = []table{
	{oid: functionClass, name: "pg_proc", columns: `oid oid, proname, pronamespace oid, proowner oid = 10, prolang oid, procost float4,
		prorows float4, provariadic oid, prosupport regproc = 0, prokind char, prosecdef bool = f, proleakproof bool = f,
		proisstrict bool, proretset bool, provolatile char, proparallel char = s, pronargs int2, pronargdefaults int2,
		prorettype oid, proargtypes oidvector, proallargtypes _oid, proargmodes _char, proargnames _text,
		proargdefaults pg_node_tree, protrftypes _oid, prosrc text, probin text, prosqlbody pg_node_tree, proconfig _text, proacl _aclitem`,
		of: func(o *Objects) []Row { return each(o.Functions, (*Function).row) }},
	{oid: 2600, name: "pg_aggregate", columns: `aggfnoid regproc, aggkind char = n, aggnumdirectargs int2 = 0, aggtransfn regproc = 0,
		aggfinalfn regproc = 0, aggcombinefn regproc = 0, aggserialfn regproc = 0, aggdeserialfn regproc = 0, aggmtransfn regproc = 0,
		aggminvtransfn regproc = 0, aggmfinalfn regproc = 0, aggfinalextra bool = f, aggmfinalextra bool = f, aggfinalmodify char = r,
		aggmfinalmodify char = r, aggsortop oid = 0, aggtranstype oid = 2281, aggtransspace int4 = 0, aggmtranstype oid = 0,
		aggmtransspace int4 = 0, agginitval text, aggminitval text`,
		of: func(o *Objects) []Row {
			return each(o.Functions, func(f *Function) Row { return choose(f.Aggregate, Row{"aggfnoid": f}, nil) })
		}},
	{oid: 2612, name: "pg_language", columns: `oid oid, lanname, lanowner oid = 10, lanispl bool = f, lanpltrusted bool,
		lanplcallfoid oid = 0, laninline oid = 0, lanvalidator oid = 0, lanacl _aclitem`,
		fixed: func() []Row {
			return each([]Language{internal, SQL, Go}, func(l Language) Row {
				return Row{"oid": uint32(l), "lanname": l.String(), "lanpltrusted": l == SQL}
			})
		}},
}

func (f *Function) row() Row {
	var names, defaults []string
	for _, p := range f.Params {
		if names = append(names, p.Name); p.Expr != "" {
			defaults = append(defaults, p.Expr)
		}
	}
	types, repeated := f.paramOIDs(), uint32(0)
	if f.variadic {
		repeated = types[len(types)-1]
	}
	return Row{
		"oid": f.OID, "proname": f.Name, "pronamespace": f.Schema.OID, "prolang": uint32(f.Language),
		"procost": choose(f.Language == internal, 1, 100), "prorows": choose(f.returnsRows, 1000, 0), "provariadic": repeated,
		"prokind": choose(f.Aggregate, "a", choose(f.window, "w", "f")), "proisstrict": f.Strict, "proretset": f.returnsRows,
		"provolatile": choose(f.Volatile, "v", "s"), "pronargs": len(types), "pronargdefaults": len(defaults),
		"prorettype": f.Result.pgType().oid, "proargtypes": types, "proargdefaults": nonZero(strings.Join(defaults, ", ")),
		"proargnames": choose[any](strings.Join(names, "") == "", nil, names), "prosrc": f.source(),
	}
}

func (f *Function) source() string { return choose(f.Language == SQL, f.Body, f.Name) }

func (f *Function) paramOIDs() []uint32 {
	oids := make([]uint32, len(f.Params))
	for i, p := range f.Params {
		oids[i] = p.pgType().oid
	}
	return oids
}

// typeName spells the type of a parameter.
func (c Column) typeName() string {
	if c.listed == nil && innermost(c.Type).Kind == sql.StructKind {
		return c.Type.String()
	}
	return c.pgType().String()
}

// arguments returns the parameters as CREATE FUNCTION takes them.
func (f *Function) arguments(withDefaults bool) string {
	written := make([]string, len(f.Params))
	for i, p := range f.Params {
		if written[i] = p.typeName(); p.Name != "" {
			written[i] = sql.QuoteIdent(p.Name) + " " + written[i]
		}
		if f.variadic && i == len(f.Params)-1 {
			written[i] = "VARIADIC " + written[i]
		}
		if withDefaults && p.Expr != "" {
			written[i] += " DEFAULT " + p.Expr
		}
	}
	return strings.Join(written, ", ")
}

func (f *Function) result() string { return choose(f.returnsRows, "SETOF ", "") + f.Result.typeName() }

// definition returns a statement that makes the function, laid out as psql expects it.
func (f *Function) definition() string {
	quote := "$function"
	for strings.Contains(f.source(), quote) {
		quote += "x"
	}
	return "CREATE OR REPLACE FUNCTION " + qualify(f.Schema, f.Name) + "(" + f.arguments(true) + ")\n RETURNS " + f.result() +
		"\n LANGUAGE " + f.Language.String() + choose(f.Strict, "\n STRICT", "") + "\nAS " + quote + "$" + f.source() + quote + "$\n"
}

func (o *Objects) addBuiltInFunctions() {
	add := func(f *Function) {
		f.OID, f.Schema, f.Language = firstBuiltInFunctionOID+uint32(len(o.Functions)), catalogSchema, internal
		o.Functions = append(o.Functions, f)
	}
	for _, s := range slices.Concat(function.Signatures(), planner.Signatures()) {
		// A parameter that may be left out makes an overload of its own.
		for n := s.Required; n <= len(s.Params); n++ {
			f := &Function{
				Name: s.Name, Result: spelled(s.Result), Aggregate: s.Aggregate, Strict: s.Strict, Volatile: s.Volatile,
				window: s.Window, variadic: s.Variadic && n == len(s.Params), returnsRows: s.ReturnsRows,
			}
			for _, p := range s.Params[:n] {
				f.Params = append(f.Params, spelled(p))
			}
			if add(f); s.Doc != "" {
				o.Comments[Subject{OID: f.OID}] = s.Doc
			}
		}
	}
	// Drivers tell types apart by the names of the functions that read and write them.
	addIO := func(prefix, t string) {
		for _, io := range [][3]string{{"in", "cstring", t}, {"out", t, "cstring"}, {"recv", "internal", t}, {"send", t, "bytea"}} {
			add(&Function{Name: prefix + io[0], Params: []Param{spelled(io[1])}, Result: spelled(io[2]), Strict: true})
		}
	}
	addIO("array_", "anyarray")
	for _, t := range baseTypes {
		addIO(t.io, t.name)
	}
}

// signatureTypes has the words of signatures that are not names in pg_type or in SQL.
var signatureTypes = map[string]string{
	"double": "float8", "T": "anycompatible", "T[]": "anycompatiblearray", "array": "anyarray", "nonarray": "anynonarray",
}

// spelled returns the parameter whose type has a name in a signature.
func spelled(name string) Param {
	if other, ok := signatureTypes[name]; ok {
		name = other
	}
	if element, ok := strings.CutSuffix(name, "[]"); ok {
		return Param{listed: typesByOID[spelled(element).listed.arrayOID]}
	}
	t, _ := findType(name)
	if t == nil {
		t = typesByName["any"]
	}
	return Param{listed: t}
}
