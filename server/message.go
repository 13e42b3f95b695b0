package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/sql"
)

// pgproto3 encodes and decodes the messages. Its Backend is not used to frame them, since that
// can neither look ahead nor keep its output buffer, and allocates whatever a header claims.

const (
	// headerBytes is the size of a message's kind and length.
	headerBytes = 5
	readBytes   = 16 << 10
	// flushBytes is how much output is gathered before it is sent unasked.
	flushBytes = 64 << 10
)

// inbox has the messages of a client.
type inbox struct {
	*bufio.Reader
	// limit bounds the body of a message.
	limit int
	// decoded has a message of each kind, to decode into.
	decoded map[byte]pgproto3.FrontendMessage
}

func newInbox(r io.Reader) inbox {
	return inbox{Reader: bufio.NewReaderSize(r, readBytes), limit: maxLoginBytes, decoded: blankMessages()}
}

func blankMessages() map[byte]pgproto3.FrontendMessage {
	return map[byte]pgproto3.FrontendMessage{
		'Q': &pgproto3.Query{}, 'P': &pgproto3.Parse{}, 'B': &pgproto3.Bind{}, 'D': &pgproto3.Describe{},
		'E': &pgproto3.Execute{}, 'C': &pgproto3.Close{}, 'H': &pgproto3.Flush{}, 'S': &pgproto3.Sync{},
		'd': &pgproto3.CopyData{}, 'c': &pgproto3.CopyDone{}, 'f': &pgproto3.CopyFail{},
		'F': &pgproto3.FunctionCall{}, 'X': &pgproto3.Terminate{},
	}
}

// take returns the next n bytes, which are valid until the next read.
func (in *inbox) take(n int) ([]byte, error) {
	if n > in.Size() {
		// It grows with what arrives, not with what is announced.
		var large bytes.Buffer
		_, err := io.CopyN(&large, in, int64(n))
		return large.Bytes(), err
	}
	data, err := in.Peek(n)
	_, _ = in.Discard(len(data)) // they are buffered
	return data, err
}

// body reads a length, which counts itself, and then that much.
func (in *inbox) body() ([]byte, error) {
	length, err := in.take(4)
	if err != nil {
		return nil, err
	}
	n := int(int32(binary.BigEndian.Uint32(length))) - 4
	switch {
	case n < 0 || n > in.limit && in.limit == maxLoginBytes:
		return nil, violation("invalid message length")
	case n > in.limit:
		return nil, sql.Errorf(sql.ProgramLimitExceeded, "a message of %d bytes is too long", n).
			WithDetail("A message can have %d MiB.", in.limit>>20)
	}
	return in.take(n)
}

func violation(format string, args ...any) *sql.Error {
	return sql.Errorf(sql.ProtocolViolation, format, args...)
}

// receiveRaw returns the next message undecoded. It is valid until the next read. An error has
// ended the connection.
func (c *conn) receiveRaw() (kind byte, body []byte, err error) {
	if kind, err = c.in.ReadByte(); err == nil {
		body, err = c.in.body()
	}
	if err != nil {
		c.end(err)
	}
	return kind, body, context.Cause(c.ctx)
}

func (c *conn) decode(kind byte, body []byte) (pgproto3.FrontendMessage, error) {
	m := c.in.decoded[kind]
	if m == nil {
		c.end(violation("invalid frontend message type %d", kind))
		return nil, context.Cause(c.ctx)
	}
	if len(body) > readBytes {
		c.in.decoded = blankMessages() // so that it is not kept until the next of its kind
	}
	if m.Decode(body) != nil {
		return nil, violation("invalid format of a message of type %q", kind)
	}
	return m, nil
}

// send adds a message to the output, which waits for flush.
func (c *conn) send(m pgproto3.BackendMessage) {
	out, err := m.Encode(c.out)
	if err != nil {
		c.end(sql.AsError(err, sql.ProgramLimitExceeded))
		return
	}
	c.out = out
}

// flush writes the output. An error has ended the connection.
func (c *conn) flush() error {
	if c.writeErr == nil {
		_, c.writeErr = c.link.Write(c.out)
	}
	if c.out = c.out[:0]; cap(c.out) > 4*flushBytes {
		c.out = nil
	}
	if c.writeErr != nil {
		c.end(c.writeErr)
	}
	return c.writeErr
}

// flushIfFull is flush once enough output has gathered.
func (c *conn) flushIfFull() error {
	if len(c.out) < flushBytes {
		return nil
	}
	return c.flush()
}
