//go:build integration && linux

package streamsql

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// copyPair is this engine and PostgreSQL, with the same tables.
type copyPair struct {
	t          *testing.T
	ours, real *pgconn.PgConn
}

func newCopyPair(t *testing.T, server *postgres, schema string) copyPair {
	p := copyPair{t, dialWire(t, false).PgConn, server.connect(t).conn}
	p.exec(schema)
	return p
}

func (p copyPair) exec(statements string) {
	p.t.Helper()
	for _, conn := range []*pgconn.PgConn{p.ours, p.real} {
		if err := conn.Exec(p.t.Context(), statements).Close(); err != nil {
			p.t.Fatal(err)
		}
	}
}

// copyOutcome is what a client sees of a COPY.
type copyOutcome struct{ tag, data, code, message, context string }

func (p copyPair) run(conn *pgconn.PgConn, statement, input string) (o copyOutcome) {
	var out strings.Builder
	var tag pgconn.CommandTag
	var err error
	if strings.Contains(statement, "STDIN") {
		tag, err = conn.CopyFrom(p.t.Context(), strings.NewReader(input), statement)
	} else {
		tag, err = conn.CopyTo(p.t.Context(), &out, statement)
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return copyOutcome{code: e.Code, message: e.Message, context: e.Where}
	} else if err != nil {
		p.t.Fatal(statement, err)
	}
	return copyOutcome{tag: tag.String(), data: out.String()}
}

// compare runs a COPY on both, and compares as much of the outcomes as a function leaves.
func (p copyPair) compare(statement, input string, essence func(copyOutcome) copyOutcome) copyOutcome {
	p.t.Helper()
	got, want := p.run(p.ours, statement, input), p.run(p.real, statement, input)
	if essence(got) != essence(want) {
		p.t.Errorf("%s with %q:\n got %#v\nwant %#v", statement, input, got, want)
	}
	return want
}

func wholeOutcome(o copyOutcome) copyOutcome { return o }

func withoutWords(o copyOutcome) copyOutcome {
	o.message, o.context = "", ""
	return o
}

func inAnyOrder(o copyOutcome) copyOutcome {
	o.data = strings.Join(slices.Sorted(strings.Lines(o.data)), "")
	return o
}

func TestIntegrationCopy(t *testing.T) {
	server := startPostgres(t)
	t.Run("input", func(t *testing.T) { compareCopyInput(t, server) })
	t.Run("options", func(t *testing.T) { compareCopyOptions(t, server) })
	t.Run("types", func(t *testing.T) { compareCopyTypes(t, server) })
	t.Run("random", func(t *testing.T) { compareRandomCopies(t, server) })
}

func compareCopyInput(t *testing.T, server *postgres) {
	p := newCopyPair(t, server, `CREATE TABLE t (n INT PRIMARY KEY, s TEXT, v VARCHAR(3) NOT NULL DEFAULT 'v', twice INT GENERATED ALWAYS AS (n * 2) STORED)`)
	const text, csv, binary = "(n, s) FROM STDIN", "(n, s) FROM STDIN csv", "(n, s) FROM STDIN binary"
	const header, row = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00", "\x00\x02\x00\x00\x00\x04\x00\x00\x00\x01\x00\x00\x00\x01a"
	for _, c := range [][2]string{
		{text, ""}, {text, "1\ta"}, {text, "1\ta\r\n2\t\r\n"}, {text, "1\ta\r2\t\\N\r"}, {text, "1\ta\n\\.\n2\tb\n"},
		{text, "1\t" + `\b\f\n\r\t\v\\N\101\x41\xg\8\7a\303\251\q` + "\n"}, {text, "1\ta\\\nb\\\tc\n2\tb\\"},
		{text, "1\ta\n2\tb\r\n"}, {text, "1\ta\r\n2\tb\n"}, {text, "1\ta\n2\ta\\.b\n"}, {text, "1\t\xff\n"}, {text, "1\ta\x00\n"},
		{text, "1\ta\n\n"}, {text, "1\n"}, {text, "1\ta\tb\n"}, {text, "1\ta\nx\tb\n"}, {text, "1\ta\n\\N\tb\nx\tc\n"},
		{text, "1\ta\n2\tb\n1\tc\n"}, {text, strings.Repeat("9", 150) + "x\ta\n"}, {text, "1\ta\n2\tb\tc" + strings.Repeat("é", 80) + "\n"},
		{"FROM STDIN", "1\ta\tabc\n2\tb\tabcd\n"}, {"FROM STDIN USING DELIMITERS '|'", "1|a|abc  \n"}, {"(v, n) FROM STDIN", "x\t1\n"},
		{text + " WITH DELIMITER AS '|' NULL AS 'nil'", "1|nil\n2|\\nil\n3|a\\|b\n"}, {text + " (HEADER)", "any\n1\ta\n"},
		{text + " WHERE n % 2 = 1 AND v = 'v'", "1\ta\n2\tb\n\\N\tc\n3\td\n"}, {text + " WHERE 1 / n = 1", "1\ta\n0\tb\n"},
		{text + " WHERE n <> 2", "1\ta\n2\tb\n1\tc\n"}, {text + " (ENCODING 'WIN1252', FREEZE off)", "1\t\x80\xe9\n"},
		{csv, "1,\n2,\"\"\n3, a \n\"4\",a\"b,c\"d\n5,\"a\"\"\r\n\"\n6,\\.\n"}, {csv, "1,a\r\n2,\"b\r\nc\"\r\n3,d"}, {csv, "1,a\n\\.\n2,b\n"},
		{csv, "1,a\n2,\"b\nc\"\nx,d\n"}, {csv, "1,a\n2,\"b"}, {csv, "1,a\n2,b\rc\n"}, {csv, "1,a\r\n2,b\n"}, {csv, "\"\",a\n"},
		{csv + " QUOTE '''' ESCAPE '\\'", `1,'a\'b\\c\d'''` + "\n"}, {csv + " FORCE NOT NULL s", "1,\n"}, {csv + " FORCE NULL s", "1,\"\"\n"},
		{text + " (FORMAT csv, NULL 'x', FORCE_NULL (s), FORCE_NOT_NULL (s))", "1,x\n2,\"x\"\n3,\n"}, {csv + " header", ""},
		{text + " (FORMAT csv, HEADER match)", "n,\"s\"\n1,a\n"}, {text + " (FORMAT csv, HEADER match)", "s,n\n"}, {text + " (HEADER match)", "n\n"},
		{binary, header + row + "\xff\xff"}, {binary, header + row}, {binary, header}, {binary, ""}, {binary, "1\ta\n2\tb\n3\tc\n"},
		{binary, header + row + row}, {binary, header + row[:len(row)-1]}, {binary, header + "\x00\x01"}, {binary, header + "\xff\xffx"},
		{binary, header[:15] + "\x00\x00\x00\x02ab" + row}, {binary, header + "\x00\x02\xff\xff\xff\xfe"}, {binary, header + row[:len(row)-1] + "\xff"},
	} {
		p.compare("COPY t "+c[0], c[1], wholeOutcome)
		p.compare("COPY (SELECT * FROM t ORDER BY n) TO STDOUT", "", wholeOutcome)
		p.compare("COPY t TO STDOUT", "", inAnyOrder)
		p.exec("TRUNCATE t")
	}
}

func compareCopyOptions(t *testing.T, server *postgres) {
	p := newCopyPair(t, server, `CREATE TABLE t (n INT, "a,b" TEXT);
		INSERT INTO t VALUES (1, E'\\.'), (2, ''), (3, NULL), (4, E'é|"\'\\\b\f\n\r\t\x0b\x01'), (5, 'x'), (6, ' a,b ')`)
	for _, options := range []string{
		"", "csv", "WITH csv header", "binary", "(FORMAT 'csv', HEADER true, FORCE_QUOTE *)", "csv FORCE QUOTE n", "(HEADER 1)",
		"csv NULL 'x' DELIMITER '|' QUOTE AS '''' ESCAPE AS '\\'", "(ENCODING 'iso-8859-1', NULL '')", "ENCODING 'utf-8'",
		"(ENCODING 'WIN1251')", "(FORMAT xml)", "(FORMAT)", "(HEADERS)", "csv binary", "(NULL 'a', NULL 'b')", "(HEADER maybe)", "(HEADER match)",
		"binary header", "binary DELIMITER ','", "QUOTE '\"'", "(DELIMITER '\\t')", "(DELIMITER 'a')", "(DELIMITER E'\\n')", "csv DELIMITER '\"'",
		"csv NULL ','", "csv NULL '\"'", "NULL E'\\r'", "csv FORCE NULL n", "(FORMAT csv, FORCE_QUOTE n)", "(FORCE_QUOTE (n))", "WHERE true", "()",
	} {
		p.compare("COPY (SELECT * FROM t ORDER BY n) TO STDOUT "+options, "", withoutWords)
	}
	for _, statement := range []string{
		`COPY (SELECT "a,b" FROM t ORDER BY n) TO STDOUT csv`, "COPY (SELECT 1 WHERE false) TO STDOUT binary", "COPY (VALUES (1)) TO STDIN x",
		"COPY t (n) FROM STDIN csv FORCE QUOTE n", `COPY t (n) FROM STDIN csv FORCE NULL "a,b"`, "COPY t (n, n) FROM STDIN", "COPY t (n, n) TO STDOUT",
		"COPY t (m) FROM STDIN", "COPY t (m) TO STDOUT", "COPY u TO STDOUT", "COPY u FROM STDIN", "COPY (SELECT 1) FROM STDIN",
		"COPY t FROM STDIN WHERE n", "COPY t FROM STDIN WHERE n IN (SELECT 1)", "COPY t FROM STDIN WHERE count(*) > 0", "COPY (SELECT 1 / 0) TO STDOUT",
		"COPY (DELETE FROM t) TO STDOUT", "COPY (DELETE FROM t WHERE n = 5 RETURNING *) TO STDOUT csv header", "COPY (SELECT count(*) FROM t) TO STDOUT",
	} {
		p.compare(statement, "", withoutWords)
	}
}

func compareCopyTypes(t *testing.T, server *postgres) {
	for name, values := range map[string][]string{
		"boolean":          {"t", "f"},
		"smallint":         {"-32768"},
		"int":              {"2147483647"},
		"bigint":           {"-9223372036854775808"},
		"real":             {"1.1", "-Infinity", "-0"},
		"double precision": {"1e-300", "Infinity"},
		"numeric(38,5)":    {"0", "-0.00001", "10000", "123456789012345678901234567890123.45678", "0.5"},
		"text":             {"", "é日"},
		"bytea":            {`\\x00ff`, `\\x`},
		"uuid":             {"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		"date":             {"1999-12-31", "0044-03-15 BC"},
		"time(2)":          {"24:00", "01:02:03.456"},
		"timestamp":        {"1969-07-20 20:17:40.5", "2025-01-31T09:15:00+02"},
		"timestamptz":      {"2025-07-01 12:00:00", "2025-01-31T09:15:00.123456Z"},
		"interval":         {"1 year -2 days 00:00:03.5"},
		"json":             {`{"b": 1,  "a": "\\t"}`},
		"jsonb":            {`{"b": 1.50, "a": [null]}`},
		"int[]":            {"{}", "{1,NULL}"},
		"varchar(3)[]":     {`{"a b","",NULL,"\\""}`},
		"numeric(5,1)[][]": {"{{1,2},{NULL,4.55}}"},
	} {
		p := newCopyPair(t, server, fmt.Sprintf("SET TIME ZONE 'Europe/Berlin'; CREATE TABLE t (n INT, x %s)", name))
		input := "0\t\\N\n"
		for i, value := range values {
			input += fmt.Sprintf("%d\t%s\n", i+1, value)
		}
		p.compare("COPY t FROM STDIN", input, wholeOutcome)
		for _, format := range []string{"text", "csv", "binary", "text"} {
			written := p.compare("COPY (SELECT * FROM t ORDER BY n) TO STDOUT (FORMAT "+format+")", "", wholeOutcome)
			p.exec("TRUNCATE t")
			if o := p.compare("COPY t FROM STDIN (FORMAT "+format+")", written.data, wholeOutcome); o.tag != fmt.Sprint("COPY ", len(values)+1) {
				t.Errorf("%s: %+v", name, o)
			}
		}
	}
}

// compareRandomCopies loads lines that are made of what the formats give a meaning.
func compareRandomCopies(t *testing.T, server *postgres) {
	p, r := newCopyPair(t, server, "CREATE TABLE t (a TEXT, b TEXT)"), rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "N", "x", "4", "é", " ", `"`, `""`, `"`, `\`, `\`, ",", "\n", "\r"}
	field := func() (text string) {
		for range r.IntN(4) {
			text += oneOf(r, pieces)
		}
		return oneOf(r, []string{text, `"` + text + `"`})
	}
	refusal := func(o copyOutcome) copyOutcome { return copyOutcome{tag: o.tag} }
	for range 1000 {
		input, lineBreak := "", oneOf(r, []string{"\n", "\r\n"})
		for range 1 + r.IntN(2) {
			input += field() + "," + field() + lineBreak
		}
		options := oneOf(r, []string{"DELIMITER ','", "csv", `csv ESCAPE '\'`, "csv NULL 'N' FORCE NULL a FORCE NOT NULL b"})
		if p.compare("COPY t FROM STDIN "+options, input, refusal).tag != "" {
			p.compare("COPY (SELECT * FROM t ORDER BY a, b) TO STDOUT "+strings.Split(options, " FORCE")[0], "", wholeOutcome)
			p.exec("TRUNCATE t")
		}
	}
}
