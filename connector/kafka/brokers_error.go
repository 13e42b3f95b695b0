package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// explain puts a client's error in the user's terms, and makes it a connector.Outage if it may
// pass with no change on this side. So may a refused login, certificate or request: brokers
// refuse while they start, and while credentials are being replaced. It passes nil through, and
// errors.Is finds the cause in the result.
func (c *brokers) explain(err error) error {
	if outage, ok := errors.AsType[*connector.Outage](err); ok {
		return outage
	}
	if _, explained := errors.AsType[*sql.Error](err); explained || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	where := strings.Join(c.Brokers, ",")
	if e := cmp.Or(c.refusal(where, err), unreachable(where, err)); e != nil {
		return outageOf(e, err)
	}
	e := sql.Errorf(sql.IOError, "Kafka at %s: %v", where, err)
	if kerr.IsRetriable(err) || errors.Is(err, kerr.ConcurrentTransactions) {
		return outageOf(e, err)
	}
	return e.WithCause(err)
}

func outageOf(e *sql.Error, cause error) error { return &connector.Outage{Err: e.WithCause(cause)} }

// neededACLs says what a refused request lacks.
var neededACLs = map[*kerr.Error]string{
	kerr.TopicAuthorizationFailed:           "the topic",
	kerr.GroupAuthorizationFailed:           "the consumer group",
	kerr.TransactionalIDAuthorizationFailed: "the transactional id",
	kerr.ClusterAuthorizationFailed:         "the cluster",
}

// refusal returns nil unless an error says that one side does not accept the other.
func (c *brokers) refusal(where string, err error) *sql.Error {
	if denied, ok := errors.AsType[*kadm.AuthError](err); ok {
		err = denied.Err
	}
	code, _ := errors.AsType[*kerr.Error](err)
	switch {
	case neededACLs[code] != "":
		return denied("Kafka at %s denies access to %s", where, neededACLs[code])
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return c.badLogin(where).WithDetail("%.500s", strings.TrimPrefix(err.Error(), code.Error()+": "))
	case errors.Is(err, kerr.UnsupportedSaslMechanism) && c.Login != nil:
		return sql.Errorf(sql.InvalidAuthorization, "the Kafka broker at %s does not offer SASL mechanism %s", where, c.Login.Name())
	case errors.Is(err, kerr.IllegalSaslState):
		return sql.Errorf(sql.InvalidAuthorization, "the Kafka broker at %s takes no SASL login", where).
			WithHint("Leave out sasl_mechanism, or use the port of a listener with SASL.")
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		e := sql.Errorf(sql.ConnectionFailure, "the TLS certificate of the Kafka broker at %s is not trusted: %v", where, bad.Err)
		if _, ok := errors.AsType[x509.HostnameError](err); ok {
			return e.WithHint("Use a name that the certificate has, in brokers or as tls_server_name.")
		} else if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
			return e.WithHint("Give the certificate of its authority as tls_ca.")
		}
		return e
	}
	// This is how crypto/tls reports an alert.
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return sql.Errorf(sql.InvalidAuthorization, "the Kafka broker at %s refuses the TLS connection: %v", where, alert.Err).
			WithHint("It may want a client certificate from an authority that it trusts, as tls_cert and tls_key.")
	}
	return nil
}

func denied(format string, args ...any) *sql.Error {
	return sql.Errorf(sql.InsufficientPrivilege, format, args...).WithHint("Check the ACLs of the user that logs in.")
}

func (c *brokers) badLogin(where string) *sql.Error {
	if c.Login != nil && c.Login.Name() == "OAUTHBEARER" {
		return sql.Errorf(sql.InvalidPassword, "authentication failed at the Kafka broker at %s: it refuses the OAuth token", where)
	}
	return sql.Errorf(sql.InvalidPassword, "authentication failed at the Kafka broker at %s: wrong username or password", where)
}

// unreachable returns nil unless an error is the network's.
func unreachable(where string, err error) *sql.Error {
	if cause := networkCause(err); cause != "" {
		return sql.Errorf(sql.ConnectionFailure, "cannot reach the Kafka broker at %s: %s", where, cause)
	}
	return nil
}

// networkCause says in few words what has gone wrong, or nothing if that is not the network.
func networkCause(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "looking up " + lookup.Name + ": " + lookup.Err
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error()
	}
	is := func(target error) bool { return errors.Is(err, target) }
	_, network := errors.AsType[net.Error](err)
	switch {
	case slices.ContainsFunc([]error{context.DeadlineExceeded, os.ErrDeadlineExceeded, kgo.ErrRecordTimeout}, is):
		return "no answer in time"
	case isHangUp(err):
		return "it closed the connection"
	case network || is(kgo.ErrRecordRetries) || kgo.IsRetryableBrokerErr(err):
		return err.Error()
	}
	return ""
}
