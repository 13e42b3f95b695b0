package server

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"net/netip"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// checkOrigin refuses what a browser sends for a page from elsewhere. That page could otherwise
// write with a form, as whoever the browser is: on loopback, or with a password that it remembers.
func (h *HTTP) checkOrigin(w http.ResponseWriter, r *http.Request) error {
	if origin := r.Header.Get("Origin"); origin != "" && containsFold(h.config.Origins, origin) {
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Allow-Credentials", "true")
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After, Idempotent-Replayed")
		return nil
	}
	if !isFromElsewhere(r) {
		return nil
	}
	return sql.Errorf(sql.InvalidAuthorization, "the server takes no requests from the pages of other origins").
		WithHint("To trust an origin, start the server with --http-origin.")
}

// isFromElsewhere reports whether a browser has sent a request for a page of another origin.
func isFromElsewhere(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin := r.Header.Get("Origin")
	u, err := url.Parse(origin)
	return origin != "" && (err != nil || u.Host == "" || !strings.EqualFold(u.Host, r.Host))
}

// allow answers a browser that asks whether it may make a request.
func allow(w http.ResponseWriter, method string) {
	w.Header().Set("Allow", method)
	w.Header().Set("Access-Control-Allow-Methods", method)
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Encoding, Content-Type, Idempotency-Key, Last-Event-ID")
	w.Header().Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
}

// checkHost refuses a name that may be anybody's. Its owner could point it at this machine, and
// so make a page of the same origin as the server. An address cannot be pointed elsewhere.
func (h *HTTP) checkHost(r *http.Request) error {
	if h.isCalled(hostOf(r)) {
		return nil
	}
	return sql.Errorf(sql.InvalidAuthorization, "the server does not answer to the name %.100q until a password is set", hostOf(r)).
		WithHint("Use its address, or start it with --http-host.")
}

func hostOf(r *http.Request) string {
	return strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
}

func (h *HTTP) isCalled(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || strings.EqualFold(host, "localhost") || containsFold(h.config.Hosts, host)
}

func containsFold(list []string, text string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, text) })
}

// guestName is that of a client that gives none, and needs none.
const guestName = "streamsql"

// authenticate is conn.authenticate for a request.
func (h *HTTP) authenticate(s *Server, r *http.Request) (login engine.Login, err error) {
	socket := socketOf(r)
	name, password, given := r.BasicAuth()
	login = engine.Login{User: cmp.Or(name, guestName), Address: r.RemoteAddr, Identity: engine.Guest}
	needsPassword, err := s.accessFor(socket.RemoteAddr(), socket.isEncrypted(), "Use an https:// URL.")
	switch {
	case err != nil:
	case !needsPassword:
		if !isForConsole(r) { // that has checked it
			err = h.checkHost(r)
		}
	case ticketOf(r) != "":
		login.User, login.Identity, err = h.passwords.redeem(s.engine, ticketOf(r), time.Now())
	case !given:
		err = sql.Errorf(sql.InvalidPassword, "the server needs a user name and a password").WithHint("Send them by Basic authentication, as curl -u does.")
	default:
		login.User = name
		login.Identity, err = h.passwords.check(r.Context(), s.engine, name, password)
	}
	return login, err
}

// passwords checks those that clients send with each request. Deriving a key takes a millisecond or
// more on purpose, so a password that has passed is remembered, by a hash that only this process can
// make. A wrong one costs the same whether or not its user exists.
type passwords struct {
	secret []byte
	// passed has a tag for the name of each user who has logged in.
	passed sync.Map
	// deriving keeps wrong passwords from taking all processors.
	deriving chan struct{}
}

func newPasswords() *passwords {
	return &passwords{secret: []byte(rand.Text()), deriving: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

// tag covers the user's verifier, so that none outlasts a change of the password.
func (p *passwords) tag(e *engine.Engine, name, password string) ([]byte, *engine.Identity) {
	credentials, identity := e.Credentials(name)
	mac := hmac.New(sha256.New, p.secret)
	mac.Write(credentials.StoredKey)
	mac.Write([]byte(password))
	return mac.Sum(nil), identity
}

func (p *passwords) recall(e *engine.Engine, name, password string) (*engine.Identity, bool) {
	tag, identity := p.tag(e, name, password)
	known, ok := p.passed.Load(name)
	return identity, ok && hmac.Equal(known.([]byte), tag)
}

func (p *passwords) check(ctx context.Context, e *engine.Engine, name, password string) (*engine.Identity, error) {
	if identity, ok := p.recall(e, name, password); ok {
		return identity, nil
	}
	select {
	case p.deriving <- struct{}{}:
		defer func() { <-p.deriving }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if identity, ok := p.recall(e, name, password); ok { // another request may have come first
		return identity, nil
	}
	before, _ := p.tag(e, name, password)
	identity, ok := e.CheckPassword(name, password)
	if !ok {
		return nil, errWrongPassword(name)
	}
	if after, _ := p.tag(e, name, password); hmac.Equal(before, after) {
		p.passed.Store(name, after)
	}
	return identity, nil
}
