package redis

import (
	"bytes"
	"io"
	"net"
	"reflect"
	"testing"
	"testing/iotest"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// recording is a socket that answers with what it holds, whatever it is asked.
type recording struct {
	net.Conn
	replies io.Reader
}

func (r recording) Read(p []byte) (int, error) { return r.replies.Read(p) }
func (recording) Write(p []byte) (int, error)  { return len(p), nil }
func (recording) SetDeadline(time.Time) error  { return nil }
func (recording) Close() error                 { return nil }

// FuzzPage takes any bytes as the replies to a fetch. They give an error with a SQLSTATE, or a
// page that does not depend on the pieces in which they come.
func FuzzPage(f *testing.F) {
	const queued, entries = "+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n", "*1\r\n*2\r\n$3\r\n1-0\r\n*4\r\n$1\r\na\r\n$2\r\n\r\n\r\n$1\r\nb\r\n$-1\r\n"
	f.Add([]byte(queued + "*6\r\n$6\r\nlength\r\n:1\r\n$17\r\nlast-generated-id\r\n$3\r\n1-0\r\n$1\r\nx\r\n*-1\r\n" + entries))
	f.Add([]byte(queued + "-ERR no such key\r\n*0\r\n"))
	f.Add([]byte("+OK\r\n-LOADING wait\r\n+QUEUED\r\n-EXECABORT\r\n"))
	f.Fuzz(func(t *testing.T, replies []byte) {
		fetch := func(in io.Reader) *page {
			p, err := (&client{socket: recording{replies: in}}).emptyPage(t.Context(), "s")
			if err != nil {
				if sql.AsError(err, "").Code == "" {
					t.Fatalf("%v has no SQLSTATE", err)
				}
				return nil
			}
			for _, e := range p.entries {
				e.each(func(_, _ []byte) {})
			}
			p.bytes = 0
			return p
		}
		whole, pieces := fetch(bytes.NewReader(replies)), fetch(iotest.OneByteReader(bytes.NewReader(replies)))
		if whole != nil && pieces != nil && !reflect.DeepEqual(whole, pieces) {
			t.Fatalf("got %+v, and byte by byte %+v", whole, pieces)
		}
	})
}
