package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
	"github.com/streamsql/streamsql/cmd/streamsql/shell"
	"github.com/streamsql/streamsql/connector/file"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/server"
	"github.com/streamsql/streamsql/sql"
)

type shellFlags struct {
	commands []string
	format   render.Format
	engineFlags
}

func newShellCommand(c console, status *int) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shell [URL]",
		Short: "Type SQL to a server, or to an engine of the shell's own",
		Long: `Prompts for SQL, or runs what is piped in as a script. The URL is
postgres://user@host:port/database or host:port. Without one the shell runs
an engine of its own. The word "shell" may be left out.

Flags can also be set in the environment, as in STREAMSQL_DATA=mydata.

Exit status: 0 done, 1 error, 2 usage, 3 done but records were rejected.`,
	}
	makeShell(cmd, c, status)
	return cmd
}

// makeShell makes a command run the shell.
func makeShell(cmd *cobra.Command, c console, status *int) {
	flags := shellFlags{format: render.Table}
	cmd.Flags().StringArrayVarP(&flags.commands, "command", "c", nil, "`SQL` to run in place of prompting; may be repeated")
	cmd.Flags().Var(&flags.format, "format", "how to print results: table, csv or json")
	flags.register(cmd.Flags())
	cmd.Example = `  streamsql --data mydata
  streamsql localhost:5433
  streamsql postgres://ana@db.example.com -c "SELECT * FROM totals" --format csv`
	cmd.Args = checkShellArguments
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		config := shell.Config{Commands: flags.commands, Format: flags.format, In: c.in, Out: c.out, Err: c.err}
		if len(args) == 0 {
			if err = flags.check(); err == nil {
				*status = runEmbeddedShell(cmd.Context(), config, flags.config())
			}
			return err
		}
		if config.Server, err = shell.Remote(args[0]); err != nil {
			return err
		}
		config.Banner = render.Printable(fmt.Sprintf("Connected to %s, port %d, as %s.", config.Server.Host, config.Server.Port, config.Server.User))
		if !shell.Run(cmd.Context(), config) {
			*status = exitError
		}
		return nil
	}
}

// checkShellArguments runs before flags are taken from the environment, where those of an
// engine may be meant for another command.
func checkShellArguments(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case !shell.IsAddress(args[0]):
		return notAnAddress(cmd, args[0])
	case len(args) > 1:
		return errors.New("the shell takes one URL; give statements with -c")
	}
	for _, name := range []string{"data", "parallelism", "memory-limit", "min-free-disk"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s is for the shell's own engine, and cannot go with a URL", name)
		}
	}
	return nil
}

func notAnAddress(cmd *cobra.Command, word string) error {
	const forms = "a server is given as host:port or postgres://user@host:port"
	if strings.ContainsAny(word, "@=:") {
		return errors.New("the argument is not an address; " + forms) // it may have a password
	}
	if strings.HasSuffix(word, ".sql") {
		return fmt.Errorf("%q is not a command; did you mean \"streamsql run %s\"?", word, render.Printable(word))
	}
	if !cmd.HasSubCommands() {
		return fmt.Errorf("%q is not an address; %s", word, forms)
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	if near := append([]string{sql.Nearest(word, names)}, cmd.SuggestionsFor(word)...); cmp.Or(near...) != "" {
		return fmt.Errorf("unknown command %q; did you mean %q?", word, cmp.Or(near...))
	}
	return fmt.Errorf("unknown command %q; %s", word, forms)
}

// runEmbeddedShell returns the exit status.
func runEmbeddedShell(ctx context.Context, c shell.Config, config engine.Config) int {
	stderr := &messages{to: c.Err}
	c.Err, c.Asides = sharedTerminal{stderr, c.Err}, &shell.Asides{}
	fromEngine := stderr
	if c.Interactive() {
		fromEngine = &messages{to: c.Asides}
	}
	config.OnReject, config.OnPause, config.OnOutage = fromEngine.reject, fromEngine.pause, fromEngine.outage
	stdinIsData := len(c.Commands) > 0
	if stdinIsData {
		config.Connectors = append(config.Connectors, file.Connector(file.WithStdin(c.In), file.WithPipeNotices(fromEngine.notice)))
	}
	c.Banner = "streamsql, keeping nothing: give --data DIR to keep a database."
	if config.DataDir != "" {
		c.Banner = "streamsql, with the database in " + render.Printable(config.DataDir) + "."
	}
	fitHeap(config.MemoryLimit)
	e, err := engine.Open(config)
	if err != nil {
		stderr.fail(script{}, err)
		return exitError
	}
	for _, warning := range e.Unread(ctx, stdinIsData && isPiped(c.In)) {
		stderr.print(render.Message("WARNING", warning))
	}
	ok, err := runShellOn(ctx, e, c)
	err = cmp.Or(err, e.Close())
	c.Asides.Show(c.Err)
	if err != nil {
		stderr.fail(script{}, err)
	}
	bad, late := e.Rejected()
	switch stderr.summarize(bad, late); {
	case !ok || err != nil:
		return exitError
	case bad > 0:
		return exitRejected
	}
	return exitDone
}

// runShellOn serves an engine to a shell alone, and then lets its views and sinks drain.
func runShellOn(ctx context.Context, e *engine.Engine, c shell.Config) (ok bool, err error) {
	// The shell may be writing to a pager, which takes its time.
	s := server.New(e, server.Config{Script: !c.Interactive(), WriteTimeout: math.MaxInt64})
	if c.Server, err = shell.Local(s.DialLocal); err == nil && c.Interactive() {
		err = e.Start(ctx)
	}
	ok = err == nil && shell.Run(ctx, c)
	gone, cancel := context.WithTimeout(context.WithoutCancel(ctx), 0)
	defer cancel()
	if _ = s.Shutdown(gone); !ok { // the only client has left
		return false, err
	}
	if c.Interactive() {
		// An interrupt of some query has ended ctx.
		ctx, cancel = signal.NotifyContext(context.WithoutCancel(ctx), os.Interrupt, syscall.SIGTERM)
		defer cancel()
		defer time.AfterFunc(progressAfter, func() { fmt.Fprintln(c.Err, "Waiting for views and sinks to catch up; Ctrl-C to stop.") }).Stop()
	}
	return true, e.Flush(ctx, exec.SkipPaused)
}
