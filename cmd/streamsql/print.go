package main

import (
	"context"
	"errors"
	"io"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func printResult(ctx context.Context, out io.Writer, r *engine.Result, format render.Format) error {
	layout := render.Layout{Format: format}
	for _, c := range r.Columns {
		layout.Columns = append(layout.Columns, render.Column{Name: c.Name, Number: c.Type.Kind.IsNumber()})
	}
	p, zone := render.NewPrinter(out, layout), value.NewZone(r.Zone)
	for {
		b, err := r.Rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			return p.End()
		}
		if err == nil {
			err = printBatch(p, b, format, zone)
		}
		if err == nil && r.Endless {
			err = p.Flush()
		}
		if err != nil {
			return err
		}
	}
}

func printBatch(p *render.Printer, b *vector.Batch, format render.Format, zone *value.Zone) (err error) {
	defer sql.RecoverAs(&err)
	columns, cells, buffers := make([]*vector.Vector, len(b.Columns)), make([][]byte, len(b.Columns)), make([][]byte, len(b.Columns))
	for i, column := range b.Columns {
		if columns[i], buffers[i] = column, []byte{}; format == render.JSON {
			columns[i] = column.ToJSON(zone)
		}
	}
	for row := range b.Len {
		for i, column := range columns {
			if cells[i] = nil; !column.IsNull(row) {
				buffers[i] = column.AppendText(buffers[i][:0], row, zone)
				cells[i] = buffers[i]
			}
		}
		if err := p.Row(cells); err != nil {
			return err
		}
	}
	return nil
}
