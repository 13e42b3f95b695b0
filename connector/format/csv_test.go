package format

import (
	"bytes"
	"encoding/csv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/sql"
)

var csvFields = []arrow.Field{field("n", sql.Int), field("s", sql.Text)}

var csvCases = []struct {
	name       string
	options    options
	file, want string
}{
	{"empty", nil, "", ""},
	{"a header alone", nil, "n,s", ""},
	{"columns go by name", nil, "s,other,n\na,x,1\nb,y,2", "1|a; 2|b"},
	{"names in another case", nil, "N, \tS \n1,a\n", "1|a"},
	{"the exact name wins", nil, "N,n,s\n1,2,a\n", "2|a"},
	{"no header", options{"header": "false"}, "1,a\n", "1|a"},
	{"quotes", nil, "\"n\",\"s\"\n\"1\",\"a,\"\"b\"\"\r\nc\"\n", "1|a,\"b\"\r\nc"},
	{"a stray quote", nil, "n,s\n1,5\" disk\n2,b\n", "1|5\" disk; 2|b"},
	{"NULL and empty", nil, "n,s\n1,\n\"\",\"\"\n,a\n", "1|NULL; NULL|; NULL|a"},
	{"another NULL", options{"null": "NA"}, "n,s\nNA,NA\n,\"NA\"\n1,\n", "NULL|NULL; NULL|NA; 1|"},
	{"tabs", options{"delimiter": `\t`}, "n\ts\n1\ta,b\n\t\n", "1|a,b; NULL|NULL"},
	{"another quote", options{"delimiter": ";", "quote": "'"}, "n;s\n1;'a;''b'\n", "1|a;'b"},
	{"semicolons, unannounced", nil, "\"n\";\"s\"\n1;a,b\n", "1|a,b"},
	{"tabs, unannounced", nil, "n\ts\n1\ta;b\n", "1|a;b"},
	{"no quoting", options{"quote": ""}, "n,s\n1,\"a\n", "1|\"a"},
	{"as Windows saves it", nil, byteOrderMark + "n,s\r\n1,a\r\n2,\"b\"\r\n", "1|a; 2|b"},
	{"doubled carriage returns", nil, "n,s\r\r\n1,a\r\r\n", "1|a"},
	{"blank lines", nil, "\n \nn,s\n\n1,a\n\t\r\n", "1|a"},
	{"an index column", nil, ",n,s\n0,1.0,a\n1,,b\n", "1|a; NULL|b"},
	{"padded numbers", nil, "n,s\n 1 , a \n  ,b\n", "1| a ; NULL|b"},
	{"a bad field", nil, "n,s\nx,a\n1,caf\xe9\n", "!22P02|a; 1|!22021"},
	{"too few or many fields", nil, "n,s\n1\n1,a,b\n2,c\n", "malformed; malformed; 2|c"},
	{"text after a quote", nil, "n,s\n1,\"a\"b\n2,c\n", "malformed; 2|c"},
	{"an open quote", nil, "n,s\n1,a\n2,\"b\n3,c\n", "1|a; malformed"},
}

func TestCSV(t *testing.T) {
	for _, c := range csvCases {
		if got := show(t, newFormat(t, CSV, c.options, csvFields...), c.file); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestCSVWithOneFieldHasNoBlankLines(t *testing.T) {
	if got, want := show(t, newFormat(t, CSV, nil, field("n", sql.Int)), "n\n1\n\n2\n"), "1; NULL; 2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCSVRefusesHeaders(t *testing.T) {
	f := newFormat(t, CSV, options{"delimiter": ","}, field("name", sql.Text), field("price", sql.Int))
	for header, want := range map[string]string{
		"name;price":       "Set delimiter = ';'",
		`"name";"price"`:   "Set delimiter = ';'",
		"name\tprice":      `Set delimiter = '\t'`,
		"name,prise":       `no column "price" The header is "name,prise". Did you mean "prise"?`,
		"Sales\nname,cost": `no column "price" The header is "name,cost"`,
		"name,pr\xeds":     "encoding = 'windows-1252'",
		"apple,3":          "set header = false",
		"name,price,name":  `column "name" twice`,
		`name,"price`:      "invalid header",
	} {
		_, _, err := f.Begin([]byte(header+"\n"), true)
		checkError(t, err, want)
	}
}

func FuzzCSV(f *testing.F) {
	for _, c := range csvCases {
		f.Add([]byte(c.file))
	}
	d, _ := begin(f, newFormat(f, CSV, options{"header": "false", "null": "\n"}, field("a", sql.Text), field("b", sql.Text)), "")
	f.Fuzz(func(t *testing.T, data []byte) {
		// Wherever the text is cut, the two parts hold the same records as the whole.
		both := []int{0, 1}
		whole := cellsOf(t, d, data, both)
		for end := range min(len(data), 100) {
			cut := d.Cut(data[:end])
			parts := append(cellsOf(t, d, data[:cut], both), cellsOf(t, d, data[cut:], both)...)
			if !slices.EqualFunc(parts, whole, slices.Equal) {
				t.Fatalf("%q cut at %d:\n got %q\nwant %q", data, cut, parts, whole)
			}
		}
		checkCells(t, d, data, whole)

		// encoding/csv drops carriage returns inside quotes, and refuses stray quotes.
		reader := csv.NewReader(bytes.NewReader(data))
		reader.FieldsPerRecord = 2
		want, err := reader.ReadAll()
		if err == nil && utf8.Valid(data) && !strings.ContainsAny(string(data), "\r\x00") {
			checkCells(t, d, data, want)
		}
	})
}

func TestListedRecordsAgreeWithTheScanner(t *testing.T) {
	r := recordMaker{Rand: rand.New(rand.NewPCG(13, 14)), odd: 8}
	for round := range 40 {
		fields := []arrow.Field{field("a", sql.Text), field("b", sql.Text), field("c", sql.Text)}[:1+round%3]
		o := options{"header": "false", "null": r.choose("", "word"), "quote": r.choose(`"`, "")}
		d, _ := begin(t, newFormat(t, CSV, o, fields...), "")
		var data []byte
		for range r.IntN(2000) {
			for range fields {
				data = append(data, r.choose("word", "", " ", "x\r", `""`, `"a,b"`, "\"a\n\"\"b\"", `5" disk`, `"a"b`, "a,b", "\n", strings.Repeat("x", r.IntN(900)))...)
				data = append(data, ',')
			}
			if r.IntN(3000) == 0 {
				data = append(data, strings.Repeat("x", windowSize)+","...)
			}
			data = append(data[:len(data)-1], r.choose("\n", "\r\n", "\r\r\n")...)
		}
		data = slices.Clip(append(data, r.choose("", `"open`, "a", "a,b,c")...))
		checkInstructionSets(t, func() Rows { return d.Decode(data, d.format.schema.stored[round%2:]) })
	}
}
