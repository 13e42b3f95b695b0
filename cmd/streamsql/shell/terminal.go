package shell

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/peterh/liner"
	"golang.org/x/term"
)

// descriptor returns -1 for a stream that is not a file.
func descriptor(stream any) int {
	if f, ok := stream.(*os.File); ok {
		return int(f.Fd())
	}
	return -1
}

// IsTerminal reports whether a reader or a writer is a terminal.
func IsTerminal(stream any) bool { return term.IsTerminal(descriptor(stream)) }

// canDraw reports whether out is a terminal that moves its cursor when told to.
func canDraw(out io.Writer) bool { return IsTerminal(out) && liner.TerminalSupported() }

// windowSize guesses for a terminal that does not tell.
func windowSize(out io.Writer) (width, height int) {
	width, height, err := term.GetSize(descriptor(out))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// readPassword reads a line from a terminal without showing it.
func readPassword(ctx context.Context, in io.Reader) (string, error) {
	fd := descriptor(in)
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	var password []byte
	done := make(chan error, 1)
	go func() {
		var err error
		password, err = term.ReadPassword(fd)
		done <- err
	}()
	select {
	case err := <-done:
		return string(password), err
	case <-ctx.Done():
		_ = term.Restore(fd, state) // the interrupt is what there is to tell
		return "", ctx.Err()
	}
}

// Asides holds messages that come from any goroutine at any time, until they can be
// shown without spoiling a prompt or a table.
type Asides struct {
	mu      sync.Mutex
	text    strings.Builder
	skipped int
}

// Write takes whole lines.
func (a *Asides) Write(lines []byte) (int, error) {
	const most = 64 << 10
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.text.Len() >= most {
		a.skipped++
		return len(lines), nil
	}
	return a.text.Write(lines)
}

// Show prints the messages and forgets them.
func (a *Asides) Show(to io.Writer) {
	a.mu.Lock()
	text, skipped := a.text.String(), a.skipped
	a.text.Reset()
	a.skipped = 0
	a.mu.Unlock()
	if fmt.Fprint(to, text); skipped > 0 {
		fmt.Fprintf(to, "... and %d more\n", skipped)
	}
}
