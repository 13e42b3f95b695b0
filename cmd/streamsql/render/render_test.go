package render

import (
	"strings"
	"testing"

	"github.com/streamsql/streamsql/sql"
)

var people = []Column{{Name: "n", Number: true}, {Name: "note"}}

func printed(t *testing.T, l Layout, rows ...[][]byte) string {
	t.Helper()
	var out strings.Builder
	p := NewPrinter(&out, l)
	for _, row := range rows {
		if err := p.Row(row); err != nil {
			t.Fatal(err)
		}
	}
	if err := p.End(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTables(t *testing.T) {
	rows := [][][]byte{{[]byte("1"), []byte("漢字\nb\x1b\u202e")}, {[]byte("200"), nil}}
	const table = `  n  |    note
-----+-------------
   1 | 漢字       +
     | b\x1b\u202e
 200 | (none)
(2 rows)

`
	const records = `-[ RECORD 1 ]-----
n    | 1
note | 漢字       +
     | b\x1b\u202e
-[ RECORD 2 ]-----
n    | 200
note | (none)

`
	l := Layout{Columns: people, Multiline: true, Null: "(none)"}
	expect(t, printed(t, l, rows...), table)
	l.ExpandBeyond = 19
	expect(t, printed(t, l, rows...), table)
	l.ExpandBeyond = 18
	expect(t, printed(t, l, rows...), records)
	l.ExpandBeyond, l.Expanded = 0, true
	expect(t, printed(t, l, rows...), records)
	expect(t, printed(t, l), "(0 rows)\n\n")
}

func TestLongTableIsPrintedBeforeItEnds(t *testing.T) {
	var out strings.Builder
	p := NewPrinter(&out, Layout{Columns: people})
	for range 3 * measuredRows {
		if err := p.Row([][]byte{[]byte("1"), []byte("some text")}); err != nil {
			t.Fatal(err)
		}
	}
	if lines := strings.Count(out.String(), "\n"); lines < 2*measuredRows {
		t.Errorf("only %d lines were printed", lines)
	}
}

func TestHugeValueIsWholeAndPadsNoOtherRow(t *testing.T) {
	huge := strings.Repeat("x", 100*widestColumn)
	got := printed(t, Layout{Columns: []Column{{Name: "a"}, {Name: "b"}}}, [][]byte{[]byte(huge), nil}, [][]byte{nil, nil})
	if !strings.Contains(got, huge) || len(got) > len(huge)+4*widestColumn {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestGridWithinAWidth(t *testing.T) {
	g, row := NewGrid(people), []string{"12345", "漢字漢字漢字漢字"}
	g.Measure(row)
	narrow := g.Within(18)
	expect(t, string(narrow.AppendRow(narrow.AppendHeader(nil), row)), "   n   |   note\n-------+----------\n 12345 | 漢字漢…\n")
}

func TestErrorCountsLinesFromTheStartOfItsFile(t *testing.T) {
	err := sql.Errorf(sql.SyntaxError, "bad\x1b").At(10).WithDetail("One.\nTwo.")
	expect(t, Error(err, Place{Text: "SELECT\n1 2", File: "a.sql", LinesBefore: 8}), `a.sql:10: ERROR:  bad\x1b (SQLSTATE 42601)
LINE 10: 1 2
           ^
DETAIL:  One.
DETAIL:  Two.`)
}

func TestErrorPointsOutTypography(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT\u00a01": "There is an invisible U+00A0 here. Remove it, or write a plain space.",
		"‘a’":           `‘ is not a quote in SQL. Write ' around a string, or " around a name.`,
		"é, '‘a’'":      "",
	} {
		_, hint, _ := strings.Cut(Error(sql.Errorf(sql.SyntaxError, "bad").At(1), Place{Text: text}), "HINT:  ")
		expect(t, hint, want)
	}
}
