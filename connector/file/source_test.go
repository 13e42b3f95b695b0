package file

import (
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

func TestPaths(t *testing.T) {
	writeFiles(t, map[string]string{
		"d/b.json": `{"n":2}`, "d/a.json": `{"n":1}`, "d/empty.json": "", "d/sub/c.json": `{"n":3}`,
		"d/_SUCCESS": "x", "d/.hidden.json": `{"n":9}`, "odd[1].json": `{"n":4}`,
		"csv/a.csv": "n,s\n5,x\n", "csv/b.tsv": "s\tn\nx\t6\n",
	})
	for path, want := range map[string]string{
		"d/a.json":    "1",
		"d":           "1; 2; 3",
		"d/*.json":    "1; 2",
		"d/*":         "1; 2; 3",
		"*/*/?.json":  "3",
		"d/.*":        "9",
		"odd[1].json": "4",
		"csv/":        "5; 6",
	} {
		if got := readAll(t, newSource(t, options{"path": path}), connector.Reading{Columns: []int{2}}); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	writeFiles(t, map[string]string{"a.json": "{}", "a.txt": "{}", "a.parquet": "", "a.json.gz": "\x1f\x8b\x08", "d/a.csv": "n,s\n", "d/b.csv": "n\n"})
	for _, c := range []struct {
		options options
		want    string
	}{
		{options{"paht": "a.json"}, `Did you mean "path" in place of "paht"?`},
		{options{"path": "a.txt"}, `22023 option "format" is required`},
		{options{"path": "a.txt", "format": "xml"}, `22023 invalid value for option "format"`},
		{options{"path": "b.json"}, `58P01 could not read "b.json"`},
		{options{"path": "*.csv"}, "58P01 no files"},
		{options{"path": "[a"}, "22023 invalid pattern"},
		{options{"path": "**/a.csv"}, "0A000"},
		{options{"path": "a.json", "format": "parquet"}, "22P04 a.json: it is not a Parquet file"},
		{options{"path": "a.parquet"}, "XX001 a.parquet: the Parquet file has no footer"},
		{options{"path": "a.json.gz"}, "22P04 a.json.gz: the gzip data is cut short"},
		{options{"path": "-", "format": "json"}, "0A000 standard input"},
		{options{"path": "d"}, filepath.Join("d", "b.csv") + `: the header has no column "s"`},
	} {
		_, err := Connector().NewSource(configOf(c.options))
		checkError(t, err, c.want)
	}
	for key, want := range map[string]string{"lines": `Did you mean "line"?`, "path": `42804 column "line" must be of type text`} {
		config := configOf(options{"path": "a.json"})
		config.Metadata[1] = key
		_, err := Connector().NewSource(config)
		checkError(t, err, want)
	}
}

func TestFlights(t *testing.T) {
	type totals struct{ rows, nulls int }
	for name, c := range map[string]struct {
		fields []arrow.Field
		want   totals
	}{
		"flights.csv":  {[]arrow.Field{field("scheduled", sql.TimestampTZ), field("dest", sql.Text), field("dep_delay", sql.Int)}, totals{28834, 861}},
		"weather.csv":  {[]arrow.Field{field("observed", sql.TimestampTZ), field("origin", sql.Text), field("temp", sql.Double)}, totals{2227, 0}},
		"airlines.csv": {[]arrow.Field{field("carrier", sql.Text), field("name", sql.Text)}, totals{16, 0}},
	} {
		s, err := Connector().NewSource(connector.SourceConfig{
			Schema:  arrow.NewSchema(c.fields, nil),
			Options: connector.NewOptions(options{"path": "../../testdata/flights/" + name}),
		})
		must(t, err)
		var got totals
		for _, chunk := range fetch(t, open(t, s, connector.Reading{Columns: allColumns.Columns[:len(c.fields)]})) {
			records, err := chunk.Decode()
			if err != nil || len(records.Faults) > 0 {
				t.Fatalf("%s: %v %v", name, err, records.Faults)
			}
			got.rows += int(records.Batch.NumRows())
			for _, column := range records.Batch.Columns() {
				got.nulls += column.NullN()
			}
		}
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
