package main

import (
	"context"
	"fmt"
	"net"

	"github.com/spf13/pflag"

	"github.com/streamsql/streamsql/server"
)

// metricsFlags let a script that runs for long be watched as a server is.
type metricsFlags struct {
	address string
	hosts   []string
}

func (f *metricsFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.address, "metrics", "", "serve metrics and health checks, and nothing else, over HTTP at `ADDRESS`")
	flags.StringSliceVar(&f.hosts, "http-host", nil, "with --metrics, answer to these `NAMES` too")
}

func (f *metricsFlags) check() error {
	if _, _, err := net.SplitHostPort(f.address); err != nil && f.address != "" {
		return fmt.Errorf("--metrics must be a host and a port, such as 127.0.0.1:8433, not %q", f.address)
	}
	return checkHosts(f.hosts)
}

// serve returns a door that waits for its server. Without an address nobody can reach it.
func (f *metricsFlags) serve(ctx context.Context, m *messages) (*server.HTTP, error) {
	web := server.NewHTTP(server.HTTPConfig{Hosts: f.hosts, OnlyMetrics: true})
	if f.address == "" {
		return web, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for scrapes: %w; choose another address with --metrics", err)
	}
	go func() {
		if err := web.Serve(listener); err != nil {
			m.print("WARNING:  metrics are no longer served: " + err.Error())
		}
	}()
	m.notice(fmt.Sprintf("metrics are at http://%s/metrics", listener.Addr()))
	return web, nil
}
