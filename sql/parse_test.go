package sql

import (
	"slices"
	"strings"
	"testing"
)

func parseAll(script string) ([]Parsed, *Error) {
	var all []Parsed
	for parsed, err := range Statements(script) {
		if err != nil {
			return all, AsError(err, InternalError)
		}
		all = append(all, parsed)
	}
	return all, nil
}

func TestTextAndParams(t *testing.T) {
	all, err := parseAll(byteOrderMark + "SELECT $2, /* $9 */ $1 ; -- note\n UPDATE t SET a = $1 WHERE $3;FLUSH -- end")
	if err != nil {
		t.Fatal(err)
	}
	if pos := all[0].Statement.Position(); pos != 4 {
		t.Errorf("the first statement is at %d, want 4", pos)
	}
	want := []Parsed{
		{Text: "SELECT $2, /* $9 */ $1", Params: 2},
		{Text: "UPDATE t SET a = $1 WHERE $3", Params: 3},
		{Text: "FLUSH"},
	}
	for i := range all {
		all[i].Statement = nil
	}
	if !slices.Equal(all, want) {
		t.Errorf("got %v, want %v", all, want)
	}
}

func TestInvalidEncoding(t *testing.T) {
	for _, bad := range []string{"SELECT '\xff'", "SELECT a\xc3", "SELECT 1 -- \xff", "SELECT '\x00'", "SELECT \x00", "SELECT '\xff"} {
		script := "SELECT '\uFFFD'; " + bad
		all, err := parseAll(script)
		if len(all) != 1 || err == nil || err.Code != CharacterNotInRepertoire {
			t.Errorf("%q: got %d statements and the error %v", bad, len(all), err)
		} else if c := script[err.Pos-1]; c != 0 && c < 0x80 {
			t.Errorf("%q: the error points at %q", bad, c)
		}
	}
}

func TestNestingLimit(t *testing.T) {
	for name, shape := range map[string]struct{ head, before, middle, after string }{
		"parentheses": {"SELECT ", "(", "1", ")"},
		"calls":       {"SELECT ", "f(", "1", ")"},
		"arrays":      {"SELECT ARRAY", "[", "1", "]"},
		"subqueries":  {"SELECT ", "(SELECT ", "1", ")"},
		"cases":       {"SELECT ", "CASE WHEN p THEN ", "1", " END"},
		"prefixes":    {"SELECT ", "NOT ", "p", ""},
		"sums":        {"SELECT ", "", "1", " + 1"},
		"casts":       {"SELECT ", "", "1", "::int"},
		"bounds":      {"SELECT ", "a BETWEEN ", "1", " AND 2"},
		"unions":      {"", "", "SELECT 1", " UNION SELECT 1"},
		"joins":       {"SELECT 1 FROM ", "", "t", " JOIN t ON p"},
		"inner joins": {"SELECT 1 FROM ", "t JOIN ", "t", " ON p"},
		"commas":      {"SELECT 1 FROM ", "", "t", ", t"},
	} {
		t.Run(name, func(t *testing.T) {
			parse := func(n int) *Error {
				_, err := parseAll(shape.head + strings.Repeat(shape.before, n) + shape.middle + strings.Repeat(shape.after, n))
				return err
			}
			if err := parse(maxDepth / 3); err != nil {
				t.Errorf("within the limit: %v", err)
			}
			if err := parse(maxDepth * 10); err == nil || err.Code != StatementTooComplex {
				t.Errorf("past the limit: got the error %v", err)
			}
		})
	}
}

func TestLongLists(t *testing.T) {
	if _, err := parseAll("SELECT a IN (1" + strings.Repeat(", 1", 20_000) + ")" + strings.Repeat(" OR a = 1", 20_000)); err != nil {
		t.Errorf("flat lists count as nesting: %v", err)
	}
	if _, err := parseAll("SELECT p" + strings.Repeat(" OR p", maxLeaves/2)); err == nil || err.Code != StatementTooComplex {
		t.Errorf("past maxLeaves: got the error %v", err)
	}
}

func bulkInsert(rows int) string {
	const row = "(12345, -1.5, 'some text', NULL, true, TIMESTAMP '2025-01-01')"
	return "INSERT INTO t VALUES " + row + strings.Repeat(", "+row, rows-1)
}

func TestBulkInsertBypassesTiDB(t *testing.T) {
	const rows = maxLeaves / 5 // with more cells than a skeleton could hold
	all, err := parseAll(bulkInsert(rows))
	if err != nil {
		t.Fatal(err)
	}
	if got := len(all[0].Statement.(*Insert).Source.Body.(*Values).Rows); got != rows {
		t.Errorf("got %d rows, want %d", got, rows)
	}
}

func TestQuoteIdent(t *testing.T) {
	for name, want := range map[string]string{
		"a_1": "a_1", "key": "key", "order": `"order"`, "1a": `"1a"`, "Ab": `"Ab"`, `a"b`: `"a""b"`, "": `""`,
	} {
		if got := QuoteIdent(name); got != want {
			t.Errorf("QuoteIdent(%q) = %s, want %s", name, got, want)
		}
	}
}

func BenchmarkStatements(b *testing.B) {
	for _, bench := range []struct{ name, script string }{
		{"query", "SELECT page, count(*) FROM TUMBLE(clicks, at, INTERVAL '1 minute') WHERE ms > $1 GROUP BY window_end, page"},
		{"insert", bulkInsert(1000)},
	} {
		b.Run(bench.name, func(b *testing.B) {
			b.SetBytes(int64(len(bench.script)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := parseAll(bench.script); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
