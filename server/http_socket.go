package server

import (
	"container/list"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

type httpListener struct {
	net.Listener
	http *HTTP
}

func (l httpListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	s := &httpSocket{Conn: c, stream: c, offer: l.http.config.TLS, idlers: &l.http.idlers}
	s.idlers.add(s)
	return s, nil
}

// httpSocket is a connection that speaks TLS if its client starts with that. Supervisors can so go
// on with plain health checks when the server gets a certificate.
type httpSocket struct {
	// Conn is what was accepted, and stream what is read and written. The first Read may replace that.
	net.Conn
	stream net.Conn
	// offer is nil once the client has chosen.
	offer *tls.Config

	idlers *idlers
	// The idlers guard these. Place is nil during a visit.
	place  *list.Element
	closed bool
}

type socketKey struct{}

func socketOf(r *http.Request) *httpSocket { return r.Context().Value(socketKey{}).(*httpSocket) }

func (s *httpSocket) Read(p []byte) (int, error) {
	if s.offer == nil {
		return s.stream.Read(p)
	}
	const handshakeRecord = 0x16
	n, err := s.Conn.Read(p[:min(len(p), 1)])
	if n == 0 {
		return 0, err
	}
	config := s.offer
	if s.offer = nil; p[0] != handshakeRecord {
		return n, err
	}
	s.stream = tls.Server(&resumed{s.Conn, []byte{p[0]}}, config)
	return s.stream.Read(p)
}

func (s *httpSocket) Write(p []byte) (int, error) { return s.stream.Write(p) }

// CloseWrite lets net/http refuse a request whose body is still coming, without a reset that hides why.
func (s *httpSocket) CloseWrite() error {
	if half, ok := s.stream.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

func (s *httpSocket) Close() error {
	s.idlers.remove(s, true)
	return s.Conn.Close()
}

func (s *httpSocket) isEncrypted() bool {
	_, encrypted := s.stream.(*tls.Conn)
	return encrypted
}

// resumed is a connection whose first bytes have been read already.
type resumed struct {
	net.Conn
	first []byte
}

func (r *resumed) Read(p []byte) (int, error) {
	if len(r.first) == 0 {
		return r.Conn.Read(p)
	}
	n := copy(p, r.first)
	r.first = r.first[n:]
	return n, nil
}

// idlers bounds the connections that are not in a visit. The one that has waited longest makes
// room, so that silent ones keep out neither a client nor a health check.
type idlers struct {
	most int
	mu   sync.Mutex
	all  list.List
}

func (d *idlers) add(s *httpSocket) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.closed {
		return
	}
	if s.place = d.all.PushBack(s); d.all.Len() > d.most {
		oldest := d.all.Remove(d.all.Front()).(*httpSocket)
		oldest.place, oldest.closed = nil, true
		_ = oldest.Conn.Close() // its goroutine finds out
	}
}

func (d *idlers) remove(s *httpSocket, forGood bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.place != nil {
		d.all.Remove(s.place)
	}
	s.place, s.closed = nil, s.closed || forGood
}
