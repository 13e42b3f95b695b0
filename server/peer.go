package server

import (
	"context"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// errNoTasks tells another node that its next request, if that is on its way, has had no effect.
var errNoTasks = sql.Errorf(sql.CannotConnectNow, "the node is shutting down")

// dismissPeers ends the connections of other nodes, each after its answer if that is taken soon.
func (s *Server) dismissPeers() {
	idle := errShutdown
	if s.config.StopTasks != nil {
		s.config.StopTasks()
		idle = errNoTasks
	}
	for deadline := time.Now().Add(farewellTime); len(s.connections()) > 0; time.Sleep(2 * time.Millisecond) {
		for _, c := range s.connections() {
			if c.expendable.Load() {
				c.end(idle)
			} else if time.Now().After(deadline) {
				c.end(context.Canceled)
			}
		}
	}
}
