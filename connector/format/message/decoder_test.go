package message

import (
	"strings"
	"testing"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

func TestJSONMessages(t *testing.T) {
	checkReadings(t, stream(users, nil),
		reading{none, `{"id":1,"name":"a"}`, "+1|a"},
		reading{none, "\ufeff{\"id\":2}\r\n\n", "+2|∅"},
		reading{none, "\n{\n  \"id\": 3,\n  \"name\": [\n1\n]\n}\n", "+3|[\n1\n]"},
		reading{none, "{\"id\":4,\n\"name\":\"a\"}", "+4|a"},
		// With the line feed between them, these two look just like the one before.
		reading{none, `{"id":4,`, "!expected a key in double quotes, found the end of the message"},
		reading{none, `"name":"a"}`, `!at byte 1: expected "{"`},
		reading{none, `{"name":"open`, "!expected a closing quote, found the end of the message"},
		reading{none, `{"id":5}`, "+5|∅"},
		reading{none, "{\"name\":\"a\nb\"}", `!expected a closing quote, found "\n"`},
		reading{none, "{\"id\":1}\n{\"id\":2}", `!at byte 10: expected the end of the message, found "{"`},
		reading{none, `{"id":1}{"id":2}`, "!at byte 9: expected the end of the message"},
		reading{none, `[{"id":1}]`, "!must hold one object"},
		reading{none, "null", "!must hold one object"},
		reading{none, "", "!the message is empty"},
		reading{none, " \n", "!the message is empty"},
		reading{none, "\x00\x00\x00\x00\x07\x02", "!Set schema_registry"},
		reading{none, `{"id":"x"}`, "!22P02"},
		reading{"1", none, "!is a tombstone"},
		reading{none, `{}`, "+∅|∅"},
	)
	point := sql.StructOf([]sql.StructField{{Name: "x", Type: sql.Int.Type()}, {Name: "y", Type: sql.ArrayOf(sql.Int.Type())}})
	checkReadings(t, stream(schemaOf(vector.ArrowField("p", point), field("j", sql.JSONB)), nil),
		reading{none, "{\n\"p\":\n{\n\"x\"\n:\n1\n,\n\"y\":[\n2\n,\n3\n]\n}\n,\"j\":{\n}\n}", `+(1,"{2,3}")|{}`},
		reading{none, `{"j":1e999999}`, "!22003"},
	)
}

func TestCSVMessages(t *testing.T) {
	checkReadings(t, stream(users, options{"format": "csv", "header": "false"}),
		reading{none, "1,a", "+1|a"},
		reading{none, `2,"open`, "!never closed"},
		reading{none, `3,b"`, `+3|b"`},
		reading{none, "\ufeff4,\"a\n\"\"b\"\r\n", "+4|a\n\"b"},
		reading{none, `5,""`, "+5|"},
		reading{none, ",", "+∅|∅"},
		reading{none, "1,a\n2,b", "!more than one line"},
		reading{none, `1,"a"b`, "!text follows"},
		reading{none, "", "!expected 2 fields, found 1"},
		reading{none, "1;a", "!found 1 with the delimiter ','"},
		reading{none, none, "!is a tombstone"},
	)
}

func TestRawMessages(t *testing.T) {
	raw := func(kind sql.Kind) connector.SourceConfig {
		return stream(schemaOf(field("v", kind)), options{"format": "raw"})
	}
	checkReadings(t, raw(sql.Text), reading{none, " a\n", "+ a\n"}, reading{none, "", "+"}, reading{none, "\xff", "!UTF8"})
	checkReadings(t, raw(sql.Bytea), reading{none, "\x00\\x\xff", `+\x005c78ff`}, reading{none, none, "!is a tombstone"})
	checkReadings(t, raw(sql.JSONB), reading{none, "[1,\n2]", "+[1, 2]"}, reading{none, "{", "!22P02"}, reading{none, "", "!22P02"})
}

func TestUpserts(t *testing.T) {
	checkReadings(t, table(users, nil, 0),
		reading{"not read", `{"id":1,"name":"a"}`, "+1|a"},
		reading{"2", `{"name":"b"}`, "+2|b"},
		reading{`{"ID": 3, "other": 0}`, `{"id":null}`, "+3|∅"},
		reading{"4", none, "-4|∅"},
		reading{`"5"`, none, "-5|∅"},
		reading{` {"id":6}`, none, "-6|∅"},
		reading{"7", `{"id":"x"}`, "!22P02"},
		reading{"7", `{`, "!invalid JSON"},
		reading{"x", none, `!cannot read the message's key: column "id": invalid input`},
		reading{"\x00\x00\x00\x07", none, "!cannot read the message's key"},
		reading{`{"id"`, none, "!cannot read the message's key: invalid JSON"},
		reading{`{"user":1}`, none, `!key lacks column "id"`},
		reading{none, none, "!has no key"},
		reading{none, `{"name":"a"}`, "!neither the message's value nor its key"},
	)
	checkReadings(t, table(users, nil, 1),
		reading{"a b", none, "-∅|a b"}, reading{" 12", none, "-∅| 12"}, reading{"null", none, "-∅|null"}, reading{"", none, "-∅|"},
		reading{`"a\tb"`, none, "-∅|a\tb"}, reading{`"a`, none, `-∅|"a`}, reading{`{"name":"a"}`, none, "-∅|a"},
	)
	checkReadings(t, table(users, options{"key_format": "raw"}, 1), reading{`"a"`, none, `-∅|"a"`})
	checkReadings(t, table(users, options{"key_format": "binary"}, 0),
		reading{"\x00\x00\x01\x07", none, "-263|∅"}, reading{"\xff\xfe", none, "--2|∅"}, reading{"\x00\x00\x00\x00\x00\x00\x00\x07", "{}", "+7|∅"},
		reading{"\x00\x00\x00\x01\x00\x00\x00\x00", none, "!out of range"}, reading{"7", none, "!2, 4 or 8 bytes"}, reading{none, none, "!has no key"},
	)
	checkReadings(t, table(users, nil, 1, 0),
		reading{`{"id":1,"name":"a"}`, none, "-1|a"},
		reading{`{"name":"a"}`, `{"id":2}`, "+2|a"},
		reading{"a", none, "!cannot read the message's key"},
	)
	checkReadings(t, table(users, options{"key_format": "csv", "key_delimiter": ":"}, 1, 0), reading{"a:1", none, "-1|a"})
	checkReadings(t, table(users, options{"format": "raw"}, 0), reading{"1", "a", "+1|a"}, reading{"1", none, "-1|∅"})
	checkReadings(t, table(users, options{"format": "csv", "key_in_value": "false"}, 0), reading{"1", "a", "+1|a"})
	checkReadings(t, table(users, options{"envelope": "append"}, 0), reading{"1", none, "!is a tombstone"})
}

func TestKeyAsMetadata(t *testing.T) {
	config := table(users, nil, 0)
	config.Metadata = map[int]string{0: "key"}
	checkReadings(t, config, reading{"1", `{"name":"a"}`, "+a"}, reading{"1", none, "-∅"})
}

func TestSourceRefusals(t *testing.T) {
	for want, config := range map[string]connector.SourceConfig{
		"A stream only gains rows":       stream(users, options{"envelope": "debezium"}),
		"needs a PRIMARY KEY":            table(users, options{"envelope": "upsert"}),
		"needs 'json', 'avro'":           table(users, options{"envelope": "debezium", "format": "csv"}, 0),
		"METADATA FROM 'key'":            stream(users, options{"key_format": "json"}),
		`Did you mean "json"`:            stream(users, options{"format": "jsn"}),
		"A message has no header":        stream(users, options{"format": "csv", "header": "true"}),
		"A raw message is one column":    stream(users, options{"format": "raw"}),
		"TEXT, BYTEA, JSON or JSONB":     table(users, options{"format": "raw"}, 1),
		"A raw key is one column":        table(users, options{"key_format": "raw"}, 0, 1),
		"A binary key is one column":     table(users, options{"key_format": "binary"}, 1),
		"No column would be left":        table(users, options{"key_in_value": "false"}, 0, 1),
		"holds whole rows":               table(users, options{"key_in_value": "false", "envelope": "debezium"}, 0),
		"Use 'epoch_seconds', 'epoch_mi": stream(users, options{"timestamp_format": "epoch"}),
	} {
		if _, err := NewDecoder(config, "t"); !strings.Contains(describe(err), want) {
			t.Errorf("got %s, want %q", describe(err), want)
		}
	}
	if _, err := Infer(t.Context(), stream(nil, nil), "t", func(*format.Sample) error { return nil }); !strings.Contains(describe(err), "Declare the columns") {
		t.Error(describe(err))
	}
}
