package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// Append inserts rows that have a Go value for each column that is not computed.
func (s *Session) Append(ctx context.Context, name string, rows [][]any) error {
	return s.append(ctx, name, func(st *statement, d *planner.Definition) (*vector.Batch, []int, error) {
		targets := d.Supplied()
		columns := make([]planner.Column, len(targets))
		for i, target := range targets {
			columns[i] = d.Columns[target]
		}
		for i, row := range rows {
			if len(row) != len(targets) {
				return nil, nil, sql.Errorf(sql.SyntaxError, "row %d has %d values for %d columns", i+1, len(row), len(targets))
			}
		}
		b, err := batchOf(columns, rows, st.Context.Zone)
		return b, targets, err
	})
}

// AppendRecord inserts a copy of a record, whose fields name columns.
func (s *Session) AppendRecord(ctx context.Context, name string, record arrow.RecordBatch) error {
	return s.append(ctx, name, func(st *statement, d *planner.Definition) (*vector.Batch, []int, error) {
		names := make([]sql.Ident, record.NumCols())
		for i := range names {
			names[i].Name = matchName(d.Names(), record.ColumnName(i))
		}
		targets, err := d.Targets(names)
		if err != nil {
			return nil, nil, err
		}
		b := vector.NewBatch(nil, int(record.NumRows()))
		for i := range names {
			v, err := st.importColumn(record, i, d.Columns[targets[i]].Type)
			if err != nil {
				return nil, nil, sql.AsError(err, sql.DatatypeMismatch).Prefixed("column %q: ", names[i].Name)
			}
			b.Columns = append(b.Columns, v)
		}
		return b, targets[:len(names)], nil
	})
}

// matchName returns the column that a field names exactly or else ignoring case.
func matchName(columns []string, field string) string {
	i := slices.IndexFunc(columns, func(c string) bool { return strings.EqualFold(c, field) })
	if i < 0 || slices.Contains(columns, field) {
		return field
	}
	return columns[i]
}

func (st *statement) importColumn(record arrow.RecordBatch, i int, to sql.Type) (*vector.Vector, error) {
	from, err := vector.TypeOf(record.Schema().Field(i))
	if err != nil {
		return nil, err
	}
	v, err := vector.FromArrow(record.Column(i), from)
	if err != nil {
		return nil, err
	}
	v = v.Clone()
	if err := v.CheckText(); err != nil || from == to {
		return v, err
	}
	// Text is read as a quoted literal would be.
	from = from.Map(func(t sql.Type) sql.Type {
		if t.Kind == sql.Text {
			return sql.Unknown.Type()
		}
		return t
	})
	v = v.With(from, v.Valid)
	cast, err := function.Cast(function.Arg{Type: from}, to, function.Assignment, function.Env{Zone: st.Context.Zone})
	if err != nil {
		return nil, err
	}
	v, failures := cast.Apply([]*vector.Vector{v}, v.Len(), st.Now)
	if len(failures) > 0 {
		return nil, failures[0].Err
	}
	return v, nil
}

// conversion returns the rows to insert, and which columns they have.
type conversion func(*statement, *planner.Definition) (*vector.Batch, []int, error)

func (s *Session) append(ctx context.Context, name string, convert conversion) error {
	return s.run(ctx, "", nil, func(st *statement) error { return st.appendRows(ctx, name, convert) })
}

func (st *statement) appendRows(ctx context.Context, name string, convert conversion) error {
	if err := st.admit(&sql.Insert{}); err != nil {
		return err
	}
	o, err := st.writable(sql.Name{Name: name})
	if err != nil {
		return err
	}
	given, targets, err := convert(st, o.definition)
	if err != nil || given.Len == 0 {
		return err
	}
	columns, failures := o.withDefaults(targets).Run(given, st.Now)
	if len(failures) > 0 {
		return failures[0].Err
	}
	_, err = st.insertRows(ctx, o, vector.NewBatch(columns, given.Len), &planner.Insert{})
	return err
}

// withDefaults returns the program that makes whole rows of those with only some columns.
func (o *object) withDefaults(given []int) *expr.Program {
	row := make([]*expr.Expr, len(o.Columns))
	for column := range row {
		if row[column] = o.definition.DefaultOf(column); slices.Contains(given, column) {
			row[column] = expr.Column(slices.Index(given, column), o.Columns[column].Type)
		}
	}
	return expr.Compile(row...)
}
