//go:build linux

// Package pgtest runs a real PostgreSQL for the tests and benchmarks that compare with it.
package pgtest

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Program returns the path of one of PostgreSQL 15's, in the folder PG_BIN or else in Debian's.
func Program(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("PG_BIN"), "/usr/lib/postgresql/15/bin"), name)
}

// Start runs PostgreSQL with settings such as "fsync=off". Unless those say otherwise it
// listens only on a socket in a temporary folder. The result connects to it.
func Start(t testing.TB, settings ...string) (connection string) {
	t.Helper()
	return New(t, settings...).Connection
}

// Server is a PostgreSQL that a test can stop and start.
type Server struct {
	// Connection is as Start returns it.
	Connection string
	command    func() *exec.Cmd
	running    *exec.Cmd
}

// New is Start for a test that needs the Server.
func New(t testing.TB, settings ...string) *Server {
	t.Helper()
	folder, err := os.MkdirTemp("", "pg") // a socket's path has to be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Getuid() == 0 {
		const nobody = 65534 // the server refuses to run as root
		if attributes.Credential = (&syscall.Credential{Uid: nobody, Gid: nobody}); os.Chown(folder, nobody, nobody) != nil {
			t.Fatal("cannot give the server its folder")
		}
	}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(context.WithoutCancel(t.Context()), Program(program), append(args, "-D", filepath.Join(folder, "data"))...)
		cmd.Dir, cmd.SysProcAttr = folder, attributes
		return cmd
	}
	if out, err := command("initdb", "-U", "postgres", "-E", "UTF8", "--locale=C", "--lc-ctype=C.UTF-8", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb, which PG_BIN can point to: %v: %s", err, out)
	}
	args, port := []string{"-k", folder, "-c", "listen_addresses=", "-c", "timezone=UTC"}, "port=5432"
	for _, setting := range settings {
		if args = append(args, "-c", setting); strings.HasPrefix(setting, "port=") {
			port = setting
		}
	}
	s := &Server{Connection: "user=postgres dbname=postgres " + port + " host=" + folder}
	s.command = func() *exec.Cmd { return command("postgres", slices.Clip(args)...) }
	t.Cleanup(s.Crash)
	s.Start(t)
	return s
}

// Start does nothing if the server is running.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	if s.running != nil {
		return
	}
	server := s.command()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	s.running = server
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		conn, err := pgconn.Connect(t.Context(), s.Connection)
		if err == nil && conn.Close(t.Context()) == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("PostgreSQL has not started: %v", err)
		}
	}
}

// Stop is a fast shutdown, which waits for replication to be confirmed.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Crash is an immediate shutdown, after which the server has to recover.
func (s *Server) Crash() { s.end(syscall.SIGQUIT) }

func (s *Server) end(signal os.Signal) {
	if s.running != nil {
		_ = s.running.Process.Signal(signal)
		_ = s.running.Wait()
		s.running = nil
	}
}
