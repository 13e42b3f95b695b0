package sql

import "strings"

// statement reads any statement. MySQL has no grammar for the streaming ones, so
// the heads of statements are read here, and the queries and expressions in them
// go through TiDB.
func (c *cursor) statement() Statement {
	if s := c.userStatement(); s != nil {
		return s
	}
	if s := c.secretStatement(); s != nil {
		return s
	}
	if s := c.sessionStatement(); s != nil {
		return s
	}
	t := c.peek(0)
	switch pos := t.pos(); {
	case c.atQuery():
		return c.queryStatement()
	case c.accept("insert"):
		return c.insert(pos)
	case c.accept("update"):
		return c.update(pos)
	case c.accept("delete"):
		return c.delete(pos)
	case c.accept("truncate"):
		return c.truncate(pos)
	case c.accept("create", "schema"):
		return c.createSchema(pos)
	case c.accept("drop", "schema"):
		return c.dropSchema(pos)
	case c.accept("copy"):
		return c.copy(pos)
	case c.accept("create"):
		return c.create(pos)
	case c.accept("drop"):
		return c.drop(pos)
	case c.accept("alter"):
		return c.alter(pos)
	case c.accept("comment"):
		return c.comment(pos)
	case c.accept("pause"):
		return &Pause{Pos: pos, Target: Target{Kind: c.optionalKind(), Name: c.objectName()}}
	case c.accept("resume"):
		return &Resume{Pos: pos, Target: Target{Kind: c.optionalKind(), Name: c.objectName()}, Skip: c.accept("skip")}
	case c.accept("show"):
		return c.show(pos)
	case c.accept("describe"), c.accept("desc"):
		if file := c.file(); file != nil {
			return &Describe{Pos: pos, File: file}
		}
		return &Describe{Pos: pos, Kind: c.optionalKind(), Name: c.objectName()}
	case c.accept("explain"):
		return c.explain(pos)
	case c.accept("flush"):
		return &Flush{Pos: pos}
	case c.accept("checkpoint"):
		return &Checkpoint{Pos: pos}
	case c.accept("backup"):
		c.expect("to")
		return &Backup{Pos: pos, Folder: c.expectKind(stringToken).text}
	case t.in(unsupportedCommands):
		fail(Unsupported(pos, strings.ToUpper(t.text)))
	}
	return c.transactionControl()
}

func (c *cursor) atQuery() bool {
	return c.at("select") || c.at("with") || c.at("values") || c.at("table") || c.at("(")
}

// queryStatement reads query [EMIT CHANGES [LIMIT n]].
func (c *cursor) queryStatement() *Query {
	query := c.parseQuery()
	if !c.accept("emit") {
		return query
	}
	c.expect("changes")
	if query.isLimited() {
		// A LIMIT before EMIT CHANGES picks the rows whose changes are wanted, and
		// one after it counts changes. Only the second goes on the outermost query.
		query = &Query{Pos: query.Pos, Body: query}
	}
	query.EmitChanges = true
	if c.accept("limit") && !c.accept("all") {
		query.Limit = c.parseExpr()
	}
	return query
}

// embeddedQuery reads the query of a view, a sink or an INSERT.
func (c *cursor) embeddedQuery() *Query {
	query := c.parseQuery()
	if c.at("emit", "changes") {
		fail(c.unexpected().WithHint("EMIT CHANGES belongs on a SELECT of its own. Views and sinks follow changes without it."))
	}
	return query
}

// acceptKind reads the keyword of a kind of object, or returns AnyObject. With
// the suffix "s" it reads the plural.
func (c *cursor) acceptKind(suffix string) ObjectKind {
	if c.at("materialized") && c.peek(1).kind == wordToken {
		c.skip(1)
		c.expect("view" + suffix)
		return ViewObject
	}
	for kind := StreamObject; kind <= FunctionObject; kind++ {
		if c.accept(kind.String() + suffix) {
			return kind
		}
	}
	return AnyObject
}

// optionalKind reads the kind in "[kind] name", where the name may be "stream".
func (c *cursor) optionalKind() ObjectKind {
	if !c.peek(1).isLabel() {
		return AnyObject
	}
	return c.acceptKind("")
}

// expectKindAfter reads the kind of object after CREATE, ALTER or DROP.
func (c *cursor) expectKindAfter(command string) ObjectKind {
	if t := c.peek(0); t.in(unsupportedObjects) {
		fail(Unsupported(t.pos(), command+" "+strings.ToUpper(t.text)))
	}
	kind := c.acceptKind("")
	if kind == AnyObject {
		fail(c.unexpected())
	}
	return kind
}

func (c *cursor) show(pos Pos) Statement {
	if c.accept("create") {
		return &ShowCreate{Pos: pos, Kind: c.optionalKind(), Name: c.objectName()}
	}
	if c.accept("schemas") {
		return &ShowObjects{Pos: pos, Kind: SchemaObject}
	}
	if kind := c.acceptKind("s"); kind != AnyObject {
		return &ShowObjects{Pos: pos, Kind: kind}
	}
	return &Show{Pos: pos, Name: c.settingName()}
}

func (c *cursor) explain(pos Pos) *Explain {
	explain := &Explain{Pos: pos, Analyze: c.explainOptions()}
	t := c.peek(0)
	switch {
	case t.is("explain"):
		fail(c.unexpected())
	case t.isName() && (c.peek(1).kind == endToken || c.peek(1).is(".")),
		c.accept("view"), c.accept("materialized", "view"), c.accept("sink"):
		explain.Object = c.objectName()
	default:
		explain.Statement = c.statement()
	}
	return explain
}

// explainOptions reads ANALYZE or (ANALYZE [boolean]), and returns its value.
func (c *cursor) explainOptions() bool {
	if !c.at("(") || c.peek(1).is("(") || c.startsQuery(1) {
		analyze := c.acceptAny("analyze", "analyse") != ""
		c.refuse("EXPLAIN VERBOSE", "verbose")
		return analyze
	}
	c.expect("(")
	var analyze bool
	for more := true; more; more = c.accept(",") {
		if option := c.label(); option.Name != "analyze" && option.Name != "analyse" {
			fail(Unsupported(option.Pos, "EXPLAIN option "+strings.ToUpper(option.Name)))
		}
		value := c.acceptAny("true", "on", "false", "off")
		analyze = value != "false" && value != "off"
	}
	c.expect(")")
	return analyze
}

// dottedName reads a.b.c as one name.
func (c *cursor) dottedName() Ident {
	first := c.label()
	parts := []string{first.Name}
	for c.accept(".") {
		parts = append(parts, c.label().Name)
	}
	return Ident{Pos: first.Pos, Name: strings.Join(parts, ".")}
}

// optionValue reads a string, a number or a bare word.
func (c *cursor) optionValue() string {
	if sign := c.acceptAny("-", "+"); sign != "" {
		return strings.TrimPrefix(sign, "+") + c.expectKind(numberToken).text
	}
	if t := c.peek(0); t.kind == stringToken || t.kind == numberToken {
		return c.next().text
	}
	return c.label().Name
}
