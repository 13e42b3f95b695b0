package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/sql"
)

// messages writes all that is not a result, from any goroutine.
type messages struct {
	mu sync.Mutex
	to io.Writer
	// progressShown says that the terminal's last line is to be overwritten.
	progressShown bool
	rejects       int64
}

// shownRejects is how many rejects are printed one by one.
const shownRejects = 20

func (m *messages) print(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clearProgress()
	fmt.Fprintln(m.to, text)
}

// fail reports an error, which may have a place in a script.
func (m *messages) fail(s script, err error) {
	var e *sql.Error
	switch {
	case errors.Is(err, context.Canceled):
		m.print("ERROR:  interrupted")
		return
	case !errors.As(err, &e):
		m.print("ERROR:  " + printable(err.Error()))
		return
	}
	lines := []string{fmt.Sprintf("ERROR:  %s (SQLSTATE %s)", printable(e.Message), e.Code)}
	if at := int(e.Pos) - 1; at >= 0 && at <= len(s.text) {
		if s.name != "" {
			lines[0] = fmt.Sprintf("%s:%d: %s", printable(s.name), 1+strings.Count(s.text[:at], "\n"), lines[0])
		}
		lines = append(lines, strings.TrimRight(e.Excerpt(s.text), "\n"))
	}
	for _, part := range []struct{ label, text string }{{"DETAIL", e.Detail}, {"HINT", e.Hint}} {
		for line := range strings.Lines(part.text) {
			lines = append(lines, part.label+":  "+printable(strings.TrimSuffix(line, "\n")))
		}
	}
	m.print(strings.Join(lines, "\n"))
}

// pause is called by the engine when free disk space runs low, and when it is back.
func (m *messages) pause(paused bool) {
	if paused {
		m.print("WARNING:  input is paused, because less disk space is free than --min-free-disk")
	} else {
		m.print("NOTICE:  input has resumed")
	}
}

// reject is called by the engine, for one reject at a time.
func (m *messages) reject(object string, r operator.Reject) {
	if r.Kind == operator.Late {
		return
	}
	if m.rejects++; m.rejects > shownRejects {
		return
	}
	place := r.Place
	if place == "" {
		place = "row " + shorten(string(r.Record))
	}
	m.print(printable(fmt.Sprintf("REJECTED:  %s: %s (in %s)", place, shorten(r.Err.Error()), object)))
}

func shorten(s string) string {
	const longest = 300
	if len(s) <= longest {
		return s
	}
	return strings.ToValidUTF8(s[:longest], "") + "..."
}

func (m *messages) summarize(bad, late int64) {
	if late > 0 {
		m.print(fmt.Sprintf("WARNING:  %s too late for any window; a longer watermark delay or allowed_lateness keeps more",
			counted(late, "row came", "rows came")))
	}
	if bad > 0 {
		m.print(fmt.Sprintf("WARNING:  %s rejected; end the script with SELECT * FROM streamsql.rejects to list them",
			counted(bad, "record was", "records were")))
	}
}

func counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
