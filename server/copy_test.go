package server

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
)

func copyDataOf(text string) *pgproto3.CopyData { return &pgproto3.CopyData{Data: []byte(text)} }

// beginCopy starts a COPY FROM in the simple protocol.
func (p *peer) beginCopy(statement string) *peer {
	p.t.Helper()
	p.query(statement).expect("CopyInResponse")
	return p
}

func (p *peer) expectCount(relation string, n int) {
	p.t.Helper()
	p.query("SELECT count(*) FROM " + relation).expect(fmt.Sprintf("columns count:20; row %d; SELECT 1", n))
	p.until("ready")
}

func (p *peer) expectCopyData(want ...string) {
	p.t.Helper()
	for _, text := range want {
		if m, ok := must(p.in.Receive()).(*pgproto3.CopyData); !ok || string(m.Data) != text {
			p.t.Fatalf("got %q, want %q", m, text)
		}
	}
}

func extendedCopy(statement string) []pgproto3.FrontendMessage {
	return []pgproto3.FrontendMessage{&pgproto3.Parse{Query: statement}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}}
}

func TestCopyInTakesAnyPieces(t *testing.T) {
	p := newFixture(t, Config{}).dial().logIn().run("CREATE STREAM s (n INT, t TEXT DEFAULT 'none', twice AS 2 * n)")
	p.beginCopy("COPY s FROM STDIN csv; COPY s (n) FROM STDIN; COPY (SELECT * FROM s) TO STDOUT")
	for _, c := range []byte("1,\"é\n\"\r\n2,") {
		p.send(&pgproto3.CopyData{Data: []byte{c}}, &pgproto3.Flush{}, &pgproto3.Sync{}, copyDataOf(""))
	}
	p.send(&pgproto3.CopyDone{}).expect("COPY 2; CopyInResponse")
	p.send(copyDataOf("3\n\\.\n"), copyDataOf("ignored"), &pgproto3.CopyDone{}).expect("COPY 1; CopyOutResponse")
	p.expectCopyData("1\té\\n\t2\n", "2\t\\N\t4\n", "3\tnone\t6\n")
	p.expect("CopyDone; COPY 3; ready I")
}

func TestCopyInTheExtendedProtocol(t *testing.T) {
	p := newFixture(t, Config{}).dial().logIn().run("CREATE STREAM s (n INT)")
	const begun = "ParseComplete; BindComplete; NoData; CopyInResponse"
	// libpq sends a Sync before it knows of the COPY, and another after it.
	p.send(append(extendedCopy("COPY s FROM STDIN"), &pgproto3.Sync{})...).expect(begun)
	p.send(copyDataOf("1\n"), &pgproto3.CopyDone{}, &pgproto3.Sync{}).expect("COPY 1; ready I")

	p.send(append(extendedCopy("COPY s FROM STDIN"), &pgproto3.Flush{})...).expect(begun)
	p.send(copyDataOf("x\n"+strings.Repeat("1\n", 100_000)), copyDataOf("2\n")).expect("ERROR 22P02")
	p.send(&pgproto3.CopyDone{}, &pgproto3.Parse{Query: "SELECT 1"}, &pgproto3.Sync{}).expect("ready I")

	// What follows before Sync fails with it.
	p.send(append(extendedCopy("COPY s FROM STDIN"), copyDataOf("3\n"), &pgproto3.CopyDone{}, &pgproto3.Parse{Query: "?"}, &pgproto3.Sync{})...)
	p.expect(begun + "; COPY 1; ERROR 42601 at 1; ready I")

	p.send(append(extendedCopy("COPY s TO STDOUT binary"), &pgproto3.Sync{})...).expect("ParseComplete; BindComplete; NoData; CopyOutResponse")
	p.expectCopyData("PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"+"\x00\x01\x00\x00\x00\x04\x00\x00\x00\x01", "\xff\xff")
	p.expect("CopyDone; COPY 1; ready I")
}

func TestCopyInFailsWhole(t *testing.T) {
	f := newFixture(t, Config{})
	p, rows := f.dial().logIn().run("CREATE STREAM s (n INT NOT NULL)"), copyDataOf(strings.Repeat("1\n", 10_000))
	const statement = "COPY s FROM STDIN"
	p.beginCopy(statement).send(rows, copyDataOf("\\N\n"), &pgproto3.CopyDone{}).expect("ERROR 23502; ready I")
	p.beginCopy(statement).send(rows, copyDataOf("\\.\n"), rows, &pgproto3.CopyFail{Message: "no"}).expect("ERROR 57014; ready I")

	p.beginCopy(statement).send(rows)
	f.dial().send(&pgproto3.CancelRequest{ProcessID: p.key.ProcessID, SecretKey: p.key.SecretKey}).expect("closed")
	p.expect("ERROR 57014; ready I")
	p.send(rows, &pgproto3.CopyDone{})

	p.beginCopy(statement).send(rows)
	other := f.dial().logIn().run("ALTER STREAM s ADD COLUMN m INT")
	p.send(&pgproto3.CopyDone{}).expect("ERROR 40001; ready I")

	other.beginCopy("COPY s (n) FROM STDIN").send(rows).query("SELECT 1").expect("FATAL 08P01; closed")
	for _, last := range [][]byte{nil, encodeAll(rows)[:99], encodeAll(&pgproto3.Terminate{})} {
		gone := f.dial().logIn().beginCopy("COPY s (n) FROM STDIN").send(rows)
		must(gone.Write(last))
		must(0, gone.Close())
	}
	eventually(t, "the others are gone", func() bool { return len(f.connections()) == 1 })
	p.expectCount("s", 0)
}

func TestCopyInATransaction(t *testing.T) {
	f := newFixture(t, Config{})
	p, other := f.dial().logIn().run("CREATE TABLE t (n INT PRIMARY KEY)").run("BEGIN"), f.dial().logIn()
	load := func(data string) *peer {
		return p.beginCopy("COPY t FROM STDIN").send(copyDataOf(data), &pgproto3.CopyDone{})
	}
	load("1\n2\n").expect("COPY 2; ready T")
	p.run("SAVEPOINT a").expectCount("t", 2)
	other.expectCount("t", 0)
	load("3\n2\n").expect("ERROR 23505; ready E")
	p.query("COPY t FROM STDIN").expect("ERROR 25P02; ready E")
	p.query("COPY t TO STDOUT").expect("ERROR 25P02; ready E")
	p.run("ROLLBACK TO a").run("COMMIT")
	other.expectCount("t", 2)
	p.run("BEGIN READ ONLY").query("COPY t FROM STDIN").expect("ERROR 25006; ready E")
	p.run("ROLLBACK").run("BEGIN READ ONLY").query("COPY (DELETE FROM t RETURNING n) TO STDOUT").expect("ERROR 25006; ready E")
}

func TestCopyOutOfViewsAndChanges(t *testing.T) {
	f := newFixture(t, Config{})
	p := f.dial().logIn().run("CREATE STREAM s (n INT); CREATE VIEW v AS SELECT count(*) FROM s")
	p.query("COPY v FROM STDIN").expect("ERROR 42809 at 6; ready I")
	p.query("COPY v TO '/tmp/v'").expect("ERROR 0A000 at 11; ready I")
	p.query("COPY v TO STDOUT csv header").expect("CopyOutResponse")
	p.expectCopyData("count\n", "0\n")
	p.expect("CopyDone; COPY 1; ready I")

	p.query("COPY (SELECT * FROM v EMIT CHANGES) TO STDOUT").expect("CopyOutResponse")
	p.expectCopyData("+\t0\n")
	f.dial().logIn().beginCopy("COPY s FROM STDIN").send(copyDataOf("1\n2\n"), &pgproto3.CopyDone{}).expect("COPY 2; ready I")
	p.expectCopyData("-\t0\n", "+\t2\n")
	f.dial().send(&pgproto3.CancelRequest{ProcessID: p.key.ProcessID, SecretKey: p.key.SecretKey}).expect("closed")
	p.expect("ERROR 57014; ready I")
}

func TestCopyFromOfPgx(t *testing.T) {
	conn := newFixture(t, Config{}).pgx(pgx.QueryExecModeCacheStatement)
	must(conn.Exec(t.Context(), `CREATE STREAM "S" (at TIMESTAMPTZ, price NUMERIC(6,2), tags VARCHAR(9)[], doc JSONB, WATERMARK FOR at AS at)`))
	rows := pgx.CopyFromSlice(10_000, func(i int) ([]any, error) {
		return []any{time.Unix(int64(i), 0), 0.125, []string{"a", ""}, map[string]int{"i": i}}, nil
	})
	n, err := conn.CopyFrom(t.Context(), pgx.Identifier{"public", "S"}, []string{"at", "price", "tags", "doc"}, rows)
	var got string
	must(0, conn.QueryRow(t.Context(), `SELECT concat_ws(' ', max(at), sum(price), max(tags), sum((doc->>'i')::int)) FROM "S"`).Scan(&got))
	if want := `1970-01-01 02:46:39+00 1300.00 {a,""} 49995000`; n != 10_000 || err != nil || got != want {
		t.Errorf("copied %d rows (%v), and got %s", n, err, got)
	}
}
