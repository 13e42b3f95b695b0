package server

import (
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

func TestStartup(t *testing.T) {
	f := newFixture(t, Config{})

	t.Run("encryption is declined", func(t *testing.T) {
		p := newPeer(t, f.dial().Conn)
		for _, request := range (messages{&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}}) {
			if answer := must(io.ReadAll(io.LimitReader(p.send(request), 1))); string(answer) != "N" {
				t.Fatalf("got %q", answer)
			}
		}
		got := p.send(startupMessage("options", `-c TimeZone=Asia/Tokyo --application-name=a\ b`)).until("ready")
		for _, want := range []string{"AuthenticationOk", "BackendKeyData", "TimeZone=Asia/Tokyo", "application_name=a b", "client_encoding=UTF8", "ready I"} {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %s", got, want)
			}
		}
	})

	for name, c := range map[string]struct {
		send pgproto3.FrontendMessage
		want string
	}{
		"a later minor version": {forged{body: "\x00\x03\x00\x07user\x00u\x00\x00"}, "version 30000 without []; AuthenticationOk"},
		"protocol options":      {startupMessage("_pq_.b", "1", "_pq_.a", "1"), "version 30000 without [_pq_.a _pq_.b]; AuthenticationOk"},
		"another major version": {forged{body: "\x00\x04\x00\x00user\x00u\x00\x00"}, "FATAL 0A000; closed"},
		"no user":               {startupMessage("user", ""), "FATAL 28000; closed"},
		"bad options":           {startupMessage("options", "-x"), "FATAL 42601; closed"},
		"a bad setting":         {startupMessage("TimeZone", "Nowhere"), "AuthenticationOk; FATAL 22023; closed"},
		"replication":           {startupMessage("replication", "database"), "FATAL 0A000; closed"},
		"a bad layout":          {forged{body: "\x00\x03\x00\x00user"}, "FATAL 08P01; closed"},
		"too short":             {forged{}, "FATAL 08P01; closed"},
		"too long":              {forged{length: maxLoginBytes + 5}, "FATAL 08P01; closed"},
	} {
		t.Run(name, func(t *testing.T) { newPeer(t, f.dial().Conn).send(c.send).expect(c.want) })
	}
}

func TestSettingsOf(t *testing.T) {
	got := must(settingsOf(map[string]string{"user": "u", "database": "d", "B": "own", "options": `  -ca=1 -c b=2	--c-d=x\\y=\ z`}))
	if want := (map[string]string{"a": "1", "b": "own", "c_d": `x\y= z`}); !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCancel(t *testing.T) {
	f := newFixture(t, Config{MaxConnections: 2})
	writer := f.dial().logIn().run(`CREATE STREAM s (n INT)`)
	p := f.dial().logIn()
	for _, dial := range []func() *peer{f.dial, f.dialLocal} {
		p.query(`SELECT n FROM s EMIT CHANGES`).until("columns")
		wrong := &pgproto3.CancelRequest{ProcessID: p.key.ProcessID, SecretKey: []byte{^p.key.SecretKey[0], 0, 0, 0}}
		dial().send(wrong).expect("closed")
		writer.run(`INSERT INTO s VALUES (1)`)
		p.expect("row + 1")

		dial().send((*pgproto3.CancelRequest)(&p.key)).expect("closed")
		p.expect("ERROR 57014; ready I")
		// One that comes too late does not hit the next statement.
		dial().send((*pgproto3.CancelRequest)(&p.key)).expect("closed")
		p.run(`DROP STREAM s; CREATE STREAM s (n INT)`)
	}
}
