package shell

import (
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/sql"
)

// FuzzSplit takes any script. One that the parser accepts must be cut into the same statements.
func FuzzSplit(f *testing.F) {
	f.Add("SELECT ';', \";\", $a$;$$;$a$ /* ; /* ; */ ; */; -- ;\nSELECT E'\\';', a$b$, $1;;FLUSH")
	f.Add("SELECT 'a'\n';', e'\\\\'\n'\\';', U&';', x'1f', 1e5, ARRAY[(1)];\n\\d t\nquit")
	f.Add("SELECT E'a'\n'\\';'; FLUSH") // the second part of a string has the escapes of the first
	f.Add("CREATE FUNCTION f(a INT) RETURNS INT RETURN a; SELECT 1")
	f.Fuzz(func(t *testing.T, script string) {
		if line, _, _ := strings.Cut(script, "\n"); CheckScript(script) != nil || CheckScript(line) != nil {
			return
		}
		items := split(t, script)
		want, ok := statementsOf(script)
		if !ok || strings.ContainsRune(script, '\uFEFF') || slices.ContainsFunc(items, func(i item) bool { return i.text == `\q` || i.text == `\?` }) {
			return
		}
		var got []string
		for _, i := range items {
			texts, ok := statementsOf(i.text)
			if got = append(got, texts...); !ok || len(texts) > 1 {
				t.Fatalf("%q is not one of the statements %q", i.text, want)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func statementsOf(script string) (texts []string, ok bool) {
	for parsed, err := range sql.Statements(script) {
		if err != nil {
			return nil, false
		}
		texts = append(texts, parsed.Text)
	}
	return texts, true
}
