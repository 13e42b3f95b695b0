package server

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// What a first message may have in place of a protocol version.
const (
	cancelRequest = 1234<<16 | 5678
	sslRequest    = 1234<<16 | 5679
	gssRequest    = 1234<<16 | 5680
)

// cancelKey is what a client must know to cancel a session's statement.
type cancelKey struct {
	id     uint32
	secret [4]byte
}

// startUp takes a connection as far as its first ReadyForQuery.
func (c *conn) startUp() error {
	timeout := c.server.config.LoginTimeout
	timer := time.AfterFunc(timeout, func() {
		c.end(sql.Errorf(sql.QueryCanceled, "the client did not log in within %s", timeout))
	})
	defer timer.Stop()
	parameters, err := c.greet()
	if err != nil {
		return err
	}
	login := engine.Login{User: parameters["user"], Address: c.address(), Terminate: func() { c.end(errTerminated) }}
	if login.User == "" {
		return sql.Errorf(sql.InvalidAuthorization, "the startup message names no user")
	}
	if login.Settings, err = settingsOf(parameters); err != nil {
		return err
	}
	if err := c.authenticate(&login); err != nil {
		return err
	}
	if err := c.server.admit(c); err != nil {
		return err
	}
	c.send(&pgproto3.AuthenticationOk{})
	if c.session, err = c.server.engine.Connect(login); err != nil {
		return err
	}
	c.session.Copies = true
	c.session.Script = c.server.config.Script
	c.key.id = c.session.ID()
	_, _ = rand.Read(c.key.secret[:]) // it never fails
	c.server.mu.Lock()
	c.server.cancels[c.key] = c.session
	c.server.mu.Unlock()
	c.reportSettings()
	c.send(&pgproto3.BackendKeyData{ProcessID: c.key.id, SecretKey: c.key.secret[:]})
	if c.in.limit = maxMessageBytes; c.isPeer.Load() {
		c.in.limit = engine.MaxPeerBytes
	}
	c.link.watched.Store(true)
	c.ready()
	return nil
}

// greet answers requests for encryption, and returns the parameters of the startup message.
func (c *conn) greet() (map[string]string, error) {
	for asked := map[uint32]bool{}; ; {
		body, err := c.in.body()
		if err != nil {
			return nil, err
		}
		if len(body) < 4 {
			return nil, violation("invalid length of the startup message")
		}
		switch code := binary.BigEndian.Uint32(body); {
		case code == cancelRequest:
			c.server.cancel(body)
			return nil, io.EOF
		case (code == sslRequest || code == gssRequest) && !asked[code]:
			asked[code] = true
			if err := c.encrypt(code == sslRequest && c.server.config.TLS != nil && !c.local); err != nil {
				return nil, err
			}
		case code>>16 == 3:
			return c.negotiate(body)
		default:
			return nil, sql.Errorf(sql.FeatureNotSupported, "unsupported frontend protocol %d.%d: the server speaks 3.0", code>>16, code&0xffff)
		}
	}
}

// encrypt answers a request for encryption.
func (c *conn) encrypt(agree bool) error {
	if !agree {
		c.out = append(c.out, 'N')
		return c.flush()
	}
	// Anybody on the way could have added it, and it would pass for encrypted.
	if c.in.Buffered() > 0 {
		return violation("received unencrypted data after the request for TLS")
	}
	c.out = append(c.out, 'S')
	if err := c.flush(); err != nil {
		return err
	}
	secured := tls.Server(c.socket, c.server.config.TLS)
	c.link.Conn = secured
	return secured.Handshake()
}

// negotiate reads a startup message of any version 3, and declines all that came after 3.0.
func (c *conn) negotiate(body []byte) (map[string]string, error) {
	later := binary.BigEndian.Uint32(body) != pgproto3.ProtocolVersion30
	binary.BigEndian.PutUint32(body, pgproto3.ProtocolVersion30)
	var m pgproto3.StartupMessage
	if m.Decode(body) != nil {
		return nil, violation("invalid layout of the startup message")
	}
	var declined []string
	for _, name := range slices.Sorted(maps.Keys(m.Parameters)) {
		if strings.HasPrefix(name, "_pq_.") {
			declined = append(declined, name)
			delete(m.Parameters, name)
		}
	}
	if later || declined != nil {
		// Despite the field's name, PostgreSQL sends the whole version, and libpq expects it.
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: declined})
	}
	return m.Parameters, nil
}

// cancel acts on a CancelRequest, whose sender is never told whether it was right.
func (s *Server) cancel(body []byte) {
	var m pgproto3.CancelRequest
	if m.Decode(body) != nil || len(m.SecretKey) != len(cancelKey{}.secret) {
		return
	}
	s.mu.Lock()
	session := s.cancels[cancelKey{m.ProcessID, [4]byte(m.SecretKey)}]
	s.mu.Unlock()
	if session != nil {
		session.Cancel()
	}
}

// settingsOf returns the settings among startup parameters, which override those in "options".
func settingsOf(parameters map[string]string) (map[string]string, error) {
	settings := map[string]string{}
	for words := splitOptions(parameters["options"]); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-c" && len(words) > 1 {
			words = words[1:]
			word += words[0]
		}
		name, value, assigns := strings.Cut(word, "=")
		if !assigns || !strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--") {
			return nil, sql.Errorf(sql.SyntaxError, "invalid word %q in the connection's options", word).WithHint("Write -c name=value.")
		}
		settings[strings.ToLower(strings.ReplaceAll(name[2:], "-", "_"))] = value
	}
	for name, value := range parameters {
		switch name {
		case "user", "database", "options":
		case "replication":
			if !slices.Contains([]string{"false", "off", "no", "0"}, strings.ToLower(value)) {
				return nil, sql.Unsupported(0, "a replication connection")
			}
		default:
			settings[strings.ToLower(name)] = value
		}
	}
	return settings, nil
}

// splitOptions splits at spaces. A backslash makes the next character an ordinary one.
func splitOptions(options string) (words []string) {
	var word []rune
	escaped := false
	for _, r := range options + " " {
		switch {
		case escaped || r != '\\' && !unicode.IsSpace(r):
			word, escaped = append(word, r), false
		case r == '\\':
			escaped = true
		case len(word) > 0:
			words, word = append(words, string(word)), nil
		}
	}
	return words
}
