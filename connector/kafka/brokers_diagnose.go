package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/kafkaclient"
	"github.com/streamsql/streamsql/sql"
)

// lastChance is all that a diagnosis gives a server that has been silent so far.
const lastChance = 2 * time.Second

// isAbsent reports whether no connection came about.
func isAbsent(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

func isSilent(err error) bool {
	network, ok := errors.AsType[net.Error](err)
	return ok && network.Timeout() && !isAbsent(err)
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

// diagnose is explain for the failure of a first request to an address. A broker that expects
// another protocol or a login just hangs up, as does one that is shutting down. So this tries what
// else the address answers to, with no credentials.
func (c *brokers) diagnose(ctx context.Context, address string, err error) error {
	if outage, ok := errors.AsType[*connector.Outage](err); ok { // from the OAuth server
		return outage
	}
	timeout := answerTimeout
	if isSilent(err) {
		timeout = lastChance
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	e := c.refusal(address, err)
	if errors.Is(err, kerr.UnsupportedSaslMechanism) {
		if offered, _ := offeredMechanisms(ctx, address, c.TLS); len(offered) > 0 {
			e = e.WithDetail("It offers %s.", strings.Join(offered, ", "))
		}
	}
	if e == nil && !isAbsent(err) {
		e = c.mismatch(ctx, address, err)
	}
	if e = cmp.Or(e, unreachable(address, err)); e == nil {
		e = sql.Errorf(sql.ConnectionFailure, "the server at %s does not answer as a Kafka broker", address).WithDetail("%v", err)
	}
	return outageOf(e, err)
}

// mismatch returns nil unless the broker turns out to want something else than the options say.
func (c *brokers) mismatch(ctx context.Context, address string, failure error) *sql.Error {
	if !isSilent(failure) {
		switch offered, err := offeredMechanisms(ctx, address, c.TLS); {
		case len(offered) > 0 && c.Login == nil:
			return sql.Errorf(sql.InvalidAuthorization, "the Kafka broker at %s requires SASL authentication", address).
				WithHint("Give sasl_mechanism and its credentials. The broker offers %s.", strings.Join(offered, ", "))
		case len(offered) > 0 && isHangUp(failure): // Apache Kafka would have said so itself, but not all brokers do
			return c.badLogin(address)
		case err == nil:
			return nil
		}
	}
	if c.TLS == nil && speaksTLS(ctx, address) {
		return sql.Errorf(sql.ConnectionFailure, "the Kafka broker at %s requires TLS", address).WithHint("Add tls = true.")
	}
	if c.TLS != nil {
		if _, err := offeredMechanisms(ctx, address, nil); err == nil {
			return sql.Errorf(sql.ConnectionFailure, "the Kafka broker at %s does not use TLS", address).
				WithHint("Leave out the tls options, or use the port of a listener with TLS.")
		}
		return c.refusal(address, c.awaitAlert(ctx, address))
	}
	return nil
}

// offeredMechanisms asks for one that does not exist, which makes a listener with SASL name its own.
func offeredMechanisms(ctx context.Context, address string, security *tls.Config) ([]string, error) {
	bare := kafkaclient.Config{Brokers: []string{address}, ClientID: "streamsql", TLS: security}
	client, err := bare.NewClient(kgo.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	response, err := client.SeedBrokers()[0].Request(ctx, &kmsg.SASLHandshakeRequest{Mechanism: "NONE"})
	if handshake, ok := response.(*kmsg.SASLHandshakeResponse); ok && err == nil {
		return handshake.SupportedMechanisms, nil
	}
	return nil, err
}

func speaksTLS(ctx context.Context, address string) bool {
	probe := brokers{Config: kafkaclient.Config{TLS: &tls.Config{MinVersion: tls.VersionTLS12}}}
	conn, err := probe.Dial(ctx, "tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil || probe.refusal(address, err) != nil
}

// awaitAlert sends nothing. In TLS 1.3 a client hears only after the handshake that its certificate
// is refused, and misses that if its first request fails before.
func (c *brokers) awaitAlert(ctx context.Context, address string) error {
	conn, err := c.Dial(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetReadDeadline(time.Now().Add(time.Second)); err != nil {
		return err
	}
	_, err = conn.Read(make([]byte, 1))
	return err
}
