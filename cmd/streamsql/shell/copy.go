package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
	"github.com/streamsql/streamsql/sql"
)

const copyBufferSize = 64 << 10

// upload sends the data of COPY FROM STDIN. It has a goroutine, because a server that refuses
// a row says so at once, and reads no more until that has been read.
type upload struct {
	cancel context.CancelFunc
	done   chan error
}

// producer writes the data for a COPY.
type producer func(ctx context.Context, to io.Writer, binary bool) error

func startUpload(ctx context.Context, conn *pgconn.PgConn, produce producer, binary bool) *upload {
	ctx, cancel := context.WithCancel(ctx)
	u := &upload{cancel, make(chan error, 1)}
	go func() {
		frames := &copyFrames{to: conn.Conn()}
		data := bufio.NewWriterSize(frames, copyBufferSize)
		err := produce(ctx, data, binary)
		if err == nil && data.Flush() == nil {
			frames.send(&pgproto3.CopyDone{})
		} else {
			frames.send(&pgproto3.CopyFail{Message: "the client has given up"})
		}
		u.done <- err
	}()
	return u
}

// finish follows the server's answer, and returns any failure to read the data. If the answer
// came early, it can wait for the rest of the data to be read, so that none is taken for SQL.
func (u *upload) finish(wait bool) error {
	defer u.cancel()
	if !wait {
		u.cancel()
	}
	if err := <-u.done; wait || !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// copyFrames writes CopyData. It ignores failures, which the connection's reader meets too.
type copyFrames struct {
	to    io.Writer
	frame []byte
}

func (f *copyFrames) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, copyBufferSize) {
		f.send(&pgproto3.CopyData{Data: piece})
	}
	return len(data), nil
}

func (f *copyFrames) send(m pgproto3.FrontendMessage) {
	f.frame, _ = m.Encode(f.frame[:0]) // it is never too long
	_, _ = f.to.Write(f.frame)
}

// copyData is the producer of the lines that follow a statement, up to one with only \. in it.
func (s *source) copyData(ctx context.Context, to io.Writer, binary bool) error {
	for s = cmp.Or(s.data, s); ; {
		line, err := s.readLine(ctx, prompt{">> ", true})
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if s.lines++; !binary && strings.TrimRight(line, "\r\n") == `\.` {
			return nil
		}
		if _, err := io.WriteString(to, line); err != nil {
			return err
		}
	}
}

func copyFile(f *os.File) producer {
	return func(ctx context.Context, to io.Writer, _ bool) error {
		defer context.AfterFunc(ctx, func() { _ = f.Close() })() // which ends the copying
		_, err := io.Copy(to, f)
		return cmp.Or(ctx.Err(), err)
	}
}

// download is the output of COPY TO STDOUT, whose rows have one cell.
type download struct {
	buffer *bufio.Writer
	to     io.WriteCloser
}

func newDownload(to io.WriteCloser) *download {
	return &download{bufio.NewWriterSize(to, copyBufferSize), to}
}

func (d *download) row(cells [][]byte) error {
	// Flushing first keeps characters whole for the screen.
	if len(cells[0]) > d.buffer.Available() {
		if err := d.buffer.Flush(); err != nil {
			return err
		}
	}
	_, err := d.buffer.Write(cells[0])
	return err
}

func (d *download) pause() error { return d.buffer.Flush() }

func (d *download) end(bool) error { return cmp.Or(d.buffer.Flush(), d.to.Close()) }

func (d *download) toScreen() bool {
	_, is := d.to.(screen)
	return is
}

// screen is standard output. A terminal gets no control characters but those that part fields and rows.
type screen struct {
	out      io.Writer
	terminal bool
}

func (s *shell) copyToScreen() (io.WriteCloser, error) { return screen{s.Out, IsTerminal(s.Out)}, nil }

func (s screen) Write(data []byte) (int, error) {
	if !s.terminal {
		return s.out.Write(data)
	}
	lines := strings.Split(strings.ToValidUTF8(string(data), "\uFFFD"), "\n")
	for n, line := range lines {
		fields := strings.Split(line, "\t")
		for i, field := range fields {
			fields[i] = render.Printable(field)
		}
		lines[n] = strings.Join(fields, "\t")
	}
	_, err := io.WriteString(s.out, strings.Join(lines, "\n"))
	return len(data), err
}

func (screen) Close() error { return nil }

// copyCommand is \copy: a COPY whose file is on the shell's side.
func (s *shell) copyCommand(ctx context.Context, from *source, arguments string) error {
	all, _ := tokens(arguments)
	at := slices.IndexFunc(all, func(t token) bool { return t.brackets == 0 && (t.is("from") || t.is("to")) })
	if at < 1 || at == len(all)-1 {
		return errors.New(`\copy takes a relation or a (query), FROM or TO, and a file`)
	}
	reads, file := all[at].is("from"), all[at+1]
	if file.kind != quoted {
		file.text = takeWhile(arguments[file.start:], func(c byte) bool { return !isSpace(c) })
	}
	r, end := request{in: from.copyData, out: s.copyToScreen}, "STDOUT"
	switch path := expandHome(unquoted(file.text)); {
	case file.is("program"):
		return sql.Unsupported(0, `\copy with PROGRAM`)
	case file.is("pstdin"):
		return sql.Unsupported(0, `\copy with pstdin`).WithHint("With -c, FROM stdin reads standard input.")
	case file.is("stdin"), file.is("stdout"), file.is("pstdout"):
	case reads:
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		r.in = copyFile(f)
	default:
		r.out = func() (io.WriteCloser, error) { return os.Create(path) }
	}
	if reads {
		end = "STDIN"
	}
	r.text = "COPY " + arguments[:file.start] + end + arguments[file.end():]
	return inOwnText(s.execute(ctx, r))
}
