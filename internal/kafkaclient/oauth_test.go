package kafkaclient

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

func issuerAt(t *testing.T, serve http.HandlerFunc) *tokenIssuer {
	t.Helper()
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	o := connector.NewOptions(map[string]string{
		"oauth_token_url": server.URL, "oauth_client_id": "engine", "oauth_client_secret": "hunter2", "oauth_scope": "read write",
	})
	issuer := readIssuer(o)
	if err := o.Check(); err != nil {
		t.Fatal(err)
	}
	return issuer
}

func TestTokensAreKeptAndRefreshed(t *testing.T) {
	var issued atomic.Int32
	var down atomic.Bool
	issuer := issuerAt(t, func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		if down.Load() || id != "engine" || secret != "hunter2" || r.FormValue("scope") != "read write" || r.FormValue("grant_type") != "client_credentials" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "t%d", "expires_in": 36000}`, issued.Add(1))
	})
	after := func(hours time.Duration, want string) {
		t.Helper()
		issuer.refresh, issuer.expires = issuer.refresh.Add(-hours*time.Hour), issuer.expires.Add(-hours*time.Hour)
		got, err := issuer.token(t.Context())
		if _, isOutage := errors.AsType[*connector.Outage](err); got != want || isOutage != (want == "") {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	}
	after(0, "t1")
	after(7, "t1")
	after(2, "t2")
	down.Store(true)
	after(9, "t2")
	after(2, "")
	down.Store(false)
	after(0, "t3")
}

func TestRefusalsOfAnOAuthServer(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, says string
		code       sql.Code
	}{
		{http.StatusBadRequest, `{"error": "invalid_scope", "error_description": "no such scope"}`, "invalid_scope no such scope", sql.InvalidPassword},
		{http.StatusUnauthorized, `a page`, "unauthorized", sql.InvalidPassword},
		{http.StatusNotFound, `a page`, "HTTP 404", sql.ConnectionFailure},
		{http.StatusTemporaryRedirect, `a page`, "HTTP 307", sql.ConnectionFailure},
		{http.StatusOK, `{}`, "access_token", sql.ConnectionFailure},
	} {
		_, err := issuerAt(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}).token(t.Context())
		if e := sql.AsError(err, sql.InternalError); e.Code != c.code || !strings.Contains(e.Message, c.says) || strings.Contains(e.Message, "a page") {
			t.Errorf("%d: got %s %v", c.status, e.Code, err)
		}
	}
}
