package engine

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// FROM 'events.csv' reads a stream that only its statement has, and that is in no catalog.

// namedFile is such a stream, with the options that made it.
type namedFile struct {
	*object
	written []sql.Option
}

// File implements planner.FileCatalog.
func (st *statement) File(file *sql.File) (*planner.Relation, error) {
	switch {
	case !st.isAdmin():
		return nil, st.denied("reading a file", sql.AdminRole)
	case st.Client == nil: // the statement is to be stored
		return nil, file.NeedsStream()
	}
	written, err := fileOptions(file)
	if err != nil {
		return nil, err
	}
	same := func(a, b sql.Option) bool {
		return a.Name.Name == b.Name.Name && a.Value == b.Value && a.Secret == b.Secret
	}
	for _, known := range st.files {
		if slices.EqualFunc(known.written, written, same) {
			return known.Relation, nil
		}
	}
	o, err := st.openFile(st.work, file, newOptions(written, file.Pos))
	if err != nil {
		return nil, err
	}
	st.files = append(st.files, namedFile{o, written})
	return o.Relation, nil
}

// fileOptions returns the options of the stream. A query has no better way to tell of a bad record
// than to fail, unless it is told otherwise.
func fileOptions(file *sql.File) ([]sql.Option, error) {
	option := func(name, value string) sql.Option {
		return sql.Option{Name: sql.Ident{Pos: file.Pos, Name: name}, Value: value}
	}
	written := []sql.Option{option("connector", "file"), option("path", file.Path), option("on_error", "fail")}
	for _, o := range file.Options {
		if name := o.Name.Name; name == "connector" || name == "path" || name == "follow" {
			return nil, sql.Errorf(sql.InvalidParameterValue, "option %q does not go with a file in FROM", name).At(o.Name.Pos).
				WithHint("Use CREATE STREAM.")
		}
		written = append(slices.DeleteFunc(written, func(own sql.Option) bool { return own.Name.Name == o.Name.Name }), o)
	}
	return written, nil
}

func (st *statement) openFile(ctx context.Context, file *sql.File, opts options) (*object, error) {
	conn, connected, err := st.connectorOf(opts)
	if err != nil {
		return nil, err
	} else if !connected || conn.Infer == nil {
		return nil, sql.Errorf(sql.FeatureNotSupported, "no file can be read here")
	}
	o := newObject(new(exec.Object), st.newRecipe())
	create, err := st.declareFile(ctx, o, file, conn, opts)
	if err != nil {
		return nil, err
	}
	d, err := st.Define(create)
	if err != nil {
		return nil, err
	}
	d.Name, d.Bounded = sql.QuoteLiteral(file.Path), true
	o.Relation, o.definition, o.options = &d.Relation, d, opts.source(true)
	src, err := st.newSource(o, conn, opts)
	if err != nil {
		return nil, err
	}
	if err := opts.Check(); err != nil {
		return nil, opts.place(err)
	}
	pipeline := st.pipeline
	o.Source = source.New(d, o.options, src, st.now, func(r operator.Report, _ []source.Mark) { pipeline.ReportRecords(o.Object, o.Name, r, nil) })
	return o, nil
}

// declareFile returns the statement that would make a stream with a file's columns.
func (st *statement) declareFile(ctx context.Context, o *object, file *sql.File, conn connector.Connector, opts options) (*sql.CreateRelation, error) {
	if err := opts.reveal(st.secrets.seenBy(st)); err != nil {
		return nil, err
	}
	var schema *arrow.Schema
	if err := st.callConnector(ctx, func(ctx context.Context) (err error) {
		schema, err = conn.Infer(ctx, st.sourceConfig(o, file.Path, sql.StreamObject, opts))
		return opts.placeOutside(err)
	}); err != nil {
		return nil, err
	} else if schema == nil {
		return nil, sql.Errorf(sql.InvalidTableDefinition, "the columns of %q cannot be inferred", file.Path).WithHint("Declare them with CREATE STREAM.")
	}
	return st.withColumns(o, &sql.CreateRelation{Pos: file.Pos, Kind: sql.StreamObject, Name: sql.Name{Pos: file.Pos, Name: file.Path}}, schema)
}

// fileOf returns the stream of a relation that File has returned, or nil.
func (st *statement) fileOf(r *planner.Relation) *object {
	if i := slices.IndexFunc(st.files, func(f namedFile) bool { return f.Relation == r }); i >= 0 {
		return st.files[i].object
	}
	return nil
}
