package avro_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	hamba "github.com/hamba/avro/v2"

	"github.com/streamsql/streamsql/connector/format/registry"
	"github.com/streamsql/streamsql/internal/registrytest"
)

func TestDerivedSchemaHoldsEveryType(t *testing.T) {
	columns := columnsOf(`a BOOLEAN, b SMALLINT, c INT, d BIGINT, e REAL, f DOUBLE PRECISION, g NUMERIC(38,0), h TEXT, i BYTEA, j UUID, k DATE,
		l TIME, m TIMESTAMP, n TIMESTAMPTZ, o INTERVAL, p JSONB, q INT[], r STRUCT(x INT, y STRUCT(z TEXT)[]), s STRUCT(z TEXT), t INTERVAL`)
	texts := []string{"t", "-32768", "7", "9223372036854775807", "1.5", "NaN", "-" + strings.Repeat("9", 38), "é", `\x00ff`,
		"30313233-3435-3637-3839-616263646566", "0001-01-01", "23:59:59.999999", "1969-12-31 23:59:59.5", "2025-01-31 12:00:00+00",
		"-1 years -2 mons +3 days -04:05:06.000007", `{"a": [1, null]}`, "{1,NULL}", `(1,"{(a),NULL}")`, "()", "00:00:10"}
	nulls := slices.Repeat([]string{"NULL"}, len(texts))
	r := registrytest.Start(t)
	codec := codecOf(options{"schema_registry": r.URL()})
	e := must(codec.NewEncoder(columns))
	must(0, e.Register(t.Context()))
	must(0, e.Register(t.Context()))
	equal(t, r.Requests(), 1)
	equal(t, must(codec.Infer(t.Context())).String(), columns.String())

	registered, _ := r.GetSchema("t-value", 1)
	for _, row := range [][]string{texts, nulls} {
		messages, faults := e.Encode(rowOf(columns, row...), 1)
		equal(t, len(faults), 0)
		equal(t, show(t, must(codec.NewDecoder(columns, nil)), columns, messages...), strings.Join(row, "|"))
		var other map[string]any
		must(0, hamba.Unmarshal(reference(registered.Schema.Schema), messages[0][registry.HeaderSize:], &other))
		if row[0] != "NULL" {
			equal(t, fmt.Sprintln(other["d"], other["g"], other["n"], other["o"], other["t"]),
				fmt.Sprintln(row[3], row[6]+"/1", "2025-01-31 12:00:00 +0000 UTC", "P-1Y-2M3DT-4H-5M-6.000007S", "P0Y0M0DT0H0M10S"))
		}
	}
}

func TestDerivedNames(t *testing.T) {
	r := registrytest.Start(t)
	codec := codecOf(options{"schema_registry": r.URL()})
	must(0, must(codec.NewEncoder(columnsOf(`"1st try" INT, a STRUCT(x TEXT), b STRUCT(x TEXT)`))).Register(t.Context()))
	registered, _ := r.GetSchema("t-value", 1)
	equal(t, canonical([]byte(registered.Schema.Schema)), canonical([]byte(`{"type": "record", "name": "Value", "namespace": "streamsql", "fields": [
		{"name": "_1st_try", "type": ["null", "int"], "default": null},
		{"name": "a", "type": ["null", `+record("Value_a", "x", `["null", "string"], "default": null`)+`], "default": null},
		{"name": "b", "type": ["null", `+record("Value_b", "x", `["null", "string"], "default": null`)+`], "default": null}]}`)))
	_, err := codec.NewEncoder(columnsOf(`"a b" INT, a_b INT`))
	fails(t, err, `"a b" and "a_b" would both be the Avro field "a_b"`)
}

func TestWritingWithAGivenSchema(t *testing.T) {
	for _, c := range []struct {
		typ, column, text string
		want              any // a datum, or a fault
	}{
		{`"int"`, "BIGINT", "5", datum(5)},
		{`"int"`, "BIGINT", "5000000000", "value out of range for Avro int"},
		{`"int"`, "INT", "NULL", "does not allow NULL"},
		{`["int", "null"]`, "INT", "NULL", datum(1)},
		{`["string", "int", "long"]`, "BIGINT", "5", datum(2, 5)},
		{`["string", "int"]`, "BIGINT", "5000000000", datum(0, "5000000000")},
		{`"double"`, "NUMERIC(4,2)", "1.25", datum(1.25)},
		{`"string"`, "TIMESTAMPTZ", "2025-01-31 12:00", datum("2025-01-31T13:00:00+01:00")},
		{suit, "TEXT", "SPADES", datum(1)},
		{suit, "TEXT", "CLUBS", `has no symbol "CLUBS"`},
		{money, "NUMERIC(9,3)", "1.275", datum("\x00\x80")},
		{money, "BIGINT", "10000000", "value out of range for Avro decimal"},
		{`{"type": "fixed", "name": "F", "size": 3, "logicalType": "decimal", "precision": 4}`, "INT", "-2", datum(raw("\xff\xff\xfe"))},
		{`{"type": "fixed", "name": "F", "size": 3}`, "BYTEA", "ab", "takes 3 bytes, not 2"},
		{variable, "NUMERIC(4,1)", "12.3", datum(1, "\x7b")},
		{duration, "INTERVAL", "-1 day", "value out of range for Avro duration"},
		{logical("long", "timestamp-millis"), "TIMESTAMP", "1969-12-31 23:59:59.9999", datum(-1)},
		{logical("long", "timestamp-nanos"), "TIMESTAMPTZ", "2500-01-01", "value out of range"},
		{logical("long", "local-timestamp-millis"), "TIMESTAMPTZ", "2025-01-31 11:00", datum(noon * 1000)},
		{`"long"`, "TIMESTAMPTZ", "2025-01-31 12:00", datum(noon)},
		{longs, "INT[]", "{1,NULL}", "element 2: the Avro schema does not allow NULL"},
		{linked, "JSONB", `{"n": 1, "next": {"n": 2}}`, datum(1, 1, 2, 0)},
		{`[` + logical("long", "timestamp-millis") + `, "float", "double"]`, "JSONB", "88", datum(2, 88.0)},
		{linked, "JSONB", `{"n": "x"}`, `field "n": JSON "x" cannot be written as Avro int`},
		{linked, "JSONB", `{"n": 1, "m": 2}`, `has no field "m"`},
	} {
		columns := columnsOf("V " + c.column)
		schema := record("R", "v", c.typ, "rest", `"string", "default": "x"`)
		e := must(codecOf(options{"schema": schema, "timestamp_format": "epoch_seconds"}).NewEncoder(columns))
		messages, faults := e.Encode(rowOf(columns, c.text), 1)
		if want, ok := c.want.([]byte); ok {
			equal(t, fmt.Sprintf("%s: %x %v", c.text, messages[0], faults), fmt.Sprintf("%s: %x%x []", c.text, want, datum("x")))
		} else if len(faults) != 1 || faults[0].Column != 0 || messages[0] != nil {
			t.Errorf("%s as %s: got %v and %v", c.text, c.typ, messages, faults)
		} else {
			fails(t, faults[0].Err, c.want.(string))
		}
	}
}

// Each level could be either of two records, and only the innermost value fits neither.
func TestFittingJSONIsBounded(t *testing.T) {
	schema := record("R", "v", record("A", "next", `["null", "A", `+record("B", "next", `["null", "A", "B"]`)+`]`))
	columns := columnsOf("v JSONB")
	e := must(codecOf(options{"schema": schema}).NewEncoder(columns))
	_, faults := e.Encode(rowOf(columns, strings.Repeat(`{"next": `, 60)+"1"+strings.Repeat("}", 60)), 1)
	if len(faults) != 1 {
		t.Fatalf("got %v", faults)
	}
	fails(t, faults[0].Err, "too intricate")
}

func TestColumnsMustFitAGivenSchema(t *testing.T) {
	codec := codecOf(options{"schema": record("R", "a", `"int"`, "b", `["null", "int"]`)})
	for columns, want := range map[string]string{
		"a INT, c INT": `Avro record "R" has no field for column "c"`,
		"b INT":        `there is no value for Avro field "a"`,
		"a TEXT":       `column "a": text cannot be written as Avro int`,
	} {
		_, err := codec.NewEncoder(columnsOf(columns))
		fails(t, err, want)
	}
	id := columnsOf("id TEXT")
	messages, _ := must(codecOf(options{"schema": `"string"`}).NewEncoder(id)).Encode(rowOf(id, "k"), 1)
	equal(t, string(messages[0]), string(datum("k")))
}
