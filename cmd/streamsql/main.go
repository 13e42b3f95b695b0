// Command streamsql runs continuous SQL over streams.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	_ "time/tzdata" // zones work on machines that have no database of them

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The exit statuses.
const (
	exitDone     = 0
	exitError    = 1
	exitUsage    = 2
	exitRejected = 3
)

// console is the process's standard streams.
type console struct {
	in       io.Reader
	out, err io.Writer
}

func main() {
	tuneCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal is not caught
	os.Exit(execute(ctx, os.Args[1:], console{os.Stdin, os.Stdout, os.Stderr}))
}

// execute runs a command line and returns its exit status.
func execute(ctx context.Context, args []string, c console) int {
	status := exitDone
	root := &cobra.Command{
		Use:               "streamsql [URL]",
		Short:             "streamsql keeps SQL views current as events arrive.",
		Long:              "streamsql keeps SQL views current as events arrive.\n\nWithout a command it runs the shell.",
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return flagsFromEnvironment(cmd.Flags()) },
	}
	makeShell(root, c, &status)
	root.AddCommand(newRunCommand(c, &status), newServeCommand(c, &status), newShellCommand(c, &status), newDemoCommand(c, &status))
	addVersion(root)
	root.SetArgs(append([]string{}, args...)) // with nil it would read those of the process
	root.SetOut(c.out)
	root.SetErr(c.err)
	// Commands report their own errors, so what is left is misuse.
	if cmd, err := root.ExecuteContextC(ctx); err != nil {
		fmt.Fprintf(c.err, "streamsql: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		return exitUsage
	}
	return status
}

// flagsFromEnvironment sets each flag that was not given from STREAMSQL_ and its name.
func flagsFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "STREAMSQL_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value := os.Getenv(name)
		if value == "" || f.Changed || slices.Contains([]string{"help", "version", "command"}, f.Name) || err != nil {
			return
		}
		if setErr := flags.Set(f.Name, value); setErr != nil {
			err = fmt.Errorf("%s: %w", name, setErr)
		}
	})
	return err
}
