package server

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/streamsql/streamsql/internal/engine"
)

func TestPasswords(t *testing.T) {
	data := engine.Config{DataDir: t.TempDir()}
	g := newGuarded(t, data, Config{})
	first := g.as("anybody", "").does("CREATE USER idle", "CREATE TABLE t (n INT)")
	g.as("idle", "").does("DROP TABLE t") // no password is set yet

	// SASLprep turns the no-break space into a space, and refuses the bell.
	passwords := map[string]string{"ann": "hunter2", "bob": "hunter\u00a02", "Eve, Esq.": "hunter\a2"}
	for name, password := range passwords {
		first.does(`CREATE USER "` + name + `" PASSWORD '` + password + `' ADMIN`)
	}
	for range 2 {
		for name, password := range passwords {
			g.as(name, password)
			g.refuses(name, password+"x", "28P01")
		}
		g.refuses("anybody", "hunter2", "28P01")
		g.refuses("idle", "", "28P01")
		_, right := g.engine.CheckPassword("bob", "hunter 2")
		_, wrong := g.engine.CheckPassword("bob", "hunter2")
		if _, unknown := g.engine.CheckPassword("anybody", ""); !right || wrong || unknown {
			t.Errorf("CheckPassword: got %t, %t and %t", right, wrong, unknown)
		}
		g.stop()
		g = newGuarded(t, data, Config{})
	}
	must(0, filepath.WalkDir(data.DataDir, func(path string, entry fs.DirEntry, _ error) error {
		if entry.Name() != "LOCK" {
			if stored, _ := os.ReadFile(path); bytes.Contains(stored, []byte("hunter")) {
				t.Errorf("%s has a password", path)
			}
		}
		return nil
	}))
}

// greeted returns a client that has sent its startup message, and the mechanisms that it is offered.
func (g *guarded) greeted(user string) (*peer, net.Conn, []string) {
	socket := must(net.Dial("tcp", g.Addr().String()))
	if g.tls != nil {
		newPeer(g.t, socket).send(&pgproto3.SSLRequest{})
		must(socket.Read(make([]byte, 1)))
		socket = tls.Client(socket, g.tls)
	}
	p := newPeer(g.t, socket).send(startupMessage("user", user))
	return p, socket, must(p.in.Receive()).(*pgproto3.AuthenticationSASL).AuthMechanisms
}

func (p *peer) challenge(mechanism, first string) string {
	p.send(&pgproto3.SASLInitialResponse{AuthMechanism: mechanism, Data: []byte(first)})
	return string(must(p.in.Receive()).(*pgproto3.AuthenticationSASLContinue).Data)
}

func TestUnknownUsersLookLikeOthers(t *testing.T) {
	data := engine.Config{DataDir: t.TempDir()}
	g := newGuarded(t, data, Config{})
	salt := func(user string) string {
		p, _, _ := g.greeted(user)
		_, rest, _ := strings.Cut(p.challenge(scramMechanism, "n,,n=,r=abc"), ",")
		return rest
	}
	g.as("ann", "").does("ALTER USER ann PASSWORD 'a'")
	before := salt("x")
	g.as("ann", "a").does("ALTER USER ann PASSWORD 'b'")
	g.stop()
	g = newGuarded(t, data, Config{})
	if known := salt("ann"); salt("x") != before || salt("y") == before || len(known) != len(before) {
		t.Errorf("got %s, then %s, beside %s", before, salt("x"), known)
	}
}

func TestBadAuthenticationMessages(t *testing.T) {
	g := newGuarded(t, engine.Config{}, Config{})
	must(0, g.engine.EnsureAdmin(t.Context(), "ann", "a"))
	for _, m := range []pgproto3.FrontendMessage{
		&pgproto3.Query{String: "SELECT 1"},
		&pgproto3.PasswordMessage{Password: "a"},
		forged{kind: "p"},
		forged{kind: "p", body: scramMechanism + "\x00"},
		&pgproto3.SASLInitialResponse{AuthMechanism: "PLAIN", Data: []byte("n,,n=,r=abc")},
		&pgproto3.SASLInitialResponse{AuthMechanism: scramMechanism},
		&pgproto3.SASLInitialResponse{AuthMechanism: scramMechanism, Data: []byte("n,a=bob,n=,r=abc")},
		&pgproto3.SASLInitialResponse{AuthMechanism: boundMechanism, Data: []byte("p=tls-server-end-point,,n=,r=abc")},
	} {
		p, _, _ := g.greeted("ann")
		p.send(m).expect("FATAL 08P01; closed")
	}
	p, _, _ := g.greeted("ann")
	nonce, _, _ := strings.Cut(p.challenge(scramMechanism, "n,,n=,r=abc"), ",")
	p.send(&pgproto3.SASLResponse{Data: []byte("c=biws," + nonce + ",p=")}).expect("FATAL 28P01; closed")
}

func TestOtherMachines(t *testing.T) {
	g := newGuarded(t, engine.Config{}, Config{})
	g.afar.Store(true)
	g.refuses("ann", "", "28000")
	must(0, g.engine.EnsureAdmin(t.Context(), "ann", "a"))
	g.as("ann", "a")

	g = newGuarded(t, engine.Config{}, Config{Insecure: true})
	g.afar.Store(true)
	g.as("ann", "").does("ALTER USER CURRENT_USER PASSWORD 'a'")
	g.refuses("ann", "", "28P01")
}

// selfSigned returns the configurations of a server and of the clients that trust it.
func selfSigned() (server, client *tls.Config) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(24 * time.Hour)}
	leaf := must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))))
	client = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "localhost"}
	client.RootCAs.AddCert(leaf)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leaf.Raw}, PrivateKey: key, Leaf: leaf}}}, client
}

func TestTLS(t *testing.T) {
	serverTLS, clientTLS := selfSigned()
	g := newGuarded(t, engine.Config{}, Config{TLS: serverTLS})
	must(0, g.engine.EnsureAdmin(t.Context(), "ann", "a"))
	g.as("ann", "a")
	g.afar.Store(true)
	g.refuses("ann", "a", "28000")
	newPeer(t, must(net.Dial("tcp", g.Addr().String()))).send(&pgproto3.SSLRequest{}, startupMessage()).expect("FATAL 08P01; closed")
	g.tls = clientTLS
	g.as("ann", "a").gets("SELECT 1", "1")
	g.refuses("ann", "b", "28P01")

	// A client that was shown another certificate, by somebody in between, does not get in.
	for want, tamper := range map[string]byte{"AuthenticationSASLFinal; AuthenticationOk": 0, "FATAL 28P01": 1} {
		p, socket, offered := g.greeted("ann")
		state := socket.(*tls.Conn).ConnectionState()
		binding := must(scram.NewTLSServerEndpointBinding(&state))
		binding.Data[0] += tamper
		conversation := must(scram.SHA256.NewClient("", "a", "")).NewConversationWithChannelBinding(binding)
		proof := must(conversation.Step(p.challenge(offered[0], must(conversation.Step("")))))
		p.send(&pgproto3.SASLResponse{Data: []byte(proof)}).expect(want)
	}
	// Nor does one from which the offer of binding was kept.
	p, _, _ := g.greeted("ann")
	p.send(&pgproto3.SASLInitialResponse{AuthMechanism: scramMechanism, Data: []byte("y,,n=,r=abc")}).expect("FATAL 08P01")
}
