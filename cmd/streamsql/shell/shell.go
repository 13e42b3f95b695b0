// Package shell is the SQL shell. It is a client of PostgreSQL's protocol, whether its
// server is across a network or in the same process. It is not a supported API.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
)

// Config is what a shell talks to, and how.
type Config struct {
	// Server comes from Remote or Local.
	Server *pgconn.Config
	// Commands, if there are any, are run in place of what In has.
	Commands []string
	Format   render.Format

	In       io.Reader
	Out, Err io.Writer

	// Banner greets a person.
	Banner string
	// Asides, if set, is shown to a person before each prompt.
	Asides *Asides
}

// Interactive reports whether a person will be prompted. If not, the input is a script.
func (c Config) Interactive() bool { return len(c.Commands) == 0 && IsTerminal(c.In) }

// shell is the state of one run.
type shell struct {
	Config
	interactive bool
	// conn may be closed, and is then made again for the next statement.
	conn  *pgconn.PgConn
	names names

	expanded expansion
	null     string
	timing   bool
}

// errQuit is how \q ends all that is running.
var errQuit = errors.New("quit")

// Run runs a script up to its first error, or serves a person until they leave. It tells of
// errors itself, and reports whether it ended well.
//
// For a person it takes over the signals, and the end of ctx counts only while connecting:
// an interrupt ends a statement, not the shell.
func Run(ctx context.Context, c Config) bool {
	s := &shell{Config: c, interactive: c.Interactive()}
	s.Format, s.Asides = cmp.Or(s.Format, render.Table), cmp.Or(s.Asides, &Asides{})
	err := s.logIn(ctx)
	if err == nil {
		if s.interactive {
			err = s.converse(ctx)
		} else {
			err = s.runScripts(ctx)
		}
		if errors.Is(err, errQuit) {
			err = nil
		}
		if err == nil && s.inTransaction() {
			s.tell("WARNING:  the input ended inside a transaction, which is rolled back")
		}
		hangUp(s.conn)
	}
	if err != nil {
		s.report(err)
	}
	return err == nil
}

func (s *shell) runScripts(ctx context.Context) error {
	stdin := &source{lineReader: &plainReader{in: s.In}, name: "stdin"}
	if len(s.Commands) == 0 {
		return s.runScript(ctx, stdin)
	}
	for _, text := range s.Commands {
		if err := s.runScript(ctx, &source{lineReader: &plainReader{in: strings.NewReader(text)}, data: stdin}); err != nil {
			return err
		}
	}
	return nil
}

// runScript runs items as they arrive, up to the first error.
func (s *shell) runScript(ctx context.Context, from *source) error {
	for {
		if i, ok := from.next(); ok {
			if err := s.run(ctx, from, i); err != nil {
				return err
			}
		} else if err := from.read(ctx, ""); errors.Is(err, io.EOF) {
			return s.runUnfinished(ctx, from, "")
		} else if err != nil {
			return locate(err, from.place(item{linesBefore: from.lines}))
		}
	}
}

// runUnfinished runs a statement that has no semicolon.
func (s *shell) runUnfinished(ctx context.Context, from *source, _ string) error {
	if i, ok := from.take(); ok {
		return s.run(ctx, from, i)
	}
	return nil
}

func (s *shell) run(ctx context.Context, from *source, i item) error {
	if i.isCommand() {
		return locate(s.command(ctx, from, i.text), from.place(i))
	}
	return locate(s.execute(ctx, request{text: i.text, in: from.copyData, out: s.copyToScreen}), from.place(i))
}

// locatedError is an error that knows where in the input it arose.
type locatedError struct {
	error
	place render.Place
}

func (e locatedError) Unwrap() error { return e.error }

// locate gives an error a place, unless it has one in an included file.
func locate(err error, place render.Place) error {
	if _, located := errors.AsType[locatedError](err); located || err == nil {
		return err
	}
	return locatedError{err, place}
}

func (s *shell) report(err error) {
	located, _ := errors.AsType[locatedError](err)
	s.tell(render.Error(err, located.place))
}

// tell prints what is not a result.
func (s *shell) tell(text string) { fmt.Fprintln(s.Err, text) }

// confirm prints what only a person wants to hear.
func (s *shell) confirm(text string) {
	if s.interactive {
		fmt.Fprintln(s.Out, text)
	}
}
