package file

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/connector"
)

func inferNames(t *testing.T, o options, settings ...Option) (string, error) {
	schema, err := Connector(settings...).Infer(t.Context(), connector.SourceConfig{Options: connector.NewOptions(o)})
	if err != nil {
		return "", err
	}
	var names []string
	for _, f := range schema.Fields() {
		names = append(names, fmt.Sprint(f.Name, " ", f.Type))
	}
	return strings.Join(names, ", "), nil
}

func TestInfer(t *testing.T) {
	writeFiles(t, map[string]string{
		"j/a.json.gz": gzipped(`{"a":1}`), "j/b.json": "", "j/c.json": `[{"b":true}]`, "long.json": `{"a":1,"b":"` + strings.Repeat("x", 3<<20) + "\"}\n{}",
		"c/a.csv": "Order ID\n1\n", "c/b.csv": "order_id\n2\n", "empty.csv": "",
	})
	for path, want := range map[string]string{"j": "a int64, b bool", "c": "Order_ID int64", "long.json": "a int64, b large_utf8"} {
		if got, err := inferNames(t, options{"path": path}); got != want {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
	_, err := inferNames(t, options{"path": "empty.csv"})
	checkError(t, err, "42P16 the columns cannot be inferred, since empty.csv")
}

func TestInferFromStdinThatStaysOpen(t *testing.T) {
	in, out := io.Pipe()
	defer out.Close()
	go func() { _, _ = io.WriteString(out, "n,s\n1,true\n") }()
	if got, err := inferNames(t, options{"path": "-", "format": "csv"}, WithStdin(in)); got != "n int64, s bool" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNoticesOfAPipeThatBeginsAfterCreate(t *testing.T) {
	in, out := io.Pipe()
	var got string
	config := configOf(options{"path": "-", "format": "json"})
	config.Notice = func(text string) { t.Errorf("CREATE says %q", text) }
	src, err := Connector(WithStdin(in), WithPipeNotices(func(text string) { got += text })).NewSource(config)
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	go func() { _, _ = io.WriteString(out, "{\"n\":1}\n") }()
	for range 2 {
		r, err := src.Open(t.Context(), connector.Reading{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := r.Next(t.Context(), 0); err != nil || r.Close() != nil {
			t.Fatal(err)
		}
	}
	if want := `column "s" is in none of the sampled records, and is NULL where a record lacks it`; got != want {
		t.Errorf("got %q", got)
	}
}

func TestNotices(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.json", "{\"n\":1}\n{\"S\":null}", ""},
		{"a.json", "", ""},
		{"a.json.gz", gzipped(`{"n":1,"s_":2}`), `column "s" is in none of the sampled records, and is NULL where a record lacks it; did you mean "s_"?`},
		{"a.csv", "n,s\n1,\n", ""},
		{"a.csv", "Sales\n\nn,s\n1,a\n", "a.csv: the line above the header is skipped"},
		{"a.csv", "n,s\n\",\n,\",a\n", ""},
		{"a.csv", "n,s\n1,a\n,\n", "a.csv: lines of nothing but delimiters are rows of NULLs; set skip_empty_rows = true to leave them out"},
	} {
		writeFiles(t, map[string]string{c.name: c.text})
		var got string
		config := configOf(options{"path": c.name})
		config.Notice = func(text string) { got += text }
		if _, err := Connector().NewSource(config); err != nil || got != c.want {
			t.Errorf("%q: got %q, %v", c.text, got, err)
		}
	}
}
