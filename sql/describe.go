package sql

import (
	"maps"
	"slices"
	"strings"
)

// The catalog shows the parts of a definition as they were written, and is given names in
// strings. The functions here find both.

// reading calls read with a cursor at the start of some text.
func reading[T any](text string, read func(*cursor) T) (T, error) {
	return catch(func() T {
		l := lexer{script: text}
		return read(&cursor{script: text, tokens: l.statement(nil)})
	})
}

// skipTo goes past the next of some keywords that is outside all brackets, and returns it.
// Without one it stops at the end of the statement, or of the brackets that it is in.
func (c *cursor) skipTo(keywords ...string) string {
	for c.peek(0).kind != endToken && !c.at(")") {
		if found := c.acceptAny(keywords...); found != "" {
			return found
		}
		if c.at(".") {
			c.skip(1) // what follows is a name
		}
		c.skip(c.pastGroup(0))
	}
	return ""
}

// exprText reads an expression, and returns it as it was written.
func (c *cursor) exprText() string {
	start := c.pos()
	c.parseExpr()
	return c.textSince(start)
}

// QueryText returns the query in the text of CREATE VIEW or CREATE SINK.
func QueryText(create string) (string, error) {
	return reading(create, func(c *cursor) string {
		keyword := c.skipTo("as", "from")
		start := c.pos()
		if keyword == "from" {
			c.objectName()
			return "SELECT * FROM " + c.textSince(start)
		}
		c.parseQuery()
		return c.textSince(start)
	})
}

// ExprText returns the expression of a column's default or computed value, if it has one.
func (d ColumnDef) ExprText() (string, error) {
	if d.Default == nil && d.Computed == nil {
		return "", nil
	}
	return reading(d.Text, func(c *cursor) string {
		if c.skipTo("default", "as") == "as" && c.at("(") && (c.peek(c.pastGroup(0)).kind == endToken ||
			c.peek(c.pastGroup(0)).is("stored") || c.peek(c.pastGroup(0)).is("virtual")) {
			c.skip(1)
		}
		return c.exprText()
	})
}

// FunctionText is the expressions of CREATE FUNCTION.
type FunctionText struct {
	// Defaults has those of the last parameters.
	Defaults []string
	// Body is a query.
	Body string
}

// SplitFunction takes the text of CREATE FUNCTION apart.
func SplitFunction(create string) (FunctionText, error) {
	return reading(create, func(c *cursor) (f FunctionText) {
		for c.skipTo("("); c.skipTo("default", "=") != ""; {
			f.Defaults = append(f.Defaults, c.exprText())
		}
		if c.expect(")"); c.skipTo("as", "return") == "as" {
			f.Body = c.expectKind(stringToken).text
		} else {
			f.Body = "SELECT " + c.exprText()
		}
		return f
	})
}

var errInvalidName = Errorf(InvalidName, "invalid name syntax")

// looseName reads [schema.]name, where reserved words need no quotes.
func (c *cursor) looseName() Name {
	name := Name{Name: c.label().Name}
	if c.accept(".") {
		name = Name{Schema: name.Name, Name: c.label().Name}
	}
	return name
}

// ParseName reads [schema.]name.
func ParseName(text string) (Name, error) {
	name, err := reading(text, func(c *cursor) Name {
		name := c.looseName()
		if c.peek(0).start < len(text) {
			fail(c.unexpected())
		}
		return name
	})
	if err != nil {
		return name, errInvalidName
	}
	return name, nil
}

// SplitSignature reads name(type, ...), and returns the text of each type.
func SplitSignature(text string) (name Name, types []string, err error) {
	types, err = reading(text, func(c *cursor) (types []string) {
		name = c.looseName()
		for c.expect("("); !c.at(")") && c.peek(0).kind != endToken; {
			start := c.pos()
			c.skipTo(",")
			types = append(types, strings.TrimRight(c.textSince(start), ", "))
		}
		c.expect(")")
		c.expectKind(endToken)
		return types
	})
	if err != nil {
		err = Errorf(InvalidTextRepresentation, "%q is not a name with a list of types in parentheses", text)
	}
	return name, types, err
}

// ReservedWords returns, sorted, the words that must be quoted to be names.
func ReservedWords() []string { return slices.Sorted(maps.Keys(reserved)) }
