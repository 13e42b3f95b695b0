package main

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// standardInput goes to the first that reads it, so that none is quietly left with a part.
type standardInput struct {
	source io.Reader
	owner  atomic.Pointer[inputClaim]
}

// inputClaim is one of those that may read standard input.
type inputClaim struct {
	input *standardInput
	name  string
}

func (in *standardInput) claim(name string) *inputClaim { return &inputClaim{in, name} }

func (c *inputClaim) Read(p []byte) (int, error) {
	if c.input.owner.CompareAndSwap(nil, c); c.input.owner.Load() != c {
		return 0, sql.Errorf(sql.ObjectInUse, "standard input is taken by %s", c.input.owner.Load().name)
	}
	return c.input.source.Read(p)
}

// copyIn loads data through a pipe, since a read of standard input cannot be interrupted.
func copyIn(ctx context.Context, c *engine.Copy, data io.Reader) error {
	from, to := io.Pipe()
	defer from.Close()
	defer context.AfterFunc(ctx, func() { to.CloseWithError(ctx.Err()) })()
	go func() {
		_, err := io.Copy(to, data)
		to.CloseWithError(err)
	}()
	_, err := c.Load(ctx, from)
	return err
}

// copyOut writes the data of a COPY TO as it is, whatever --format says.
func copyOut(ctx context.Context, out io.Writer, r *engine.Result) error {
	w := r.Copy.Writer
	data, err := w.AppendHeader(nil)
	for err == nil {
		if _, err = out.Write(data); err != nil {
			return err
		}
		b, nextErr := r.Rows.Next(ctx)
		if data, err = data[:0], nextErr; err == nil {
			err = w.Check(b)
		}
		for row := 0; err == nil && row < b.Len; row++ {
			data, err = w.AppendRow(data, b, row)
		}
	}
	if errors.Is(err, io.EOF) {
		_, err = out.Write(w.AppendTrailer(data))
	}
	return err
}
