package shell

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
)

const (
	frameEvery = 100 * time.Millisecond
	// longestWait is how many frames deletes may wait for their inserts while changes keep coming.
	longestWait = 10
)

// live is the output that shows EMIT CHANGES as a table that changes in place. It draws below
// the statement, not on the alternate screen, so that the last table stays.
type live struct {
	out    io.Writer
	layout render.Layout
	size   func() (width, height int)
	stop   func()

	mu      sync.Mutex
	rows    liveRows
	changes int64
	key     []byte
	// seen is changes at the last tick, and waited how many ticks have not settled them.
	seen   int64
	waited int

	// The rest belongs to whoever draws. Columns only grow, so that they do not jitter.
	grid          *render.Grid
	shown         []string
	width, height int
}

func newLive(out io.Writer, l render.Layout, order ordering, size func() (int, int)) *live {
	rows := liveRows{order: order, pairing: newPairing(l.Columns)}
	return &live{out: out, layout: l, size: size, stop: func() {}, rows: rows, grid: render.NewGrid(l.Columns)}
}

func startLive(out io.Writer, layout render.Layout, order ordering, size func() (int, int)) *live {
	l := newLive(out, layout, order, size)
	var drawing sync.WaitGroup
	done := make(chan struct{})
	drawing.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(frameEvery):
				_ = l.tick() // the last frame will fail too
			}
		}
	})
	l.stop = func() {
		close(done)
		drawing.Wait()
	}
	return l
}

func (l *live) row(cells [][]byte) error {
	op, cells := cells[0], cells[1:]
	l.mu.Lock()
	defer l.mu.Unlock()
	l.key = l.key[:0]
	for _, cell := range cells {
		if cell == nil {
			l.key = append(l.key, 0)
		} else {
			l.key = append(binary.AppendUvarint(l.key, uint64(len(cell))+1), cell...)
		}
	}
	if l.changes++; string(op) == "-" {
		l.rows.delete(string(l.key))
	} else {
		l.rows.insert(&liveRow{l.layout.Texts(cells), string(l.key), l.rows.order.values(cells)})
	}
	return nil
}

func (*live) pause() error { return nil }

// tick draws a frame. Deletes are held back while their inserts may be on the way.
func (l *live) tick() error {
	l.mu.Lock()
	if l.waited++; l.rows.answered() || l.changes == l.seen || l.waited > longestWait {
		l.rows.settle()
		l.waited = 0
	}
	l.seen = l.changes
	l.mu.Unlock()
	return l.draw(false)
}

func (l *live) end(bool) error {
	l.stop()
	l.rows.settle()
	return l.draw(true)
}

// frame returns the lines of a table that fits a window.
func (l *live) frame(width, height int, final bool) []string {
	// The header, the status and the prompt that follows take the rest.
	const otherLines = 5
	l.mu.Lock()
	rows, count, changes := l.rows.shown(max(1, height-otherLines)), l.rows.count(), l.changes
	l.mu.Unlock()

	// Terminals differ in what they do after a character in their last column.
	width = max(1, width-1)
	for _, row := range rows {
		l.grid.Measure(row)
	}
	grid := l.grid.Within(width)
	text := grid.AppendHeader(nil)
	for _, row := range rows {
		text = grid.AppendRow(text, row)
	}
	status := render.Counted(count, "row", "rows")
	if int64(len(rows)) < count {
		end := "last"
		if l.rows.order != nil {
			end = "first"
		}
		status = fmt.Sprintf("%s %d of %s", end, len(rows), status)
	}
	if !final {
		status += ", " + render.Counted(changes, "change", "changes") + "; Ctrl-C to stop"
	}
	lines := strings.Split(string(text)+"("+status+")", "\n")
	for i, line := range lines {
		lines[i] = render.Truncate(line, width)
	}
	// What has scrolled out of the window could not be drawn over.
	return lines[max(0, len(lines)-max(1, height-1)):]
}

const (
	cursorUp   = "\x1b[%dA"
	cursorHome = "\x1b[H"
	eraseToEnd = "\x1b[K"
	eraseBelow = "\x1b[J"
	hideCursor = "\x1b[?25l"
	showCursor = "\x1b[?25h"
)

// draw overwrites the lines that have changed in one write, and leaves the cursor below them.
func (l *live) draw(final bool) error {
	width, height := l.size()
	lines, text, changed := l.frame(width, height, final), hideCursor+"\r", final
	if l.shown != nil && (width != l.width || height != l.height) {
		// There is no telling where the terminal has moved the old lines.
		text, l.shown = text+cursorHome, nil
	} else if l.shown != nil {
		text += fmt.Sprintf(cursorUp, len(l.shown))
	}
	for i, line := range lines {
		if i >= len(l.shown) || line != l.shown[i] {
			text, changed = text+line+eraseToEnd, true
		}
		text += "\r\n"
	}
	if text += eraseBelow + showCursor; final {
		text += "\r\n"
	}
	if l.shown, l.width, l.height = lines, width, height; !changed {
		return nil
	}
	_, err := io.WriteString(l.out, text)
	return err
}
