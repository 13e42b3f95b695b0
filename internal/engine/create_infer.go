package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// declaresFields reports whether a statement has a column that is a field of its records.
func declaresFields(create *sql.CreateRelation) bool {
	return slices.ContainsFunc(create.Columns, func(c sql.ColumnDef) bool { return c.Computed == nil && c.Metadata == "" })
}

// inferColumns returns the statement with the connector's columns before its own, if it declares
// no fields. As with LIKE, that is the one to be stored.
func (st *statement) inferColumns(ctx context.Context, o *object, create *sql.CreateRelation) (*sql.CreateRelation, error) {
	if st.Rebuilding || declaresFields(create) || !namesConnector(create.Options) {
		return create, nil
	}
	schema, err := st.askForColumns(ctx, o, create)
	if errors.Is(err, errors.ErrUnsupported) && len(create.Columns) > 0 {
		return create, nil // it wants no fields
	} else if err != nil {
		return nil, err
	}
	if len(create.Columns) > 0 && schema.Metadata().FindKey(format.Sampled) >= 0 {
		if _, err := st.Define(create); err == nil {
			return create, nil // a list that is whole by itself is not widened by a guess
		}
	}
	whole, err := st.withColumns(o, create, schema)
	if err != nil {
		return nil, err
	}
	o.text = whole.SQL()
	if _, err := o.statement(); err != nil { // a restart would fail
		return nil, sql.AsError(err, sql.InvalidTableDefinition).Prefixed("the inferred columns cannot be declared: ").At(create.Name.Pos)
	}
	return whole, nil
}

// withColumns returns a statement with inferred columns before its own, and notes their number.
func (st *statement) withColumns(o *object, create *sql.CreateRelation, schema *arrow.Schema) (*sql.CreateRelation, error) {
	fields := make([]sql.StructField, schema.NumFields())
	for i, f := range schema.Fields() {
		t, err := vector.TypeOf(f)
		if err != nil {
			return nil, sql.ErrorAt(err, create.Name.Pos)
		}
		fields[i] = sql.StructField{Name: f.Name, Type: declarable(t)}
	}
	whole := *create
	whole.Columns = nil
	for i, f := range unquotable(fields) {
		if written := fields[i].Name; isNamedBy(create, written) {
			f.Name = written
		}
		name := sql.Ident{Pos: create.Name.Pos, Name: f.Name}
		if create.Kind == sql.TableObject && len(create.PrimaryKey) == 0 && schema.Field(i).Metadata.FindKey(connector.InferredKey) >= 0 {
			whole.PrimaryKey = append(whole.PrimaryKey, name)
		}
		if slices.ContainsFunc(create.Columns, func(c sql.ColumnDef) bool { return c.Name.Name == f.Name }) {
			st.noticeQuoting("field %q of the records is left out, since a declared column has its name", fields[i].Name)
		} else {
			whole.Columns = append(whole.Columns, sql.ColumnDef{Name: name, Type: f.Type})
		}
	}
	o.inferred, whole.Columns = len(whole.Columns), append(whole.Columns, create.Columns...)
	return &whole, nil
}

// askForColumns fails with errors.ErrUnsupported if there is nobody to ask.
func (st *statement) askForColumns(ctx context.Context, o *object, create *sql.CreateRelation) (schema *arrow.Schema, _ error) {
	opts := newOptions(create.Options, create.Name.Pos)
	conn, connected, err := st.connectorOf(opts)
	if err != nil {
		return nil, err
	}
	cannot := sql.Errorf(sql.InvalidTableDefinition, "connector %q cannot infer the columns of %s %q", conn.Name, create.Kind, create.Name.Name)
	if !connected {
		cannot = sql.Errorf(sql.InvalidTableDefinition, "a sandbox asks no connector, and so cannot infer the columns of %s %q", create.Kind, create.Name.Name)
	}
	if conn.Infer != nil {
		if err := opts.reveal(st.secrets.seenBy(st)); err != nil {
			return nil, err
		}
		name, err := st.qualified(create.Name)
		if err != nil {
			return nil, err
		}
		opts.readOwn()
		config := st.sourceConfig(o, relationNamed(name.Schema, name.Name, create.Kind).Name, create.Kind, opts)
		if err := st.whileUnlocked(ctx, func(ctx context.Context) (err error) {
			schema, err = conn.Infer(ctx, config)
			return opts.placeOutside(err)
		}); err != nil {
			return nil, err
		}
	}
	if schema == nil {
		return nil, cannot.At(create.Name.Pos).WithHint("List the columns in parentheses after the name.").WithCause(errors.ErrUnsupported)
	}
	return schema, nil
}

// unquotable gives fields, at any depth, the names that need no quotes. A record's keys match
// those too. Fields that differ only in case keep theirs.
func unquotable(fields []sql.StructField) []sql.StructField {
	folded, alike := slices.Clone(fields), map[string]int{}
	for _, f := range fields {
		alike[sql.FoldCase(f.Name)]++
	}
	for i, f := range fields {
		if folded[i].Type = unquotableType(f.Type); alike[sql.FoldCase(f.Name)] == 1 {
			folded[i].Name = sql.FoldCase(f.Name)
		}
	}
	return folded
}

func unquotableType(t sql.Type) sql.Type {
	switch {
	case t.Kind == sql.ArrayKind:
		return sql.ArrayOf(unquotableType(t.Element()))
	case t.Kind.IsNested():
		return sql.StructOf(unquotable(t.Fields()))
	}
	return t
}

// isNamedBy reports whether a statement's key or watermark has a name in just that spelling.
func isNamedBy(create *sql.CreateRelation, name string) bool {
	return create.Watermark != nil && create.Watermark.Column.Name == name ||
		slices.ContainsFunc(create.PrimaryKey, func(column sql.Ident) bool { return column.Name == name })
}
