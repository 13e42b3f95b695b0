package clustertest

import (
	"context"
	"net"
	"sync"
)

// line is a node's way to the broker.
type line struct {
	// held is locked for as long as nothing may be sent.
	held sync.RWMutex
	// mu guards isHeld.
	mu     sync.Mutex
	isHeld bool
}

func (l *line) hold(on bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case on && !l.isHeld:
		l.held.Lock()
	case !on && l.isHeld:
		l.held.Unlock()
	}
	l.isHeld = on
}

func (l *line) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return lineConn{conn, l}, nil
}

type lineConn struct {
	net.Conn
	line *line
}

func (c lineConn) Write(p []byte) (int, error) {
	c.line.held.RLock()
	defer c.line.held.RUnlock()
	return c.Conn.Write(p)
}
