package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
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
	place := render.Place{Text: s.text}
	if e, ok := errors.AsType[*sql.Error](err); ok && e.Pos > 0 {
		place.File = s.name
	}
	m.print(render.Error(err, place))
}

func (m *messages) notice(text string) { m.print(render.Printable("NOTICE:  " + text)) }

// pause is called by the engine when free disk space runs low, and when it is back.
func (m *messages) pause(paused bool) {
	if paused {
		m.print("WARNING:  input is paused, because less disk space is free than --min-free-disk")
	} else {
		m.print("NOTICE:  input has resumed")
	}
}

// outage is called by the engine when a sink cannot reach its target, and when it can again.
func (m *messages) outage(sink string, cause error) {
	if cause != nil {
		m.print(render.Printable(fmt.Sprintf("WARNING:  sink %q cannot write, and keeps trying: %s", sink, shorten(cause.Error()))))
	} else {
		m.print(render.Printable(fmt.Sprintf("NOTICE:  sink %q writes again", sink)))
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
	m.print(render.Printable(fmt.Sprintf("REJECTED:  %s: %s (in %s)", place, shorten(r.Err.Error()), object)))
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
			render.Counted(late, "row came", "rows came")))
	}
	if bad > 0 {
		m.print(fmt.Sprintf("WARNING:  %s rejected; end the script with SELECT * FROM streamsql.rejects to list them",
			render.Counted(bad, "record was", "records were")))
	}
}
