package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
	"github.com/streamsql/streamsql/internal/sniff"
)

// longestInput bounds a line and a statement. A server takes less.
const longestInput = 64 << 20

var errTooLong = fmt.Errorf("a line or a statement is longer than %d MiB", longestInput>>20)

// prompt is what a person is asked for a line with.
type prompt struct {
	text string
	// literal says that the line is data, or starts within quotes.
	literal bool
}

// lineReader is a file, a pipe or a person.
type lineReader interface {
	// readLine returns a line with its ending, which the last may lack, or io.EOF.
	readLine(context.Context, prompt) (string, error)
}

// source is where statements come from.
type source struct {
	lineReader
	splitter
	// name is for errors. It is empty for what is typed, and for -c.
	name string
	// folder is that of a file, and depth how many \i have led to it.
	folder string
	depth  int
	// data has the rows for COPY FROM STDIN, if they do not follow the statement.
	data *source
}

// read feeds the splitter another line.
func (s *source) read(ctx context.Context, text string) error {
	line, err := s.readLine(ctx, prompt{text, s.closer != ""})
	if err != nil {
		return err
	}
	if s.statement.Len()+len(line) > longestInput {
		return errTooLong
	}
	if s.lines == 0 {
		if err := CheckScript(line); err != nil {
			return err
		}
		line = strings.TrimPrefix(line, "\uFEFF")
	}
	s.feed(line)
	return nil
}

// CheckScript refuses a script whose start shows it to be some other kind of file.
func CheckScript(start string) error {
	if what, _ := sniff.Recognize([]byte(start[:min(len(start), 16)])); what != "" {
		return fmt.Errorf("the script looks like %s; it must be plain text in UTF-8", what)
	}
	return nil
}

func (s *source) place(i item) render.Place {
	if s.name == "" {
		return render.Place{Text: i.text}
	}
	return render.Place{Text: i.text, File: s.name, LinesBefore: i.linesBefore}
}

// plainReader reads lines without editing. A read that is given up loses nothing.
type plainReader struct {
	in io.Reader
	// prompts is nil unless a person is typing.
	prompts io.Writer

	buffer []byte
	err    error
	// reading is not nil while a goroutine has the room at the end of the buffer.
	reading chan readResult
}

type readResult struct {
	n   int
	err error
}

func (r *plainReader) readLine(ctx context.Context, p prompt) (string, error) {
	if r.prompts == nil {
		return r.line(ctx)
	}
	fmt.Fprint(r.prompts, p.text)
	line, err := r.line(ctx)
	if err != nil {
		fmt.Fprintln(r.prompts)
		r.err = nil // a terminal goes on after Ctrl-D
	}
	return line, err
}

func (r *plainReader) line(ctx context.Context) (string, error) {
	for searched := 0; ctx.Err() == nil; r.fill(ctx) {
		n := len(r.buffer)
		switch i := bytes.IndexByte(r.buffer[searched:], '\n'); {
		case i >= 0:
			n = searched + i + 1
		case n > longestInput:
			return "", errTooLong
		case r.err == nil:
			searched = n
			continue
		case n == 0 || !errors.Is(r.err, io.EOF):
			return "", r.err
		}
		line := string(r.buffer[:n])
		r.buffer = r.buffer[n:]
		return line, nil
	}
	return "", ctx.Err()
}

// fill reads once, unless ctx ends first.
func (r *plainReader) fill(ctx context.Context) {
	const readSize = 64 << 10
	if r.reading == nil {
		r.buffer, r.reading = slices.Grow(r.buffer, readSize), make(chan readResult, 1)
		go func(room []byte, done chan<- readResult) {
			n, err := r.in.Read(room)
			done <- readResult{n, err}
		}(r.buffer[len(r.buffer):cap(r.buffer)], r.reading)
	}
	select {
	case got := <-r.reading:
		r.buffer, r.err, r.reading = r.buffer[:len(r.buffer)+got.n], got.err, nil
	case <-ctx.Done():
	}
}
