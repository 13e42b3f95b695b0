package message

import (
	"strings"
	"testing"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// FuzzDecode takes any key and value in each envelope, for a column v of some type. They make one
// row or a fault that blames them, which is the same among other messages and does not change those.
func FuzzDecode(f *testing.F) {
	var configs []connector.SourceConfig
	for name := range strings.SplitSeq("text;int;float8;numeric(38,2);date;time;timestamp;timestamptz;interval;bytea;jsonb;uuid[];date[];struct(a date)", ";") {
		schema := schemaOf(field("id", sql.Int), vector.ArrowField("v", must(sql.ParseType(name))))
		configs = append(configs, table(schema, changeLog, 0), table(schema, nil, 0), stream(schema, options{"format": "csv"}))
	}
	const key = `{"schema":{"type":"struct","fields":[{"type":"int32","field":"id"}]},"payload":{"id":9}}`
	for i, c := range [][2]string{
		{`"type":"string"`, `"` + placeholder + `"`},
		{`"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`, `"B9A="`},
		{`"name":"io.debezium.data.VariableScaleDecimal"`, `{"scale":3,"value":"B9E="}`},
		{`"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"-1"}`, `"\/w=="`},
		{`"name":"io.debezium.time.Date"`, "20119"},
		{`"name":"io.debezium.time.MicroTime"`, "33300250"},
		{`"name":"io.debezium.time.NanoTimestamp"`, "1738314900250001999"},
		{`"name":"io.debezium.time.ZonedTimestamp"`, `"2025-01-31T09:15:00Z"`},
		{`"name":"io.debezium.time.Interval"`, `"P1Y2M3DT4H5M6.78S"`},
		{`"type":"bytes"`, `"AP8="`},
		{`"name":"io.debezium.data.Json"`, `"{\"a\":7}"`},
		{`"type":"array"`, `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`},
		{`"type":"array","items":{"name":"io.debezium.time.Date"}`, "[0,null]"},
		{`"type":"struct","fields":[{"field":"a","name":"org.apache.kafka.connect.data.Date"}]`, `{"a":1}`},
	} {
		row, schema := `{"id":1,"v":`+c[1]+"}", `"type":"struct","fields":[{"field":"v",`+c[0]+"}]"
		f.Add([]byte(key), []byte(`{"schema":{"type":"struct","fields":[{"field":"after",`+schema+`}]},"payload":{"op":"c","after":`+row+"}}"), uint8(3*i))
		f.Add([]byte("1"), []byte(`{"op":"u","before":`+row+`,"after":`+row+"}"), uint8(3*i))
		f.Add([]byte(`{"id":1}`), []byte(`{"schema":{`+schema+`},"payload":`+row+"}"), uint8(3*i+1))
		f.Add([]byte{}, []byte("1,"+c[1]), uint8(3*i+2))
	}
	f.Add([]byte(key), []byte{}, uint8(0))
	f.Add([]byte(key), []byte(`{"op":"d","before":null}`), uint8(0))
	f.Fuzz(func(t *testing.T, key, value []byte, choice uint8) {
		m, other := Message{Key: key, Value: value}, Message{Key: []byte("5"), Value: []byte(`{"op":"c","after":{"id":5}}`)}
		if len(value) == 0 {
			m.Value = nil
		}
		config := configs[int(choice)%len(configs)]
		alone, neighbor := decode(t, newDecoder(t, config), []Message{m})[0], decode(t, newDecoder(t, config), []Message{other})[0]
		if strings.HasPrefix(alone, "! ") || strings.HasPrefix(alone, "!XX000") {
			t.Fatalf("the fault has no SQLSTATE: %s", alone)
		}
		if got := decode(t, newDecoder(t, config), []Message{other, m, m, other}); got[0] != neighbor || got[1] != alone || got[2] != alone || got[3] != neighbor {
			t.Fatalf("got %q, want %q between %q", got, alone, neighbor)
		}
	})
}
