package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/streamsql/streamsql/cmd/streamsql/shell"
	"github.com/streamsql/streamsql/internal/cluster"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/fileroot"
	"github.com/streamsql/streamsql/server"
	"github.com/streamsql/streamsql/storage"
)

// securityFlags say who gets into a server, and which files they can reach.
type securityFlags struct {
	user, password, passwordFile string
	tlsCert, tlsKey              string
	fileRoot                     string
	insecure                     bool
}

func (f *securityFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.user, "user", shell.DefaultUser, "`NAME` of the admin that gets the password")
	flags.StringVar(&f.password, "password", "", "give the admin a `PASSWORD`; other processes can see flags, so prefer STREAMSQL_PASSWORD")
	flags.StringVar(&f.passwordFile, "password-file", "", "give the admin the password in `FILE`")
	flags.BoolVar(&f.insecure, "insecure", false, "while no password is set, let in other machines too, as admins")
	flags.StringVar(&f.tlsCert, "tls-cert", "", "offer TLS with the certificates in `FILE`, and require it of other machines")
	flags.StringVar(&f.tlsKey, "tls-key", "", "`FILE` with the key of --tls-cert")
	flags.StringVar(&f.fileRoot, "file-root", ".", "`DIR` below which statements can read files and write backups")
}

func (f *securityFlags) check(flags *pflag.FlagSet) error {
	for _, name := range []string{"user", "password", "password-file", "tls-cert", "tls-key", "file-root"} {
		if flag := flags.Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	switch {
	case f.password != "" && f.passwordFile != "":
		return errors.New("give either --password (or STREAMSQL_PASSWORD) or --password-file")
	case (f.tlsCert == "") != (f.tlsKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	}
	return nil
}

// secure completes the configurations of the engine and the server. Release is for when both have ended.
func (s *service) secure(e *engine.Config, c *server.Config) (release func(), err error) {
	f := &s.flags.security
	if f.passwordFile != "" {
		text, err := os.ReadFile(f.passwordFile)
		if err != nil {
			return nil, fmt.Errorf("--password-file: %w", err)
		}
		if f.password = strings.TrimRight(string(text), "\r\n"); f.password == "" {
			return nil, fmt.Errorf("--password-file: %s is empty", f.passwordFile)
		}
	}
	if c.Insecure = f.insecure; f.tlsCert != "" {
		if c.TLS, err = server.LoadTLS(f.tlsCert, f.tlsKey); err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
	}
	private := slices.DeleteFunc(append(s.flags.cluster.secretFiles(), f.passwordFile, f.tlsKey, s.flags.init), func(path string) bool { return path == "" })
	if e.DataDir != "" {
		private = append(append(private, storage.Parts(e.DataDir)...), cluster.Folder(e.DataDir))
	}
	if e.FileRoot, err = fileroot.Open(f.fileRoot, private...); err != nil {
		return nil, fmt.Errorf("--file-root: %w", err)
	}
	return func() { _ = e.FileRoot.Close() }, nil // it was only read
}

func (s *service) appointAdmin(ctx context.Context) error {
	if f := s.flags.security; f.password != "" {
		s.log.Info("clients need a password; to log in as the admin, give psql -U and its name", "name", f.user)
		return s.engine.EnsureAdmin(ctx, f.user, f.password)
	}
	return nil
}

// warnOfRisks takes the two addresses. That for HTTP may be nil.
func (s *service) warnOfRisks(address, web net.Addr) {
	closed := s.engine.NeedsPassword()
	if closed && !s.engine.HasAdmin() {
		s.log.Warn("no admin can log in; give one a password with --password-file")
	}
	switch {
	case server.IsLoopback(address) && (web == nil || server.IsLoopback(web) || !closed && !s.flags.security.insecure):
	case !closed:
		s.log.Warn("anybody who can reach the server is an admin, until a password is set")
	case s.flags.security.tlsCert == "":
		s.log.Warn("connections are not encrypted; give --tls-cert and --tls-key")
	}
}

// mayListen reports whether the flags allow an address even if no password is stored.
func (f *securityFlags) mayListen(address net.Addr) bool {
	return server.IsLoopback(address) || f.insecure || f.password != "" || f.passwordFile != ""
}

// door is the address for clients, which is not bound before it is known to be allowed.
type door struct {
	security *securityFlags
	address  *net.TCPAddr
	listener net.Listener
}

// prepare binds the address if that does not depend on the database.
func (d *door) prepare(address string) (err error) {
	if d.address, err = net.ResolveTCPAddr("tcp", address); err != nil {
		return cannotListen(err)
	}
	if d.security.mayListen(d.address) {
		return d.bind()
	}
	return nil
}

func (d *door) open(needsPassword bool) (_ net.Listener, err error) {
	if err = d.refusal(needsPassword); err == nil && d.listener == nil {
		err = d.bind()
	}
	return d.listener, err
}

// refusal returns why clients must not be let in at the address, or nil.
func (d *door) refusal(needsPassword bool) error {
	if needsPassword || d.security.mayListen(d.address) {
		return nil
	}
	return fmt.Errorf("refusing to listen on %s without a password, since other machines could connect as an admin; "+
		"set one with STREAMSQL_PASSWORD or --password-file, or pass --insecure", d.address)
}

func (d *door) bind() error {
	listener, err := net.ListenTCP("tcp", d.address)
	if err != nil {
		return cannotListen(err)
	}
	d.listener = listener
	return nil
}

func cannotListen(cause error) error {
	return fmt.Errorf("cannot listen for clients: %w; choose another address with --listen", cause)
}

func (d *door) close() {
	if d.listener != nil {
		_ = d.listener.Close() // the server may have closed it
	}
}
