//go:build integration && linux

package streamsql

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// postgres is a real server that a test has to itself.
type postgres struct {
	folder  string
	schemas atomic.Int64
}

// startPostgres runs the PostgreSQL 15 in the folder PG_BIN, or else Debian's. It listens
// only on a socket in a temporary folder.
func startPostgres(t *testing.T) *postgres {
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
		path := filepath.Join(cmp.Or(os.Getenv("PG_BIN"), "/usr/lib/postgresql/15/bin"), program)
		cmd := exec.CommandContext(context.WithoutCancel(t.Context()), path, append(args, "-D", filepath.Join(folder, "data"))...)
		cmd.Dir, cmd.SysProcAttr = folder, attributes
		return cmd
	}
	if out, err := command("initdb", "-U", "postgres", "-E", "UTF8", "--locale=C", "--lc-ctype=C.UTF-8", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb, which PG_BIN can point to: %v: %s", err, out)
	}
	server := command("postgres", "-k", folder, "-c", "listen_addresses=", "-c", "fsync=off", "-c", "jit=off", "-c", "timezone=UTC")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	p := &postgres{folder: folder}
	eventually(t, func() bool {
		conn, err := p.dial(t)
		return err == nil && conn.Close(t.Context()) == nil
	})
	return p
}

func (p *postgres) dial(t *testing.T) (*pgconn.PgConn, error) {
	return pgconn.Connect(t.Context(), "user=postgres dbname=postgres port=5432 host="+p.folder)
}

// postgresSession is a connection with an empty schema of its own.
type postgresSession struct {
	t    *testing.T
	conn *pgconn.PgConn
}

func (p *postgres) connect(t *testing.T) postgresSession {
	t.Helper()
	conn, err := p.dial(t)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	s := postgresSession{t, conn}
	s.mustQuery(fmt.Sprintf("CREATE SCHEMA s%[1]d; SET search_path = s%[1]d", p.schemas.Add(1)))
	return s
}

// query returns the last statement's rows as queryText does.
func (s postgresSession) query(statements string) (lines []string, err error) {
	results, err := s.conn.Exec(s.t.Context(), statements).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, row := range results[len(results)-1].Rows {
		words := make([]string, len(row))
		for i, value := range row {
			if words[i] = cmp.Or(string(value), "(empty)"); value == nil {
				words[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines, nil
}

func (s postgresSession) mustQuery(statements string) []string {
	s.t.Helper()
	lines, err := s.query(statements)
	if err != nil {
		s.t.Fatalf("PostgreSQL: %s: %v", statements, err)
	}
	return lines
}
