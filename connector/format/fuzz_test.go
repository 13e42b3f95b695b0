package format

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var fuzzedDialects = []struct {
	name    string
	options options
}{
	{JSON, nil},
	{CSV, nil},
	{JSON, options{"timestamp_format": "epoch_millis"}},
	{CSV, options{"header": "false", "skip_initial_space": "true", "skip_empty_rows": "true", "null": "NA"}},
	{CSV, options{"delimiter": ";", "decimal": ",", "timestamp_format": "DD.MM.YYYY HH24:MI", "encoding": "windows-1252"}},
}

// FuzzFile takes any bytes as a file, and reads it with the columns that it shows, and with a
// column x of some type. The errors must blame the file, and no cut may change the rows.
func FuzzFile(f *testing.F) {
	var types []sql.Type
	for name := range strings.SplitSeq("text;boolean;smallint;bigint;real;float8;numeric(9,2);numeric(38,20);date;time;timestamp(3);timestamptz;"+
		"interval;bytea;uuid;json;jsonb;varchar(2);int[];timestamptz[][];struct(a numeric(4,1), b struct(c date)[])", ";") {
		types = append(types, must(sql.ParseType(name)))
	}
	for i, c := range inferredFields {
		f.Add([]byte(fileOfValues(c.values)), uint8(1), uint8(i))
		f.Add([]byte(`{"x":"`+strings.ReplaceAll(c.values, "|", "\"}\n{\"x\":\"")+`"}`), uint8(0), uint8(i))
	}
	for _, c := range jsonCases {
		f.Add([]byte(c.file), uint8(0), uint8(0))
	}
	for i, c := range csvCases {
		f.Add([]byte(strings.Replace(c.file, "n", "x", 1)), uint8(1+i%2*2), uint8(3))
	}
	for i := range types {
		f.Add([]byte("[\n {\"x\": 1738314900250, \"y\": [[1.5e3], null]},\n {\"x\": {\"a\": 1, \"b\": [{\"c\": \"2025-01-31\"}]}}, {\"x\":[1]}\n]"), uint8(i%2*2), uint8(i))
		f.Add([]byte("Title;\r\rx;Pr\xe9is\r31.01.2025 09:15;1.234,5\r\"{1,2}\";-5\r"), uint8(4), uint8(i))
	}
	f.Add([]byte("\xff\xfex\x00\n\x001\x00"), uint8(1), uint8(3))
	f.Add([]byte("sep=:\r\nx:name\r\n1:a\r\n"), uint8(1), uint8(3))
	f.Add([]byte("{\n \"x\": 1\n}\n{\n \"x\": \"}\"\n}"), uint8(0), uint8(3))
	f.Fuzz(func(t *testing.T, file []byte, dialect, typ uint8) {
		d := fuzzedDialects[int(dialect)%len(fuzzedDialects)]
		format := newFormat(t, d.name, d.options)
		unwrapped, err := format.Unwrap(bytes.NewReader(file))
		if err == nil {
			file, err = io.ReadAll(io.LimitReader(unwrapped, 1<<16))
		}
		if err != nil {
			return
		}
		checkFile(t, newFormat(t, d.name, d.options, vector.ArrowField("x", types[int(typ)%len(types)])), file)
		sample := format.NewSample()
		if err := sample.AddFile(format, file, true); err != nil {
			checkBlamesFile(t, err)
		} else if schema := sample.Schema(func(string) {}); schema != nil && schema.NumFields() > 0 {
			checkInferred(t, d.name, d.options, schema, file)
		}
	})
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func checkBlamesFile(t *testing.T, err error) {
	if sql.AsError(err, sql.InternalError).Code == sql.InternalError {
		t.Fatalf("%v has no SQLSTATE", err)
	}
}

// checkInferred wants columns that a source can have.
func checkInferred(t *testing.T, name string, o options, schema *arrow.Schema, file []byte) {
	config := configOf(o, schema.Fields()...)
	config.Inferred = schema.NumFields()
	f, err := New(name, config)
	if err != nil {
		t.Fatalf("%s: %v", describeSchema(schema), err)
	}
	checkFile(t, f, file)
}

func checkFile(t *testing.T, f *Format, file []byte) {
	d, skip, err := f.Begin(file, true)
	if err != nil {
		checkBlamesFile(t, err)
		return
	}
	data := file[skip:]
	d.Notices(data)
	for _, fault := range d.Decode(data, f.schema.stored).Faults {
		checkBlamesFile(t, fault.Err)
	}
	whole := cellsOf(t, d, data, f.schema.stored)
	cut := d.Cut(data[:len(data)/2])
	if parts := append(cellsOf(t, d, data[:cut], f.schema.stored), cellsOf(t, d, data[cut:], f.schema.stored)...); !slices.EqualFunc(parts, whole, slices.Equal) {
		t.Fatalf("%q cut at %d:\n got %q\nwant %q", data, cut, parts, whole)
	}
	if err := d.CheckEnd(data); err != nil {
		checkBlamesFile(t, err)
	}
}
