package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/engine/pgcatalog"
	"github.com/streamsql/streamsql/sql"
)

// description is a catalog in the terms of pg_catalog. The engine keeps the latest.
type description struct {
	of      *catalog
	objects *pgcatalog.Objects
	// relations and functions spare the next description the parsing of what has not changed.
	relations map[*object]*pgcatalog.Relation
	functions map[*object]*pgcatalog.Function
}

func (e *Engine) describeCatalog(c *catalog) *pgcatalog.Objects {
	last := e.described.Load()
	if last == nil {
		last = &description{}
	} else if last.of == c {
		return last.objects
	}
	all := &pgcatalog.Objects{Relations: describeSystemTables(), Functions: e.describeLibrary()}
	next := &description{c, all, map[*object]*pgcatalog.Relation{}, map[*object]*pgcatalog.Function{}}
	schemas := map[string]pgcatalog.Schema{userSchema: pgcatalog.PublicSchema}
	for _, o := range c.schemas() {
		schemas[o.Name] = pgcatalog.Schema{OID: o.oid(), Name: o.Name}
		all.Schemas = append(all.Schemas, schemas[o.Name])
	}
	for _, o := range c.objects {
		switch o.Kind {
		case sql.StreamObject, sql.TableObject, sql.ViewObject, sql.SinkObject:
			if next.relations[o] = last.relations[o]; next.relations[o] == nil {
				next.relations[o] = o.describeRelation(schemas[o.schemaName()])
			}
			all.Relations = append(all.Relations, next.relations[o])
		case sql.FunctionObject:
			if next.functions[o] = last.functions[o]; next.functions[o] == nil {
				next.functions[o] = o.describeFunction(schemas[o.schemaName()])
			}
			all.Functions = append(all.Functions, next.functions[o])
		}
	}
	all.Comments = c.describeComments(all.Relations)
	e.described.Store(next)
	return all
}

// needs returns the OIDs of the relations and functions that the object reads or uses.
func (o *object) needs() []uint32 {
	var oids []uint32
	for _, other := range slices.Concat(o.inputs, o.uses) {
		if other.Kind != sql.SchemaObject {
			oids = append(oids, other.latest.Load().oid())
		}
	}
	slices.Sort(oids)
	return slices.Compact(oids)
}

// The statements of objects have been parsed before, so the errors of doing that again are
// dropped below. At worst, a part of a description would be empty.

func (o *object) describeRelation(schema pgcatalog.Schema) *pgcatalog.Relation {
	r := &pgcatalog.Relation{
		OID: o.oid(), Schema: schema, Name: o.LocalName(), ReadOnly: o.definition == nil || o.hasSource(), Needs: o.needs(),
	}
	for _, c := range o.Columns {
		r.Columns = append(r.Columns, pgcatalog.Column{Name: c.Name, Type: c.Declared()})
	}
	var options []sql.Option
	shown := recipe{text: o.shownText()}
	switch s, _ := shown.statement(); s := s.(type) {
	case *sql.CreateRelation:
		o.describeDeclared(r)
		options = s.Options
	case *sql.CreateView:
		r.Kind, options = pgcatalog.View, s.Options
		if r.Query, _ = sql.QueryText(shown.text); len(s.Columns) > 0 {
			r.Query = withColumnNames(r.Query, r.Name, s.Columns)
		}
	case *sql.CreateSink:
		r.Kind, options = pgcatalog.Sink, s.Options
		r.Query, _ = sql.QueryText(shown.text)
	}
	for _, option := range options {
		if option.Secret != "" {
			option.Value = "SECRET " + sql.QuoteIdent(option.Secret)
		}
		r.Options = append(r.Options, option.Name.Name+"="+option.Value)
	}
	return r
}

// withColumnNames returns a query that names its columns as the list after a view's name does.
func withColumnNames(query, view string, columns []sql.Ident) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = sql.QuoteIdent(c.Name)
	}
	return "SELECT * FROM (" + query + ") AS " + sql.QuoteIdent(view) + " (" + strings.Join(names, ", ") + ")"
}

// describeDeclared adds what only streams and tables have.
func (o *object) describeDeclared(r *pgcatalog.Relation) {
	if r.Key = o.Key; o.Kind == sql.StreamObject {
		r.Kind = pgcatalog.Stream
	}
	if w := o.declared.Watermark; w != nil {
		r.Options = append(r.Options, "watermark="+w.Text)
	}
	for i, declared := range o.declared.Columns {
		c := &r.Columns[i]
		c.NotNull, c.Computed = o.definition.Rules[i].NotNull, declared.Computed != nil
		text, _ := declared.ExprText()
		c.Expr = withTypeOfLiteral(text, declared.Default, c.Type)
	}
}

// withTypeOfLiteral returns a default as PostgreSQL shows it, which tools take apart: a string
// has its type after it.
func withTypeOfLiteral(text string, e sql.Expr, t sql.Type) string {
	literal, ok := e.(*sql.Literal)
	if !ok || literal.Kind != sql.StringLiteral {
		return text
	}
	name := t.Map(func(t sql.Type) sql.Type { return t.Kind.Type() }).String()
	if t.Length > 0 {
		name, _, _ = strings.Cut(t.String(), "(")
	}
	return sql.QuoteLiteral(literal.Text) + "::" + name
}

func (o *object) describeFunction(schema pgcatalog.Schema) *pgcatalog.Function {
	text, _ := sql.SplitFunction(o.text)
	f := &pgcatalog.Function{
		OID: o.oid(), Schema: schema, Name: o.LocalName(), Language: pgcatalog.SQL, Body: text.Body,
		Result: pgcatalog.Param{Type: o.function.Result()}, Needs: o.needs(),
	}
	made, _ := o.statement()
	if create, ok := made.(*sql.CreateFunction); ok {
		f.Strict = create.Strict
		for i, p := range create.Params {
			param := pgcatalog.Param{Name: p.Name.Name, Type: o.function.Types[i]}
			if n := len(text.Defaults) - len(create.Params) + i; n >= 0 {
				param.Expr = withTypeOfLiteral(text.Defaults[n], p.Default, param.Type)
			}
			f.Params = append(f.Params, param)
		}
	}
	return f
}

// describeLibrary lists the functions in Go with the user's own, where \df looks.
func (e *Engine) describeLibrary() (all []*pgcatalog.Function) {
	for _, name := range slices.Sorted(maps.Keys(e.config.Library)) {
		for _, c := range e.config.Library[name] {
			f := &pgcatalog.Function{
				OID: pgcatalog.FirstLibraryOID + uint32(len(all)), Schema: pgcatalog.PublicSchema, Name: name, Language: pgcatalog.Go,
				Result: pgcatalog.Param{Type: c.Result}, Aggregate: c.Folder != nil, Strict: !c.Lenient, Volatile: c.Volatile,
			}
			if f.Aggregate {
				f.Result.Type = c.Folder.ResultType()
			}
			for _, t := range c.Params {
				f.Params = append(f.Params, pgcatalog.Param{Type: t})
			}
			all = append(all, f)
		}
	}
	return all
}

func describeSystemTables() (all []*pgcatalog.Relation) {
	for i, t := range systemTables() {
		r := &pgcatalog.Relation{OID: pgcatalog.FirstSystemOID + uint32(i), Schema: pgcatalog.SystemSchema, Name: t.name, ReadOnly: true}
		for _, c := range t.columns {
			r.Columns = append(r.Columns, pgcatalog.Column{Name: c.name, Type: c.kind.Type()})
		}
		all = append(all, r)
	}
	return all
}
