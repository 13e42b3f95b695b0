//go:build linux

// Package redistest runs a real Redis for tests and benchmarks.
package redistest

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

// Server is a Redis on loopback that a test can stop and start.
type Server struct {
	// Client is the test's own.
	*redis.Client
	Address string
	args    []string
	running *exec.Cmd
}

// New starts redis-server, or the program in REDIS_SERVER, with settings such as "appendonly yes".
// Without any it keeps nothing.
func New(t testing.TB, settings ...string) *Server {
	t.Helper()
	logging.Disable()
	s := &Server{Address: kafkatest.FreeAddress(t)}
	host, port, _ := strings.Cut(s.Address, ":")
	s.args = []string{"--bind", host, "--port", port, "--dir", t.TempDir(), "--save", ""}
	for _, setting := range settings {
		s.args = append(s.args, strings.Fields("--"+setting)...)
	}
	t.Cleanup(s.Kill)
	s.Start(t)
	return s
}

// Start does nothing if the server is running.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	if s.running != nil {
		return
	}
	server := exec.CommandContext(context.WithoutCancel(t.Context()), cmp.Or(os.Getenv("REDIS_SERVER"), "redis-server"), s.args...)
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := server.Start(); err != nil {
		t.Fatalf("redis-server, which REDIS_SERVER can point to: %v", err)
	}
	s.running = server
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		s.Client = redis.NewClient(&redis.Options{Addr: s.Address, Protocol: 2, MaxRetries: -1, DialerRetries: 1, ReadTimeout: time.Minute})
		err := s.Ping(t.Context()).Err()
		if err == nil {
			return
		}
		if _ = s.Close(); time.Now().After(deadline) {
			t.Fatalf("Redis has not started: %v", err)
		}
	}
}

// Kill is kill -9.
func (s *Server) Kill() {
	if s.running != nil {
		_, _ = s.Close(), s.running.Process.Kill()
		_ = s.running.Wait()
		s.running = nil
	}
}
