package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// HTTPConfig is how an HTTP runs. Users, roles and limits are those of the Server behind it.
type HTTPConfig struct {
	// TLS, if set, is spoken to clients that start with it, on the same port.
	TLS *tls.Config
	// Hosts has the names, besides localhost, by which the server may be called while no password is set,
	// and its console at any time.
	Hosts []string
	// Origins has those, such as https://app.example.com, whose pages may use the server in a browser.
	Origins []string
	// MaxConnections is that of the Server.
	MaxConnections int
	// OnlyMetrics leaves out all routes but those and the health checks.
	OnlyMetrics bool
	// Profiles lets admins have those of net/http/pprof.
	Profiles bool
	// Log is as in Config.
	Log *slog.Logger
}

// HTTP is a Server's second door. It is made first, so that it can answer health checks while the
// database opens.
type HTTP struct {
	config HTTPConfig
	web    *http.Server
	routes *http.ServeMux
	// server is nil until Attach.
	server    atomic.Pointer[Server]
	idlers    idlers
	passwords *passwords
	// scrapes has an entry for each that is under way.
	scrapes chan struct{}
}

// NewHTTP returns one that answers only health checks.
func NewHTTP(c HTTPConfig) *HTTP {
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	h := &HTTP{config: c, routes: http.NewServeMux(), passwords: newPasswords(), scrapes: make(chan struct{}, mostScrapes)}
	h.idlers.most = max(cmp.Or(c.MaxConnections, DefaultMaxConnections), leastArriving)
	h.web = &http.Server{
		Handler: h, ErrorLog: slog.NewLogLogger(c.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: maxHeaderBytes,
		// A visit moves these deadlines for as long as its client keeps up.
		ReadTimeout: headerTime, WriteTimeout: headerTime, IdleTimeout: keepAliveTime,
		ConnContext: func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, socketKey{}, c) },
	}
	for plural, kind := range map[string]sql.ObjectKind{"streams": sql.StreamObject, "tables": sql.TableObject, "views": sql.ViewObject} {
		h.route(http.MethodGet, "/v1/"+plural+"/{name}/changes", func(v *visit) error { return v.changes(kind) })
		if kind != sql.ViewObject {
			h.route(http.MethodPost, "/v1/"+plural+"/{name}/rows", func(v *visit) error { return v.ingest(kind) })
		}
	}
	h.handle(http.MethodGet, "/metrics", h.scrape)
	if c.Profiles {
		h.route(http.MethodGet, profilesPath, (*visit).profile)
	} else {
		h.routes.HandleFunc(profilesPath, refuseProfile)
	}
	h.routeConsole()
	h.routes.HandleFunc("/v1/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, r, sql.Errorf(sql.UndefinedObject, "there is no such route").
			WithHint("POST to /v1/streams/NAME/rows or /v1/tables/NAME/rows, or GET /v1/views/NAME/changes."))
	})
	return h
}

// route has a function answer the requests of those who may come in.
func (h *HTTP) route(method, path string, answer func(*visit) error) {
	h.handle(method, path, func(w http.ResponseWriter, r *http.Request) { h.serveVisit(w, r, answer) })
}

// handle is route for a function that sees to logins by itself.
func (h *HTTP) handle(method, path string, answer http.HandlerFunc) {
	h.routes.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		switch err := h.checkOrigin(w, r); {
		case err != nil:
			refuse(w, r, err)
		case r.Method == method:
			answer(w, r)
		case r.Method == http.MethodOptions:
			allow(w, method)
		default:
			w.Header().Set("Allow", method)
			refuse(w, r, withStatus{http.StatusMethodNotAllowed, sql.Errorf(sql.ProtocolViolation, "this route takes only %s", method)})
		}
	})
}

// Attach lets clients through to a server, and makes /readyz say so until that shuts down.
func (h *HTTP) Attach(s *Server) { h.server.Store(s) }

func (h *HTTP) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := r.URL.Path; {
	case path == "/healthz", path == "/readyz":
		h.health(w, r)
	case h.config.OnlyMetrics && path != "/metrics":
		http.NotFound(w, r)
	case strings.HasPrefix(path, "/v1/"), path == "/metrics", strings.HasPrefix(path+"/", profilesPath):
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		h.routes.ServeHTTP(w, r)
	case isForConsole(r):
		h.serveConsole(w, r)
	default:
		http.NotFound(w, r)
	}
}

// Serve accepts connections until Close, which makes it return nil.
func (h *HTTP) Serve(l net.Listener) error {
	if err := h.web.Serve(httpListener{l, h}); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close ends all connections. It follows the Server's Shutdown, which sees to the requests under way.
func (h *HTTP) Close() {
	// The last answers may have their final bytes still to send.
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_ = h.web.Shutdown(ctx)
	_ = h.web.Close() // nothing is lost with what is left
}
