package server

import (
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

type messages = []pgproto3.FrontendMessage

var (
	syncMessage  = &pgproto3.Sync{}
	flushMessage = &pgproto3.Flush{}
	executeAll   = &pgproto3.Execute{}
)

func simple(text string) *pgproto3.Query { return &pgproto3.Query{String: text} }

func parseAs(name, text string, oids ...uint32) *pgproto3.Parse {
	return &pgproto3.Parse{Name: name, Query: text, ParameterOIDs: oids}
}

func bindTo(portal, statement string, values ...string) *pgproto3.Bind {
	m := &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: statement}
	for _, v := range values {
		m.Parameters = append(m.Parameters, []byte(v))
	}
	return m
}

func describeAs(kind byte, name string) *pgproto3.Describe {
	return &pgproto3.Describe{ObjectType: kind, Name: name}
}

const (
	exchangeSchema = `CREATE TABLE t (k INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, NULL), (3, '')`
	countRows      = `SELECT count(*) AS n FROM t`
	stillThree     = "columns n:20; row 3; SELECT 1; ready I"
)

// exchanges have the answers of PostgreSQL 15.
var exchanges = map[string]struct {
	send messages
	want string
}{
	"empty queries": {
		messages{simple(""), simple("; -- ping"), parseAs("", ""), bindTo("", ""), describeAs('P', ""), executeAll, syncMessage},
		"EmptyQueryResponse; ready I; EmptyQueryResponse; ready I; ParseComplete; BindComplete; NoData; EmptyQueryResponse; ready I",
	},
	"tags": {
		messages{simple(`UPDATE t SET v = 'b' WHERE k > 1; DELETE FROM t WHERE k = 1 RETURNING v; INSERT INTO t VALUES (7); SELECT k FROM t WHERE false`)},
		"UPDATE 2; columns v:25; row a; DELETE 1; INSERT 0 1; columns k:23; SELECT 0; ready I",
	},
	"a syntax error keeps all from running": {
		messages{simple(`DELETE FROM t; SELECT '漢字' FROM FROM`), simple(countRows)},
		"ERROR 42601 at 33; ready I; " + stillThree,
	},
	"an error undoes the statements before it": {
		messages{simple(`DELETE FROM t; SELECT 'é', nope FROM t; SELECT 1`), simple(countRows)},
		"DELETE 3; ERROR 42703 at 28; ready I; " + stillThree,
	},
	"transaction status": {
		messages{simple(`BEGIN`), simple(`SELEKT`), simple(`SELECT 1`), simple(`ROLLBACK`)},
		"BEGIN; ready T; ERROR 42601 at 1; ready E; ERROR 25P02; ready E; ROLLBACK; ready I",
	},
	"a failed transaction can only end": {
		messages{
			parseAs("", `BEGIN`), bindTo("", ""), executeAll, parseAs("", `DELETE FROM t`), bindTo("", ""), executeAll, bindTo("", "nope"), syncMessage,
			parseAs("", `SELECT 1`), syncMessage, parseAs("", `ROLLBACK`), bindTo("", ""), executeAll, syncMessage, simple(countRows),
		},
		"ParseComplete; BindComplete; BEGIN; ParseComplete; BindComplete; DELETE 3; ERROR 26000; ready E; ERROR 25P02; ready E; " +
			"ParseComplete; BindComplete; ROLLBACK; ready I; " + stillThree,
	},
	"a batch uses what it has created": {
		messages{
			parseAs("", `CREATE TABLE u (k INT PRIMARY KEY)`), bindTo("", ""), executeAll,
			parseAs("", `INSERT INTO u VALUES ($1) RETURNING k`), bindTo("", "", "1"), executeAll,
			parseAs("", `DROP TABLE u`), bindTo("", ""), executeAll, syncMessage,
		},
		"ParseComplete; BindComplete; CREATE TABLE; ParseComplete; BindComplete; row 1; INSERT 0 1; ParseComplete; BindComplete; DROP TABLE; ready I",
	},
	"notices": {
		messages{simple(`DROP TABLE IF EXISTS nope`)},
		"NoticeResponse; DROP TABLE; ready I",
	},
	"settings are reported": {
		messages{simple(`SET application_name = 'x'`), simple(`SET application_name = 'x'`)},
		"SET; application_name=x; ready I; SET; ready I",
	},
	"a parameter that is not text": {
		messages{parseAs("", `SELECT $1::text`), bindTo("", "", "a\x00"), syncMessage},
		"ParseComplete; ERROR 22021; ready I",
	},
	"declared and inferred types": {
		messages{parseAs("s", `SELECT k, v FROM t WHERE v = $1 AND k = $2 AND k > $3 LIMIT $4`, 1043, 0, 705), describeAs('S', "s"), syncMessage},
		"ParseComplete; parameters [1043 23 23 20]; columns k:23 v:25; ready I",
	},
	"formats": {
		messages{parseAs("", `SELECT k, k AS j, v FROM t WHERE k >= $1 ORDER BY k`), &pgproto3.Bind{
			ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{0, 0, 0, 2}}, ResultFormatCodes: []int16{1, 0, 1},
		}, describeAs('P', ""), executeAll, syncMessage},
		`ParseComplete; BindComplete; columns k:23b j:23 v:25b; row \x00\x00\x00\x02 2 NULL; row \x00\x00\x00\x03 3 ; SELECT 2; ready I`,
	},
	"bad binds": {
		messages{
			parseAs("s", `SELECT $1::int`), bindTo("", "s"), syncMessage, bindTo("", "s", "x"), syncMessage, bindTo("", "nope"), syncMessage,
			&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{nil}, ResultFormatCodes: []int16{0, 0}}, syncMessage,
			&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{{1}}, ParameterFormatCodes: []int16{2}}, syncMessage,
		},
		"ParseComplete; ERROR 08P01; ready I; ERROR 22P02; ready I; ERROR 26000; ready I; ERROR 08P01; ready I; ERROR 22023; ready I",
	},
	"bad parses": {
		messages{parseAs("", `SELECT 1; SELECT 2`), syncMessage, parseAs("", ` /* é */ SELECT nope`), syncMessage, parseAs("s", `SELECT 1`), parseAs("s", `SELECT 1`), syncMessage},
		"ERROR 42601; ready I; ERROR 42703 at 17; ready I; ParseComplete; ERROR 42P05; ready I",
	},
	"row limits": {
		messages{
			parseAs("", `SELECT k FROM t ORDER BY k`), bindTo("", ""), &pgproto3.Execute{MaxRows: 2}, &pgproto3.Execute{MaxRows: 2}, executeAll,
			bindTo("", ""), &pgproto3.Execute{MaxRows: 3}, executeAll, syncMessage,
		},
		"ParseComplete; BindComplete; row 1; row 2; PortalSuspended; row 3; SELECT 1; SELECT 0; " +
			"BindComplete; row 1; row 2; row 3; PortalSuspended; SELECT 0; ready I",
	},
	"a portal ends with its transaction": {
		messages{
			parseAs("s", `SELECT k FROM t ORDER BY k`), bindTo("p", "s"), syncMessage, &pgproto3.Execute{Portal: "p"}, syncMessage,
			simple(`BEGIN`), bindTo("p", "s"), &pgproto3.Execute{Portal: "p", MaxRows: 1}, syncMessage, &pgproto3.Execute{Portal: "p", MaxRows: 1}, syncMessage,
			simple(`COMMIT`), describeAs('P', "p"), syncMessage,
		},
		"ParseComplete; BindComplete; ready I; ERROR 34000; ready I; BEGIN; ready T; BindComplete; row 1; PortalSuspended; ready T; " +
			"row 2; PortalSuspended; ready T; COMMIT; ready I; ERROR 34000; ready I",
	},
	"a write runs once": {
		messages{parseAs("", `DELETE FROM t`), bindTo("", ""), executeAll, executeAll, syncMessage, simple(countRows)},
		"ParseComplete; BindComplete; DELETE 3; ERROR 55000; ready I; " + stillThree,
	},
	"close": {
		messages{
			parseAs("s", `SELECT 1`), &pgproto3.Close{ObjectType: 'S', Name: "s"}, &pgproto3.Close{ObjectType: 'P', Name: "nope"}, describeAs('S', "s"), syncMessage,
			parseAs("", `SELECT 1`), simple(""), bindTo("", ""), syncMessage,
		},
		"ParseComplete; CloseComplete; CloseComplete; ERROR 26000; ready I; ParseComplete; EmptyQueryResponse; ready I; ERROR 26000; ready I",
	},
	"an error skips to Sync and undoes the batch": {
		messages{
			parseAs("", `INSERT INTO t VALUES ($1)`), bindTo("", "", "4"), executeAll, bindTo("", "", "1"), executeAll,
			bindTo("", "", "5"), executeAll, simple(`DELETE FROM t`), syncMessage, simple(countRows),
		},
		"ParseComplete; BindComplete; INSERT 0 1; BindComplete; ERROR 23505; ready I; " + stillThree,
	},
	"an error of the protocol undoes the batch": {
		messages{parseAs("", `DELETE FROM t`), bindTo("", ""), executeAll, flushMessage, describeAs('?', ""), syncMessage, simple(countRows)},
		"ParseComplete; BindComplete; DELETE 3; ERROR 08P01; ready I; " + stillThree,
	},
	"answers come without Sync": {
		messages{parseAs("", countRows), bindTo("", ""), executeAll, flushMessage},
		"ParseComplete; BindComplete; row 3; SELECT 1",
	},
	"errors come without Sync": {messages{parseAs("", `SELEKT`), flushMessage}, "ERROR 42601 at 1"},
	"a cursor is a portal": {
		messages{simple(`BEGIN; DECLARE c CURSOR FOR SELECT k FROM t ORDER BY k`), describeAs('P', "c"), &pgproto3.Execute{Portal: "c", MaxRows: 1}, syncMessage, simple(`FETCH 1 FROM c`)},
		"BEGIN; DECLARE CURSOR; ready T; columns k:23; row 1; PortalSuspended; ready T; columns k:23; row 2; FETCH 1; ready T",
	},
	"a binary cursor": {
		messages{simple(`BEGIN; DECLARE c BINARY CURSOR FOR SELECT k FROM t ORDER BY k; FETCH 1 FROM c`)},
		`BEGIN; DECLARE CURSOR; columns k:23b; row \x00\x00\x00\x01; FETCH 1; ready T`,
	},
	"stray messages of COPY": {
		messages{&pgproto3.CopyData{Data: []byte("x")}, &pgproto3.CopyDone{}, &pgproto3.CopyFail{}, simple(countRows)},
		stillThree,
	},
	"malformed messages": {
		messages{forged{kind: "B", body: "x"}, syncMessage, forged{kind: "Q", body: "no end"}, forged{kind: "?"}},
		"ERROR 08P01; ready I; ERROR 08P01; ready I; FATAL 08P01; closed",
	},
	"terminate": {messages{&pgproto3.Terminate{}}, "closed"},
}

func TestExchanges(t *testing.T) {
	for name, e := range exchanges {
		t.Run(name, func(t *testing.T) {
			newFixture(t, Config{}).dial().logIn().run(exchangeSchema).send(e.send...).expect(e.want)
		})
	}
}

func TestCommitAfterFailure(t *testing.T) {
	newFixture(t, Config{}).dial().logIn().run(`BEGIN`).send(simple(`SELEKT`), simple(`COMMIT`)).
		expect("ERROR 42601 at 1; ready E; NoticeResponse; ROLLBACK; ready I")
}

func TestSubscription(t *testing.T) {
	f := newFixture(t, Config{})
	writer := f.dial().logIn().run(`CREATE TABLE t (k INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a')`)
	const follow = `SELECT v FROM t EMIT CHANGES`

	plain := f.dial().logIn().query(follow + ` LIMIT 3`)
	plain.expect("columns op:25 v:25; row + a")
	fetch := messages{&pgproto3.Execute{Portal: "p", MaxRows: 100}, syncMessage}
	limited := f.dial().logIn().run(`BEGIN`).send(parseAs("", follow), bindTo("p", "")).send(fetch...)
	limited.expect("ParseComplete; BindComplete; row + a; PortalSuspended; ready T")

	limited.send(fetch...)
	writer.run(`UPDATE t SET v = 'b'`)
	plain.expect("row - a; row + b; SELECT 3; ready I")
	limited.expect("row - a; row + b; PortalSuspended; ready T")
}

// In a transaction the writers would conflict.
func TestLoneStatementsAutocommit(t *testing.T) {
	f := newFixture(t, Config{})
	reader := f.dial().logIn().run(`CREATE TABLE t (k INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0)`)
	update := messages{bindTo("", "s"), executeAll, flushMessage, &pgproto3.Close{ObjectType: 'P'}, syncMessage}
	var writers []*peer
	for range 4 {
		w := f.dial().logIn().send(parseAs("s", `UPDATE t SET n = n + 1`), syncMessage)
		w.expect("ParseComplete; ready I")
		writers = append(writers, w)
	}
	for range 50 {
		for _, w := range writers {
			w.send(update...)
		}
		for _, w := range writers {
			w.expect("BindComplete; UPDATE 1; CloseComplete; ready I")
		}
	}
	reader.query(`SELECT n FROM t`).expect("columns n:23; row 200")
}

// Nothing holds the answers for a connection in memory, so only reading ahead frees this client.
func TestPipelineSentBeforeReading(t *testing.T) {
	const n = 3000
	pipeline := messages{parseAs("", `SELECT $1::text`)}
	for range n {
		pipeline = append(pipeline, bindTo("", "", "x"), executeAll, syncMessage)
	}
	p := newFixture(t, Config{}).dialLocal().logIn().send(pipeline...)
	p.expect("ParseComplete")
	for range n {
		p.expect("BindComplete; row x; SELECT 1; ready I")
	}
}
