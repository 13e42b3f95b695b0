//go:build linux

// Package pgtest runs a real PostgreSQL for the tests and benchmarks that compare with it.
package pgtest

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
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
	server := command("postgres", "-k", folder, "-c", "listen_addresses=", "-c", "timezone=UTC")
	port := "port=5432"
	for _, setting := range settings {
		if strings.HasPrefix(setting, "port=") {
			port = setting
		}
		server.Args = append(server.Args, "-c", setting)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	connection = "user=postgres dbname=postgres " + port + " host=" + folder
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		conn, err := pgconn.Connect(t.Context(), connection)
		if err == nil && conn.Close(t.Context()) == nil {
			return connection
		} else if time.Now().After(deadline) {
			t.Fatalf("PostgreSQL has not started: %v", err)
		}
	}
}
