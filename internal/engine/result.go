package engine

import (
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Result is what a statement returns.
type Result struct {
	// Command is the start of PostgreSQL's command tag, such as "CREATE VIEW".
	Command string
	// Columns and Rows are nil for a statement that returns no rows.
	Columns []planner.Column
	Rows    Rows
	// Copy is nil unless the statement is a COPY, which has no Columns.
	Copy *Copy
	// Endless says that the rows come as they happen, and may never end.
	Endless bool
	// Changes is nil unless the rows are those of EMIT CHANGES. It can be read in their place, by steps.
	Changes *Subscription
	// Binary says that they are from a BINARY cursor.
	Binary bool
	// Affected is how many rows a write inserted, updated or deleted.
	Affected int64
	Notices  []Notice
	// Zone is the one in which to show a TIMESTAMPTZ.
	Zone *time.Location
}

// Notice is a remark that is not an error.
type Notice struct {
	// Severity is NOTICE or WARNING.
	Severity string
	Code     sql.Code
	Message  string
	// MayQuote says that the message may have a part of a record or an option's value, and so is not for a log.
	MayQuote bool
}

// Tag returns the command tag, once some rows have been sent.
func (r *Result) Tag(sent int64) string {
	switch r.Command {
	case "SELECT", "FETCH":
		return r.Command + " " + strconv.FormatInt(sent, 10)
	case "INSERT":
		return "INSERT 0 " + strconv.FormatInt(r.Affected, 10)
	case "UPDATE", "DELETE", "MOVE", "COPY":
		return r.Command + " " + strconv.FormatInt(r.Affected, 10)
	}
	return r.Command
}

// Rows is a result's rows, which may be computed as they are read.
type Rows interface {
	// Next returns a dense batch without weights and not empty, or io.EOF.
	Next(ctx context.Context) (*vector.Batch, error)
	Close()
}

// Batches is Rows that are all at hand.
type Batches []*vector.Batch

// Next implements Rows.
func (b *Batches) Next(context.Context) (*vector.Batch, error) {
	for len(*b) > 0 {
		next := (*b)[0]
		if *b = (*b)[1:]; next.Len > 0 {
			return next, nil
		}
	}
	return nil, io.EOF
}

// Close implements Rows.
func (b *Batches) Close() { *b = nil }

func (b *Batches) size() int64 { return int64(vector.TotalSize(*b)) }

// Discard reads and closes rows for the sake of their errors.
func Discard(ctx context.Context, rows Rows) error {
	defer rows.Close()
	for {
		if _, err := rows.Next(ctx); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// batchOf converts rows of Go values to columns.
func batchOf(columns []planner.Column, rows [][]any, zone *time.Location) (*vector.Batch, error) {
	b, converter := vector.NewBatch(nil, len(rows)), value.NewZone(zone)
	for i, column := range columns {
		builder := vector.NewBuilder(column.Type, len(rows))
		for r, row := range rows {
			if err := builder.AppendValue(row[i], converter); err != nil {
				return nil, sql.AsError(err, sql.DatatypeMismatch).Prefixed("row %d, column %q: ", r+1, column.Name)
			}
		}
		b.Columns = append(b.Columns, builder.Finish())
	}
	return b, nil
}

// textTable returns rows of strings and nils as a result.
func textTable(names []string, rows [][]any) *Result {
	r, b := &Result{}, vector.NewBatch(nil, len(rows))
	for i, name := range names {
		var valid vector.Bitmap
		texts := vector.MakeBytes(len(rows), 0)
		for r, row := range rows {
			text, ok := row[i].(string)
			if texts.Append([]byte(text)); !ok {
				valid.SetNull(r, len(rows))
			}
		}
		r.Columns = append(r.Columns, planner.Column{Name: name, Type: sql.Text.Type()})
		b.Columns = append(b.Columns, vector.OfBytes(sql.Text.Type(), texts, valid))
	}
	r.Rows = &Batches{b}
	return r
}

// Schema returns the Arrow schema of columns.
func Schema(columns []planner.Column) *arrow.Schema {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = vector.ArrowField(c.Name, c.Type)
	}
	return arrow.NewSchema(fields, nil)
}
