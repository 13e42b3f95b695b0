package server

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/builtin"
	"github.com/streamsql/streamsql/internal/engine"
)

// site is a server with both doors. Its guarded is that for HTTP.
type site struct {
	*guarded
	server *Server
	admin  *visitor
	client *http.Client
	url    string
}

func newSite(t *testing.T, e engine.Config, c Config, h HTTPConfig) *site {
	e.Connectors = builtin.Connectors(e.Connectors...)
	wire := &guarded{t: t, engine: must(engine.Open(e)), Listener: must(net.Listen("tcp", "127.0.0.1:0"))}
	s := &site{guarded: &guarded{t: t, engine: wire.engine, Listener: must(net.Listen("tcp", "127.0.0.1:0"))}, server: New(wire.engine, c)}
	s.client, s.url = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}, "http://"+s.Addr().String()
	h.TLS, h.MaxConnections = c.TLS, c.MaxConnections
	web, served := NewHTTP(h), make(chan error, 2)
	web.Attach(s.server)
	go func() { served <- s.server.Serve(wire) }()
	go func() { served <- web.Serve(s.guarded) }()
	t.Cleanup(func() {
		_ = s.server.Shutdown(t.Context()) // that has ended, so it interrupts all
		web.Close()
		must(0, cmp.Or(<-served, <-served, s.engine.Close()))
	})
	s.admin = wire.as("streamsql", "")
	return s
}

func plainSite(t *testing.T) *site { return newSite(t, engine.Config{}, Config{}, HTTPConfig{}) }

// send takes headers as names and values by turns. The name "user" is for name:password.
func (s *site) send(method, path string, body io.Reader, headers ...string) *http.Response {
	r := must(http.NewRequestWithContext(context.WithoutCancel(s.t.Context()), method, s.url+path, body))
	for i := 0; i < len(headers); i += 2 {
		switch name, value := headers[i], headers[i+1]; name {
		case "Host":
			r.Host = value
		case "user":
			user, password, _ := strings.Cut(value, ":")
			r.SetBasicAuth(user, password)
		default:
			r.Header.Set(name, value)
		}
	}
	response := must(s.client.Do(r))
	s.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

// outcome returns an answer's status, and its body or its error.
func outcome(response *http.Response) string {
	text := must(io.ReadAll(response.Body))
	var body errorBody
	if e := &body.Error; json.Unmarshal(text, &body) == nil && e.SQLState != "" {
		text = fmt.Appendf(nil, "%s %s %s", e.SQLState, e.Message, e.Hint)
	}
	return strings.TrimSpace(fmt.Sprintf("%d %s", response.StatusCode, text))
}

// answers checks the start of an outcome.
func (s *site) answers(response *http.Response, want string) http.Header {
	s.t.Helper()
	if got := outcome(response); !strings.HasPrefix(got, want) {
		s.t.Errorf("%s\n got %s\nwant %s", response.Request.URL, got, want)
	}
	return response.Header
}

func (s *site) posts(path, body, want string, headers ...string) http.Header {
	s.t.Helper()
	return s.answers(s.send(http.MethodPost, path, strings.NewReader(body), headers...), want)
}

// upload begins a POST to the stream s whose body is yet to be written, once the server has let it in.
func (s *site) upload(length int) (net.Conn, func() string) {
	socket := must(net.Dial("tcp", s.Addr().String()))
	s.t.Cleanup(func() { _ = socket.Close() })
	must(fmt.Fprintf(socket, "POST %s HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", rowsOfS, length))
	in := bufio.NewReader(socket)
	next := func() string { return outcome(must(http.ReadResponse(in, nil))) }
	if got := next(); got != "100" {
		s.t.Fatalf("got %s", got)
	}
	return socket, next
}

// listener reads server-sent events.
type listener struct {
	t *testing.T
	*bufio.Reader
}

func (s *site) listen(path string, headers ...string) listener {
	s.t.Helper()
	response := s.send(http.MethodGet, path, nil, headers...)
	if response.Header.Get("Content-Type") != eventStream {
		s.t.Fatalf("got %s", outcome(response))
	}
	l := listener{s.t, bufio.NewReader(response.Body)}
	l.expect("retry: 2000")
	return l
}

// next returns the lines of an event, joined by spaces and without the usual names of fields.
func (l listener) next() string {
	var lines []string
	for {
		line, err := l.ReadString('\n')
		if err != nil {
			return "closed"
		} else if line == "\n" {
			return strings.Join(lines, " ")
		}
		lines = append(lines, strings.TrimPrefix(strings.TrimPrefix(line[:len(line)-1], "event: "), "data: "))
	}
}

// expect checks the start of each next event.
func (l listener) expect(events ...string) {
	l.t.Helper()
	for _, want := range events {
		if got := l.next(); !strings.HasPrefix(got, want) {
			l.t.Fatalf("\n got %.300s\nwant %s", got, want)
		}
	}
}

func errorEvent(code string) string { return `error {"error":{"sqlstate":"` + code }
