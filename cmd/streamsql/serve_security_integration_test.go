//go:build integration && linux

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// certificateFor returns a self-signed certificate and its key, as PEM.
func certificateFor(host string) (certificate, key string) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: host}, DNSNames: []string{host}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private))),
		encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

func TestIntegrationPsqlLogsIn(t *testing.T) {
	binary := psqlProgram()
	certificate, key := certificateFor("localhost")
	other, _ := certificateFor("localhost")
	inFolder(t, map[string]string{"cert.pem": certificate, "key.pem": key, "other.pem": other})
	whileServing(t, "--tls-cert cert.pem --tls-key key.pem", func(address string) {
		psql := func(options, command, typed, want string) {
			t.Helper()
			_, port, _ := strings.Cut(address, ":")
			cmd := exec.CommandContext(t.Context(), binary, "-XAt", "-c", command, "host=localhost hostaddr=127.0.0.1 port="+port+" "+options)
			// Without a terminal it reads passwords from standard input.
			cmd.Stdin, cmd.Env, cmd.SysProcAttr = strings.NewReader(typed), []string{"LC_ALL=C.UTF-8"}, &syscall.SysProcAttr{Setsid: true}
			if out, err := cmd.CombinedOutput(); !strings.Contains(string(out), want) {
				t.Errorf("%s with %s: got %v and %s, want %s", command, options, err, out, want)
			}
		}
		const verified = " sslmode=verify-full sslrootcert=cert.pem"
		psql("user=ann"+verified, `\password`, "first\nfirst\n", `user "ann" is created`)
		psql("user=ann password=wrong"+verified, "SELECT 1", "", `password authentication failed for user "ann"`)
		psql("user=none password=first"+verified, "SELECT 1", "", `password authentication failed for user "none"`)
		psql("user=ann password=first channel_binding=require"+verified, `\conninfo`, "", "TLSv1.3")
		psql("user=ann password=first sslmode=verify-full sslrootcert=other.pem", "SELECT 1", "", "certificate verify failed")
		psql("user=ann password=first ssl_min_protocol_version=TLSv1 ssl_max_protocol_version=TLSv1.1"+verified, "SELECT 1", "", "SSL error")

		// SASLprep makes IX of the numeral.
		psql("user=ann password=first sslmode=disable", "CREATE USER bob PASSWORD '\u2168'", "", "CREATE ROLE")
		psql("user=bob password=IX channel_binding=disable"+verified, `\password`, "second\nsecond\n", "Enter it again")
		psql("user=bob password=second"+verified, `\password ann`, "third\nthird\n", "permission denied")
		psql("user=bob password=second"+verified, `\du`, "", "ann|Superuser")
	})
}
