package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/streamsql/streamsql/server"
)

func (f *serveFlags) checkHTTP() error {
	if f.pprof && f.http == "" {
		return errors.New("--pprof needs an address in --http")
	}
	for _, origin := range f.httpOrigins {
		if u, err := url.Parse(origin); err != nil || u.Host == "" || !strings.EqualFold(origin, u.Scheme+"://"+u.Host) || strings.Contains(origin, "*") {
			return fmt.Errorf("--http-origin must be a scheme and a host, such as https://app.example.com or http://localhost:3000, not %q", origin)
		}
	}
	return checkHosts(f.httpHosts)
}

func checkHosts(hosts []string) error {
	for _, host := range hosts {
		if host == "" || strings.ContainsAny(host, ":/* ") {
			return fmt.Errorf("--http-host must be a name without a port, such as db.example.com, not %q", host)
		}
	}
	return nil
}

// serveHTTP does without the default address if that is taken, as it is by a second server. The
// address that it returns is then nil.
func (s *service) serveHTTP(ctx context.Context, c server.Config) (*server.HTTP, net.Addr, error) {
	web := server.NewHTTP(server.HTTPConfig{
		TLS: c.TLS, MaxConnections: c.MaxConnections, Log: c.Log, Hosts: s.flags.httpHosts, Origins: s.flags.httpOrigins,
		Profiles: s.flags.pprof,
	})
	if s.flags.http == "" {
		return web, nil, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.flags.http)
	if err != nil && s.flags.flags.Changed("http") {
		return nil, nil, fmt.Errorf("cannot listen for HTTP: %w; choose another address with --http", err)
	} else if err != nil {
		s.log.Warn("going on without HTTP; choose another address with --http", "error", err)
		return web, nil, nil
	}
	go func() {
		if err := web.Serve(listener); err != nil {
			s.log.Error("HTTP has stopped", "error", err)
		}
	}()
	s.consoleURL = consoleURL(listener.Addr().(*net.TCPAddr), c.TLS != nil)
	s.log.Info("listening for HTTP", "address", listener.Addr().String(), "console", s.consoleURL)
	return web, listener.Addr(), nil
}

// consoleURL returns one that works on this machine. On loopback that is without TLS, since a
// certificate is seldom for localhost.
func consoleURL(address *net.TCPAddr, hasTLS bool) string {
	switch {
	case address.IP.IsUnspecified():
		return fmt.Sprintf("http://localhost:%d/", address.Port)
	case hasTLS && !address.IP.IsLoopback():
		return "https://" + address.String() + "/"
	}
	return "http://" + address.String() + "/"
}
