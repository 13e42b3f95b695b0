package streamsql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Rows is a result. Read it row by row with Next and Scan, or as Arrow records with
// Records. It is for one goroutine; to interrupt it, cancel its context.
type Rows struct {
	ctx     context.Context
	columns []planner.Column
	zone    *value.Zone
	// source is nil once the rows are closed.
	source  engine.Rows
	batch   *vector.Batch
	row     int
	err     error
	notices []string
}

func newRows(ctx context.Context, columns []planner.Column, source engine.Rows, zone *time.Location) *Rows {
	return &Rows{ctx: ctx, columns: columns, source: source, zone: value.NewZone(zone)}
}

// Columns returns the names of the columns.
func (r *Rows) Columns() []string { return planner.Shape{Columns: r.columns}.Names() }

// Notices returns the query's remarks that are not errors, such as that a file's title is skipped.
func (r *Rows) Notices() []string { return r.notices }

// Schema returns the schema of the records.
func (r *Rows) Schema() *arrow.Schema { return engine.Schema(r.columns) }

// Next moves to the next row. When there is none it closes the rows and returns
// false; check [Rows.Err] then.
func (r *Rows) Next() bool {
	if r.row++; r.batch != nil && r.row < r.batch.Len {
		return true
	}
	if r.source == nil {
		return false
	}
	var err error
	if r.batch, err = r.source.Next(r.ctx); err != nil {
		if r.Close(); !errors.Is(err, io.EOF) {
			r.err = publicError(err)
		}
		return false
	}
	r.row = 0
	return true
}

// Scan copies the current row into one pointer for each column.
//
// Any value can go into a *string, as PostgreSQL would print it. Numbers go into
// any numeric type that holds them, dates and timestamps into a *time.Time, and an
// interval without months into a *time.Duration. An *any or a database/sql Scanner
// gets a bool, int64, float64, string, []byte or time.Time; NUMERIC comes as a string,
// so that no digit is lost. For a column that may be NULL, pass one of those two or
// a pointer to a pointer.
//
// An array goes into a slice, a STRUCT into a struct or a map, and JSON into whatever
// encoding/json can fill. An *any gets a []any, a map[string]any, or the JSON's text, and
// a Scanner gets the text of all three.
func (r *Rows) Scan(dest ...any) (err error) {
	defer sql.RecoverAs(&err)
	if r.batch == nil {
		return errors.New("streamsql: Scan called without a successful Next")
	}
	if len(dest) != len(r.columns) {
		return fmt.Errorf("streamsql: Scan got %d destinations for %d columns", len(dest), len(r.columns))
	}
	for i, d := range dest {
		if err := (cell{r.batch.Columns[i], r.row, r.zone}).scan(d); err != nil {
			return fmt.Errorf("streamsql: column %q: %w", r.columns[i].Name, err)
		}
	}
	return nil
}

// Records yields the rows that have not been read yet, and closes the rows when
// the loop ends; check [Rows.Err] then. The records share the engine's memory and
// must not be changed. They stay valid for good, and need not be released.
func (r *Rows) Records() iter.Seq[arrow.RecordBatch] {
	return func(yield func(arrow.RecordBatch) bool) {
		defer r.Close()
		for schema := r.Schema(); r.Next(); {
			rest := r.batch.Slice(r.row, r.batch.Len)
			if r.row = r.batch.Len; !yield(rest.Record(schema)) {
				return
			}
		}
	}
}

// Err returns the error that ended the rows early, if any.
func (r *Rows) Err() error { return r.err }

// Close stops the query. Closing twice does no harm.
func (r *Rows) Close() {
	if r.source != nil {
		r.source.Close()
	}
	r.source, r.batch = nil, nil
}
