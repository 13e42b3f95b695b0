package redis

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/tlsoption"
	"github.com/streamsql/streamsql/sql"
)

// server is how to connect to one.
type server struct{ options redis.Options }

// readServer leaves what is wrong in the options' Err.
func readServer(o *connector.Options) server {
	url, password, secured := o.Required("url"), o.String("password", ""), tlsoption.Read(o, "")
	timeout := o.Duration("timeout", 30*time.Second, 100*time.Millisecond, 24*time.Hour)
	// Without a scheme, a password would not be masked where the option is shown.
	if login := url[:strings.LastIndexByte(url, '@')+1]; !strings.Contains(url, "://") && !strings.Contains(login, ":") {
		url = "redis://" + url
	}
	given, err := redis.ParseURL(url)
	if err != nil { // which may quote the password
		o.Fail("url", sql.Errorf(sql.InvalidParameterValue, `invalid value for option "url"`).
			WithDetail("It is like 'redis://cache.example.com:6379/0', 'rediss://ann@cache.example.com' with TLS, or 'unix:///run/redis.sock'."))
		return server{}
	}
	if secured != nil && secured.ServerName == "" {
		secured.ServerName, _, _ = net.SplitHostPort(given.Addr)
	}
	return server{redis.Options{
		Network: given.Network, Addr: given.Addr, DB: given.DB, Username: given.Username, Password: cmp.Or(password, given.Password),
		TLSConfig: cmp.Or(secured, given.TLSConfig), Protocol: 2, DisableIdentity: true, PoolSize: 1,
		DialTimeout: min(timeout, 10*time.Second), ReadTimeout: timeout + longestWait, WriteTimeout: timeout,
		// The engine tries again, once it knows what has come of a commit.
		MaxRetries: -1, DialerRetries: 1, MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}}
}

// client is a connection, which is made when it is first needed.
type client struct{ redis *redis.Client }

func (s server) connect() client { return client{redis.NewClient(&s.options)} }

func (c client) close() { _ = c.redis.Close() } // all that it can say is that it is closed already

// send sends commands together, and returns the reply to the last. If the context ends, the client is closed.
func (c client) send(ctx context.Context, commands ...[]any) (*reply, error) {
	defer context.AfterFunc(ctx, c.close)()
	pipe, last := c.redis.Pipeline(), redis.NewRawCmd(ctx, commands[len(commands)-1]...)
	for _, command := range commands[:len(commands)-1] {
		pipe.Do(ctx, command...)
	}
	_ = pipe.Process(ctx, last) // it only queues
	sent, _ := pipe.Exec(ctx)   // each has its own error
	for _, command := range sent {
		if err := command.Err(); err != nil && !errors.Is(err, redis.Nil) {
			return nil, cmp.Or(ctx.Err(), explain(err))
		}
	}
	r := &reply{data: last.Val()}
	return r, explain(r.refusal())
}

// refusal is an error that the server has sent. Its first word is its kind.
type refusal string

func (r refusal) Error() string { return string(r) }

// passing has the kinds of refusal that need not last. A login or a permission can be given back.
var passing = []string{
	"LOADING", "BUSY", "READONLY", "MASTERDOWN", "NOREPLICAS", "TRYAGAIN", "OOM", "MISCONF", "UNBLOCKED", "NOAUTH", "WRONGPASS", "NOPERM",
	"ERR max number of clients", "ERR The user executing the script",
}

// explain gives an error of the server or the network a SQLSTATE, and marks those that may pass.
func explain(err error) error {
	if _, ours := errors.AsType[*sql.Error](err); err == nil || ours {
		return err
	}
	if !errors.As(err, new(refusal)) && !errors.As(err, new(redis.Error)) {
		if errors.Is(err, io.EOF) {
			err = errors.New("the connection was closed")
		}
		return &connector.Outage{Err: sql.Errorf(sql.IOError, "cannot reach Redis: %v", err).WithCause(err)}
	}
	text, _, _ := strings.Cut(err.Error(), " script: ")
	told := sql.Errorf(sql.IOError, "Redis says: %s", text).WithCause(err)
	for _, kind := range passing {
		if strings.HasPrefix(text, kind) {
			return &connector.Outage{Err: told}
		}
	}
	return told
}

// check refuses a server that cannot say what trimming has taken, or would spread a sink's keys.
func (c client) check(ctx context.Context) error {
	r, err := c.send(ctx, []any{"HELLO"})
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
