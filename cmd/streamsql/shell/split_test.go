package shell

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func split(t *testing.T, script string) (items []item) {
	t.Helper()
	from := &source{lineReader: &plainReader{in: iotest.OneByteReader(strings.NewReader(script))}}
	for {
		if i, ok := from.next(); ok {
			items = append(items, i)
		} else if err := from.read(t.Context(), ""); errors.Is(err, io.EOF) {
			if i, ok := from.take(); ok {
				items = append(items, i)
			}
			return items
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

func TestSemicolonsThatEndNothing(t *testing.T) {
	for _, statement := range []string{
		`a ';' b;`, `a ''';' b;`, `a ";"";" b;`, "a ';\n;' b;", `a '\';`, `a E'\';' b;`, `a e'''\';';`, `name'\';`,
		"a -- ;\n b;", "a /* ; /* ; */\n ; */ b;", `a /*/ ; */ b;`, `a $$;$$;`, "a $x$ $$;\n $y$; $x$;", `a$$ b;`,
		`a $1 $2;`, `a 1$$;$$;`, `a (;[;];);`, `a ));`, "a '\n\\q\n';", "a\nexit\n;",
	} {
		if got := split(t, statement+" next"); len(got) != 2 || got[0].text != statement || got[1].text != "next" {
			t.Errorf("%q gave %+v", statement, got)
		}
	}
}

func TestItemsKnowTheirLines(t *testing.T) {
	got := split(t, "\uFEFF-- intro\r\n;;/* a\r\nb */ one; two\r\n\\x on\r\nmore; \\d t;\r\n\r\n QUIT;\r\nlast -- end")
	want := []item{{"one;", 2}, {`\x on`, 3}, {"two\r\n\nmore;", 2}, {`\d t;`, 4}, {`\q`, 6}, {"last -- end", 7}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestOpenCommentIsNotPassedOver(t *testing.T) {
	if got := split(t, "one;\n/* two;\nthree;\n"); !slices.Equal(got, []item{{"one;", 0}, {"/*", 1}}) {
		t.Errorf("got %+v", got)
	}
}

func TestPromptMarks(t *testing.T) {
	for line, want := range map[string]string{
		"": "=", "-- a": "=", "a;": "=", "a": "-", "a (": "(", "a ('": "'", `a "`: `"`, "a $x$": "$", "/*": "*",
	} {
		var s splitter
		s.feed(line + "\n")
		for more := true; more; {
			_, more = s.next()
		}
		if got := s.mark(); got != want {
			t.Errorf("%q gave %s", line, got)
		}
	}
}

func TestReadThatIsGivenUpLosesNothing(t *testing.T) {
	in, writer := io.Pipe()
	r := &plainReader{in: in}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(writer, "a")
		cancel()
	}()
	if _, err := r.readLine(ctx, prompt{}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	go func() { _, _ = io.WriteString(writer, "b\n") }()
	if line, err := r.readLine(t.Context(), prompt{}); line != "ab\n" {
		t.Errorf("got %q, %v", line, err)
	}
}
