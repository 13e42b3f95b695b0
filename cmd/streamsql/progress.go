package main

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/streamsql/streamsql/cmd/streamsql/shell"
)

const (
	// progressAfter keeps short runs quiet.
	progressAfter = time.Second
	progressEvery = 200 * time.Millisecond
)

// showProgress keeps a line about the sources current, if messages go to a terminal.
func (m *messages) showProgress(progress func() (records, read, size int64)) (stop func()) {
	if !shell.IsTerminal(m.to) {
		return func() {}
	}
	var running sync.WaitGroup
	began, done := time.Now(), make(chan struct{})
	running.Go(func() {
		for wait := progressAfter; ; wait = progressEvery {
			select {
			case <-done:
				m.setProgress("")
				return
			case <-time.After(wait):
				records, read, size := progress()
				m.setProgress(progressLine(records, read, size, time.Since(began)))
			}
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}

func progressLine(records, read, size int64, elapsed time.Duration) string {
	if records == 0 {
		return ""
	}
	line := fmt.Sprintf("%d records, %.0f MB, %.0f records/s", records, float64(read)/1e6, float64(records)/elapsed.Seconds())
	if size > 0 {
		line = fmt.Sprintf("%3d%%  %s", min(100, 100*read/size), line)
	}
	return line
}

func (m *messages) setProgress(line string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clearProgress()
	fmt.Fprint(m.to, line)
	m.progressShown = line != ""
}

// clearProgress needs the mutex.
func (m *messages) clearProgress() {
	if m.progressShown {
		fmt.Fprint(m.to, "\r\x1b[K")
		m.progressShown = false
	}
}

// around returns a writer of whole lines that keeps clear of the progress line.
func (m *messages) around(out io.Writer) io.Writer {
	if !shell.IsTerminal(out) {
		return out
	}
	return sharedTerminal{m, out}
}

type sharedTerminal struct {
	*messages
	out io.Writer
}

func (t sharedTerminal) Write(lines []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clearProgress()
	return t.out.Write(lines)
}
