package main

import (
	"context"
	"errors"
	"io"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql/value"
)

// printer turns one result into whole lines of text.
type printer interface {
	// rows appends what can be printed after a batch. It is called at least once.
	rows(dst []byte, b *vector.Batch) []byte
	end(dst []byte) []byte
}

// layout is what a printer knows of a result.
type layout struct {
	columns []planner.Column
	zone    *value.Zone
	// endless says not to wait for more rows before printing.
	endless bool
}

type format func(layout) printer

var formats = map[string]format{"table": newTablePrinter, "csv": newCSVPrinter, "json": newJSONPrinter}

func printResult(ctx context.Context, out io.Writer, r *engine.Result, f format) error {
	const bufferSize = 64 << 10
	p := f(layout{r.Columns, value.NewZone(r.Zone), r.Endless})
	var text []byte
	for {
		b, err := r.Rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			_, err = out.Write(p.end(p.rows(text, &vector.Batch{})))
			return err
		}
		if err != nil {
			return err
		}
		if text = p.rows(text, b); r.Endless || len(text) >= bufferSize {
			if _, err := out.Write(text); err != nil {
				return err
			}
			text = text[:0]
		}
	}
}
