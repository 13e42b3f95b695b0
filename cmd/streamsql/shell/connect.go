package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
	"github.com/streamsql/streamsql/sql"
)

// DefaultUser is the admin that a server's password is for, unless it is told another.
const DefaultUser = "streamsql"

const (
	defaultPort    = "5433"
	connectTimeout = 10 * time.Second
)

// IsAddress reports whether text is a postgres:// URL or host:port, as no mistyped word is.
func IsAddress(text string) bool {
	if isURL(text) {
		return true
	}
	host, port, err := net.SplitHostPort(text)
	_, portErr := strconv.ParseUint(port, 10, 16)
	return err == nil && portErr == nil && !strings.ContainsAny(host, "/@?#= ")
}

func isURL(text string) bool {
	return strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://")
}

// Remote returns the way to the server at an address. What that leaves out comes from
// libpq's environment variables and files.
func Remote(address string) (*pgconn.Config, error) {
	if !isURL(address) {
		host, port, _ := net.SplitHostPort(address)
		address = "postgres://" + net.JoinHostPort(cmp.Or(host, "localhost"), port)
	}
	u, err := url.Parse(address)
	if err != nil {
		// The cause would quote the password.
		return nil, errors.New("the URL is not valid; in a password, write characters such as / and # as %2F and %23")
	}
	query := u.Query()
	fallBack := func(name, variable, value string) {
		if query.Has(name) || os.Getenv(variable) != "" || query.Has("service") || os.Getenv("PGSERVICE") != "" {
			return
		}
		separator := "?"
		if strings.Contains(address, separator) {
			separator = "&"
		}
		address = strings.TrimRight(address, "&") + separator + name + "=" + value
	}
	if u.Port() == "" {
		fallBack("port", "PGPORT", defaultPort)
	}
	if u.User.Username() == "" {
		fallBack("user", "PGUSER", DefaultUser)
	}
	config, err := pgconn.ParseConfig(strings.Replace(address, "?&", "?", 1))
	if err != nil {
		return nil, fmt.Errorf("the URL is not valid: %w", cmp.Or(errors.Unwrap(err), err))
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	return introduced(config), nil
}

// Local returns the way to a server in this process. It overrides what libpq's variables say of others.
func Local(dial func(context.Context) (net.Conn, error)) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig("host=127.0.0.1 port=" + defaultPort + " user=streamsql dbname=streamsql password=none " +
		"sslmode=disable sslnegotiation=postgres sslrootcert='' target_session_attrs=any connect_timeout=0 " +
		"channel_binding=disable require_auth=none sslcertmode=disable min_protocol_version=3.0")
	if err != nil {
		return nil, err
	}
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }
	clear(config.RuntimeParams)
	return introduced(config), nil
}

func introduced(config *pgconn.Config) *pgconn.Config {
	config.Database = cmp.Or(config.Database, "streamsql")
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "streamsql")
	config.RuntimeParams["client_encoding"] = "UTF8"
	return config
}

// logIn makes the first connection, and asks for a password if the server wants one.
func (s *shell) logIn(ctx context.Context) (err error) {
	s.conn, err = s.dial(ctx)
	if e, ok := errors.AsType[*sql.Error](err); !ok || e.Code != sql.InvalidPassword || s.Server.Password != "" {
		return err
	} else if !IsTerminal(s.In) {
		return e.WithHint("Give a password in PGPASSWORD, or as in postgres://user:password@host:port.")
	}
	fmt.Fprintf(s.Err, "Password for user %s: ", render.Printable(s.Server.User))
	s.Server.Password, err = readPassword(ctx, s.In)
	if fmt.Fprintln(s.Err); err == nil {
		s.conn, err = s.dial(ctx)
	}
	return err
}

func (s *shell) dial(ctx context.Context) (*pgconn.PgConn, error) {
	conn, err := pgconn.ConnectConfig(ctx, s.Server)
	if err == nil || ctx.Err() != nil {
		return conn, cmp.Or(err, ctx.Err())
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, serverError(refusal, "")
	}
	// pgconn lists every attempt, with and without TLS. The last says enough.
	attempts := strings.Split(cmp.Or(errors.Unwrap(err), err).Error(), "\n")
	_, address := pgconn.NetworkAddress(s.Server.Host, s.Server.Port)
	failure := sql.Errorf("", "cannot connect to %s", address).WithDetail("%s", strings.TrimSpace(attempts[len(attempts)-1]))
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "dial" {
		failure = failure.WithHint(`Is "streamsql serve" running there?`)
	}
	return nil, failure
}

// reconnect replaces a connection that is lost. It fails if a transaction went with it: the
// statement that was meant to be part of that must not run alone.
func (s *shell) reconnect(ctx context.Context) error {
	if s.interactive && !s.conn.IsClosed() {
		// A person leaves a connection idle for long, and only a read tells what became of it.
		glance, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		if _, err := s.conn.ReceiveMessage(glance); s.conn.IsClosed() && s.conn.TxStatus() != idle {
			return s.lost(err)
		} else if s.conn.IsClosed() {
			s.tell("WARNING:  the connection to the server was lost")
		}
	}
	if !s.conn.IsClosed() {
		return nil
	}
	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	s.conn, s.names = conn, names{}
	s.tell("NOTICE:  connected again, in a new session with the default settings")
	return nil
}

var errLost = errors.New("the connection to the server was lost")

// lost describes the end of the connection.
func (s *shell) lost(cause error) error {
	e := sql.Errorf("", "%v", errLost).WithCause(errLost)
	if farewell, ok := errors.AsType[*pgconn.PgError](cause); ok {
		e.Code, e.Message = sql.Code(farewell.Code), e.Message+": "+farewell.Message
	}
	if s.conn.TxStatus() != idle {
		e = e.WithDetail("The transaction is rolled back, unless it was being committed.")
	}
	if s.interactive {
		e = e.WithHint("The next statement connects again.")
	}
	return e
}

// The states of a transaction, as the protocol has them.
const (
	idle   = 'I'
	failed = 'E'
)

func (s *shell) inTransaction() bool { return !s.conn.IsClosed() && s.conn.TxStatus() != idle }

func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // it is closed either way
}

// serverError converts an error in a statement, whose position counts characters.
func serverError(e *pgconn.PgError, statement string) *sql.Error {
	out := &sql.Error{Code: sql.Code(e.Code), Message: e.Message, Detail: e.Detail, Hint: e.Hint, Context: e.Where}
	position := e.Position
	for offset := range statement + " " {
		if position--; position == 0 {
			return out.At(sql.Pos(offset + 1))
		}
	}
	return out
}
