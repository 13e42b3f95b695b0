package server

import (
	"fmt"
	"net/http"
	"sync/atomic"
)

// Health answers a supervisor over HTTP: /healthz while the process lives, and /readyz while it
// takes clients. The zero Health is not ready.
type Health struct{ ready atomic.Bool }

// SetReady says whether clients are taken.
func (h *Health) SetReady(ready bool) { h.ready.Store(ready) }

func (h *Health) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path != "/healthz" && r.URL.Path != "/readyz":
		http.NotFound(w, r)
	case r.URL.Path == "/readyz" && !h.ready.Load():
		http.Error(w, "not ready", http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ok")
	}
}
