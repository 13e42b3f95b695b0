package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// A ticket is what the console's page keeps in place of a password. It is a signature, a time and a
// user's name, so the server keeps nothing for it. It ends at that time, with the process, or when the
// password changes. It is no cookie, which a browser would also send to the host's other ports.
const ticketLife = 12 * time.Hour

// ticketOf is empty unless a request to the console has one.
func ticketOf(r *http.Request) string {
	if ticket, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok && isForConsole(r) {
		return ticket
	}
	return ""
}

// challengeFor keeps a browser from asking for a password itself where the page has a form.
func challengeFor(r *http.Request) string {
	if isForConsole(r) {
		return `Bearer realm="streamsql"`
	}
	return `Basic realm="streamsql", charset="UTF-8"`
}

// issueTicket gives an empty one to a client that has come in without a password.
func (h *HTTP) issueTicket(v *visit) error {
	name, password, _ := v.r.BasicAuth()
	ticket := h.passwords.ticket(v.server.engine, name, time.Now())
	// This comes second, so that an old password gets no ticket for a new one.
	if _, holds := h.passwords.recall(v.server.engine, name, password); !holds {
		ticket = ""
	}
	v.answering()
	reply(v.w, http.StatusOK, map[string]string{"ticket": ticket})
	return nil
}

const ticketTimeBytes = 8

func (p *passwords) ticket(e *engine.Engine, name string, now time.Time) string {
	claim := append(binary.BigEndian.AppendUint64(nil, uint64(now.Add(ticketLife).Unix())), name...)
	signature, _ := p.sign(e, claim)
	return base64.RawURLEncoding.EncodeToString(append(signature, claim...))
}

// sign keeps its hashes apart from those of tag by a prefix.
func (p *passwords) sign(e *engine.Engine, claim []byte) ([]byte, *engine.Identity) {
	credentials, identity := e.Credentials(string(claim[ticketTimeBytes:]))
	mac := hmac.New(sha256.New, append([]byte("ticket"), p.secret...))
	mac.Write(credentials.StoredKey)
	mac.Write(claim)
	return mac.Sum(nil), identity
}

func (p *passwords) redeem(e *engine.Engine, ticket string, now time.Time) (name string, _ *engine.Identity, _ error) {
	if data, err := base64.RawURLEncoding.DecodeString(ticket); err == nil && len(data) >= sha256.Size+ticketTimeBytes {
		signature, claim := data[:sha256.Size], data[sha256.Size:]
		if wanted, identity := p.sign(e, claim); hmac.Equal(signature, wanted) && now.Unix() < int64(binary.BigEndian.Uint64(claim)) {
			return string(claim[ticketTimeBytes:]), identity, nil
		}
	}
	return "", nil, sql.Errorf(sql.InvalidPassword, "the sign-in has ended").
		WithDetail("It lasts for %.0f hours, or until the server restarts or the password changes.", ticketLife.Hours())
}
