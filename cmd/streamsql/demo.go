package main

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
	"github.com/streamsql/streamsql/cmd/streamsql/shell"
)

//go:embed demo.sql
var demoScript string

const demoBanner = `10,000 clicks a second are flowing into four views. Try:

  SELECT * FROM top_pages EMIT CHANGES;     -- Ctrl-C ends it
  SELECT * FROM traffic ORDER BY window_end DESC, clicks DESC EMIT CHANGES;
  SELECT * FROM clicks LIMIT 5;
  \d traffic
  CREATE VIEW slow AS SELECT page, max(ms) FROM clicks GROUP BY page;

Other clients can connect too: psql -h %s -p %s -U %s
`

func newDemoCommand(c console, status *int) *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try it out on a live stream of made-up clicks",
		Long: `Serves a live, skewed stream with views over it, and runs the shell on it.
Nothing is kept. With no input for the shell it serves until it is interrupted.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.check(); err != nil {
				return err
			}
			if flags.data != "" { // it may have come from the environment, and be meant for serve
				fmt.Fprintln(c.err, "The demo keeps nothing, and leaves the data folder alone.")
				flags.data = ""
			}
			log, err := flags.log.open(c.err)
			if err != nil {
				return err
			}
			*status = runDemo(cmd.Context(), flags, log, c)
			return nil
		},
	}
	flags.register(cmd.Flags(), "")
	flags.log.register(cmd.Flags(), "error") // the terminal is the shell's
	cmd.Flags().Lookup("data").Hidden = true
	return cmd
}

// runDemo returns the exit status.
func runDemo(ctx context.Context, flags serveFlags, log *slog.Logger, c console) int {
	// With a past, the first query already finds windows that have closed.
	start := time.Now().UTC().Add(-30 * time.Second).Format(time.DateTime)
	if !flags.flags.Changed("listen") {
		flags.listen = freeOr(flags.listen)
	}
	if !flags.flags.Changed("http") {
		flags.http = freeOr(flags.http)
	}
	s := &service{
		flags: flags, scripts: []script{{"demo.sql", strings.Replace(demoScript, "$START", start, 1)}},
		log: log,
	}
	config, ok := shell.Config{Format: render.Table, In: c.in, Out: c.out, Err: c.err}, true
	if config.Interactive() {
		ctx = context.WithoutCancel(ctx) // an interrupt is for the query
	}
	err := s.run(ctx, func(ctx context.Context) (err error) {
		host, port, _ := net.SplitHostPort(s.address.String())
		if config.Banner = fmt.Sprintf(demoBanner, host, port, flags.security.user); s.consoleURL != "" {
			config.Banner += "Watch it in the web console: " + s.consoleURL + "\n"
		}
		if !config.Interactive() {
			fmt.Fprint(c.err, config.Banner)
			if !awaitInput(ctx, &config) {
				<-ctx.Done()
				return nil
			}
		}
		if config.Server, err = shell.Local(s.server.DialLocal); err == nil {
			ok = shell.Run(ctx, config)
		}
		return err
	})
	if err != nil && !errors.Is(err, context.Canceled) {
		(&messages{to: c.err}).fail(s.current, err)
		return exitError
	} else if !ok {
		return exitError
	}
	return exitDone
}

// freeOr returns an address or, if a server has that, the same host with any port.
func freeOr(address string) string {
	listener, err := net.Listen("tcp", address)
	if err == nil && listener.Close() == nil {
		return address
	}
	host, _, _ := net.SplitHostPort(address)
	return net.JoinHostPort(host, "0")
}

// awaitInput reports whether the shell has any before ctx ends.
func awaitInput(ctx context.Context, config *shell.Config) bool {
	in, some := bufio.NewReader(config.In), make(chan bool, 1)
	config.In = in
	go func() {
		_, err := in.Peek(1)
		some <- err == nil
	}()
	select {
	case has := <-some:
		return has
	case <-ctx.Done():
		return false
	}
}
