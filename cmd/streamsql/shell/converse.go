package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
)

// conversation is a shell with a person at it.
type conversation struct {
	*shell
	typed   *source
	history *history
	// editor is nil on a terminal that cannot have one.
	editor *editor
	// began is when the latest line had been read.
	began time.Time
}

// converse prompts until the person leaves, or the process is told to end.
func (s *shell) converse(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	// Between two turns an interrupt must not end the process either.
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, os.Interrupt)
	defer signal.Stop(ignored)

	fmt.Fprintf(s.Err, "%s\nType \\? for help, and \\q to leave.\n\n", s.Banner)
	c := &conversation{shell: s, typed: &source{lineReader: &plainReader{in: s.In, prompts: s.Err}}}
	var err error
	if c.history, err = openHistory(historyPath()); err != nil {
		s.tell(render.Message("WARNING", "the history is not kept: "+err.Error()))
	}
	if canEdit(s.In, s.Out) {
		complete := func(before, after string) (int, []string) { return c.complete(ctx, before, after) }
		if c.editor, err = openEditor(c.history.entries, complete); err != nil {
			return err
		}
		defer c.editor.close()
		c.typed.lineReader = c.editor
	}
	for ctx.Err() == nil {
		if err := c.turn(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// turn reads a line and runs what that completes. It returns only what ends the shell.
func (c *conversation) turn(life context.Context) error {
	ctx, stop := signal.NotifyContext(life, os.Interrupt)
	defer stop()
	if !c.typed.unfinished() {
		c.Asides.Show(c.Err)
	}
	err := c.typed.read(ctx, c.prompt())
	switch c.began = time.Now(); {
	case errors.Is(err, io.EOF):
		return errQuit
	case errors.Is(err, context.Canceled), errors.Is(err, errTooLong):
		// What was given up can be recalled and mended.
		if i, ok := c.typed.take(); ok {
			c.remember(i)
		}
		if errors.Is(err, errTooLong) {
			c.abandon(err)
		}
		return nil
	case err != nil:
		return err
	}
	for i, ok := c.typed.next(); ok; i, ok = c.typed.next() {
		if i.text == `\g` {
			c.remember(item{text: c.typed.statement.String()})
		} else {
			c.remember(i)
		}
		switch err := c.run(ctx, c.typed, i); {
		case errors.Is(err, errQuit):
			return err
		case ctx.Err() != nil, errors.Is(err, errLost):
			if life.Err() == nil {
				c.abandon(err)
			}
			return nil
		case err != nil:
			c.report(err)
		}
	}
	return nil
}

// abandon drops the rest of what was entered with a statement, and counted on it.
func (c *conversation) abandon(err error) {
	if err != nil && !errors.Is(err, errStopped) {
		c.report(err)
	}
	before := time.Now()
	if !errors.Is(err, errLost) {
		// The very latest keys may have followed the interrupt.
		before = before.Add(-min(time.Since(c.began), 500*time.Millisecond))
	}
	if c.typed.splitter = (splitter{}); c.editor != nil {
		c.editor.keys.discard(before)
	}
}

func (c *conversation) prompt() string {
	state := ""
	switch {
	case c.conn.IsClosed():
		state = "?"
	case c.conn.TxStatus() == failed:
		state = "!"
	case c.inTransaction():
		state = "*"
	}
	return "streamsql" + c.typed.mark() + state + "> "
}

func (c *conversation) remember(i item) {
	if !isMemorable(i) {
		return
	}
	if c.editor != nil {
		c.editor.remember(i.text)
	}
	if err := c.history.add(i.text); err != nil {
		c.tell(render.Message("WARNING", "the history is not kept: "+err.Error()))
	}
}
