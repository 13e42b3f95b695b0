package format

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

var jsonCases = []struct{ name, file, want string }{
	{"empty", "", ""},
	{"any order", `{"n":1,"s":"a"}` + "\n" + `{"s":"b","n":-2}`, "1|a; -2|b"},
	{"missing and null", "{}\n" + `{"n":null,"s":""}` + "\n", "NULL|NULL; NULL|"},
	{"unknown keys", `{"x":[1,{"n":2}],"n":3,"y":{"s":"no"}}`, "3|NULL"},
	{"spaces", ` { "n" : 1 ,	"s" : "a" } `, "1|a"},
	{"as Windows saves it", byteOrderMark + "{\"n\":1}\r\n\r\n{\"n\":2}\r\n \r\n", "1|NULL; 2|NULL"},
	{"keys in another case", `{"N":1,"S":"a"}`, "1|a"},
	{"the exact key wins", `{"n":1,"N":2,"S":"a","s":"b"}`, "1|b"},
	{"the last duplicate wins", `{"n":1,"n":2,"s":"a","s":null}`, "2|NULL"},
	{"escapes", `{"\u0073":"\"\\\/\t\u00e9\ud83d\ude00\ud83d."}`, "NULL|\"\\/\té😀\uFFFD."},
	{"text takes anything", `{"s":1.50}` + "\n" + `{"s":true}` + "\n" + `{"s":{"a": [1]}}`, `NULL|1.50; NULL|true; NULL|{"a": [1]}`},
	{"a bad field", `{"n":"x","s":"a"}` + "\n" + `{"n":1,"s":"\u0000"}`, "!22P02|a; 1|!22021"},
	{"a character split over rows", "{\"s\":\"\xc3\"}\n{\"s\":\"\xa9\"}\n{\"s\":\"é\"}", "NULL|!22021; NULL|!22021; NULL|é"},
	{"cut short", `{"n":1,"s":"a` + "\n" + `{"n":2}` + "\n" + `{"n":3`, "malformed; 2|NULL; malformed"},
	{"not objects", "[1]\n1\nnull\n\"a\"\n}", "malformed; malformed; malformed; malformed; malformed"},
	{"two on a line", `{"n":1}{"n":2}`, "malformed"},
	{"bad commas", `{"n":1,}` + "\n{,}\n" + `{"n":1 "s":"a"}`, "malformed; malformed; malformed"},
	{"bad numbers", "{\"x\":01}\n{\"x\":1.}\n{\"x\":1e}\n{\"x\":-}\n{\"x\":NaN}", "malformed; malformed; malformed; malformed; malformed"},
	{"bad strings", "{\"x\":\"\t\"}\n" + `{"x":"\q"}` + "\n" + `{"x":"\u12"}`, "malformed; malformed; malformed"},
	{"too deep", `{"x":` + strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth) + "}", "malformed"},
}

func TestJSON(t *testing.T) {
	f := newFormat(t, JSON, nil, field("n", sql.BigInt), field("s", sql.Text))
	for _, c := range jsonCases {
		if got := show(t, f, c.file); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestJSONExplainsMalformedLines(t *testing.T) {
	d, _ := begin(t, newFormat(t, JSON, nil, field("n", sql.Int)), "")
	for line, want := range map[string]string{
		`{"n":1;}`: `at byte 7: expected "," or "}", found ";"`,
		`{n:1}`:    "expected a key in double quotes",
		`{"n":"a`:  "expected a closing quote, found the end of the line",
		`{`:        "each line must hold one whole object",
		`[{}]`:     "Unless the file starts with an array",
	} {
		checkError(t, d.Decode([]byte("{}\n"+line), nil).Faults[0].Err, want)
	}
}

// A key that differs from the last record's only past the compared words is another.
func TestJSONLongKeys(t *testing.T) {
	for size := range 2 * leadHead {
		prefix := strings.Repeat("k", size)
		f := newFormat(t, JSON, nil, field(prefix+"a", sql.Int), field(prefix+"b", sql.Int))
		file := strings.ReplaceAll(`{"_a":1}
{"_a":2}
{"_b":3}`, "_", prefix) + strings.Repeat("\n", 100)
		if got, want := show(t, f, file), "1|NULL; 2|NULL; NULL|3"; got != want {
			t.Errorf("after %d bytes: got %q, want %q", size, got, want)
		}
	}
}

// referenceJSON decodes the TEXT columns n and s of a line with encoding/json.
func referenceJSON(t *testing.T, line []byte) []string {
	decoder := json.NewDecoder(bytes.NewReader(line))
	if first, _ := decoder.Token(); !json.Valid(line) || first != json.Delim('{') {
		return nil
	}
	names, cells, exact := []string{"n", "s"}, []string{null, null}, [2]bool{}
	for decoder.More() {
		token, _ := decoder.Token()
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			t.Fatal(err)
		}
		key, text := token.(string), string(raw)
		column := slices.Index(names, strings.ToLower(key))
		if column < 0 || exact[column] && key != names[column] {
			continue
		}
		if raw[0] == '"' {
			_ = json.Unmarshal(raw, &text)
		}
		switch {
		case string(raw) == "null":
			text = null
		case !utf8.Valid(raw) || strings.Contains(text, "\x00"):
			text = "!22021"
		}
		cells[column], exact[column] = text, key == names[column]
	}
	return cells
}

func FuzzJSON(f *testing.F) {
	for _, c := range jsonCases {
		f.Add([]byte(c.file))
	}
	d, _ := begin(f, newFormat(f, JSON, nil, field("n", sql.Text), field("s", sql.Text)), "")
	f.Fuzz(func(t *testing.T, text []byte) {
		if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxDepth {
			t.Skip("encoding/json allows more depth")
		}
		// Familiar leads, far enough from the end, take the fast path.
		data := slices.Concat([]byte(`{"n":1,"s":"a"}`+"\n"), text, bytes.Repeat([]byte("\n"), 64), text)
		var want [][]string
		for line := range bytes.Lines(data) {
			if len(bytes.Trim(line, " \t\r\n")) > 0 {
				want = append(want, referenceJSON(t, line))
			}
		}
		checkCells(t, d, data, want)
	})
}

// checkCells compares two columns with want, when read together, alone and not at all.
func checkCells(t *testing.T, d *Decoder, data []byte, want [][]string) {
	t.Helper()
	for _, span := range [][2]int{{0, 2}, {0, 1}, {1, 2}, {0, 0}} {
		columns := []int{0, 1}[span[0]:span[1]]
		same := func(got, want []string) bool {
			return (got == nil) == (want == nil) && (want == nil || slices.Equal(got, want[span[0]:span[1]]))
		}
		if got := cellsOf(t, d, data, columns); !slices.EqualFunc(got, want, same) {
			t.Fatalf("columns %v of %q:\n got %q\nwant %q", columns, data, got, want)
		}
	}
}
