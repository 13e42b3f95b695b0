package registry_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/connector/format/avro"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/connector/format/jsonschema"
	"github.com/streamsql/streamsql/connector/format/protobuf"
	"github.com/streamsql/streamsql/connector/format/registry"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var codecs = map[registry.Type]func(format.CodecConfig) (format.Codec, error){
	registry.Avro: avro.New, registry.Protobuf: protobuf.New, registry.JSON: jsonschema.New,
}

// registered is a registry with a schema and perhaps one named "other", to which both refer.
type registered struct {
	language    registry.Type
	text, other string
}

func (r registered) RoundTrip(request *http.Request) (*http.Response, error) {
	s := sr.SubjectSchema{ID: 1, Version: 1, Schema: sr.Schema{Type: r.language, Schema: r.text}}
	if r.other != "" {
		s.References = []sr.SchemaReference{{Name: "other", Subject: "other", Version: 1}}
	}
	if strings.Contains(request.URL.Path, "/other/") {
		s.Schema.Schema = r.other
	}
	body, err := json.Marshal(s)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(body))}, err
}

var schemaSeeds = []struct {
	registered
	message string
}{
	{registered{registry.Avro, `{"type":"record","name":"r-1","namespace":"n","fields":[{"name":"a","type":["null","long"],"default":null},
		{"name":"x","aliases":["b"],"type":{"type":"enum","name":"e","symbols":["u","v"]},"default":"v"},
		{"name":"c","type":{"type":"map","values":{"type":"array","items":"r-1"}},"default":{"k":[{"c":{}}]}}]}`, ""}, "\x02\x02\x02\x00"},
	{registered{registry.Avro, `{"type":"record","name":"r","fields":[{"name":"a","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},
		{"name":"b","type":{"type":"fixed","name":"f","size":2,"logicalType":"decimal","precision":4},"default":"ab"},
		{"name":"c","type":{"type":"long","logicalType":"timestamp-millis"}}]}`, ""}, "\x02\x07\x00\x07\x02"},
	{registered{registry.Avro, `{"type":"bytes","connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"2"}}`, ""}, "\x02\x07"},
	{registered{registry.Avro, `{"type":"record","name":"d","connect.name":"io.debezium.data.VariableScaleDecimal",
		"fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}`, ""}, "\x02\x02\x07"},
	{registered{
		registry.Avro, `["null","o",{"type":"record","name":"r","fields":[{"name":"d","type":"o"}]}]`,
		`{"type":"record","name":"o","aliases":["p"],"fields":[{"name":"a","type":"float"},{"name":"d","type":["null","o"]}]}`,
	}, "\x02\x00\x00\x80\x3f\x00"},
	{registered{registry.JSON, `{"type":"object","properties":{"a":{"type":["null","number"],"connect.parameters":{"scale":"2"}},
		"b":{"enum":["x",1,null],"connect.index":0},"c":{"type":"array","items":{"type":"string","format":"date-time"}},
		"d":{"type":"integer","connect.type":"int16","streamsql.type":"int"}}}`, ""}, `{"a":1.5,"c":["2025-01-31"]}`},
	{registered{
		registry.JSON, `{"allOf":[{"properties":{"a":{"$ref":"#"}}},{"$ref":"other#/$defs/a~1b"}]}`,
		`{"$defs":{"a/b":{"oneOf":[{"properties":{"d":{"const":1}}},{"properties":{"d":{"$ref":"other"}}}]}},"anyOf":[{"$ref":"#/$defs/a~1b"}]}`,
	}, `{"a":{},"d":1}`},
	{registered{
		registry.Protobuf, `syntax="proto3";import "other";import "google/protobuf/timestamp.proto";
		message M{sint64 a=1;map<string,M> c=3;oneof x{O d=4;google.protobuf.Timestamp t=5;}}`,
		`message O{enum E{U=0;}optional E a=1[default=U];repeated group G=2{optional O o=1;}}`,
	}, "\x00\x08\x02\x22\x02\x08\x00"},
}

// doubling returns the texts of 40 types, each of which names the one before it twice.
func doubling(format string) (text string) {
	for i := range 40 {
		text += fmt.Sprintf(format, i+1, i)
	}
	return text
}

func TestIntricateSchemas(t *testing.T) {
	for name, r := range map[string]registered{
		"a record that names itself by an alias": {registry.Avro, `{"type":"record","name":"r","aliases":["s"],"fields":[{"name":"a","type":["null","s"]}]}`, ""},
		"records that double": {registry.Avro, `[{"type":"record","name":"r0","fields":[]}` +
			doubling(`,{"type":"record","name":"r%d","fields":[{"name":"a","type":"r%d"},{"name":"b","type":"r%[2]d"}]}`) + "]", ""},
		"records that double by their aliases": {registry.Avro, `[{"type":"record","name":"r0","aliases":["s0"],"fields":[]}` +
			doubling(`,{"type":"record","name":"r%d","aliases":["s%[1]d"],"fields":[{"name":"a","type":"s%d"},{"name":"b","type":"s%[2]d"}]}`) + "]", ""},
		"messages that double":   {registry.Protobuf, `syntax="proto3";message M{M40 a=1;}message M0{}` + doubling(`message M%d{M%d a=1;M%[2]d b=2;}`), ""},
		"deep Avro arrays":       {registry.Avro, strings.Repeat(`{"type":"array","items":`, 100) + `"int"` + strings.Repeat("}", 100), ""},
		"deep JSON objects":      {registry.JSON, strings.Repeat(`{"properties":{"a":`, 100) + "{}" + strings.Repeat("}}", 100), ""},
		"deep repeated messages": {registry.Protobuf, `syntax="proto3";message M{M40 a=1;}message M0{}` + doubling(`message M%d{repeated M%d a=1;}`), ""},
	} {
		t.Run(name, func(t *testing.T) {
			if err := readWith(t, r, nil); err != nil {
				t.Error(err)
			}
		})
	}
}

// FuzzSchema takes any texts as a schema and its reference, and any message. A schema is refused
// with a SQLSTATE, or gives columns that fit it, of types that SQL can name.
func FuzzSchema(f *testing.F) {
	for _, s := range schemaSeeds {
		f.Add(uint8(s.language), s.text, s.other, []byte(s.message))
	}
	f.Fuzz(func(t *testing.T, language uint8, text, other string, message []byte) {
		checkState(t, readWith(t, registered{registry.Type(int(language) % len(codecs)), text, other}, message))
	})
}

func checkState(t *testing.T, err error) {
	if err != nil && sql.AsError(err, sql.InternalError).Code == sql.InternalError {
		t.Fatalf("%v has no SQLSTATE", err)
	}
}

// readWith decodes a message into the inferred columns and some others. It returns why none can be inferred.
func readWith(t *testing.T, r registered, message []byte) error {
	registry.AnswerWith(t, r)
	codec, err := codecs[r.language](format.CodecConfig{Options: connector.NewOptions(map[string]string{"schema_registry": "http://127.0.0.1"}), Topic: "t"})
	if err != nil {
		t.Fatal(err)
	}
	inferred, err := codec.Infer(t.Context())
	if err != nil {
		return err
	}
	columns, err := column.Fields(inferred)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range columns {
		c.Type.Map(func(part sql.Type) sql.Type {
			if !part.Kind.IsNested() {
				if again, err := sql.ParseType(part.String()); err != nil || again != part {
					t.Fatalf("the type %s in column %q is read as %s: %v", part, c.Name, again, err)
				}
			}
			return part
		})
	}
	if err := decode(t, codec, inferred, message); err != nil && len(columns) > 0 {
		t.Fatalf("the inferred columns %.500s: %v", sql.StructOf(columns), err)
	}
	checkState(t, decode(t, codec, declared, message))
	return nil
}

var declared = column.Schema([]sql.StructField{
	{Name: "a", Type: sql.Double.Type()}, {Name: "b", Type: sql.Text.Type()}, {Name: "c", Type: sql.JSONB.Type()},
	{Name: "d", Type: sql.StructOf([]sql.StructField{{Name: "a", Type: sql.NumericType(9, 2)}})},
})

// decode returns why columns do not fit the schema.
func decode(t *testing.T, codec format.Codec, columns *arrow.Schema, message []byte) error {
	d, err := codec.NewDecoder(columns, nil)
	if err == nil {
		err = d.Verify(t.Context())
	}
	if err != nil {
		return err
	}
	rows, err := d.Decode(t.Context(), [][]byte{append(registry.AppendHeader(nil, 1), message...)}, vector.FirstColumns(columns.NumFields()))
	if err != nil {
		t.Fatal(err)
	}
	for _, fault := range rows.Faults {
		checkState(t, fault.Err)
	}
	for _, c := range rows.Columns {
		if c.Len() != 1 {
			t.Fatalf("a message makes %d rows of %s", c.Len(), c.DataType())
		}
	}
	return nil
}
