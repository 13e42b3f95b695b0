package format

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
)

// inferred returns the format of a file with the columns that it shows, and those in words.
func inferred(t *testing.T, name string, o options, file string) (f *Format, columns, notices string) {
	t.Helper()
	f = newFormat(t, name, o)
	s := f.NewSample()
	if err := s.AddFile(f, []byte(file), true); err != nil {
		t.Fatalf("%q: %v", file, err)
	}
	schema := s.Schema(func(text string) { notices += text })
	config := configOf(o, schema.Fields()...)
	config.Inferred = schema.NumFields()
	f, err := New(name, config)
	if err != nil {
		t.Fatal(err)
	}
	return f, describeSchema(schema), notices
}

func describeSchema(schema *arrow.Schema) string {
	var columns []string
	for _, f := range schema.Fields() {
		t, _ := vector.TypeOf(f)
		columns = append(columns, f.Name+" "+t.String())
	}
	return strings.NewReplacer(" without time zone", "", " with time zone", "tz").Replace(strings.Join(columns, ", "))
}

// In each case, values are separated by "|".
var inferredFields = []struct{ values, want, notice string }{
	{values: "1|-20| |3", want: "bigint"},
	{values: "1|9223372036854775808", want: "numeric(38,0)"},
	{values: "1|19.99|.5", want: "numeric(38,2)"},
	{values: "1,234.5|1,234,567", want: "numeric(38,1)"},
	{values: "12,5|1.234", want: "numeric(38,1)"},
	{values: "0.30000000000000004|1", want: "double precision"},
	{values: "1.5e-7|NaN", want: "double precision"},
	{values: "1.123456789012345678", want: "numeric(38,18)"},
	{values: "TRUE|false", want: "boolean"},
	{values: "2025-01-31|31 Jan 2025", want: "date"},
	{values: "2025-01-31|2025-01-31 09:15", want: "timestamp"},
	{values: "2025-01-31T09:15:00Z|Fri, 31 Jan 2025 09:15:00 +0100", want: "timestamptz"},
	{values: "", want: "text"},
	{values: "10115|01067", want: "text"},
	{values: "+4930123456|4930", want: "text"},
	{values: "123 456 789", want: "text"},
	{values: "192.168.100.200", want: "text"},
	{values: "1.2.3|10.4.22|2025.1.5", want: "text"},
	{values: "12e45|1", want: "text"},
	{values: "y|n", want: "text"},
	{values: "1|n/a|2", want: "text", notice: `the value "n/a"`},
	{values: "1|1,234", want: "text", notice: "the option decimal"},
	{values: "03/04/2025|13/04/2025", want: "text", notice: "timestamp_format"},
	{values: "2025-01-31 09:15|2025-01-31 09:15Z", want: "text", notice: "offset"},
	{values: strings.Repeat("9", 39), want: "text", notice: "digits"},
}

func fileOfValues(values string) string {
	return "x;y\n" + strings.ReplaceAll(values, "|", ";a\n") + ";a\n"
}

func TestInferredTypes(t *testing.T) {
	for _, c := range inferredFields {
		_, got, notice := inferred(t, CSV, nil, fileOfValues(c.values))
		if got != "x "+c.want+", y text" || !strings.Contains(notice, c.notice) || c.notice == "" && notice != "" {
			t.Errorf("%s: got %s and the notice %q", c.values, got, notice)
		}
	}
}

func TestInferredColumnsTakeTheirSample(t *testing.T) {
	var values []string
	for _, c := range inferredFields {
		values = append(values, strings.Split(c.values, "|")...)
	}
	r := rand.New(rand.NewPCG(7, 8))
	for range 3000 {
		file := "x;y\n"
		for range 1 + r.IntN(2) {
			file += values[r.IntN(len(values))] + ";" + values[r.IntN(len(values))] + "\n"
		}
		f, columns, _ := inferred(t, CSV, nil, file)
		if got := show(t, f, file); strings.Contains(got, "!") {
			t.Fatalf("%q as %s: got %s", file, columns, got)
		}
	}
}

func TestInferredLayouts(t *testing.T) {
	for _, c := range []struct {
		format           string
		options          options
		file, want, rows string
	}{
		{CSV, nil, "Orders,,\n\nOrder ID,Unit-Price,a\n1,2.5,x", "Order_ID bigint, Unit_Price numeric(38,1), a text", "1|2.5|x"},
		{CSV, nil, "Orders\nBy: me, today\na\tb\tc\n1\t2\tx,y\n3\t4\t", "a bigint, b bigint, c text", "1|2|x,y; 3|4|NULL"},
		{CSV, nil, "a;b\n1,5;2,5\n3,5;4", "a numeric(38,1), b numeric(38,1)", "1.5|2.5; 3.5|4.0"},
		{CSV, nil, ",a\n0,x", "column1 bigint, a text", "0|x"},
		{CSV, nil, "a,a,b,\n1,2,3,", "a bigint, a_2 bigint, b bigint", "1|2|3"},
		{CSV, nil, "a, b\n1, x", "a bigint, b text", "1|x"},
		{CSV, nil, "a,b\n", "a text, b text", ""},
		{CSV, options{"header": "false"}, "1,x", "column1 bigint, column2 text", "1|x"},
		{CSV, options{"header": "true"}, "a,2025\nx,1", "a text, 2025 bigint", "x|1"},
		{CSV, options{"null": "NA", "timestamp_format": "DD/MM/YYYY"}, "a,b\nNA,03/04/2025\n1,", "a bigint, b date", "NULL|2025-04-03; 1|NULL"},
		{CSV, options{"timestamp_format": "DD.MM.YYYY"}, "a;b\n2,50;31.01.2025", "a numeric(38,2), b date", "2.50|2025-01-31"},
		{JSON, options{"timestamp_format": "epoch_seconds"}, `{"a":1738314900,"b":7}`, "a timestamptz, b bigint", "2025-01-31 09:15:00+00|7"},
		{JSON, nil, "{\"a\":\"1\",\"b\":null}\noops\n{\"c\":1}\n{\"c\":\"x\"}", "a text, b text, c text", ""},
		{JSON, nil, `[{"a":{"b":[1],"c":"2025-01-31"}},{"a":null,"d":[{"e":true}]}]`, "a struct(b bigint[], c date), d struct(e boolean)[]", ""},
		{JSON, nil, `[{"a":{},"b":[],"c":[[1]],"d":1,"e":{"1":2}},{"d":[1]}]`, "a jsonb, b jsonb, c jsonb, d jsonb, e jsonb", ""},
		{JSON, nil, `[{"a":{"k":1}},{"a":{"l":1}},{"a":{"m":1}},{"a":{"n":1}},{"a":{"o":1}}]`, "a jsonb", ""},
	} {
		f, got, _ := inferred(t, c.format, c.options, c.file)
		if rows := show(t, f, c.file); got != c.want || rows != cmp.Or(c.rows, rows) || strings.Contains(rows, "!") {
			t.Errorf("%q: got %s with %q", c.file, got, rows)
		}
	}
	f := newFormat(t, CSV, nil)
	checkError(t, f.NewSample().AddFile(f, []byte("1,x\n2,y\n"), true), "Set header = false")
	checkError(t, f.NewSample().AddFile(f, []byte("Stra\xdfe\nx\n"), true), "windows-1252")
}

func TestInferredTypesChangeNoValue(t *testing.T) {
	for _, c := range []struct{ sample, later, want string }{
		{"1", "2.0", ""}, {"1", "2.5", "invalid input"}, {"1", `"007"`, "its leading zero"},
		{"1.25", "1.2500", ""}, {"1.25", "125e-2", ""}, {"1.25", "1.255", "decimals"}, {"1.25", "1e-3", "decimals"}, {"1.25", "1e-50", "decimals"},
		{`{"a":[1.5]}`, `{"a":[1.55]}`, "decimals"},
		{`"2025-01-31"`, `"2025-01-31 09:15"`, "its time of day"},
		{`"2025-01-31 09:15"`, `"2025-01-31 09:15:00.5"`, ""}, {`"2025-01-31 09:15"`, `"2025-01-31 09:15:00+01"`, "its offset"},
	} {
		f, _, _ := inferred(t, JSON, nil, `{"x":`+c.sample+"}")
		if err := firstFault(t, f, `{"x":`+c.later+"}"); c.want != "" {
			checkError(t, err, c.want)
			checkError(t, err, "the type was inferred")
		} else if err != nil {
			t.Errorf("%s: %v", c.later, err)
		}
	}
}

func TestSampleOfMessages(t *testing.T) {
	s := NewSample(connector.NewOptions(nil))
	for _, message := range []string{`{"price":9.5,"user":{"Id":1}}`, `{"schema":null,"payload":{"n":1}}`, `{"bad":`, "", "[1]"} {
		s.AddJSON([]byte(message))
	}
	s.AddFields([]string{"n", "zip"}, [][]byte{nil, []byte("01067")})
	// A few messages say little of the decimals that others will have.
	if got, want := describeSchema(s.Schema(nil)), `price numeric(38,9), user struct("Id" bigint), n bigint, zip text`; got != want || s.Records() != 3 {
		t.Errorf("got %s from %d records", got, s.Records())
	}
}
