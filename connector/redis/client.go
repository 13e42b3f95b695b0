package redis

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"slices"
	"time"
)

// client is one connection, which is made when it is first needed and is no good after an error.
//
// It speaks the protocol itself. go-redis boxes each word of a command, and with a reply taken
// raw it still made five times its size in garbage, a third of all that a pipeline made.
type client struct {
	server
	socket net.Conn
	// buffer takes replies as they come.
	buffer []byte
}

func (s server) connect() *client { return &client{server: s} }

func (c *client) close() {
	if c.socket != nil {
		_ = c.socket.Close() // nothing is left to send
	}
}

func (c *client) dial(ctx context.Context) (err error) {
	dialer := &net.Dialer{Timeout: min(c.timeout, 10*time.Second)}
	if c.tls == nil {
		c.socket, err = dialer.DialContext(ctx, c.network, c.address)
	} else {
		c.socket, err = (&tls.Dialer{NetDialer: dialer, Config: c.tls}).DialContext(ctx, c.network, c.address)
	}
	if err != nil || len(c.greeting) == 0 {
		return explain(err)
	}
	_, err = c.send(ctx, c.greeting...)
	return err
}

// send sends commands together, and returns the reply to the last.
func (c *client) send(ctx context.Context, list ...[]string) (*reply, error) {
	var all commands
	for _, words := range list {
		all.add(words...)
	}
	r, err := c.exchange(ctx, &all)
	if err != nil {
		return nil, err
	}
	r.data = bytes.Clone(r.data)
	return r, r.advance(len(list) - 1)
}

// exchange sends commands, and leaves none. Their replies last until the next exchange.
func (c *client) exchange(ctx context.Context, all *commands) (*reply, error) {
	if c.socket == nil {
		if err := c.dial(ctx); err != nil {
			return nil, err
		}
	}
	defer context.AfterFunc(ctx, c.close)()
	request, count := all.take()
	err := c.socket.SetDeadline(time.Now().Add(c.timeout + longestWait))
	if err == nil {
		_, err = c.socket.Write(request)
	}
	if err == nil {
		err = c.receive(count)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), explain(err))
	}
	return &reply{data: c.buffer}, nil
}

// receive fills the buffer with so many values.
func (c *client) receive(values int) error {
	if c.buffer = c.buffer[:0]; cap(c.buffer) > keptBytes {
		c.buffer = nil
	}
	for at := 0; values > 0 || at > len(c.buffer); {
		end := bytes.IndexByte(c.buffer[min(at, len(c.buffer)):], '\n')
		if end < 0 {
			c.buffer = slices.Grow(c.buffer, 16<<10)
			n, err := c.socket.Read(c.buffer[len(c.buffer):cap(c.buffer)])
			if c.buffer = c.buffer[:len(c.buffer)+n]; n == 0 && err != nil {
				return err
			}
			continue
		}
		line := reply{data: c.buffer[at : at+end+1]}
		switch at, values = at+end+1, values-1; {
		case line.isNil():
		case line.data[0] == '*':
			values += int(line.number("*"))
		case line.data[0] == '$':
			at += int(line.number("$")) + len("\r\n")
		default:
			line.line("+-:")
		}
		if line.err != nil {
			return line.err
		}
	}
	return nil
}
