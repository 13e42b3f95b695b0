package server

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/fileroot"
)

// divider stands between messages that have no lengths, and so stay well framed however they change.
const divider = "\xfe|"

func unframed(all ...pgproto3.FrontendMessage) []byte {
	var pieces [][]byte
	for _, m := range all {
		data := encodeAll(m)
		pieces = append(pieces, append(data[:1], data[min(len(data), headerBytes):]...))
	}
	return bytes.Join(pieces, []byte(divider))
}

func framed(input []byte) (data []byte) {
	for piece := range bytes.SplitSeq(input, []byte(divider)) {
		if len(piece) > 0 {
			data = append(binary.BigEndian.AppendUint32(append(data, piece[0]), uint32(4+len(piece[1:]))), piece[1:]...)
		}
	}
	return data
}

// FuzzMessages sends any bytes, and then any messages. No connection may panic, answer with what
// a driver cannot read, or outlive its client. The server has no connectors to a network.
func FuzzMessages(f *testing.F) {
	const password = `ALTER USER streamsql PASSWORD 'secret'`
	startup := encodeAll(startupMessage())
	for _, e := range exchanges {
		f.Add(startup, unframed(e.send...), false)
		f.Add(encodeAll(append(messages{startupMessage()}, e.send...)...), []byte{}, false)
	}
	for _, m := range []messages{
		{simple("COPY t FROM STDIN csv"), copyDataOf("7,\"a\n"), flushMessage, copyDataOf("\"\n"), &pgproto3.CopyDone{}, simple("COPY t TO STDOUT binary")},
		append(extendedCopy("COPY t FROM STDIN"), copyDataOf("7\t\\N\n"), &pgproto3.CopyFail{Message: "no"}, syncMessage),
		{
			parseAs("s", "SELECT $1, $2, $3, v FROM t", 1007, 1700, 1186), describeAs('S', "s"),
			&pgproto3.Bind{PreparedStatement: "s", ParameterFormatCodes: []int16{1, 1, 0}, ResultFormatCodes: []int16{1}, Parameters: [][]byte{
				[]byte("\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x17"), {0, 1, 0, 0, 0, 0, 0, 2, 0, 7}, []byte("1 day"),
			}},
			&pgproto3.Execute{MaxRows: 1}, executeAll, &pgproto3.Close{ObjectType: 'S', Name: "s"}, syncMessage,
		},
		{&pgproto3.FunctionCall{Function: 1, Arguments: [][]byte{{1}}}, &pgproto3.Terminate{}},
	} {
		f.Add(startup, unframed(m...), false)
	}
	f.Add(encodeAll(startupMessage("options", `-c timezone=UTC --search_path=a\ b`, "DateStyle", "ISO", "_pq_.x", "y")), unframed(simple("SHOW ALL")), false)
	f.Add(encodeAll(&pgproto3.CancelRequest{ProcessID: 1, SecretKey: []byte("1234")}), []byte{}, false)
	f.Add(encodeAll(&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}, startupMessage()), []byte{}, false)
	f.Add(startup, unframed(
		&pgproto3.SASLInitialResponse{AuthMechanism: scramMechanism, Data: []byte("n,,n=,r=abc")},
		&pgproto3.SASLResponse{Data: []byte("c=biws,r=abc,p=AAAA")},
	), true)
	f.Fuzz(func(t *testing.T, first, rest []byte, guarded bool) {
		root := must(fileroot.Open(t.TempDir()))
		t.Cleanup(func() { must(0, root.Close()) })
		s := newFixtureWith(t, engine.Config{FileRoot: root, MemoryLimit: 256 << 20}, Config{})
		owner := s.dialLocal().logIn().run(exchangeSchema)
		if guarded {
			owner.run(password)
		}
		owner.send(&pgproto3.Terminate{})
		p := s.dial()
		_, _ = p.Write(append(bytes.Clone(first), framed(rest)...)) // the server may have had enough
		_ = p.Conn.(*net.TCPConn).CloseWrite()
		output, _ := io.ReadAll(io.LimitReader(p, 1<<20))
		checkAnswers(t, output, guarded)
		must(0, p.Close())
		s.awaitConnections(0)
	})
}

func checkAnswers(t *testing.T, output []byte, guarded bool) {
	// N alone declines encryption. No notice comes that early.
	in := pgproto3.NewFrontend(strings.NewReader(strings.TrimLeft(string(output), "N")), nil)
	for {
		m, err := in.Receive()
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return
		} else if err != nil {
			t.Fatalf("%v in %q", err, output)
		}
		switch m := m.(type) {
		case *pgproto3.ErrorResponse:
			if m.Code == "XX000" {
				t.Fatalf("%s: %s", m.Message, m.Detail)
			}
		case *pgproto3.AuthenticationOk:
			if guarded {
				t.Fatal("a client got in without the password")
			}
		}
	}
}
