package format

import (
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var orderFields = []arrow.Field{field("order_id", sql.Int), field("name", sql.Text), vector.ArrowField("amount", sql.NumericType(10, 2))}

const orders = "1|Smith, Anna|1234.50; 2000|b|-5.25"

func TestCSVAsItIsSaved(t *testing.T) {
	for name, file := range map[string]string{
		"words":              "Order ID,Name ,AMOUNT\n1,\"Smith, Anna\",1234.50\n2000,b,-5.25",
		"camel case":         "amount,orderId,name\n1234.5,1,\"Smith, Anna\"\n-5.25,2000,b\n",
		"a title":            "Orders,,\n5\" disks\n\nExported,today,\norder_id,name,amount\n1,\"Smith, Anna\",1234.50\n2000,b,-5.25",
		"sep=":               "sep=:\r\norder_id:name:amount\r\n1:Smith, Anna:1234.50\r\n2000:b:-5.25\r\n",
		"padding":            "order_id, \"name\", amount\n1, \"Smith, Anna\", 1234.50\n2000, b, -5.25",
		"thousands":          "order_id,name,amount\n1,\"Smith, Anna\",\"1,234.50\"\n2\u00a0000,b,−5.25",
		"decimal commas":     "order_id;name;amount\n1;Smith, Anna;1.234,5\n2.000;b;-5,25",
		"quoted such commas": "order_id,name,amount\n1,\"Smith, Anna\",\"1 234,5\"\n2000,b,\"-5,25\"",
	} {
		if got := show(t, newFormat(t, CSV, nil, orderFields...), file); got != orders {
			t.Errorf("%s: got %q", name, got)
		}
	}
	if got := show(t, newFormat(t, CSV, options{"skip_empty_rows": "true"}, csvFields...), "n,s\n,\n1,\n, \r\n"); got != "1|NULL" {
		t.Errorf("empty rows: got %q", got)
	}
}

func TestSpacesAfterDelimiters(t *testing.T) {
	for _, c := range []struct {
		o                  options
		file, want, notice string
	}{
		{nil, "n, s\n1, a\n2, \n", "1| a; 2| ", "set skip_initial_space = true"},
		{options{"skip_initial_space": "false"}, "n, s\n1, a\n", "1| a", ""},
		{options{"skip_initial_space": "true"}, "n,s\n1, \"a, b\"\n2,  c", "1|a, b; 2| c", ""},
		{options{"skip_initial_space": "true", "header": "false"}, "1, a\n", "1|a", ""},
	} {
		checkReading(t, newFormat(t, CSV, c.o, csvFields...), c.file, c.want, c.notice)
	}
}

func checkReading(t *testing.T, f *Format, file, want, notice string) {
	t.Helper()
	d, records := begin(t, f, file)
	if got, told := show(t, f, file), strings.Join(d.Notices(records), "; "); got != want || !strings.Contains(told, notice) || notice == "" && told != "" {
		t.Errorf("%q: got %q with the notice %q", file, got, told)
	}
}

func TestAPointBeforeThreeDigits(t *testing.T) {
	f := newFormat(t, CSV, nil, field("n", sql.Int), field("x", sql.Double))
	for _, c := range []struct{ file, want, notice string }{
		{"n,x\n1,1.250\n2,\"1,5\"\n", "1|1.25; 2|!22P02", ""},
		{"n\tx\n1\t1.250\n2\t1,5\n", "1|1.25; 2|!22P02", ""},
		{"n;x\n1;1.250\n2;1,5\n", "1|1250; 2|1.5", "decimal commas"},
		{"n;x\n1;1.250\n2;850\n", "1|1.25; 2|850", "numbers such as 1.250 are read with a decimal point"},
		{"n;x\n1.000;1.250\n2.000;0.500\n", "1|1.25; 2|0.5", ""},
		{"n;x\n1.000;1.250\n0.000;\n", "1|1.25; 0|NULL", ""},
	} {
		checkReading(t, f, c.file, c.want, c.notice)
	}
}

func TestInferredColumnsStaySoWithoutOthers(t *testing.T) {
	config := configOf(nil, vector.ArrowField("x", sql.NumericType(38, 1)), field("folder", sql.Int))
	config.Inferred = 2
	f, err := New(CSV, config)
	if err != nil {
		t.Fatal(err)
	}
	if got := show(t, f.Without([]int{1}), "x\n1.5\n1.25\n"); got != "1.5; !22P02" {
		t.Errorf("got %q", got)
	}
}

func TestUnwrapLeavesAlone(t *testing.T) {
	for file, want := range map[string]string{
		"x\ry,2\n3,4\n": "x\ry,2\n3,4\n", "'x\r',2\r\n3,4": "'x\r',2\r\n3,4", "café\n": "café\n",
		"a\rb\n": "a\nb\n", "a\r\"b\nc\"\rd\r": "a\n\"b\nc\"\nd\n",
	} {
		r, err := newFormat(t, CSV, options{"encoding": "US-ASCII"}, csvFields...).Unwrap(iotest.OneByteReader(strings.NewReader(file)))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(r); string(got) != want {
			t.Errorf("%q: got %q, %v", file, got, err)
		}
	}
}

func TestAnArrayMustBeClosedAtItsEnd(t *testing.T) {
	for file, closed := range map[string]bool{
		"[{}]\n[{}]\n```": true, "[]\n{}\n": true, `[{}][{},`: false, `[{}][`: false, `[{},[1],{}`: false, `[{}]{}`: false,
	} {
		if d, records := begin(t, newFormat(t, JSON, nil, csvFields...), file); (d.CheckEnd(records) == nil) != closed {
			t.Errorf("%q: got %v", file, d.CheckEnd(records))
		}
	}
}

func TestJSONAsItIsSaved(t *testing.T) {
	const a, b = `{"order_id":1,"name":"Smith, Anna","amount":"1,234.50"}`, `{"order_id":"2000","name":"b","amount":-5.25}`
	indent := strings.NewReplacer(`{"`, "{\r\n  \"", `,"`, ",\r\n  \"", "}", "\r\n}").Replace
	for file, want := range map[string]string{
		"[" + a + "," + b + "]":                        orders,
		indent("[\n" + a + ",\n" + b + ",\n]"):         orders,
		indent(a + "\n" + b):                           orders,
		strings.ReplaceAll(a+b, `,"name`, ",\n\"name"): orders,
		"// orders\n[" + a + "," + b + "]":             "malformed; " + orders,
		"[ ]":                                          "",
		// A damaged first line does not take the others with it.
		"{\"order_id\":\n" + a + "\n" + b: "malformed; " + orders,
		"[]\n" + a + "\n" + b:             "malformed; " + orders,
		"[INFO] start\n" + a + "\n" + b:   "malformed; " + orders,
		indent(a + b[:len(b)-1]):          "1|Smith, Anna|1234.50; malformed",
	} {
		if got := show(t, newFormat(t, JSON, nil, orderFields...), file); got != want {
			t.Errorf("%q: got %q", file, got)
		}
	}
}

func TestRecordsDoNotDependOnCuts(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		format, head string
		pieces       []string
	}{
		{JSON, "[{}]", []string{`{"n":1}`, "{\"s\":\n\"a}\"}", `{"s":{"n":[2]}}`, ",", ",", "\n", "[", "]", "{", "}", `"`, `\`, "x"}},
		{JSON, "{\n\"n\":1}", []string{`{"n":1}`, "{\"s\":\n\"a}\"}", ",", "\r\n", "]", "{", "}", `"`, `\`, "x"}},
		{CSV, "n, s\n", []string{"1", ", ", ",", " ", "\n", "\n", `"`, `"a, b"`}},
	} {
		d, _ := begin(t, newFormat(t, c.format, nil, csvFields...), c.head)
		for range 300 {
			var data []byte
			for range r.IntN(12) {
				data = append(data, c.pieces[r.IntN(len(c.pieces))]...)
			}
			whole := cellsOf(t, d, data, []int{0, 1})
			for end := range len(data) + 1 {
				cut := d.Cut(data[:end])
				if parts := append(cellsOf(t, d, data[:cut], []int{0, 1}), cellsOf(t, d, data[cut:], []int{0, 1})...); !slices.EqualFunc(parts, whole, slices.Equal) {
					t.Fatalf("%q cut at %d:\n got %q\nwant %q", data, cut, parts, whole)
				}
			}
		}
	}
}

// firstFault returns the first in a file that has one column.
func firstFault(t *testing.T, f *Format, file string) error {
	d, data := begin(t, f, file)
	if faults := d.Decode(data, []int{0}).Faults; len(faults) > 0 {
		return faults[0].Err
	}
	return nil
}

func TestWhatIsAmbiguousNamesItsOption(t *testing.T) {
	for _, c := range []struct {
		kind       sql.Kind
		file, want string
	}{
		{sql.Double, "x;y\n1,234;", "set the option decimal to '.' if it is 1234, or to ',' if it is 1.234"},
		{sql.Int, "x;y\n1.000;", "is ambiguous"},
		{sql.Double, "x;y\n1.5;\n1,5;", `"1,5" needs the option decimal = ','`},
		{sql.Date, "x\n03/04/2025", "timestamp_format"},
		{sql.Date, "x\n45688", "timestamp_format"},
		{sql.Text, "x\ncaf\xe9", "encoding = 'windows-1252'"},
	} {
		if err := firstFault(t, newFormat(t, CSV, nil, field("x", c.kind)), c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v", c.file, err)
		}
	}
	for mark, want := range map[string]string{".": "1234; 1.234; 1.5", ",": "1.234; 1234; !22P02"} {
		if got := show(t, newFormat(t, CSV, options{"decimal": mark}, field("x", sql.Double)), "x;\n1,234;\n1.234;\n1.5;"); got != want {
			t.Errorf("with %q: got %q", mark, got)
		}
	}
}

func TestSpellingsOfTime(t *testing.T) {
	f := newFormat(t, CSV, options{"delimiter": "|"}, field("at", sql.TimestampTZ))
	for _, text := range []string{
		"2025-01-31t08:15:00z", "2025-01-31T09:15+01", "20250131T091500+0100", "2025-01-31T09:15:00,000+01:00", "2025-W05-5T08:15:00Z",
		"2025-031T08:15:00Z", "2025-01-31T09:15:00+01:00[Europe/Paris]", "Fri, 31 Jan 2025 09:15:00 +0100", "Fri, 31 Jan 2025 09:15 +0100 (CET)",
		"Fri, 31 Jan 2025 08:15:00 GMT", "Friday, 31-Jan-25 08:15:00 GMT", "Fri, 31 Jan 25 03:15 EST", "Fri Jan 31 08:15:00 2025",
		"Fri Jan 31 09:15:00 CET 2025", "Fri Jan 31 09:15:00 +0100 2025", "2025-01-31 09:15:00 +0100 CET", "31/Jan/2025:09:15:00 +0100",
		"Fri Jan 31 2025 09:15:00 GMT+0100 (Central European Standard Time)", "2025-01-31 03:15:00 UTC-5", "January 31, 2025 8:15 AM",
	} {
		if got := show(t, f, "at\n"+text); got != "2025-01-31 08:15:00+00" {
			t.Errorf("%s: got %s", text, got)
		}
	}
	for _, text := range []string{"2025-W53-1", "2025-366", "2025-000"} {
		if got := show(t, f, "at\n"+text); got[0] != '!' {
			t.Errorf("%s: got %s", text, got)
		}
	}
}
