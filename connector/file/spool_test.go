package file

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/streamsql/streamsql/connector"
)

var stdinJSON = options{"path": "-", "format": "json"}

func TestStdinByteByByte(t *testing.T) {
	for _, file := range awkwardFiles {
		o := options{"path": "-", "format": strings.TrimPrefix(file.name, "a.")}
		s := newSource(t, o, WithStdin(iotest.OneByteReader(strings.NewReader(file.text))))
		for range 2 {
			if got, want := readAll(t, s, allColumns), strings.ReplaceAll(file.want, file.name, "stdin"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestEveryStreamSeesAllOfStdin(t *testing.T) {
	const rows = 2 * readAhead / 64
	c := Connector(WithStdin(strings.NewReader(strings.Repeat(`{"s":"`+strings.Repeat("x", 55)+"\"}\n", rows))))
	for range 3 {
		t.Run("reader", func(t *testing.T) {
			t.Parallel()
			s, err := c.NewSource(configOf(stdinJSON))
			must(t, err)
			if got := len(rowsOf(t, fetch(t, open(t, s, connector.Reading{}))...)); got != rows {
				t.Errorf("got %d rows, want %d", got, rows)
			}
		})
	}
}

func TestStdinGivesRecordsAsTheyCome(t *testing.T) {
	in, out := io.Pipe()
	r := open(t, newSource(t, stdinJSON, WithStdin(in)), connector.Reading{Columns: []int{2}})
	go func() { _, _ = io.WriteString(out, "{\"n\":1}\n{\"n\"") }()
	c, err := r.Next(t.Context(), 0)
	must(t, err)
	if got := rowsOf(t, c); !slices.Equal(got, []string{"1"}) || !c.CaughtUp || c.Last {
		t.Errorf("got %q in %+v", got, c)
	}

	// A cancelled wait loses nothing.
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(out, ":2")
		cancel()
	}()
	if _, err := r.Next(ctx, 0); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	go func() {
		_, _ = io.WriteString(out, "}")
		out.Close()
	}()
	if got := rowsOf(t, fetch(t, r)...); !slices.Equal(got, []string{"2"}) {
		t.Errorf("got %q", got)
	}
}

func TestEmptyStdin(t *testing.T) {
	s := newSource(t, options{"path": "-", "format": "csv"}, WithStdin(strings.NewReader("")))
	if chunks := fetch(t, open(t, s, allColumns)); len(chunks) != 1 || !chunks[0].Last || len(rowsOf(t, chunks...)) > 0 {
		t.Errorf("got %+v", chunks)
	}
}

func TestStdinFails(t *testing.T) {
	s := newSource(t, stdinJSON, WithStdin(iotest.ErrReader(errors.New("unplugged"))))
	_, err := open(t, s, allColumns).Next(t.Context(), 0)
	checkError(t, err, "58030 could not read piped input: unplugged")
}

func TestRecordWithoutEnd(t *testing.T) {
	s := newSource(t, stdinJSON, WithStdin(strings.NewReader("{}\n"+strings.Repeat(" ", maxRecordSize+1))))
	r := open(t, s, allColumns)
	_, err := r.Next(t.Context(), 0)
	must(t, err)
	_, err = r.Next(t.Context(), 0)
	checkError(t, err, "54000 stdin:2: the record is longer than 64 MiB")
}
