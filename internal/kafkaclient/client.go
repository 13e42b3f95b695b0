// Package kafkaclient turns the options that say how to reach Kafka's brokers into clients.
package kafkaclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"math/rand/v2"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/tlsoption"
)

const (
	defaultPort = "9092"
	// dialTimeout includes the TLS handshake.
	dialTimeout = 5 * time.Second
)

// Config says how to reach the brokers.
type Config struct {
	// Brokers has a host and a port in each.
	Brokers  []string
	ClientID string
	// TLS and Login are nil if they are not used.
	TLS   *tls.Config
	Login sasl.Mechanism
}

// Read leaves what is wrong in the options' Err.
func Read(o *connector.Options) Config {
	return Config{Brokers: readBrokers(o), ClientID: o.String("client_id", "streamsql"), TLS: readTLS(o), Login: readLogin(o)}
}

// Kafka's own clients also pass over a protocol before an address.
var brokerForm = regexp.MustCompile(`(?i)^(?:(?:sasl_)?(?:plaintext|ssl)://)?(?:([\w.-]+)|\[([\w:.%-]+)\])(?::(\d+))?$`)

func readBrokers(o *connector.Options) (brokers []string) {
	const form = "Use host:port, or several with commas between them. The port may be left out for 9092, and an IPv6 address goes in brackets."
	for text := range strings.SplitSeq(o.Required("brokers"), ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		parts := brokerForm.FindStringSubmatch(text)
		if parts == nil {
			o.Refuse("brokers", form)
			return nil
		}
		port := cmp.Or(parts[3], defaultPort)
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			o.Refuse("brokers", "A port is from 1 to 65535.")
		}
		brokers = append(brokers, net.JoinHostPort(parts[1]+parts[2], port))
	}
	if len(brokers) == 0 {
		o.Refuse("brokers", form)
	}
	return brokers
}

func readTLS(o *connector.Options) *tls.Config {
	config := tlsoption.Read(o, "")
	switch on := o.Bool("tls", config != nil); {
	case on && config == nil:
		return &tls.Config{MinVersion: tls.VersionTLS12}
	case !on && config != nil:
		o.Refuse("tls", "The other tls options need it to be true.")
	}
	return config
}

// NewClient returns a client that has yet to connect.
func (c Config) NewClient(options ...kgo.Opt) (*kgo.Client, error) {
	common := []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...), kgo.ClientID(c.ClientID), kgo.Dialer(c.Dial), kgo.DisableClientMetrics(),
		// By default it would take seconds to find a partition's new leader.
		kgo.MetadataMinAge(200 * time.Millisecond), kgo.RetryBackoffFn(RetryBackoff),
	}
	if c.Login != nil {
		common = append(common, kgo.SASL(c.Login))
	}
	return kgo.NewClient(append(common, options...)...)
}

// RetryBackoff doubles from 10 ms to about a second.
func RetryBackoff(failures int) time.Duration {
	wait := 10 * time.Millisecond << min(max(failures-1, 0), 7)
	return wait - rand.N(wait/4)
}

// Dial connects to one broker, with TLS if that is used.
func (c Config) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil || c.TLS == nil {
		return conn, err
	}
	config := c.TLS.Clone()
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(address) // it has just been dialled
	}
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return secure, nil
}
