package format

import (
	"testing"

	"github.com/streamsql/streamsql/sql"
)

func TestNewRefusesOptions(t *testing.T) {
	for _, c := range []struct {
		name    string
		options options
		want    string
	}{
		{"jsno", nil, `Did you mean "json"?`},
		{CSV, options{"delimiter": "||"}, `22023 invalid value for option "delimiter"`},
		{CSV, options{"delimiter": "\n"}, `option "delimiter"`},
		{CSV, options{"quote": ","}, `option "quote"`},
		{CSV, options{"quote": " "}, `option "quote"`},
		{CSV, options{"header": "maybe"}, `option "header"`},
		{JSON, options{"timestamp_format": "epoch"}, "Use 'epoch_seconds'"},
		{JSON, options{"timestamp_format": "yyyy-MM-dd HH:mm:ss"}, "minutes MI"},
	} {
		_, err := New(c.name, configOf(c.options, field("n", sql.Int)))
		checkError(t, err, c.want)
	}
}

func TestBeginRefusesWhatIsNotText(t *testing.T) {
	for _, name := range []string{JSON, CSV} {
		for head, want := range map[string]string{
			"\xff\xfen\x00\n\x00": "0A000 UTF-16",
			"n\x00\n\x00":         "0A000 UTF-16",
			"\x1f\x8b\x08":        "0A000 gzip",
			"PK\x03\x04":          "export the sheet as CSV",
			"PAR1\x15":            "0A000 Parquet",
			"n\r1\r2\r":           "0A000 a carriage return",
		} {
			_, _, err := newFormat(t, name, nil, field("n", sql.Int)).Begin([]byte(head), true)
			checkError(t, err, want)
		}
	}
}

func TestBeginWaitsForTheWholeHeader(t *testing.T) {
	const header = byteOrderMark + "\n\"a\nb\",n\r\n"
	f := newFormat(t, CSV, nil, field("n", sql.Int))
	for end := range len(header) + 1 {
		d, skip, err := f.Begin([]byte(header[:end]), false)
		if err != nil || (d != nil) != (end == len(header)) || d != nil && skip != end {
			t.Errorf("%q: got %v, %d, %v", header[:end], d, skip, err)
		}
	}
}

func TestRecordsDoNotSupplyMetadata(t *testing.T) {
	for name, file := range map[string]string{JSON: `{"line":"x","n":1}`, CSV: "1"} {
		config := configOf(options{"header": "false"}, field("line", sql.BigInt), field("n", sql.Int))
		config.Metadata = map[int]string{0: "line"}
		f, err := New(name, config)
		if err != nil {
			t.Fatal(err)
		}
		if got := show(t, f, file); got != "1" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
