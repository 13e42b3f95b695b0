package sql

import "strings"

// Comment is COMMENT ON Kind Name IS Text, or COMMENT ON COLUMN Name.Column IS Text.
type Comment struct {
	Pos
	// Kind is AnyObject for a column.
	Kind   ObjectKind
	Name   Name
	Column Ident
	// Params is as in a FunctionSignature.
	Params []FunctionParam
	// Text is empty for NULL. Either removes the comment.
	Text string
}

func (*Comment) statement() {}

func (*Comment) command() string { return "COMMENT" }

// comment reads what follows COMMENT.
func (c *cursor) comment(pos Pos) *Comment {
	c.expect("on")
	s := &Comment{Pos: pos}
	switch t := c.peek(0); {
	case c.accept("column"):
		s.Name, s.Column = c.columnName()
	case c.accept("schema"):
		s.Kind, s.Name = SchemaObject, Name{Pos: c.pos(), Name: c.ident().Name}
	case c.accept("function"):
		f := c.functionSignature()
		s.Kind, s.Name, s.Params = FunctionObject, f.Name, f.Params
	case t.in(otherCommentSubjects):
		fail(Unsupported(t.pos(), "COMMENT ON "+strings.ToUpper(t.text)))
	default:
		s.Kind, s.Name = c.expectKindAfter("COMMENT ON"), c.objectName()
	}
	if c.expect("is"); !c.accept("null") {
		s.Text = c.expectKind(stringToken).text
	}
	return s
}

// otherCommentSubjects can follow COMMENT ON in PostgreSQL, besides the unsupportedObjects.
var otherCommentSubjects = wordSet(`access constraint conversion event language large role routine statistics text transform user`)

// columnName reads [schema.]relation.column.
func (c *cursor) columnName() (Name, Ident) {
	first := c.ident()
	if !c.accept(".") {
		fail(Errorf(SyntaxError, "column name must be qualified").At(first.Pos))
	}
	second := c.label()
	if !c.accept(".") {
		return Name{Pos: first.Pos, Name: first.Name}, second
	}
	return Name{Pos: first.Pos, Schema: first.Name, Name: second.Name}, c.label()
}
