package sql

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// namedType is a kind with the name that PostgreSQL's catalog has for it.
type namedType struct {
	kind  Kind
	label string
}

var typeNames = map[string]namedType{
	"boolean":          {Boolean, "bool"},
	"bool":             {Boolean, "bool"},
	"smallint":         {SmallInt, "int2"},
	"int2":             {SmallInt, "int2"},
	"integer":          {Int, "int4"},
	"int":              {Int, "int4"},
	"int4":             {Int, "int4"},
	"bigint":           {BigInt, "int8"},
	"int8":             {BigInt, "int8"},
	"numeric":          {Numeric, "numeric"},
	"decimal":          {Numeric, "numeric"},
	"dec":              {Numeric, "numeric"},
	"real":             {Real, "float4"},
	"float4":           {Real, "float4"},
	"double precision": {Double, "float8"},
	"float":            {Double, "float8"},
	"float8":           {Double, "float8"},
	"text":             {Text, "text"},
	"varchar":          {Text, "varchar"},
	"bytea":            {Bytea, "bytea"},
	"uuid":             {UUID, "uuid"},
	"date":             {Date, "date"},
	"time":             {Time, "time"},
	"timestamp":        {Timestamp, "timestamp"},
	"timestamptz":      {TimestampTZ, "timestamptz"},
	"interval":         {Interval, "interval"},
	"json":             {JSON, "json"},
	"jsonb":            {JSONB, "jsonb"},
}

var unsupportedTypes = wordSet(`bigserial bit box cidr circle inet jsonpath line macaddr
	money point polygon serial smallserial timetz tsquery tsvector varbit xml`)

// foreignTypes translates the names that users bring from Flink and MySQL.
var foreignTypes = map[string]string{
	"blob":          "bytea",
	"bytes":         "bytea",
	"datetime":      "timestamp",
	"double":        "double precision",
	"long":          "bigint",
	"string":        "text",
	"timestamp_ltz": "timestamptz",
	"tinyint":       "smallint",
	"varbinary":     "bytea",
}

// typeName reads a type, and returns it with the label of a Cast to it.
func (c *cursor) typeName() (Type, string) { return c.nestedType(maxTypeDepth) }

// storedType reads the type of a column, a parameter or a function's result.
func (c *cursor) storedType() (Type, string) {
	pos := c.pos()
	typ, label := c.typeName()
	if err := typ.CheckStorable(pos); err != nil {
		fail(err)
	}
	return typ, label
}

// maxTypeDepth bounds how deeply the arrays and structs of a type nest.
const maxTypeDepth = 32

var errDeepType = Errorf(StatementTooComplex, "type is nested more than %d levels deep", maxTypeDepth)

func (c *cursor) nestedType(depth int) (typ Type, label string) {
	pos := c.pos()
	deeper := func() int {
		if depth--; depth < 0 {
			fail(errDeepType.At(pos))
		}
		return depth
	}
	switch {
	case c.accept("struct", "("), c.accept("row", "("):
		typ, label = c.structFields(deeper()), "struct"
	case c.at("array"), c.at("map"), c.at("struct"), c.at("row"):
		fail(c.unexpected().WithHint("Write an array as TEXT[], a record as STRUCT(a INT, b TEXT), and a map as JSONB."))
	default:
		typ, label = c.scalarType()
	}
	// As in PostgreSQL, a length may be given, and means nothing.
	for c.at("[") || c.at("array") {
		if c.accept("array"); c.accept("[") && !c.accept("]") {
			c.expectKind(numberToken)
			c.expect("]")
		}
		deeper()
		typ = ArrayOf(typ)
	}
	return typ, label
}

// structFields reads what follows STRUCT and its parenthesis.
func (c *cursor) structFields(depth int) Type {
	taken := map[string]bool{}
	fields := commaList(c, func() StructField {
		name := c.label()
		if taken[name.Name] {
			fail(Errorf(DuplicateColumn, "field %q specified more than once", name.Name).At(name.Pos))
		}
		taken[name.Name] = true
		typ, _ := c.nestedType(depth)
		return StructField{name.Name, typ}
	})
	c.expect(")")
	return StructOf(fields)
}

func (c *cursor) scalarType() (Type, string) {
	if typ, label := c.standardDomain(); label != "" {
		return typ, label
	}
	qualified := c.acceptSchema("pg_catalog")
	pos := c.pos()
	// As a keyword, CHAR is CHAR(1), and not the type that the catalog calls "char".
	isChar := !qualified && (c.at("char") || c.at("character")) && !c.peek(1).is("varying")
	name := c.typeWords()
	if isChar {
		name = "bpchar"
	}
	named, ok := typeNames[name]
	typ := named.kind.Type()
	if flavor := FlavorNamed(name); flavor != Plain {
		typ, named.label = flavor.Type(), name
	} else if !ok {
		fail(unknownType(name, pos))
	}
	if isChar {
		typ.Length = 1
	}
	if c.accept("(") {
		modifiers := commaList(c, c.typeModifier)
		c.expect(")")
		var err *Error
		if typ, err = modifiedType(name, typ, modifiers); err != nil {
			fail(err.At(pos))
		}
	}
	switch {
	case typ.Kind == Real:
		named = typeNames["real"] // it may have been FLOAT(p)
	case name != "time" && name != "timestamp":
	case c.accept("without"):
		c.expect("time", "zone")
	case c.accept("with", "time"):
		c.expect("zone")
		if name == "time" {
			fail(Unsupported(pos, "type time with time zone"))
		}
		named = typeNames["timestamptz"]
		typ.Kind = TimestampTZ
	}
	return typ, named.label
}

// standardDomains has the types of information_schema, as those that they are made of.
var standardDomains = map[string]Type{
	"cardinal_number": Int.Type(),
	"character_data":  Text.Type(),
	"sql_identifier":  Identifier.Type(),
	"time_stamp":      TimestampTZ.Type(),
	"yes_or_no":       Text.Type(),
}

// standardDomain reads one of those, or returns no label.
func (c *cursor) standardDomain() (_ Type, label string) {
	if !c.acceptSchema("information_schema") {
		return Type{}, ""
	}
	name := c.label()
	typ, ok := standardDomains[name.Name]
	if !ok {
		fail(Errorf(UndefinedObject, "type %q does not exist", "information_schema."+name.Name).At(name.Pos))
	}
	return typ, name.Name
}

// TypeLabeled returns the type that has a name in PostgreSQL's catalog, such as int4.
func TypeLabeled(label string) (Type, bool) {
	if flavor := FlavorNamed(label); flavor != Plain {
		return flavor.Type(), true
	}
	named, ok := typeNames[label]
	return named.kind.Type(), ok && named.label == label
}

// typeWords reads the one or two words of a type's name.
func (c *cursor) typeWords() string {
	switch {
	case c.accept("double", "precision"):
		return "double precision"
	case c.accept("character", "varying"), c.accept("char", "varying"):
		return "varchar"
	case !c.peek(0).isName():
		fail(c.unexpected())
	}
	return c.next().text
}

func (c *cursor) typeModifier() int {
	sign := c.acceptAny("-")
	t := c.expectKind(numberToken)
	n, err := strconv.Atoi(sign + t.text)
	if err != nil {
		fail(c.syntaxErrorAt(t))
	}
	return n
}

var bytewiseCollations = wordSet("C POSIX default ucs_basic")

// skipCollation drops a COLLATE that asks for the bytewise order, the only one.
func (c *cursor) skipCollation() {
	if pos := c.pos(); c.accept("collate") {
		c.acceptSchema("pg_catalog")
		if name := c.label().Name; !bytewiseCollations[name] {
			fail(Unsupported(pos, "collation "+QuoteIdent(name)).WithDetail("Text sorts bytewise."))
		}
	}
}

func unknownType(name string, pos Pos) *Error {
	if unsupportedTypes[name] {
		return Unsupported(pos, "type "+name)
	}
	err := Errorf(UndefinedObject, "type %q does not exist", name).At(pos)
	if ours, ok := foreignTypes[name]; ok {
		return err.WithHint("Did you mean %q?", ours)
	}
	return err.Suggest(name, slices.Collect(maps.Keys(typeNames)))
}

// PostgreSQL's limits on type modifiers.
const (
	maxVarcharLength  = 10 << 20
	realBits          = 24
	doubleBits        = 53
	microsecondDigits = 6
)

// modifiedType applies the numbers in parentheses after a type's name.
func modifiedType(name string, typ Type, modifiers []int) (Type, *Error) {
	within := func(what string, n, low, high int) *Error {
		if n >= low && n <= high {
			return nil
		}
		return Errorf(InvalidParameterValue, "%s %s %d must be between %d and %d", strings.ToUpper(name), what, n, low, high)
	}
	n := modifiers[0]
	switch {
	case typ.Kind == Numeric && len(modifiers) <= 2:
		if err := within("precision", n, 1, MaxPrecision); err != nil {
			return typ, err
		}
		scale := 0
		if len(modifiers) == 2 {
			scale = modifiers[1]
		}
		return NumericType(n, scale), within("scale", scale, 0, n)
	case len(modifiers) > 1:
		return typ, Errorf(InvalidParameterValue, "invalid type modifier")
	case name == "varchar" || name == "bpchar":
		typ.Length = n
		return typ, within("length", n, 1, maxVarcharLength)
	case name == "float":
		if n <= realBits {
			typ.Kind = Real
		}
		return typ, within("precision", n, 1, doubleBits)
	case typ.Kind == Time || typ.Kind.IsTimestamp():
		// PostgreSQL too reads Flink's TIMESTAMP(9) as TIMESTAMP(6).
		n = min(n, microsecondDigits)
		typ.DroppedDigits = microsecondDigits - n
		return typ, within("precision", n, 0, microsecondDigits)
	case typ.Kind == Interval:
		return typ, Unsupported(0, "a precision for INTERVAL")
	}
	return typ, Errorf(SyntaxError, "type modifier is not allowed for type %q", name)
}
