package engine

import (
	"context"
	"io"
	"math"

	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Copy is the part of a COPY that is left to the session's user, who has the data or is to
// get it. It has either Load or Writer.
type Copy struct {
	Binary bool
	// Width is the number of columns in the data.
	Width int
	// Load does a COPY FROM, which has no effect before, and returns the number of rows. Unless
	// it fails it reads to the end. It may be called once, before the session's next statement.
	Load func(ctx context.Context, data io.Reader) (rows int64, _ error)
	// Writer is for the Rows of a COPY TO.
	Writer *pgformat.CopyWriter
}

// newCopy also returns the columns as package pgformat takes them.
func newCopy(options sql.CopyOptions, columns []planner.Column) (*Copy, []sql.StructField, error) {
	if len(columns) > math.MaxInt16 {
		return nil, nil, sql.Errorf(sql.TooManyColumns, "COPY can have %d columns, not %d", math.MaxInt16, len(columns))
	}
	fields := make([]sql.StructField, len(columns))
	for i, c := range columns {
		fields[i] = sql.StructField{Name: c.Name, Type: c.Type}
	}
	return &Copy{Binary: options.Binary, Width: len(columns)}, fields, nil
}

func (st *statement) checkCopies(s sql.Statement) error {
	if st.Copies {
		return nil
	}
	return sql.Unsupported(s.Position(), "COPY without a client or a command line to take or give its data").
		WithHint("In Go, use Append to load rows, and Query or Subscribe to read them.")
}

func (st *statement) copyTo(ctx context.Context, s *sql.CopyTo) (*Result, error) {
	if err := st.checkCopies(s); err != nil {
		return nil, err
	}
	source := st.sourceOf(s)
	// The options are checked first, since a write could not be taken back.
	if _, reads := source.(*sql.Query); !reads {
		columns, err := st.columnsOf(source)
		if err == nil {
			_, err = st.copyWriter(s.Options, columns)
		}
		if err != nil {
			return nil, err
		}
	}
	r, err := st.execute(ctx, source)
	if err != nil {
		return nil, err
	}
	if r.Copy, err = st.copyWriter(s.Options, r.Columns); err != nil {
		r.Rows.Close()
		return nil, err
	}
	// To a client that asks, a COPY has no columns.
	r.Columns, r.Affected = nil, 0
	return r, nil
}

func (st *statement) copyWriter(options sql.CopyOptions, columns []planner.Column) (*Copy, error) {
	c, fields, err := newCopy(options, columns)
	if err == nil {
		c.Writer, err = pgformat.NewCopyWriter(options, fields, value.NewZone(st.Context.Zone))
	}
	return c, err
}

// sourceOf returns the statement whose rows are copied. Of a stream or table those are by
// default the columns that a COPY FROM takes.
func (st *statement) sourceOf(s *sql.CopyTo) sql.Statement {
	if s.Source != nil {
		return s.Source
	}
	columns := s.Columns
	if o, _ := st.resolve(s.Table); columns == nil && o != nil && o.definition != nil {
		for _, column := range o.definition.Supplied() {
			columns = append(columns, sql.Ident{Pos: s.Table.Pos, Name: o.Columns[column].Name})
		}
	}
	query := &sql.Select{Pos: s.Pos, From: &sql.Table{Name: s.Table}}
	for _, c := range columns {
		query.Items = append(query.Items, sql.SelectItem{Expr: &sql.ColumnRef{Pos: c.Pos, Parts: []string{c.Name}}})
	}
	if columns == nil {
		query.Items = []sql.SelectItem{{Expr: &sql.Star{Pos: s.Pos}}}
	}
	return &sql.Query{Pos: s.Pos, Body: query}
}
