package server

import (
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

const (
	scramMechanism = "SCRAM-SHA-256"
	// boundMechanism also proves that both ends see the same certificate.
	boundMechanism = "SCRAM-SHA-256-PLUS"
)

// IsLoopback reports whether only this machine can have, or reach, an address.
func IsLoopback(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}

// authenticate checks that the client is login.User, and completes the login. It leaves
// AuthenticationOk to its caller.
func (c *conn) authenticate(login *engine.Login) error {
	if c.local {
		return nil
	}
	needsPassword, err := c.server.accessFor(c.socket.RemoteAddr(), c.isEncrypted(), "Connect with sslmode=verify-full.")
	claimsPeer := c.server.engine.IsPeer(login.User) && !c.server.wantsTLS(c.socket.RemoteAddr(), c.isEncrypted())
	if login.Identity = engine.Guest; needsPassword || claimsPeer {
		login.Identity, err = c.checkPassword(login.User)
	}
	c.isPeer.Store(claimsPeer && err == nil)
	return err
}

// accessFor says how a client of any protocol may get in, if at all. The hint tells it how to use TLS.
func (s *Server) accessFor(client net.Addr, encrypted bool, hint string) (needsPassword bool, _ error) {
	switch {
	case s.wantsTLS(client, encrypted):
		return false, sql.Errorf(sql.InvalidAuthorization, "the server takes only TLS connections from other machines").WithHint("%s", hint)
	case s.engine.NeedsPassword():
		return true, nil
	case !IsLoopback(client) && !s.config.Insecure:
		return false, sql.Errorf(sql.InvalidAuthorization, "the server takes no connections from other machines until a password is set")
	}
	return false, nil
}

func (s *Server) wantsTLS(client net.Addr, encrypted bool) bool {
	return !IsLoopback(client) && s.config.TLS != nil && !encrypted
}

func errWrongPassword(user string) error {
	return sql.Errorf(sql.InvalidPassword, "password authentication failed for user %q", user)
}

// checkPassword holds a SCRAM conversation. That has a user's name too, which clients leave empty.
func (c *conn) checkPassword(user string) (*engine.Identity, error) {
	credentials, identity := c.server.engine.Credentials(user)
	checker, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return credentials, nil })
	if err != nil {
		return nil, err
	}
	offered, binding := []string{scramMechanism}, c.channelBinding()
	if binding.IsSupported() {
		offered = []string{boundMechanism, scramMechanism}
	}
	conversation := checker.NewConversationWithChannelBinding(binding)

	var first pgproto3.SASLInitialResponse
	if err := c.ask(&pgproto3.AuthenticationSASL{AuthMechanisms: offered}, &first); err != nil {
		return nil, err
	}
	binds := len(first.Data) > 0 && first.Data[0] == 'p'
	if !slices.Contains(offered, first.AuthMechanism) || binds != (first.AuthMechanism == boundMechanism) {
		return nil, violation("the client chose an invalid SASL mechanism")
	}
	challenge, err := conversation.Step(string(first.Data))
	if err != nil || conversation.AuthzID() != "" {
		return nil, violation("invalid SCRAM message")
	}
	var final pgproto3.SASLResponse
	if err := c.ask(&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}, &final); err != nil {
		return nil, err
	}
	signature, err := conversation.Step(string(final.Data))
	if err != nil || !conversation.Valid() {
		return nil, errWrongPassword(user)
	}
	c.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	return identity, nil
}

// ask sends a step of authentication, and reads the client's answer.
func (c *conn) ask(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.send(question)
	if err := c.flush(); err != nil {
		return err
	}
	kind, body, err := c.receiveRaw()
	if err == nil && (kind != 'p' || answer.Decode(body) != nil) {
		return violation("expected a SASL response")
	}
	return err
}
