package registry

import (
	"crypto/tls"
	"net/http"
	"testing"
)

// AnswerWith has the clients that a test makes ask a transport, and no server.
func AnswerWith(t *testing.T, transport http.RoundTripper) {
	usual := newTransport
	newTransport = func(*tls.Config) http.RoundTripper { return transport }
	t.Cleanup(func() { newTransport = usual })
}
