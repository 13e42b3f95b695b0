package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamsql/streamsql/internal/cluster"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/logging"
	"github.com/streamsql/streamsql/server"
)

// drainTime is how long running statements get to finish once the server is told to stop.
const drainTime = 5 * time.Second

type serveFlags struct {
	listen, http, init     string
	httpHosts, httpOrigins []string
	maxConnections         int
	pprof                  bool
	security               securityFlags
	cluster                clusterFlags
	log                    logFlags
	engineFlags
}

func newServeCommand(c console, status *int) *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a database to PostgreSQL and HTTP clients",
		Long: `Serves a database to psql, PostgreSQL's drivers and HTTP clients until it is interrupted.

Flags can also be set in the environment, as in STREAMSQL_LISTEN=127.0.0.1:6000.`,
		Example: `  streamsql serve --init schema.sql
  psql -h localhost -p 5433`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.check(); err != nil {
				return err
			}
			log, err := flags.log.open(c.err)
			if err != nil {
				return err
			}
			addProcessor()
			unmapStartupPages()
			messages := &messages{to: c.err}
			s := &service{flags: flags, log: log}
			if flags.init != "" {
				s.scripts, err = readScripts([]string{flags.init}, nil, c.in)
			}
			if err == nil {
				err = s.run(cmd.Context(), func(ctx context.Context) error { <-ctx.Done(); return nil })
			}
			// A signal during the start is no failure either.
			if err == nil || errors.Is(err, context.Canceled) {
				return nil
			}
			if *status = exitError; s.server == nil {
				messages.fail(s.current, err)
			} else {
				log.Error("stopped with an error", withoutText(err)...)
			}
			return nil
		},
	}
	flags.register(cmd.Flags(), "./streamsql-data")
	flags.log.register(cmd.Flags(), "info")
	flags.cluster.register(cmd.Flags())
	cmd.Flags().StringVar(&flags.init, "init", "", "run the SQL in `FILE` at every start")
	return cmd
}

// register adds the flags of every command that serves. An empty data folder keeps nothing.
func (f *serveFlags) register(flags *pflag.FlagSet, data string) {
	flags.StringVar(&f.listen, "listen", "127.0.0.1:5433", "`ADDRESS` for PostgreSQL clients")
	flags.StringVar(&f.http, "http", "127.0.0.1:8433", "`ADDRESS` for HTTP clients, the console, metrics and health checks; empty turns them off")
	flags.StringSliceVar(&f.httpHosts, "http-host", nil, "serve the console, and the rest of HTTP while no password is set, under these `NAMES` too")
	flags.StringSliceVar(&f.httpOrigins, "http-origin", nil, "let the web pages of these `ORIGINS` use the server, as in https://app.example.com")
	flags.IntVar(&f.maxConnections, "max-connections", server.DefaultMaxConnections, "sessions and HTTP requests that may be open at once")
	flags.BoolVar(&f.pprof, "pprof", false, "let admins have profiles over HTTP, at /debug/pprof/")
	f.security.register(flags)
	f.engineFlags.register(flags)
	if data != "" {
		flag := flags.Lookup("data")
		f.data, flag.DefValue, flag.Usage = data, data, "keep the database in `DIR`"
	}
}

func (f *serveFlags) check() error {
	if err := f.cluster.check(f.flags, &f.listen); err != nil {
		return err
	}
	if _, _, err := net.SplitHostPort(f.listen); err != nil {
		return fmt.Errorf("--listen must be a host and a port, such as 127.0.0.1:5433, not %q", f.listen)
	}
	if _, _, err := net.SplitHostPort(f.http); err != nil && f.http != "" {
		return fmt.Errorf("--http must be a host and a port, such as 127.0.0.1:8433, or empty, not %q", f.http)
	}
	if f.maxConnections < 1 {
		return fmt.Errorf("--max-connections must be at least 1, not %d", f.maxConnections)
	}
	if f.data == "" && f.flags.Lookup("data").DefValue != "" {
		return errors.New("--data is empty; it must name a folder")
	}
	return cmp.Or(f.checkHTTP(), f.security.check(f.flags), f.engineFlags.check())
}

// service is an engine with its servers.
type service struct {
	flags serveFlags
	log   *slog.Logger
	// scripts run before any client gets in, and current is the one that is being run.
	scripts []script
	current script

	// These are set for the function that run calls.
	engine  *engine.Engine
	node    *cluster.Node // nil on its own
	server  *server.Server
	address net.Addr
	// consoleURL is empty without HTTP.
	consoleURL string
}

// run starts the service, calls meanwhile, and drains once that has returned.
func (s *service) run(ctx context.Context, meanwhile func(context.Context) error) (err error) {
	// Addresses come first, so that one that is taken leaves the data folder untouched.
	door := &door{security: &s.flags.security}
	if err := door.prepare(s.flags.listen); err != nil {
		return err
	}
	defer door.close()
	config, serverConfig := s.flags.config(), server.Config{Log: s.log, MaxConnections: s.flags.maxConnections}
	release, err := s.secure(&config, &serverConfig)
	if err != nil {
		return err
	}
	defer release()
	web, webAddress, err := s.serveHTTP(ctx, serverConfig)
	if err != nil {
		return err
	}
	defer web.Close()

	fitHeap(config.MemoryLimit)
	closeEngine, err := s.open(ctx, config)
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, closeEngine()); err == nil {
			s.log.Info("stopped")
		}
	}()
	stopWatching := logging.Watch(s.log, s.engine.NewSession())
	defer stopWatching()
	if s.node != nil {
		serverConfig.StopTasks = func() {
			stopWatching()
			s.node.StopTasks()
		}
	}
	if err := s.appointAdmin(ctx); err != nil {
		return err
	}
	if s.node == nil {
		if err := s.initialize(ctx); err != nil {
			return err
		}
	}
	// A node's scripts have yet to run, and may set a password.
	listener, err := door.open(s.engine.NeedsPassword() || s.node != nil && len(s.scripts) > 0)
	if err != nil {
		return err
	}
	listening := server.New(s.engine, serverConfig)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error, 1)
	go func() {
		served <- listening.Serve(listener)
		stop()
	}()
	if err := s.join(ctx, door); err != nil {
		_ = listening.Shutdown(ctx) // it has no client
		return err
	}
	s.warnOfRisks(listener.Addr(), webAddress)
	s.server, s.address = listening, listener.Addr()
	web.Attach(s.server)
	s.log.Info("listening for PostgreSQL clients", "address", s.address.String(), "data", s.flags.data)
	err = meanwhile(ctx)
	s.drain(context.WithoutCancel(ctx))
	return errors.Join(err, <-served)
}

// open opens the engine, and returns what closes it.
func (s *service) open(ctx context.Context, config engine.Config) (_ func() error, err error) {
	if s.flags.cluster.name == "" {
		s.engine, err = engine.Open(config)
		return func() error { return s.engine.Close() }, err
	}
	if s.node, err = s.openNode(ctx, config); err != nil {
		return nil, err
	}
	s.engine = s.node.Front
	return s.node.Close, nil
}

func (s *service) drain(ctx context.Context) {
	s.log.Info("shutting down")
	ctx, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		s.log.Warn("interrupted the statements that did not finish in time", "seconds", drainTime.Seconds())
	}
}
