package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

func typedField(t testing.TB, name, typ string) arrow.Field {
	t.Helper()
	parsed, err := sql.ParseType(typ)
	if err != nil {
		t.Fatal(err)
	}
	return vector.ArrowField(name, parsed)
}

func TestNestedValues(t *testing.T) {
	for _, c := range []struct {
		typ    string
		values []string
		want   string
	}{
		{"int[]", []string{`[1,-2]`, `[ ]`, `[ null , "3" ]`, `null`, `[1,"x",[]]`, `{}`, `7`, `[4]`}, "{1,-2}; {}; {NULL,3}; NULL; !22P02; !42804; !42804; {4}"},
		{"text[][]", []string{`[["a\n",1],[],null]`, `[[{"b": 1}]]`, `["a"]`}, "{{\"a\n\",1},{},NULL}; {{\"{\\\"b\\\": 1}\"}}; !42804"},
		{
			`struct(a int, "B" text)`,
			[]string{`{"a":1,"B":"x"}`, `{"a":2}`, `{ }`, `{"B":"y", "b":"z", "A":3 , "c":{"a":4}}`, `{"a":"x","B":"\u0000"}`, `[]`},
			"(1,x); (2,); (,); (3,y); !22P02; !42804",
		},
		{"struct(at timestamp[])[]", []string{`[{"at":[0,1000]},{}]`, `[{"at":[1e30]}]`}, `{"(\"{\"\"1970-01-01 00:00:00\"\",\"\"1970-01-01 00:00:01\"\"}\")",()}; !22008`},
		{"jsonb", []string{`{"b":1.50,"a":"\u00e9"}`, `"s\n"`, `""`, `1e2`, `null`, `"\u0000"`}, `{"a": "é", "b": 1.50}; "s\n"; ""; 100; NULL; !22P05`},
		{"jsonb", []string{`[1e99999]`, `[1e-3]`, "\"\xff\"", "0." + strings.Repeat("1", 20_000)}, "!22003; [0.001]; !22021; !22003"},
		{"struct(j json)", []string{`{"j":1E+99999}`}, "!22003"},
		{"json[]", []string{`[{"a" :1},"s",null]`}, `{"{\"a\" :1}","\"s\"",NULL}`},
	} {
		var file string
		for _, v := range c.values {
			file += fmt.Sprintf(`{"v":%s,"a":9}`+"\n", v)
		}
		f := newFormat(t, JSON, options{"timestamp_format": "epoch_millis"}, typedField(t, "v", c.typ))
		if got := show(t, f, file); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.typ, got, c.want)
		}
	}
}

func TestNestedValuesInCSV(t *testing.T) {
	f := newFormat(t, CSV, nil, typedField(t, "a", "int[]"), typedField(t, "r", "struct(x int, y text)"), typedField(t, "j", "jsonb"))
	got := show(t, f, "a,r,j\n"+`"{1,2}","(1,b)","{""k"":1}"`+"\n,,\n{x},(1),{\n")
	if want := `{1,2}|(1,b)|{"k": 1}; NULL|NULL|NULL; !22P02|!22P02|!22P02`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// FuzzStruct checks that an object gives a struct the values that it gives columns.
func FuzzStruct(f *testing.F) {
	for _, c := range jsonCases {
		f.Add([]byte(c.file))
	}
	flat, _ := begin(f, newFormat(f, JSON, nil, field("n", sql.Text), field("s", sql.Text)), "")
	nested, _ := begin(f, newFormat(f, JSON, nil, typedField(f, "r", "struct(n text, s text)[]")), "")
	f.Fuzz(func(t *testing.T, text []byte) {
		for line := range bytes.Lines(text) {
			object := bytes.TrimSpace(line)
			if !json.Valid(object) || object[0] != '{' || len(object) > maxDepth {
				continue
			}
			want := flat.Decode(object, []int{0, 1})
			got := nested.Decode(slices.Concat([]byte(`{"r":[{"n":1,"s":"a"},`), object, []byte("]}"), bytes.Repeat([]byte(" "), 64)), []int{0})
			if (len(got.Faults) > 0) != (len(want.Faults) > 0) {
				t.Fatalf("%s: got the faults %v, want %v", object, got.Faults, want.Faults)
			}
			for i, column := range want.Columns {
				if field := got.Columns[0].Data().Children()[0].Children()[i]; !array.SliceEqual(array.MakeFromData(field), 1, 2, column, 0, 1) {
					t.Fatalf("%s: field %d is not %v", object, i, column)
				}
			}
		}
	})
}

// BenchmarkDecodeNestedBids reads bids that lie within an object, as far as the vector that operators get.
func BenchmarkDecodeNestedBids(b *testing.B) {
	const rows = 4000
	var data []byte
	for bid := range bytes.Lines(bids(rand.New(rand.NewPCG(1, 2)), JSON, rows)) {
		data = fmt.Appendf(data, `{"bid":%s}`+"\n", bytes.TrimSpace(bid))
	}
	for name, typ := range map[string]string{
		"three fields": "struct(auction bigint, price bigint, date_time timestamp)",
		"seven fields": "struct(auction bigint, bidder bigint, price bigint, channel text, url text, date_time timestamp, extra text)",
		"jsonb":        "jsonb",
	} {
		d, _ := begin(b, newFormat(b, JSON, nil, typedField(b, "bid", typ)), "")
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := vector.FromArrow(d.Decode(data, []int{0}).Columns[0], d.format.schema.columns[0].typ); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/record")
		})
	}
}
