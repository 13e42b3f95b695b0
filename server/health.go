package server

import (
	"fmt"
	"net/http"
)

// health answers a supervisor, whoever that is: /healthz unless only a restart can help, and /readyz
// while the server takes clients.
func (h *HTTP) health(w http.ResponseWriter, r *http.Request) {
	switch s := h.server.Load(); {
	case s != nil && s.engine.Err() != nil:
		http.Error(w, "storage has failed", http.StatusServiceUnavailable)
	case r.URL.Path == "/readyz" && (s == nil || s.draining.Load() || s.engine.IsCutOff()):
		http.Error(w, "not ready", http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ok")
	}
}
