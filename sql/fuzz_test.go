package sql

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzStatements takes any text as a script, as the name of a type, and as something to quote.
func FuzzStatements(f *testing.F) {
	for _, path := range glob(f, "testdata/*.txt") {
		for _, c := range readScript(f, path) {
			for line := range strings.Lines(c.input) {
				if c.command == "expr" {
					line = "SELECT " + line
				}
				f.Add(line)
			}
		}
	}
	for _, script := range logicScripts(f) {
		f.Add(script)
	}
	for _, text := range []string{"a", "select", `it's "so"`, `back\`, "a\nb", "É", "null"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkScript(t, text)
		checkTypeName(t, text)
		checkQuoting(t, text)
	})
}

// logicScripts returns the SQL of the engine's tests.
func logicScripts(t testing.TB) (scripts []string) {
	for _, path := range glob(t, "../testdata/*/*.slt") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for record := range strings.SplitSeq(string(text), "\n\n") {
			for strings.HasPrefix(record, "#") {
				_, record, _ = strings.Cut(record, "\n")
			}
			_, record, _ = strings.Cut(record, "\n")
			script, _, _ := strings.Cut(record, "\n----")
			scripts = append(scripts, script)
		}
	}
	return scripts
}

// checkScript wants either trees whose nodes all have a place in the script, or an error
// that blames the script and not the parser.
func checkScript(t *testing.T, script string) {
	all, err := parseAll(script)
	if err != nil && (err.Code == InternalError || err.Excerpt(script) == "" || !utf8.ValidString(err.Message+err.Detail+err.Hint)) {
		t.Fatalf("%s at %d: %q", err.Code, err.Pos, err)
	}
	for _, parsed := range all {
		checkPositions(t, reflect.ValueOf(parsed.Statement), len(script))
		again, err := parseAll(" " + parsed.Text)
		if err != nil || len(again) != 1 {
			t.Fatalf("the text %q does not parse by itself: %v", parsed.Text, err)
		}
		if got, want := printScript(printer{}, " "+parsed.Text+"\n;"), printScript(printer{}, " "+parsed.Text); got != want {
			t.Fatalf("%q is %s, but before a semicolon %s", parsed.Text, want, got)
		}
	}
	if masked := MaskSecrets(script); err == nil && MaskSecrets(masked) != masked {
		t.Fatalf("%q is masked as %q, and that as %q", script, masked, MaskSecrets(masked))
	}
}

func checkPositions(t *testing.T, v reflect.Value, length int) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() || !v.CanInterface() {
			return
		}
		if node, ok := v.Interface().(Node); ok && (node.Position() < 1 || int(node.Position()) > length) {
			t.Fatalf("%T is at %d", node, node.Position())
		}
		checkPositions(t, v.Elem(), length)
	case reflect.Slice:
		for _, element := range v.Seq2() {
			checkPositions(t, element, length)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			checkPositions(t, field, length)
		}
	}
}

func checkTypeName(t *testing.T, name string) {
	typ, err := ParseType(name)
	if err != nil {
		if AsError(err, InternalError).Code == InternalError {
			t.Fatal(err)
		}
		return
	}
	if again, err := ParseType(typ.String()); err != nil || again.String() != typ.String() {
		t.Fatalf("%q prints as %s, and that as %s, %v", name, typ, again, err)
	}
}

func checkQuoting(t *testing.T, text string) {
	if text == "" || firstInvalidByte(text) >= 0 {
		return
	}
	all, err := parseAll("SELECT " + QuoteIdent(text) + ", " + QuoteLiteral(text))
	if err != nil {
		t.Fatal(err)
	}
	items := all[0].Statement.(*Query).Body.(*Select).Items
	name, value := items[0].Expr.(*ColumnRef).Parts[0], items[1].Expr.(*Literal).Text
	if name != text || value != text {
		t.Errorf("%q came back as the name %q and the string %q", text, name, value)
	}
}
