package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
	"github.com/streamsql/streamsql/cmd/streamsql/shell"
	"github.com/streamsql/streamsql/connector/file"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/server"
	"github.com/streamsql/streamsql/sql"
)

type runFlags struct {
	commands   []string
	format     render.Format
	cpuProfile string
	metrics    metricsFlags
	engineFlags
}

func newRunCommand(c console, status *int) *cobra.Command {
	flags := runFlags{format: render.Table}
	cmd := &cobra.Command{
		Use:   "run [FILE.sql...] [-c SQL]",
		Short: "Run SQL scripts and print their results",
		Long: `Runs the statements of each file and then of each -c, in order, lets bounded
inputs drain, and exits. The file - is standard input.

Flags can also be set in the environment, as in STREAMSQL_PARALLELISM=4.

Exit status: 0 done, 1 error, 2 usage, 3 done but records were rejected.`,
		Example: `  streamsql run examples/flights.sql
  streamsql run schema.sql -c "SELECT * FROM totals" --format csv`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := flags.check(paths); err != nil {
				return err
			}
			*status = run(cmd.Context(), paths, flags, c)
			return nil
		},
	}
	cmd.Flags().StringArrayVarP(&flags.commands, "command", "c", nil, "`SQL` to run after the files; may be repeated")
	cmd.Flags().Var(&flags.format, "format", "how to print results: table, csv or json")
	flags.register(cmd.Flags())
	flags.metrics.register(cmd.Flags())
	cmd.Flags().StringVar(&flags.cpuProfile, "cpu-profile", "", "write a CPU profile for 'go tool pprof' to `FILE`")
	return cmd
}

func (f runFlags) check(paths []string) error {
	if len(paths)+len(f.commands) == 0 {
		return errors.New("give a file of SQL, or -c and a statement")
	}
	return cmp.Or(f.metrics.check(), f.engineFlags.check())
}

// script is SQL, and the name of its file if it has one.
type script struct{ name, text string }

func readScripts(paths, commands []string, stdin io.Reader) ([]script, error) {
	var scripts []script
	for _, path := range paths {
		var (
			text []byte
			err  error
		)
		if path == "-" {
			text, err = io.ReadAll(stdin)
		} else {
			text, err = os.ReadFile(path)
		}
		if err != nil {
			return nil, err
		}
		s := script{path, string(text)}
		if err := shell.CheckScript(s.text); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		scripts = append(scripts, s)
	}
	for _, command := range commands {
		scripts = append(scripts, script{text: command})
	}
	return scripts, nil
}

// runner runs scripts in one engine.
type runner struct {
	engine   *engine.Engine
	session  *engine.Session
	messages *messages
	in       standardInput
	out      io.Writer
	format   render.Format
	// current is the script that is being run.
	current script
}

// run returns the exit status.
func run(ctx context.Context, paths []string, flags runFlags, c console) int {
	r := &runner{messages: &messages{to: c.err}, format: flags.format}
	r.out = r.messages.around(c.out)
	if err := r.run(ctx, paths, flags, c.in); err != nil {
		r.messages.fail(r.current, err)
		return exitError
	}
	if bad, _ := r.engine.Rejected(); bad > 0 {
		return exitRejected
	}
	return exitDone
}

func (r *runner) run(ctx context.Context, paths []string, flags runFlags, stdin io.Reader) error {
	r.in.source = stdin
	scripts, err := readScripts(paths, flags.commands, r.in.claim("the script"))
	if err != nil {
		return err
	}
	stopProfile, err := profileTo(flags.cpuProfile)
	if err != nil {
		return err
	}
	defer stopProfile()
	web, err := flags.metrics.serve(ctx, r.messages)
	if err != nil {
		return err
	}
	defer web.Close()
	config := flags.config()
	config.OnReject, config.OnPause, config.OnOutage = r.messages.reject, r.messages.pause, r.messages.outage
	fitHeap(config.MemoryLimit)
	stdinIsData := !slices.Contains(paths, "-")
	files := []file.Option{file.WithPipeNotices(r.messages.notice)}
	if stdinIsData {
		files = append(files, file.WithStdin(r.in.claim("path = '-'")))
	}
	config.Connectors = append(config.Connectors, file.Connector(files...))
	if r.engine, err = engine.Open(config); err != nil {
		return err
	}
	if flags.metrics.address != "" {
		// Whoever gives an address beyond loopback wants other machines to scrape it.
		web.Attach(server.New(r.engine, server.Config{Insecure: true}))
	}
	for _, warning := range r.engine.Unread(ctx, stdinIsData && isPiped(stdin)) {
		r.messages.print("WARNING:  " + render.Printable(warning))
	}
	r.session = r.engine.NewSession()
	r.session.Script, r.session.Copies = true, true

	stopProgress := r.messages.showProgress(r.engine.Progress)
	err = r.all(ctx, scripts)
	stopProgress()
	if closeErr := r.engine.Close(); err == nil {
		err = closeErr
	}
	r.messages.summarize(r.engine.Rejected())
	return err
}

// isPiped is false for a terminal and for the null device.
func isPiped(stdin io.Reader) bool {
	f, isFile := stdin.(*os.File)
	if !isFile {
		return true
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}

// all runs the scripts and lets their views and sinks drain.
func (r *runner) all(ctx context.Context, scripts []script) error {
	for _, r.current = range scripts {
		for parsed, err := range sql.Statements(r.current.text) {
			if err == nil {
				err = r.statement(ctx, parsed)
			}
			if err != nil {
				return err
			}
		}
	}
	if r.current = (script{}); r.session.Rollback() {
		r.messages.print("WARNING:  the script ended inside a transaction, which is rolled back")
	}
	// A run without an end has the time to wait for that of an outage.
	if err := r.engine.Flush(ctx, exec.SkipPaused); err != nil && !engine.IsOutage(err) || !r.engine.Unbounded() {
		return err
	}
	<-ctx.Done()
	return r.engine.Unwritten(context.WithoutCancel(ctx))
}

func (r *runner) statement(ctx context.Context, parsed sql.Parsed) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	result, err := r.session.Execute(ctx, parsed, nil)
	if err != nil {
		return blame(err, parsed)
	}
	for _, notice := range result.Notices {
		r.messages.print("NOTICE:  " + notice.Message)
	}
	if result.Copy != nil && result.Copy.Load != nil {
		return blame(copyIn(ctx, result.Copy, r.in.claim("a COPY")), parsed)
	}
	if result.Rows == nil {
		return nil
	}
	defer result.Rows.Close()
	if result.Copy != nil {
		return blame(copyOut(ctx, r.out, result), parsed)
	}
	return blame(printResult(ctx, r.out, result, r.format), parsed)
}

// blame points an error that has no place of its own at its statement.
func blame(err error, parsed sql.Parsed) error {
	if e := (*sql.Error)(nil); errors.As(err, &e) && e.Pos == 0 {
		return e.At(parsed.Statement.Position())
	}
	return err
}
