package server

import (
	"fmt"
	"net/http"
)

// health answers a supervisor, whoever that is: /healthz while the process lives, and /readyz while
// it takes clients.
func (h *HTTP) health(w http.ResponseWriter, r *http.Request) {
	if s := h.server.Load(); r.URL.Path == "/readyz" && (s == nil || s.draining.Load()) {
		http.Error(w, "not ready", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
