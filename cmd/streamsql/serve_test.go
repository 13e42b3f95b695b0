package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/streamsql/streamsql/sql"
)

// startWith starts a service of a folder with a script, and stops it at once.
func startWith(t *testing.T, data, text string, more ...string) error {
	s := &service{log: slog.New(slog.DiscardHandler), scripts: []script{{"init.sql", text}}}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	s.flags.register(flags, data)
	if err := flags.Parse(append([]string{"--listen=127.0.0.1:0", "--http="}, more...)); err != nil {
		t.Fatal(err)
	}
	return s.run(t.Context(), func(context.Context) error { return nil })
}

func TestInit(t *testing.T) {
	const definitions = `
		CREATE SCHEMA app;
		CREATE STREAM app.s (n INT, note TEXT DEFAULT 'x');
		CREATE TABLE t (k INT PRIMARY KEY); ALTER TABLE t ADD COLUMN IF NOT EXISTS v TEXT;
		CREATE STREAM twin (LIKE app.s);
		CREATE FUNCTION twice(n INT) RETURNS INT RETURN 2 * n;
		CREATE VIEW v AS SELECT sum(twice(n)) AS total FROM app.s;
		CREATE OR REPLACE VIEW w AS SELECT total FROM v;
		CREATE SINK out FROM v WITH (connector = 'blackhole');
		INSERT INTO app.s VALUES (1);`
	data := t.TempDir()
	for _, c := range []struct {
		script string
		want   sql.Code
	}{
		{definitions, ""},
		{definitions, ""},
		{"create  materialized view V as /* the same */ select SUM( twice(n) ) as total\nfrom app . s", ""},
		{`CREATE TABLE t (k INT PRIMARY KEY, v TEXT); CREATE VIEW w AS SELECT total FROM v`, ""},
		{`CREATE TABLE IF NOT EXISTS t (other INT PRIMARY KEY); CREATE OR REPLACE VIEW w AS SELECT total + 1 AS total FROM v`, ""},
		{`CREATE VIEW v AS SELECT sum(n) AS total FROM app.s`, sql.DuplicateTable},
		{`CREATE STREAM app.s (n INT, note TEXT DEFAULT 'X')`, sql.DuplicateTable},
		{`CREATE STREAM t (k INT)`, sql.DuplicateTable},
		{`CREATE FUNCTION twice(n INT) RETURNS INT RETURN n + n`, sql.DuplicateFunction},
		{`INSERT INTO app.s VALUES (1); SELEKT`, sql.SyntaxError},
		{`BEGIN; INSERT INTO app.s VALUES (1)`, sql.ActiveSQLTransaction},
		{`SELECT * FROM v EMIT CHANGES`, sql.FeatureNotSupported},
	} {
		var got sql.Code
		err := startWith(t, data, c.script)
		if err != nil {
			got = sql.AsError(err, sql.InternalError).Code
		}
		if got != c.want {
			t.Errorf("%s: got %v, want %q", c.script, err, c.want)
		}
	}
	expect(t, runWith(t, "", "run", "--data", data, "--format=csv", "-c", `SELECT total FROM w`), outcome{out: "total\n5\n"})
}

func TestTakenAddresses(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for _, flag := range []string{"--listen", "--http"} {
		if err := startWith(t, "", "", flag, taken.Addr().String()); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: got %v", flag, err)
		}
	}

	var log strings.Builder
	s := &service{log: slog.New(slog.NewTextHandler(&log, nil))}
	s.flags.register(pflag.NewFlagSet("", pflag.ContinueOnError), "")
	s.flags.listen, s.flags.http = "127.0.0.1:0", taken.Addr().String() // as if they were the defaults
	if err := s.run(t.Context(), func(context.Context) error { return io.EOF }); !errors.Is(err, io.EOF) || !strings.Contains(log.String(), "without HTTP") {
		t.Errorf("got %v after:\n%s", err, &log)
	}
}

func TestServeUsage(t *testing.T) {
	inFolder(t, nil)
	for _, flag := range []string{"--listen=5433", "--http=nowhere", "--max-connections=0", "--data=", "--http-host=db:80", "--http-origin=*", "--http-origin=https://a.example.com/"} {
		name, _, _ := strings.Cut(flag, "=")
		if got := runWith(t, "", "serve", "--listen=127.0.0.1:0", "--http=", flag); got.status != exitUsage || !strings.Contains(got.err, name) {
			t.Errorf("%s: got %+v", flag, got)
		}
	}
}
