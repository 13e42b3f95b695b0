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
func (c *conn) authenticate(login *engine.Login) (err error) {
	if c.local {
		return nil
	}
	switch near := IsLoopback(c.socket.RemoteAddr()); {
	case !near && c.server.config.TLS != nil && !c.isEncrypted():
		return sql.Errorf(sql.InvalidAuthorization, "the server takes only TLS connections from other machines").
			WithHint("Connect with sslmode=verify-full.")
	case c.server.engine.NeedsPassword():
		login.Identity, err = c.checkPassword(login.User)
		return err
	case !near && !c.server.config.Insecure:
		return sql.Errorf(sql.InvalidAuthorization, "the server takes no connections from other machines until a password is set")
	}
	login.Identity = engine.Guest
	return nil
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
		return nil, sql.Errorf(sql.InvalidPassword, "password authentication failed for user %q", user)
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
