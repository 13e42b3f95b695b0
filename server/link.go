package server

import (
	"bytes"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// patrolEvery is how often the server looks for connections that have stood still.
const patrolEvery = 100 * time.Millisecond

// link is a client's socket, which can be watched while its session is busy.
//
// Only a read tells that a client has gone, and a session that waits for a query does not
// read. A second goroutine for each statement would cost more than a quick statement does, so
// reads and writes only leave a mark, and the patrol steps in when the marks stay away.
type link struct {
	// Conn is replaced when TLS starts, before the link is watched.
	net.Conn
	watched atomic.Bool

	mu sync.Mutex
	// One reads from Conn at a time: the session directly, or the watcher into ahead.
	direct, watching bool
	ahead            bytes.Buffer
	// arrived says that the watcher has read, or has stopped.
	arrived sync.Cond
	// stirred says that the session has read since the patrol found nobody reading.
	stirred bool

	// writes counts their starts and ends, so it is odd during one.
	writes atomic.Uint64
	// The patrol saw it change last at writingSince, to seenWrites.
	seenWrites   uint64
	writingSince time.Time
}

func (l *link) Read(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.stirred = true; l.watching && l.ahead.Len() == 0; l.stirred = true {
		l.arrived.Wait()
	}
	if l.ahead.Len() > 0 {
		n, err := l.ahead.Read(p)
		if l.ahead.Len() == 0 {
			l.ahead = bytes.Buffer{}
		}
		return n, err
	}
	l.direct = true
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		l.direct, l.stirred = false, true
	}()
	return l.Conn.Read(p)
}

// Write goes piece by piece, so that a slow client is not taken for one that has stopped.
func (l *link) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		l.writes.Add(1)
		n, err = l.Conn.Write(p[written:min(len(p), written+2*flushBytes)])
		l.writes.Add(1)
	}
	return written, err
}

// watch reads for a session until that reads again. It also frees a client that sends a long
// pipeline before it reads any of the answers.
func (l *link) watch(gone func(error)) {
	piece := make([]byte, readBytes)
	for more := true; more; {
		n, err := l.Conn.Read(piece)
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			gone(err)
		}
		l.mu.Lock()
		l.ahead.Write(piece[:n])
		more = err == nil && !l.stirred && l.ahead.Len() < maxAheadBytes
		l.watching = more
		l.arrived.Signal()
		l.mu.Unlock()
	}
}

// inspect calls gone, now or later, if the client has left or has stopped reading.
func (l *link) inspect(now time.Time, patience time.Duration, gone func(error)) {
	if writes := l.writes.Load(); writes != l.seenWrites {
		l.seenWrites, l.writingSince = writes, now
	} else if writes%2 == 1 && now.Sub(l.writingSince) >= patience {
		gone(errNotReading)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.watching || l.direct {
		return
	}
	if l.watching = !l.stirred && l.ahead.Len() < maxAheadBytes; l.watching {
		go l.watch(gone)
	}
	l.stirred = false
}

var errNotReading = errors.New("the client has stopped reading")

// patrol inspects all connections for as long as there are any.
func (s *Server) patrol() {
	for more := true; more; {
		time.Sleep(patrolEvery)
		now := time.Now()
		for _, c := range s.connections() {
			if c.link.watched.Load() {
				c.link.inspect(now, s.config.WriteTimeout, c.end)
			}
		}
		s.mu.Lock()
		more = len(s.conns) > 0
		s.patrolling = more
		s.mu.Unlock()
	}
}
