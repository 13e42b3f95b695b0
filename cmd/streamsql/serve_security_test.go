package main

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/pflag"
)

func TestWhereAServerMayListen(t *testing.T) {
	for address, loopback := range map[string]bool{
		"127.0.0.1:1": true, "127.8.9.1:1": true, "[::1]:1": true, "[::ffff:127.0.0.1]:1": true,
		"0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false, "[fe80::1]:1": false, ":1": false,
	} {
		at := &net.TCPAddr{Port: 1}
		if parsed, err := netip.ParseAddrPort(address); err == nil {
			at = net.TCPAddrFromAddrPort(parsed)
		}
		for f, allowed := range map[securityFlags]bool{
			{}: loopback, {tlsCert: "c"}: loopback, {insecure: true}: true, {password: "p"}: true, {passwordFile: "f"}: true,
		} {
			if f.mayListen(at) != allowed {
				t.Errorf("%s with %+v: want %t", address, f, allowed)
			}
		}
	}
}

func TestServeRefusesToStartUnsafely(t *testing.T) {
	inFolder(t, map[string]string{"empty": "\n", "idle.sql": "CREATE USER idle ADMIN", "bad.sql": "CREATE USER u PASSWORD 'hunter2' ROLE x"})
	// No machine has this address, so nothing is bound even if the check should fail.
	for flags, want := range map[string]string{
		"--listen 192.0.2.1:0":                 "without a password",
		"--listen 192.0.2.1:0 --init idle.sql": "without a password",
		"--password-file empty":                "is empty",
		"--password=":                          "is empty",
		"--password p --password-file empty":   "either",
		"--tls-cert empty":                     "go together",
		"--tls-cert empty --tls-key empty":     "--tls-cert and --tls-key: ",
		"--file-root none":                     "--file-root: ",
		"--init bad.sql":                       `role "x" does not exist`,
	} {
		got := runWith(t, "", strings.Fields("serve --http= --listen 127.0.0.1:0 "+flags)...)
		if got.status == exitDone || !strings.Contains(got.err, want) || strings.Contains(got.err, "hunter") {
			t.Errorf("%s: got status %d and %s", flags, got.status, got.err)
		}
	}
}

// whileServing calls a function with the address of a server that has some flags.
func whileServing(t *testing.T, arguments string, f func(address string)) {
	t.Helper()
	var log strings.Builder
	s, flags := &service{log: slog.New(slog.NewTextHandler(&log, nil))}, pflag.NewFlagSet("", pflag.ContinueOnError)
	s.flags.register(flags, "data")
	flags.StringVar(&s.flags.init, "init", "", "")
	err := errors.Join(flags.Parse(strings.Fields("--http= --listen 127.0.0.1:0 "+arguments)), s.flags.check())
	if err == nil && s.flags.init != "" {
		s.scripts, err = readScripts([]string{s.flags.init}, nil, nil)
	}
	if err == nil {
		err = s.run(t.Context(), func(context.Context) error { f(s.address.String()); return nil })
	}
	if err != nil || strings.Contains(log.String(), "hunter") {
		t.Fatalf("got %v after\n%s", err, &log)
	}
}

// attempt runs some SQL on a new connection, and checks that its error has some text, or that there is none.
func attempt(t *testing.T, login, text, want string) {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), "postgres://"+login+"/db?sslmode=disable")
	if err == nil {
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), text).ReadAll()
	}
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s as %s: got %v, want %q", text, login, err, want)
	}
}

func TestPasswordsAtTheStart(t *testing.T) {
	inFolder(t, map[string]string{"password": "hunter1\n", "init.sql": "CREATE USER r PASSWORD 'hunter2'; CREATE SECRET s AS 'hunter3'"})
	whileServing(t, "--password-file password --init init.sql", func(address string) {
		attempt(t, "anybody@"+address, "", "28P01")
		attempt(t, "streamsql:hunter1@"+address, "CHECKPOINT", "")
		attempt(t, "r:hunter2@"+address, "ALTER USER r PASSWORD 'hunter4'", "")
	})
	whileServing(t, "--init init.sql", func(address string) {
		attempt(t, "streamsql:hunter1@"+address, "CHECKPOINT", "")
		attempt(t, "r:hunter4@"+address, "CHECKPOINT", "42501")
	})
	whileServing(t, "--user r --password hunter5", func(address string) { attempt(t, "r:hunter5@"+address, "CHECKPOINT", "") })
}

func TestFileRoot(t *testing.T) {
	inFolder(t, map[string]string{"outside.csv": "a\nx\n"})
	outside, _ := os.Getwd()
	inFolder(t, map[string]string{"in.csv": "a\nx\n", "password": "p", "init.sql": "CREATE USER u PASSWORD 'u'"})
	if err := os.Symlink(outside, "link"); err != nil {
		t.Skip(err)
	}
	read := func(path string) string {
		return "CREATE STREAM s (a TEXT) WITH (connector = 'file', format = 'csv', path = '" + path + "'); SELECT * FROM s"
	}
	whileServing(t, "--password-file password --init init.sql", func(address string) {
		admin := "streamsql:p@" + address
		attempt(t, admin, "BACKUP TO 'backups/1'", "")
		attempt(t, admin, "BACKUP TO '.'", "cannot back up to .: it is not empty")
		for _, path := range []string{outside + "/b", "link/b", "new/../../b", "data/b", "backups/1/b"} {
			attempt(t, admin, "BACKUP TO '"+path+"'", "42501")
		}
		for _, path := range []string{outside + "/outside.csv", "link/outside.csv", "password", "init.sql", "data/FORMAT", "backups/1/state/*"} {
			attempt(t, admin, read(path), "42501")
			attempt(t, admin, "SELECT * FROM '"+path+"' WITH (format = 'csv')", "42501")
			attempt(t, admin, "CREATE STREAM i WITH (connector = 'file', format = 'csv', path = '"+path+"')", "42501")
		}
		for _, statement := range []string{"SELECT * FROM 'in.csv'", "EXPLAIN SELECT (SELECT a FROM 'in.csv')", "DESCRIBE 'in.csv'"} {
			attempt(t, admin, statement, "")
			attempt(t, "u:u@"+address, statement, "permission denied for reading a file")
		}
		attempt(t, admin, read("-"), "0A000")
		attempt(t, admin, read("in.csv"), "")
	})
	for _, path := range []string{"new", filepath.Join(outside, "b")} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a backup that was refused has left %s", path)
		}
	}
	for _, path := range []string{"data", "backups", "backups/1"} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s: got %v, %v", path, info, err)
		}
	}

	// The backup has the users, and a stored source is confined like a new one.
	whileServing(t, "--data backups/1", func(address string) { attempt(t, "u:u@"+address, "SELECT 1", "") })
	whileServing(t, "--file-root "+outside, func(address string) { attempt(t, "u:u@"+address, "SELECT * FROM s", "58P01") })
	whileServing(t, "--data data --file-root data", func(address string) { attempt(t, "streamsql:p@"+address, "DROP STREAM s;"+read("LOCK"), "42501") })
	if got := runWith(t, "", "run", "-c", read("link/outside.csv")); got.status != exitDone {
		t.Errorf("run is confined: %s", got.err)
	}
}
