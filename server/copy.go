package server

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/sql"
)

// copy moves the data of a result that is a COPY's, and reports whether it is one. It leaves the
// count of rows in Affected. Its caller closes the result's Rows, and sends the tag or the error.
func (c *conn) copy(ctx context.Context, r *engine.Result) (bool, error) {
	transfer := r.Copy
	if transfer == nil {
		return r.Command == "COPY", nil
	}
	r.Copy = nil // a portal may be executed again
	format := pgformat.Text
	if transfer.Binary {
		format = pgformat.Binary
	}
	formats := slices.Repeat([]uint16{uint16(format)}, transfer.Width)
	if transfer.Load == nil {
		c.send(&pgproto3.CopyOutResponse{OverallFormat: byte(format), ColumnFormatCodes: formats})
		return true, c.copyOut(ctx, r, transfer.Writer)
	}
	c.send(&pgproto3.CopyInResponse{OverallFormat: byte(format), ColumnFormatCodes: formats})
	err := c.flush()
	if err == nil {
		data := &copyData{conn: c, work: ctx}
		r.Affected, err = transfer.Load(ctx, data)
		// After an error, step drops the messages of COPY that still arrive.
		if _, err := c.in.Discard(data.left); err != nil {
			c.end(err)
		}
	}
	return true, err
}

// copyData reads the contents of a client's CopyData messages, up to CopyDone. They are never
// held whole, so they may have any size.
type copyData struct {
	*conn
	// work ends with the statement.
	work context.Context
	// left is how much of the present message is unread.
	left int
}

func (d *copyData) Read(p []byte) (int, error) {
	for d.left == 0 {
		if err := d.nextMessage(); err != nil {
			return 0, err
		}
	}
	if err := d.await(); err != nil {
		return 0, err
	}
	n, err := d.in.Read(p[:min(len(p), d.left)])
	if d.left -= n; err != nil {
		return n, d.lost(err)
	}
	return n, nil
}

// lost ends the connection. What it returns cannot pass for the end of the data.
func (d *copyData) lost(cause error) error {
	d.end(cause)
	return sql.Errorf(sql.ConnectionFailure, "the connection ended during COPY")
}

// await waits for more input, unless the statement is canceled or runs out of time first.
func (d *copyData) await() error {
	if d.in.Buffered() > 0 {
		return nil
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(d.work, func() {
		d.readUntil(time.Now())
		close(interrupted)
	})
	_, err := d.in.Peek(1)
	if !stop() {
		<-interrupted
		d.readUntil(time.Time{})
		return d.work.Err()
	}
	if err != nil {
		return d.lost(err)
	}
	return nil
}

// nextMessage reads the header of a CopyData, or all of another message.
func (d *copyData) nextMessage() error {
	if err := d.await(); err != nil {
		return err
	}
	if header, _ := d.in.Peek(headerBytes); len(header) == headerBytes && header[0] == 'd' {
		if size := int(int32(binary.BigEndian.Uint32(header[1:]))); size >= 4 {
			d.left = size - 4
			_, err := d.in.Discard(headerBytes)
			return err
		}
	}
	switch kind, body, err := d.receiveRaw(); {
	case err != nil || kind == 'X':
		return d.lost(io.EOF)
	case kind == 'c':
		return io.EOF
	case kind == 'f':
		return sql.Errorf(sql.QueryCanceled, "COPY from stdin failed: %s", bytes.TrimRight(body, "\x00"))
	case kind == 'S' || kind == 'H':
		return nil // a client may send these before it knows that its statement is a COPY
	default:
		return d.lost(violation("unexpected message type 0x%02X during COPY from stdin", kind))
	}
}

// copyOut sends each row in a CopyData of its own, as clients expect.
func (c *conn) copyOut(ctx context.Context, r *engine.Result, w *pgformat.CopyWriter) error {
	if err := c.sendCopyData(w.AppendHeader); err != nil {
		return err
	}
	for {
		if r.Endless {
			if err := c.flush(); err != nil {
				return err
			}
		}
		b, err := r.Rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err == nil {
			err = w.Check(b)
		}
		for row := 0; err == nil && row < b.Len; row++ {
			err = c.sendCopyData(func(out []byte) ([]byte, error) { return w.AppendRow(out, b, row) })
		}
		if err != nil {
			return err
		}
		r.Affected += int64(b.Len)
	}
	err := c.sendCopyData(func(out []byte) ([]byte, error) { return w.AppendTrailer(out), nil })
	c.send(&pgproto3.CopyDone{})
	return err
}

// sendCopyData sends what a function appends, unless that is nothing.
func (c *conn) sendCopyData(appendData func([]byte) ([]byte, error)) error {
	start := len(c.out)
	out, err := appendData(append(c.out, 'd', 0, 0, 0, 0))
	if err != nil || len(out) == start+headerBytes {
		return err
	}
	binary.BigEndian.PutUint32(out[start+1:], uint32(len(out)-start-1))
	c.out = out
	return c.flushIfFull()
}
