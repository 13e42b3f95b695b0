package message

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/registrytest"
	"github.com/streamsql/streamsql/sql"
)

func TestEnvelopesWithARegistry(t *testing.T) {
	for _, name := range []string{"json", "avro", "protobuf"} {
		for _, o := range []options{
			{},
			{"key_format": name, "key_in_value": "false"},
			{"envelope": "debezium"},
			{"envelope": "debezium", "key_format": name},
		} {
			o["format"], o["schema_registry"] = name, registrytest.Start(t).URL()
			messages, _ := commit(newEncoder(t, sink(users, o, 0)), changesOf(users, "+1 1|a", "-1 1|a", "+1 1|∅", "-1 2|b"))
			messages = append(messages, Message{Key: []byte("3")})

			// A table needs no key_format, even for keys of both kinds.
			o = maps.Clone(o)
			delete(o, "key_format")
			inferred := must(Infer(t.Context(), table(nil, o), "t", nil))
			d := newDecoder(t, table(inferred, o, 0))
			must(0, d.Verify(t.Context()))
			if got := decode(t, d, messages); !slices.Equal(got, []string{"+1|a", "+1|∅", "-2|∅", "-3|∅"}) || d.name(0) != "id" {
				t.Errorf("%v: read %q as %v", o, got, inferred)
			}
			if o["envelope"] == "" {
				o["envelope"] = "debezium"
				if _, err := Infer(t.Context(), table(nil, o), "t", nil); !strings.Contains(describe(err), "no Debezium envelope") {
					t.Errorf("%v: %s", o, describe(err))
				}
			}
		}
	}
}

func TestDebeziumKeepsTheHalfOfAnUpdateThatItCanEncode(t *testing.T) {
	days := schemaOf(field("id", sql.Int), field("day", sql.Date))
	o := options{"envelope": "debezium", "format": "protobuf", "schema_registry": registrytest.Start(t).URL()}
	const good, bad = " 1|2025-01-31", " 1|99999-01-01"
	messages, rejects := commit(newEncoder(t, sink(days, o, 0)), changesOf(days, "-1"+good, "+1"+bad, "-1"+bad, "+1"+good))
	if got := decode(t, newDecoder(t, table(days, o, 0)), messages); !slices.Equal(got, []string{"-1|∅", "+1|2025-01-31"}) {
		t.Errorf("read %q", got)
	}
	if len(rejects) != 2 || string(rejects[0].Record) != `{"id":1,"day":"99999-01-01"}` {
		t.Errorf("rejects: %q", rejects)
	}
}
