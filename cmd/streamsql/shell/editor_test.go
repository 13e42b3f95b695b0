package shell

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

func TestCompletion(t *testing.T) {
	known := &names{functions: []string{"count", "coalesce", "pg_sleep"}, columns: map[string][]string{
		"pages": {"page", "owner"}, "public.pages": {"page", "owner"}, "clicks": {"page", "country"}, `"Big Name"`: {`"Size"`},
		"streamsql.views": {"name", "status"}, "pg_class": {"oid"}, "pg_catalog.pg_class": {"oid"},
	}}
	for line, want := range map[string]string{
		"sel|":                                 "select ",
		"select 1; SEL|":                       "SELECT ",
		"create s|":                            "schema,secret,sink,stream",
		"select * fr|":                         "from ",
		"select * from |":                      `"Big Name",clicks,pages`,
		"select * from p|":                     "pages",
		"select * from PA|":                    "pages",
		"select * from pg_cl|":                 "pg_class",
		"select * from str|":                   "streamsql.",
		"select * from streamsql.v|":           "streamsql.views",
		`select * from "B|`:                    `"Big Name"`,
		"select * from tum|":                   "tumble(",
		"select * from tumble(c|":              "clicks",
		"select * from pages\nwhere ow|":       "owner",
		"select * from pages em|":              "emit ",
		"select * from pages EMIT |":           "CHANGES ",
		"select cou| from clicks":              "count,country",
		"select COU| from pages":               "COUNT(",
		"select c.| from pages p, clicks as c": "country,page",
		"select sta| from streamsql.views":     "status",
		"select owner, pages.o| from pages":    "owner",
		"select 'sel|":                         "",
		`\ti|`:                                 `\timing `,
		`\d cl|`:                               "clicks",
		`\x a|`:                                "auto",
	} {
		before, after, _ := strings.Cut(line, "|")
		load := func() *names { return known }
		_, got := completeSQL(before, after, load)
		if line[0] == '\\' {
			_, got = completeCommand(before, load)
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%q gave %q, want %q", line, got, want)
		}
	}
}

func TestKeyboardMakesTextOfAPaste(t *testing.T) {
	const sent = "a\t\x1b[A" + pasteStart + "é\tb\x03\x1b\r\nc" + pasteEnd + "\rd\x03"
	k := listen(iotest.OneByteReader(strings.NewReader(sent)))
	lines := []string{""}
	for {
		text, endsLine, err := k.next(t.Context())
		if errors.Is(err, io.EOF) {
			break
		}
		if lines[len(lines)-1] += text; endsLine {
			lines = append(lines, "")
		}
	}
	if want := []string{"a\t\x1b[Aé" + shownTab + "b\r", "c\r", "d\x03", ""}; !slices.Equal(lines, want) {
		t.Errorf("got %q", lines)
	}
}

func TestDiscardTakesTheRestOfAPaste(t *testing.T) {
	in, terminal := io.Pipe()
	defer terminal.Close()
	k := listen(in)
	_, _ = io.WriteString(terminal, pasteStart+"one\r")
	first := <-k.arrived
	k.discard(first.at.Add(time.Nanosecond))
	for !time.Now().After(k.wanted) {
		time.Sleep(time.Millisecond)
	}
	_, _ = io.WriteString(terminal, "two\r"+pasteEnd+"typed")
	if text, _, err := k.next(t.Context()); text != "typed" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestHistoryIsPrivateAndBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	if err := os.WriteFile(path, []byte(strings.Repeat("\"old;\"\n", 2*historyEntries)+"\"torn\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	const statement = "select '\\n',\n\t\"é\";"
	h, err := openHistory(path)
	if err = errors.Join(err, h.add(statement), h.add(statement)); err != nil {
		t.Fatal(err)
	}
	if h, err = openHistory(path); err != nil || !slices.Equal(h.entries[len(h.entries)-2:], []string{"old;", statement}) {
		t.Errorf("got %q, %v", h.entries[len(h.entries)-2:], err)
	}
	info, err := os.Stat(path)
	if err != nil || info.Mode().Perm() != 0o600 || info.Size() > int64(historyEntries*len("\"old;\"\n")+len(strconv.Quote(statement))) {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestSecretsAreNotRemembered(t *testing.T) {
	for text, want := range map[string]bool{
		"select 1;": true, `\d t`: true, "drop secret s;": true, "create stream s (n int) with (format = 'csv');": true,
		"CREATE USER ana\nPASSWORD 'x';":                false,
		"alter user ana password 'unfinished":           false,
		"create secret s as $$x$$;":                     false,
		"crate secret s as 'x';":                        false,
		"create stream s (n int) with (api_key = 'x');": false,
		"postgres://ana:x@host/db;":                     false,
		`\c host=h password=x`:                          false,
	} {
		if got := isMemorable(item{text: text}); got != want {
			t.Errorf("%q gave %v", text, got)
		}
	}
}
