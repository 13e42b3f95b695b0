package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/peterh/liner"
	"golang.org/x/term"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
)

// The line editor can hold neither a newline nor a tab, so it gets these in their place. The
// joiner takes no room, and tells them from arrows that a person means.
const (
	shownNewline = "↵\u034f"
	shownTab     = "⇥\u034f"
	indentation  = "    "
)

var (
	toShown   = strings.NewReplacer("\n", shownNewline, "\t", shownTab)
	fromShown = strings.NewReplacer(shownNewline, "\n", shownTab, "\t")
)

// editingRoom is the width that liner needs beside a prompt.
const editingRoom = 10

// completer returns what may replace the last bytes of the line before the cursor.
type completer func(before, after string) (replaced int, candidates []string)

// editor reads lines from the process's terminal with liner. Until it is closed the terminal
// does not echo, so keys do not spoil a live table.
type editor struct {
	line *liner.State
	mode liner.ModeApplier
	keys *keyboard
	// liner reads the keys from a pipe, so that pastes can be told from typing and a
	// prompt can be ended.
	linerIn, toLiner *os.File

	complete completer
	asking   prompt
	// width is the window's, as liner last saw it.
	width int
}

func canEdit(in io.Reader, out io.Writer) bool {
	width, _, err := term.GetSize(descriptor(out))
	return in == io.Reader(os.Stdin) && out == io.Writer(os.Stdout) && canDraw(out) && err == nil && width >= 2*editingRoom
}

func openEditor(history []string, complete completer) (e *editor, err error) {
	e = &editor{complete: complete}
	if e.linerIn, e.toLiner, err = os.Pipe(); err != nil {
		return nil, err
	}
	// liner reads what os.Stdin is at this moment, and sets the modes of the real one.
	terminal := os.Stdin
	os.Stdin = e.linerIn
	e.line = liner.NewLiner()
	os.Stdin = terminal
	if e.mode, err = liner.TerminalMode(); err != nil {
		e.close()
		return nil, err
	}
	e.width, _ = windowSize(os.Stdout)
	e.keys = listen(terminal)
	e.line.SetCtrlCAborts(true)
	e.line.SetMultiLineMode(true)
	e.line.SetBeep(false)
	e.line.SetTabCompletionStyle(liner.TabPrints)
	e.line.SetWordCompleter(e.tab)
	for _, entry := range history {
		e.remember(entry)
	}
	return e, nil
}

// close restores the terminal.
func (e *editor) close() {
	_ = errors.Join(e.line.Close(), e.toLiner.Close(), e.linerIn.Close()) // nothing was written that could be lost
}

func (e *editor) remember(entry string) {
	e.line.AppendHistory(render.Printable(toShown.Replace(entry)))
}

// readLine returns context.Canceled for Ctrl-C.
func (e *editor) readLine(ctx context.Context, p prompt) (string, error) {
	// After Ctrl-Z, the terminal is as the user's shell has left it.
	if err := e.mode.ApplyMode(); err != nil {
		return "", io.EOF
	}
	fmt.Print(markPastes)
	defer fmt.Print(unmarkPastes)
	if width, _ := windowSize(os.Stdout); min(width, e.width) < len(p.text)+editingRoom {
		p.text = p.text[len(p.text)-len("=> "):]
	}
	e.asking = p
	feeding, stop := context.WithCancel(ctx)
	fed := make(chan struct{})
	go func() {
		defer close(fed)
		if e.feed(feeding) != nil && ctx.Err() != nil {
			_, _ = e.toLiner.WriteString(ctrlC) // the pipe is open
		}
	}()
	line, err := e.line.Prompt(p.text)
	stop()
	<-fed
	e.width, _ = windowSize(os.Stdout)
	if errors.Is(err, liner.ErrPromptAborted) || errors.Is(err, liner.ErrInternal) {
		return "", context.Canceled
	} else if err != nil {
		fmt.Println()
		return "", err
	}
	return fromShown.Replace(line) + "\n", nil
}

// feed passes keys on up to the end of a line, and no further: the rest can still be discarded.
func (e *editor) feed(ctx context.Context) error {
	for first := true; ; first = false {
		keys, endsLine, err := e.keys.next(ctx)
		if errors.Is(err, io.EOF) {
			return e.toLiner.Close()
		} else if err != nil {
			return err
		}
		if text := strings.TrimLeft(keys, shownTab); first && !e.asking.literal {
			indent := strings.Count(keys[:len(keys)-len(text)], shownTab)
			keys = strings.Replace(keys, shownTab, indentation, indent)
		}
		if _, err := e.toLiner.WriteString(keys); err != nil || endsLine {
			return err
		}
	}
}

// tab is liner's completer. Where there is nothing to complete, a tab stands for itself.
func (e *editor) tab(line string, cursor int) (head string, candidates []string, tail string) {
	runes := []rune(line)
	head, tail = string(runes[:cursor]), string(runes[cursor:])
	before := fromShown.Replace(head)
	switch _, open := tokens(before); {
	case e.asking.literal, open.closer != "" && open.closer != `"`:
		return head, []string{shownTab}, tail
	case strings.TrimFunc(before, unicode.IsSpace) == "":
		return head, []string{indentation}, tail
	}
	replaced, candidates := e.complete(before, fromShown.Replace(tail))
	// With more, liner would ask a question that takes keys beyond the end of the line.
	const most = 100
	if len(candidates) > most {
		candidates = append(candidates[:most-1], candidates[len(candidates)-1])
	}
	return toShown.Replace(before[:len(before)-replaced]), candidates, tail
}
