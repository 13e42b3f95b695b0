package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/tlsoption"
	"github.com/streamsql/streamsql/sql"
)

// server is how to connect to one.
type server struct {
	network, address string
	tls              *tls.Config
	// greeting has the commands that log in and choose the database.
	greeting [][]string
	timeout  time.Duration
}

// readServer leaves what is wrong in the options' Err.
func readServer(o *connector.Options) server {
	text, password := o.Required("url"), o.String("password", "")
	s := server{tls: tlsoption.Read(o, ""), timeout: o.Duration("timeout", 30*time.Second, 100*time.Millisecond, 24*time.Hour)}
	// Without a scheme, a password would not be masked where the option is shown.
	if login := text[:strings.LastIndexByte(text, '@')+1]; !strings.Contains(text, "://") && !strings.Contains(login, ":") {
		text = "redis://" + text
	}
	given, err := url.Parse(text)
	if err != nil || !s.locate(given) { // the error may quote the password
		o.Fail("url", sql.Errorf(sql.InvalidParameterValue, `invalid value for option "url"`).
			WithDetail("It is like 'redis://cache.example.com:6379/0', 'rediss://ann@cache.example.com' with TLS, or 'unix:///run/redis.sock'."))
		return server{}
	}
	if own, _ := given.User.Password(); cmp.Or(password, own, given.User.Username()) != "" {
		s.greeting = slices.Insert(s.greeting, 0, []string{"AUTH", cmp.Or(given.User.Username(), "default"), cmp.Or(password, own)})
	}
	return s
}

// locate takes the address and the database from a URL, and reports whether that is well-formed.
func (s *server) locate(given *url.URL) bool {
	query := given.Query()
	database := query.Get("db")
	switch query.Del("db"); given.Scheme {
	case "unix":
		s.network, s.address = "unix", given.Path
	case "redis", "rediss":
		s.network, s.address = "tcp", net.JoinHostPort(cmp.Or(given.Hostname(), "localhost"), cmp.Or(given.Port(), "6379"))
		if database = cmp.Or(strings.Trim(given.Path, "/"), database); given.Scheme == "rediss" {
			s.tls = cmp.Or(s.tls, new(tls.Config))
		}
	}
	if database != "" {
		s.greeting = [][]string{{"SELECT", database}}
	}
	return s.address != "" && len(query) == 0 && strings.Trim(database, "0123456789") == ""
}

// refusal is an error that the server has sent. Its first word is its kind.
type refusal string

func (r refusal) Error() string { return string(r) }

// passing has the kinds of refusal that need not last. A login or a permission can be given back.
var passing = []string{
	"LOADING", "BUSY", "READONLY", "MASTERDOWN", "NOREPLICAS", "TRYAGAIN", "OOM", "MISCONF", "UNBLOCKED", "NOAUTH", "WRONGPASS", "NOPERM",
	"ERR max number of clients",
}

// explain gives an error of the server or the network a SQLSTATE, and marks those that may pass.
func explain(err error) error {
	if _, ours := errors.AsType[*sql.Error](err); err == nil || ours {
		return err
	}
	if !errors.As(err, new(refusal)) {
		if errors.Is(err, io.EOF) {
			err = errors.New("the connection was closed")
		}
		return &connector.Outage{Err: sql.Errorf(sql.IOError, "cannot reach Redis: %v", err).WithCause(err)}
	}
	text := strings.TrimPrefix(err.Error(), "EXECABORT Transaction discarded because of: ")
	told := sql.Errorf(sql.IOError, "Redis says: %s", text).WithCause(err)
	for _, kind := range passing {
		if strings.HasPrefix(text, kind) {
			return &connector.Outage{Err: told}
		}
	}
	return told
}

// check refuses a server that cannot say what trimming has taken, or would spread a sink's keys.
func (c *client) check(ctx context.Context) error {
	r, err := c.send(ctx, []string{"HELLO"})
	if err != nil {
		return err
	}
	var version, mode string
	for range r.count() / 2 {
		switch name := string(r.text()); name {
		case "version":
			version = string(r.text())
		case "mode":
			mode = string(r.text())
		default:
			r.skip()
		}
	}
	if major, _, _ := strings.Cut(version, "."); len(major) < 2 && major < "7" {
		return sql.Unsupported(0, "Redis "+version).WithHint("Use Redis 7 or later, or Valkey.")
	} else if mode != "standalone" {
		return sql.Unsupported(0, "Redis in "+mode+" mode").WithHint("Connect to a primary that is no part of a cluster.")
	}
	return explain(r.err)
}
