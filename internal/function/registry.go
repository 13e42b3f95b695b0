package function

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// topics lists every function. The reference manual is printed from it.
var topics = []topic{
	{"Comparison and logic", slices.Concat(comparisons, predicates, recordPredicates)},
	{"Arithmetic", arithmetic},
	{"Mathematics", mathematics},
	{"Trigonometry", trigonometry},
	{"Text", textFunctions},
	{"Patterns", patternFunctions},
	{"Binary strings", binaryFunctions},
	{"Arrays", arrayFunctions},
	{"JSON", jsonFunctions},
	{"Date and time arithmetic", timeArithmetic},
	{"Parts of dates and times", timeParts},
	{"Formatting", formatting},
	{"Clock and chance", clocks},
	{"Sessions", sessionFunctions},
	{"The catalog", catalogFunctions},
	{"Functions that return rows", tableFunctions},
}

var registry = func() map[string][]overload {
	byName := map[string][]overload{}
	for _, t := range topics {
		for _, d := range t.definitions {
			for name := range strings.SplitSeq(d.names, ", ") {
				byName[name] = append(byName[name], d.overloads...)
			}
		}
	}
	return byName
}()

// Names returns, sorted, every name that Resolve knows, operators included.
func Names() []string { return slices.Sorted(maps.Keys(registry)) }

// Exists reports whether a name is among Names.
func Exists(name string) bool {
	_, ok := registry[name]
	return ok
}

// Yields reports whether a name is that of a built-in function that users' own may hide. Those are
// the ones for clients, which grow in number, and must not take a name from a script that has it.
func Yields(name string) bool { return yielding[name] }

var yielding = func() map[string]bool {
	names := map[string]bool{"parse_ident": true}
	for _, d := range slices.Concat(sessionFunctions, catalogFunctions) {
		for name := range strings.SplitSeq(d.names, ", ") {
			names[name] = true
		}
	}
	for name := range registry {
		names[name] = names[name] || strings.HasPrefix(name, "pg_")
	}
	return names
}()

type topic struct {
	title       string
	definitions []definition
}

// definition is one meaning of a name. A name such as + has several.
type definition struct {
	names     string // synonyms, separated by commas
	doc       string
	overloads []overload
}

func define(names, doc string, overloads ...overload) definition {
	return definition{names, doc, overloads}
}

// overload is a signature and the way to get a kernel for it.
type overload struct {
	signature string
	params    []sql.Kind
	// spellings has the types of the params as they were written, and last the result's.
	spellings []string
	required  int  // the params after these may be left out
	variadic  bool // the last param may be repeated
	// traits holds the flags with which each Scalar starts.
	traits Scalar
	bind   binder
}

// Signatures may have three kinds that no value has.
const (
	// anyKind takes an argument as it is, and a literal as text.
	anyKind sql.Kind = math.MaxUint8 - iota
	// nonArrayKind is the same, but takes no array.
	nonArrayKind
	// commonKind, written T, is the CommonType of all such arguments, and of the elements
	// of those that are written T[].
	commonKind
)

var kindsByName = map[string]sql.Kind{
	"boolean": sql.Boolean, "smallint": sql.SmallInt, "int": sql.Int, "bigint": sql.BigInt,
	"numeric": sql.Numeric, "real": sql.Real, "double": sql.Double,
	"text": sql.Text, "bytea": sql.Bytea, "uuid": sql.UUID,
	"date": sql.Date, "time": sql.Time, "timestamp": sql.Timestamp, "timestamptz": sql.TimestampTZ,
	"interval": sql.Interval, "any": anyKind, "T": commonKind,
	"nonarray": nonArrayKind, "json": sql.JSON, "jsonb": sql.JSONB, "record": sql.StructKind, "array": sql.ArrayKind,
}

// on returns an overload with one kernel for all calls.
func on(signature string, k Kernel) overload { return bound(signature, always(k)) }

// bound returns an overload whose kernel or types depend on the call. A signature
// reads "text, int, text? -> text", where ? marks a param that may be left out
// and ... one that may be repeated. A type with a flavor has its name in pg_type.
func bound(signature string, bind binder) overload {
	o := overload{signature: signature, variadic: strings.Contains(signature, "..."), bind: bind}
	kind := func(name string) sql.Kind {
		name = strings.Trim(name, " ?.,")
		o.spellings = append(o.spellings, name)
		k, ok := kindsByName[strings.TrimSuffix(name, "[]")]
		if flavor := sql.FlavorNamed(strings.TrimSuffix(name, "[]")); flavor != sql.Plain {
			k, ok = flavor.Type().Kind, true
		}
		switch {
		case !ok:
			panic("function: malformed signature " + signature)
		case strings.HasSuffix(name, "[]"):
			return sql.ArrayKind
		}
		return k
	}
	params, result, _ := strings.Cut(signature, "->")
	for name := range strings.FieldsSeq(params) {
		o.params = append(o.params, kind(name))
		if !strings.Contains(name, "?") {
			o.required++
		}
	}
	kind(result) // for its spelling
	return o
}

func (o overload) cheap() overload {
	o.traits.Cheap = true
	return o
}

func (o overload) lenient() overload {
	o.traits.Lenient = true
	return o
}

func (o overload) volatile() overload {
	o.traits.Volatile = true
	return o
}

func (o overload) takes(args int) bool {
	return args >= o.required && (o.variadic || args <= len(o.params))
}

func (o overload) param(i int) sql.Kind { return o.params[min(i, len(o.params)-1)] }

func (o overload) spelling(i int) string { return o.spellings[min(i, len(o.params)-1)] }

// spelledType returns the type that a signature names, given what T stands for.
func spelledType(spelling string, common sql.Type) sql.Type {
	if element, ok := strings.CutSuffix(spelling, "[]"); ok {
		return sql.ArrayOf(spelledType(element, common))
	}
	if spelling == "T" {
		return common
	}
	if flavor := sql.FlavorNamed(spelling); flavor != sql.Plain {
		return flavor.Type()
	}
	return kindsByName[spelling].Type()
}
