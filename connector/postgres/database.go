package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/tlsoption"
	"github.com/streamsql/streamsql/sql"
)

// database is how to connect to one.
type database struct {
	pools  *pools
	config *pgxpool.Config
	// key is the same for those that can share connections.
	key string
	// timeout bounds each exchange with the server.
	timeout time.Duration
}

// urlKeys leaves out those that name files, which have to stay below a server's file root.
var urlKeys = []string{
	"host", "port", "dbname", "user", "password", "sslmode", "sslsni", "sslnegotiation", "channel_binding",
	"connect_timeout", "target_session_attrs", "application_name", "options",
}

// readDatabase leaves what is wrong in the options' Err.
func (p *pools) readDatabase(o *connector.Options) *database {
	url, password, secured := o.Required("url"), o.String("password", ""), tlsoption.Read(o, "")
	d := &database{pools: p, timeout: o.Duration("timeout", time.Minute, 100*time.Millisecond, 24*time.Hour)}
	connections := o.Int("max_connections", 4, 1, 1000)
	_, err := pgconn.ParseConfigWithOptions(url, pgconn.ParseConfigOptions{ConnStringAllowedKeys: urlKeys})
	if err == nil {
		d.config, err = pgxpool.ParseConfig(url)
	}
	if err != nil { // which may quote the password
		o.Fail("url", sql.Errorf(sql.InvalidParameterValue, `invalid value for option "url"`).
			WithDetail("It is a URL such as 'postgres://ann@db.example.com:5432/shop', or settings such as 'host=db.example.com dbname=shop'. These may be set: %s.", strings.Join(urlKeys, ", ")).
			WithHint("Certificates go in the options tls_ca, tls_cert and tls_key."))
		return d
	}
	c := d.config.ConnConfig
	c.Password, c.ConnectTimeout = cmp.Or(password, c.Password), cmp.Or(c.ConnectTimeout, min(d.timeout, 10*time.Second))
	c.RuntimeParams["client_encoding"] = "UTF8"
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "streamsql")
	c.DefaultQueryExecMode = pgx.QueryExecModeExec // which leaves nothing in a session, for the sake of poolers
	if secured != nil {
		requireTLS(&c.Config, secured)
	}
	d.config.MaxConns, d.config.MaxConnIdleTime = int32(connections), time.Minute
	d.key = fmt.Sprintf("%q %q %d %v", url, password, connections, c.ConnectTimeout)
	for _, name := range []string{"tls_ca", "tls_cert", "tls_key", "tls_server_name", "tls_skip_verify"} {
		d.key += fmt.Sprintf(" %q", o.String(name, ""))
	}
	return d
}

// requireTLS gives every host the same settings, in place of those of sslmode.
func requireTLS(c *pgconn.Config, secured *tls.Config) {
	forHost := func(host string) *tls.Config {
		own := secured.Clone()
		own.ServerName = cmp.Or(own.ServerName, host)
		return own
	}
	c.TLSConfig = forHost(c.Host)
	for _, f := range c.Fallbacks {
		f.TLSConfig = forHost(f.Host)
	}
}

// pools has those that are in use.
type pools struct {
	mu   sync.Mutex
	open map[string]*pool
}

type pool struct {
	*pgxpool.Pool
	users int
}

// share returns the database's pool, which stays open until all have released it.
func (d *database) share() (_ *pgxpool.Pool, release func(), _ error) {
	all := d.pools
	all.mu.Lock()
	defer all.mu.Unlock()
	p := all.open[d.key]
	if p == nil {
		made, err := pgxpool.NewWithConfig(context.Background(), d.config.Copy())
		if err != nil {
			return nil, nil, err
		}
		p = &pool{Pool: made}
		all.open[d.key] = p
	}
	p.users++
	return p.Pool, func() {
		all.mu.Lock()
		if p.users--; p.users > 0 {
			all.mu.Unlock()
			return
		}
		delete(all.open, d.key)
		all.mu.Unlock()
		p.Close()
	}, nil
}

// ask runs some queries on a connection of the pool, within the timeout.
func (d *database) ask(ctx context.Context, queries func(context.Context, *pgx.Conn) error) error {
	pool, release, err := d.share()
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	return explain(pool.AcquireFunc(ctx, func(c *pgxpool.Conn) error { return queries(ctx, c.Conn()) }))
}

// explain gives an error of the server or the network a SQLSTATE, and marks those that may pass.
func explain(err error) error {
	if _, ours := errors.AsType[*sql.Error](err); err == nil || ours {
		return err
	}
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case refused && mayPass(refusal.Code):
		return &connector.Outage{Err: quote(refusal)}
	case refused:
		return quote(refusal)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the connection was closed")
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("no answer came within the timeout")
	}
	text := strings.Join(strings.Fields(err.Error()), " ")
	return &connector.Outage{Err: sql.Errorf(sql.IOError, "cannot reach PostgreSQL: %s", text).WithCause(err)}
}

// quote keeps the server's SQLSTATE, unless a client would take that to be about its own session.
func quote(e *pgconn.PgError) *sql.Error {
	code := sql.Code(e.Code)
	if hasClass(e.Code, "08", "25", "28", "3D", "40", "53", "57") {
		code = sql.IOError
	}
	quoted := sql.Errorf(code, "PostgreSQL says: %s", e.Message).WithCause(e)
	quoted.Detail, quoted.Hint = e.Detail, e.Hint
	return quoted
}

// mayPass knows the failures of connections, logins and resources; a server that is stopping or is a
// standby; conflicts with other sessions; and a privilege that can be granted again.
func mayPass(code string) bool {
	return hasClass(code, "08", "28", "53", "57", "58", "25006", "25P03", "40", "55006", "55P03", "42501")
}

func hasClass(code string, classes ...string) bool {
	for _, class := range classes {
		if strings.HasPrefix(code, class) {
			return true
		}
	}
	return false
}

func hasCode(err error, classes ...string) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && hasClass(e.Code, classes...)
}

func quoteName(parts ...string) string { return pgx.Identifier(parts).Sanitize() }
