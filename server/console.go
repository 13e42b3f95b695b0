package server

import (
	"context"
	"crypto/tls"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/server/console"
	"github.com/streamsql/streamsql/sql"
)

// consoleAPI starts the paths that the console's page calls. They are no stable interface.
const consoleAPI = "/console/api/"

// consoleHeaders let the page run only its own files, turn no text into markup, and talk only to its server.
var consoleHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"Cache-Control":                "no-store",
}

func isForConsole(r *http.Request) bool {
	return r.URL.Path == "/" || strings.HasPrefix(r.URL.Path, "/console/")
}

func (h *HTTP) routeConsole() {
	h.route(http.MethodPost, consoleAPI+"login", h.issueTicket)
	h.route(http.MethodPost, consoleAPI+"sql", (*visit).runSQL)
	h.route(http.MethodGet, consoleAPI+"overview", answerWith((*visit).overview))
	h.route(http.MethodGet, consoleAPI+"catalog", answerWith((*visit).catalog))
	h.route(http.MethodGet, consoleAPI+"rejects", answerWith((*visit).rejects))
}

// serveConsole gives anybody the page, which holds no data, so that a link to it works from anywhere.
// Its calls are only for that page: an origin that may post rows is not trusted with SQL.
func (h *HTTP) serveConsole(w http.ResponseWriter, r *http.Request) {
	for name, value := range consoleHeaders {
		w.Header().Set(name, value)
	}
	switch err, isCall := h.checkConsoleHost(r), strings.HasPrefix(r.URL.Path, consoleAPI); {
	case err != nil && isCall:
		refuse(w, r, err)
	case err != nil:
		http.Error(w, "ERROR: "+err.Message+"\nHINT: "+err.Hint, http.StatusForbidden)
	case !isCall:
		console.ServePage(w, r)
	case isFromElsewhere(r):
		refuse(w, r, sql.Errorf(sql.InvalidAuthorization, "the console takes no requests from the pages of other origins").
			WithHint("--http-origin holds only for the routes under /v1/."))
	default:
		h.routes.ServeHTTP(w, r)
	}
}

// checkConsoleHost is checkHost, but also holds once a password is set: a stranger's name should not
// get to show a form that asks for it.
func (h *HTTP) checkConsoleHost(r *http.Request) *sql.Error {
	host := hostOf(r)
	covers := func(c tls.Certificate) bool { return c.Leaf != nil && c.Leaf.VerifyHostname(host) == nil }
	if h.isCalled(host) || h.config.TLS != nil && slices.ContainsFunc(h.config.TLS.Certificates, covers) {
		return nil
	}
	return sql.Errorf(sql.InvalidAuthorization, "the console does not answer to the name %.100q", host).
		WithHint("Use the server's address, or start it with that name in --http-host.")
}

// answerWith makes a route of a function whose result is sent as JSON.
func answerWith[T any](find func(*visit, context.Context) (T, error)) func(*visit) error {
	return func(v *visit) error {
		return v.attend(func(ctx context.Context) error {
			body, err := find(v, ctx)
			if err == nil {
				v.answering()
				reply(v.w, http.StatusOK, body)
			}
			return err
		})
	}
}

var processStart = time.Now()

type overviewAnswer struct {
	User string `json:"user"`
	Role string `json:"role"`
	// Started tells the page of a restart, however quick.
	Started int64 `json:"started"`
	console.Overview
}

// overview describes all that runs, and in detail the object that the option focus names.
func (v *visit) overview(ctx context.Context) (*overviewAnswer, error) {
	snapshot, err := v.session.Snapshot(ctx, monitor.Scope{Partitions: true, Recent: true})
	if err != nil {
		return nil, err
	}
	overview := console.Describe(snapshot, v.options["focus"], time.Now())
	return &overviewAnswer{v.session.User(), v.session.Role().String(), processStart.UnixMilli(), overview}, nil
}

func (v *visit) catalog(ctx context.Context) ([]console.Relation, error) {
	descriptions, err := v.session.Descriptions(ctx)
	return console.Relations(descriptions), err
}
