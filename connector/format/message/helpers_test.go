package message

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

type options = map[string]string

// none is how a test writes a NULL, and a key or value that is nil.
const none = "∅"

func field(name string, kind sql.Kind) arrow.Field { return vector.ArrowField(name, kind.Type()) }

func schemaOf(fields ...arrow.Field) *arrow.Schema { return arrow.NewSchema(fields, nil) }

var users = schemaOf(field("id", sql.Int), field("name", sql.Text))

func stream(schema *arrow.Schema, o options) connector.SourceConfig {
	return connector.SourceConfig{Schema: schema, Options: connector.NewOptions(o)}
}

func table(schema *arrow.Schema, o options, key ...int) connector.SourceConfig {
	return connector.SourceConfig{Schema: schema, Options: connector.NewOptions(o), Table: true, Key: key}
}

// sink is the configuration for a query that retracts.
func sink(schema *arrow.Schema, o options, key ...int) connector.SinkConfig {
	return connector.SinkConfig{Schema: schema, Options: connector.NewOptions(o), Key: key}
}

func appending(config connector.SinkConfig) connector.SinkConfig {
	config.AppendOnly = true
	return config
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func newDecoder(t testing.TB, config connector.SourceConfig) *Decoder {
	t.Helper()
	d, err := NewDecoder(config, "t")
	if err == nil {
		err = config.Options.Check()
	}
	if err != nil {
		t.Fatal(describe(err))
	}
	return d
}

func newEncoder(t testing.TB, config connector.SinkConfig) *Encoder {
	t.Helper()
	e, err := NewEncoder(config, "t")
	if err == nil {
		err = config.Options.Check()
	}
	if err == nil {
		err = e.Begin(t.Context())
	}
	if err != nil {
		t.Fatal(describe(err))
	}
	return e
}

func describe(err error) string {
	if err == nil {
		return "no error"
	}
	e := sql.AsError(err, "")
	return fmt.Sprintf("%s %s %s %s", e.Code, e.Message, e.Detail, e.Hint)
}

func bytesOf(text string) []byte {
	if text == none {
		return nil
	}
	return append([]byte{}, text...)
}

func textOf(b []byte) string {
	if b == nil {
		return none
	}
	return string(b)
}

// decode returns each message's row as "+1|a", with "-" for a deletion and "0" for no change,
// or its first fault after "!".
func decode(t testing.TB, d *Decoder, messages []Message) []string {
	t.Helper()
	var keys, values [][]byte
	for _, m := range messages {
		if values = append(values, m.Value); d.keys != nil {
			keys = append(keys, m.Key)
		}
	}
	rows := must(d.Decode(t.Context(), keys, values, d.stored))
	cells := make([][]string, len(messages))
	for slot, column := range d.stored {
		v := must(vector.FromArrow(rows.Columns[slot], d.types[column]))
		if v.Len() != len(messages) {
			t.Fatalf("column %d has %d of %d rows", column, v.Len(), len(messages))
		}
		for row := range cells {
			cells[row] = append(cells[row], show(v, row))
		}
	}
	out := make([]string, len(messages))
	for row := range out {
		if out[row] = "+"; rows.Weights != nil {
			out[row] = map[int64]string{1: "+", 0: "0", -1: "-"}[rows.Weights[row]]
		}
		out[row] += strings.Join(cells[row], "|")
	}
	for i, f := range rows.Faults {
		if i > 0 && f.Row < rows.Faults[i-1].Row {
			t.Fatalf("faults are out of order: %v", rows.Faults)
		}
		if out[f.Row][0] != '!' {
			out[f.Row] = "!" + describe(f.Err)
		}
	}
	return out
}

func show(v *vector.Vector, row int) string {
	if v.IsNull(row) {
		return none
	}
	return string(v.AppendText(nil, row, value.NewZone(nil)))
}

// reading is a message and what decode makes of it. Of a fault, a part is enough.
type reading struct{ key, value, want string }

// checkReadings decodes messages together and each alone.
func checkReadings(t *testing.T, config connector.SourceConfig, readings ...reading) {
	t.Helper()
	d := newDecoder(t, config)
	var messages []Message
	for _, r := range readings {
		messages = append(messages, Message{bytesOf(r.key), bytesOf(r.value)})
	}
	for i, got := range decode(t, d, messages) {
		r := readings[i]
		if part, isFault := strings.CutPrefix(r.want, "!"); got != r.want && (!isFault || got[0] != '!' || !strings.Contains(got, part)) {
			t.Errorf("key %q, value %q:\n got %s\nwant %s", r.key, r.value, got, r.want)
		}
		if alone := decode(t, d, messages[i:i+1])[0]; alone != got {
			t.Errorf("key %q, value %q:\n   alone %s\ntogether %s", r.key, r.value, alone, got)
		}
	}
}

// changesOf makes a batch of rows such as "+1 7|a", which start with their weights.
func changesOf(schema *arrow.Schema, rows ...string) connector.Changes {
	var c connector.Changes
	var builders []*vector.Builder
	for _, t := range must(shapeOf(schema)).types {
		builders = append(builders, vector.NewBuilder(t, len(rows)))
	}
	for _, row := range rows {
		weight, cells, _ := strings.Cut(row, " ")
		c.Weights = append(c.Weights, must(strconv.ParseInt(weight, 10, 64)))
		for i, cell := range strings.Split(cells, "|") {
			if cell == none {
				builders[i].AppendNull()
			} else {
				must(0, builders[i].AppendText([]byte(cell), value.NewZone(nil)))
			}
		}
	}
	var arrays []arrow.Array
	for _, b := range builders {
		arrays = append(arrays, b.Finish().Arrow())
	}
	c.Batch = array.NewRecordBatch(schema, arrays, int64(len(rows)))
	return c
}

// commit encodes one transaction.
func commit(e *Encoder, steps ...connector.Changes) (messages []Message, rejects []connector.Reject) {
	for _, c := range steps {
		m, r := e.Encode(c)
		messages, rejects = append(messages, m...), append(rejects, r...)
	}
	m, r := e.Flush()
	return append(messages, m...), append(rejects, r...)
}

// checkWriting encodes a transaction, whose rows are parted by commas and its steps by
// semicolons. It wants messages as "key value", and then rejects as "!record".
func checkWriting(t *testing.T, e *Encoder, transaction string, want ...string) {
	t.Helper()
	var steps []connector.Changes
	for step := range strings.SplitSeq(transaction, "; ") {
		steps = append(steps, changesOf(e.schema, strings.Split(step, ", ")...))
	}
	messages, rejects := commit(e, steps...)
	var got []string
	for _, m := range messages {
		got = append(got, textOf(m.Key)+" "+textOf(m.Value))
	}
	for _, r := range rejects {
		got = append(got, fmt.Sprintf("!%s %v", r.Record, r.Err))
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("%s gives\n%s\nwant\n%s", transaction, got, want)
	}
}
