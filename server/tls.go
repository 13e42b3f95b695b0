package server

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/xdg-go/scram"
)

// LoadTLS returns a configuration for Config.TLS with a chain of certificates and its key, in PEM files.
func LoadTLS(certificateFile, keyFile string) (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(certificateFile, keyFile)
	if err != nil {
		return nil, err
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

func (c *conn) isEncrypted() bool {
	_, encrypted := c.link.Conn.(*tls.Conn)
	return encrypted
}

// channelBinding returns the hash of the certificate that the client was shown. There is none
// without TLS, or for a signature that names no hash, such as Ed25519.
func (c *conn) channelBinding() scram.ChannelBinding {
	config := c.server.config.TLS
	if !c.isEncrypted() || len(config.Certificates) != 1 || config.Certificates[0].Leaf == nil {
		return scram.ChannelBinding{}
	}
	// The library takes the client's point of view.
	seen := tls.ConnectionState{PeerCertificates: []*x509.Certificate{config.Certificates[0].Leaf}}
	binding, _ := scram.NewTLSServerEndpointBinding(&seen)
	return binding
}
