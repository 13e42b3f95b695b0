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
// reads and writes only count themselves, and the patrol steps in when the counts stand still.
type link struct {
	// Conn is replaced when TLS starts, before the link is watched.
	net.Conn
	watched atomic.Bool

	// reading is held by whoever reads from Conn, and guards ahead.
	reading sync.Mutex
	ahead   bytes.Buffer
	reads   atomic.Uint64
	// writes is odd during one.
	writes atomic.Uint64

	// The rest is the patrol's.
	seenReads, seenWrites uint64
	writingSince          time.Time
}

func (l *link) Read(p []byte) (int, error) {
	l.reads.Add(1)
	l.reading.Lock()
	defer l.reading.Unlock()
	if l.ahead.Len() == 0 {
		return l.Conn.Read(p)
	}
	n, err := l.ahead.Read(p)
	if l.ahead.Len() == 0 {
		l.ahead = bytes.Buffer{}
	}
	return n, err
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

// readAhead reads for a session until that reads again. Its caller has locked reading. It also
// frees a client that sends a long pipeline before it reads any of the answers.
func (l *link) readAhead(reads uint64, gone func(error)) {
	defer l.reading.Unlock()
	for l.reads.Load() == reads && l.ahead.Len() < maxAheadBytes {
		l.ahead.Grow(readBytes)
		room := l.ahead.AvailableBuffer()
		n, err := l.Conn.Read(room[:min(cap(room), maxAheadBytes-l.ahead.Len())])
		if l.ahead.Write(room[:n]); err != nil {
			if !errors.Is(err, os.ErrDeadlineExceeded) {
				gone(err)
			}
			return
		}
	}
}

// inspect calls gone, now or later, if the client has left or has stopped reading.
func (l *link) inspect(now time.Time, patience time.Duration, gone func(error)) {
	if writes := l.writes.Load(); writes != l.seenWrites {
		l.seenWrites, l.writingSince = writes, now
	} else if writes%2 == 1 && now.Sub(l.writingSince) >= patience {
		gone(errNotReading)
	}
	if reads := l.reads.Load(); reads != l.seenReads {
		l.seenReads = reads
	} else if l.reading.TryLock() {
		go l.readAhead(reads, gone)
	}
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
