package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql"
)

// database has the stream of events.
type database struct{ *streamsql.DB }

func open(ctx context.Context, workers int) (database, error) {
	db, err := streamsql.Open(ctx, streamsql.Options{Parallelism: workers})
	if err != nil {
		return database{}, err
	}
	if _, err := db.Exec(ctx, createStream); err != nil {
		return database{}, errors.Join(err, db.Close())
	}
	return database{db}, nil
}

func (db database) exec(ctx context.Context, statements string) error {
	_, err := db.Exec(ctx, statements)
	return err
}

// step writes rows, and waits until the views have them.
func (db database) step(ctx context.Context, events []event) error {
	if err := db.AppendRecord(ctx, "events", recordOf(events)); err != nil {
		return err
	}
	return db.exec(ctx, `FLUSH`)
}

func (db database) closeWindows(ctx context.Context) error {
	return db.exec(ctx, `ALTER STREAM events ADVANCE WATERMARK TO '2024-01-01'; FLUSH`)
}

// each calls f with every row of a query whose columns are BIGINT or TIMESTAMP.
func (db database) each(ctx context.Context, query string, f func(row []int64)) error {
	rows, err := db.Query(ctx, query)
	if err != nil {
		return err
	}
	for record := range rows.Records() {
		columns, row := make([][]int64, record.NumCols()), make([]int64, record.NumCols())
		for i, column := range record.Columns() {
			if column.NullN() > 0 {
				return fmt.Errorf("%s gave NULL", query)
			} else if times, ok := column.(*array.Timestamp); ok {
				columns[i] = arrow.GetValues[int64](times.Data(), 1)
			} else {
				columns[i] = column.(*array.Int64).Int64Values()
			}
		}
		for at := range record.NumRows() {
			for i := range row {
				row[i] = columns[i][at]
			}
			f(row)
		}
	}
	return rows.Err()
}

var errWrongAnswer = errors.New("wrong answer")

func (db database) check(ctx context.Context, view string, want digest) error {
	var got digest
	if err := db.each(ctx, `SELECT * FROM `+view, got.add); err != nil || got == want {
		return err
	}
	return fmt.Errorf("%w: view %s has %+v, and the recomputation %+v", errWrongAnswer, view, got, want)
}
