package kafkatest

import (
	"context"
	"net"
	"sync"
)

// Valve can hold back all that some connections write, as a network does that has fallen silent.
type Valve struct {
	// shut is locked for as long as nothing may be written.
	shut sync.RWMutex
	// mu guards isShut.
	mu     sync.Mutex
	isShut bool
}

// Shut shuts or opens the valve, unless it is so already.
func (v *Valve) Shut(shut bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case shut && !v.isShut:
		v.shut.Lock()
	case !shut && v.isShut:
		v.shut.Unlock()
	}
	v.isShut = shut
}

// Fit returns a connection whose writes go through the valve.
func (v *Valve) Fit(conn net.Conn) net.Conn { return fitted{conn, v} }

// Dial returns a new connection that is fitted.
func (v *Valve) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return v.Fit(conn), nil
}

type fitted struct {
	net.Conn
	valve *Valve
}

func (c fitted) Write(p []byte) (int, error) {
	c.valve.shut.RLock()
	defer c.valve.shut.RUnlock()
	return c.Conn.Write(p)
}
