package sql

import "strings"

type (
	// CopyFrom is COPY Table [(Columns)] FROM STDIN [options] [WHERE Where].
	CopyFrom struct {
		Pos
		Table   Name
		Columns []Ident
		Options CopyOptions
		Where   Expr
	}

	// CopyTo is COPY Table [(Columns)] TO STDOUT [options], or the same with (Source) for the table.
	CopyTo struct {
		Pos
		Table   Name
		Columns []Ident
		// Source is a query, a write with RETURNING, or nil.
		Source  Statement
		Options CopyOptions
	}
)

func (*CopyFrom) statement() {}
func (*CopyTo) statement()   {}

func (*CopyFrom) command() string { return "COPY" }
func (*CopyTo) command() string   { return "COPY" }

func (c *cursor) copy(pos Pos) Statement {
	if c.at("(") {
		source := c.copySource()
		c.expect("to")
		return &CopyTo{Pos: pos, Source: source, Options: c.copyTail(copyOptionList{}, false)}
	}
	var options copyOptionList
	if at := c.pos(); c.accept("binary") {
		options.add(at, "format").text = "binary"
	}
	table := c.objectName()
	var columns []Ident
	if c.at("(") {
		columns = c.identList()
	}
	listed := map[string]bool{}
	for _, column := range columns {
		if listed[column.Name] {
			fail(Errorf(DuplicateColumn, "column %q specified more than once", column.Name).At(column.Pos))
		}
		listed[column.Name] = true
	}
	if c.expectAny("from", "to") == "to" {
		return &CopyTo{Pos: pos, Table: table, Columns: columns, Options: c.copyTail(options, false)}
	}
	return &CopyFrom{Pos: pos, Table: table, Columns: columns, Options: c.copyTail(options, true), Where: c.where()}
}

func (c *cursor) copySource() (source Statement) {
	c.expect("(")
	pos := c.pos()
	if !c.atQuery() && !c.at("insert") && !c.at("update") && !c.at("delete") {
		fail(c.unexpected())
	}
	returns := true
	switch source = c.statement(); s := source.(type) {
	case *Insert:
		returns = s.Returning != nil
	case *Update:
		returns = s.Returning != nil
	case *Delete:
		returns = s.Returning != nil
	}
	if c.expect(")"); !returns {
		fail(Errorf(FeatureNotSupported, "COPY query must have a RETURNING clause").At(pos))
	}
	return source
}

// copyTail reads what follows FROM or TO, up to WHERE.
func (c *cursor) copyTail(options copyOptionList, from bool) CopyOptions {
	if c.at("program") || c.peek(0).kind == stringToken {
		fail(Unsupported(c.pos(), "COPY with a file or a program of the server's").
			WithHint(`Use STDIN or STDOUT, as psql's \copy does, or a stream with connector = 'file'.`))
	}
	c.expectAny("stdin", "stdout") // PostgreSQL takes either for the client
	if pos := c.pos(); c.accept("using", "delimiters") || c.accept("delimiters") {
		options.add(pos, "delimiter").text = c.expectKind(stringToken).text
	}
	if c.accept("with"); c.accept("(") {
		for more := true; more; more = c.accept(",") {
			name := c.label()
			c.copyValue(options.add(name.Pos, name.Name))
		}
		c.expect(")")
	} else {
		for c.oldCopyOption(&options) {
		}
	}
	return options.settle(from)
}

// copyValue reads what follows the name of an option in brackets.
func (c *cursor) copyValue(o *copyOption) {
	switch t := c.peek(0); {
	case c.accept("*"):
		o.all = true
	case c.accept("("):
		o.columns = commaList(c, func() Ident {
			if t := c.peek(0); t.kind == stringToken {
				return Ident{Pos: t.pos(), Name: c.next().text}
			}
			return c.ident()
		})
		c.expect(")")
	case t.isLabel() || t.kind == stringToken || t.kind == numberToken:
		o.text = c.next().text
	default:
		o.bare = true
	}
}

// oldCopyOption reads an option in the syntax from before PostgreSQL 9, which psql's users
// and most drivers still write. It reports whether there was one.
func (c *cursor) oldCopyOption(options *copyOptionList) bool {
	pos := c.pos()
	switch word := c.acceptAny("binary", "csv", "header", "freeze", "delimiter", "null", "quote", "escape", "encoding", "force"); word {
	case "":
		return false
	case "binary", "csv":
		options.add(pos, "format").text = word
	case "header", "freeze":
		options.add(pos, word).bare = true
	case "force":
		what := []string{word, c.expectAny("quote", "not", "null")}
		if what[1] == "not" {
			what = append(what, c.expectAny("null"))
		}
		if o := options.add(pos, strings.Join(what, "_")); c.accept("*") {
			o.all = true
		} else {
			o.columns = commaList(c, c.ident)
		}
	default:
		c.accept("as")
		options.add(pos, word).text = c.expectKind(stringToken).text
	}
	return true
}
