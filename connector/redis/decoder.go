package redis

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/connector/format/message"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

// The keys of metadata.
const idMetadata, timeMetadata = "id", "timestamp"

// decoder decodes entries that have a field for each column, or else a whole message in one.
type decoder struct {
	stream   string
	schema   *arrow.Schema
	fields   []sql.StructField
	metadata map[int]string

	// field and messages are for whole messages.
	field    string
	messages *message.Decoder

	// Other entries are rewritten as JSON objects, so that their values are read as any others are.
	objects format.MessageDecoder
	// named has each column under its name, and under that in lower case unless another has it.
	named   map[string]int
	upserts bool
}

// readField returns the name of the field with a whole message, or "".
func readField(o *connector.Options) string {
	field, given := o.Lookup("field")
	if _, hasFormat := o.Lookup("format"); hasFormat && !given {
		o.Fail("format", sql.Errorf(sql.InvalidParameterValue, `option "format" needs the option "field"`).
			WithHint("Name the field that holds a whole row, or leave both out to have a field for each column."))
	} else if given && (field == "" || field == keyField) {
		o.Refuse("field", "It needs a name other than '"+keyField+"', which is that of the messages' keys.")
	}
	return field
}

func newDecoder(config connector.SourceConfig, stream string) (_ *decoder, err error) {
	d := &decoder{stream: stream, schema: config.Schema, metadata: config.Metadata, field: readField(config.Options), upserts: len(config.Key) > 0}
	if d.fields, err = column.Fields(config.Schema); err != nil {
		return nil, err
	}
	for _, column := range slices.Sorted(maps.Keys(d.metadata)) {
		if err := checkMetadata(d.metadata[column], d.fields[column]); err != nil {
			return nil, err
		}
	}
	if d.field != "" {
		d.messages, err = message.NewDecoder(config, stream)
		return d, err
	}
	d.named = map[string]int{}
	for _, spell := range []func(string) string{strings.ToLower, strings.Clone} {
		for column, f := range d.fields {
			if d.metadata[column] == "" {
				d.named[spell(f.Name)] = column
			}
		}
	}
	codec, err := format.NewJSON(format.CodecConfig{Options: config.Options, TimeZone: config.TimeZone, Inferred: config.Inferred})
	if err == nil {
		d.objects, err = codec.NewDecoder(config.Schema, config.Metadata)
	}
	return d, err
}

func checkMetadata(key string, f sql.StructField) error {
	keys := []string{idMetadata, timeMetadata}
	i := slices.Index(keys, key)
	if i < 0 {
		return sql.Errorf(sql.InvalidParameterValue, "a Redis entry has no metadata %q", key).WithDetail("The keys are: id, timestamp.").Suggest(key, keys)
	}
	if want := []sql.Kind{sql.Text, sql.TimestampTZ}[i].Type(); f.Type != want {
		return sql.Errorf(sql.DatatypeMismatch, "column %q must be of type %s to hold the metadata %q", f.Name, want, key)
	}
	return nil
}

func (d *decoder) verify(ctx context.Context) error {
	if d.messages == nil {
		return nil
	}
	return d.messages.Verify(ctx)
}

// rows decodes some columns that are not METADATA. The faults are in no order.
func (d *decoder) rows(ctx context.Context, entries []entry, columns []int) (message.Rows, error) {
	if d.messages != nil {
		return d.decodeMessages(ctx, entries, columns)
	}
	return d.decodeFields(ctx, entries, columns)
}

// decodeMessages takes an entry that has only a key for a tombstone.
func (d *decoder) decodeMessages(ctx context.Context, entries []entry, columns []int) (message.Rows, error) {
	keys, values := make([][]byte, len(entries)), make([][]byte, len(entries))
	for row, e := range entries {
		e.each(func(name, value []byte) {
			if string(name) == d.field {
				values[row] = value
			} else if string(name) == keyField {
				keys[row] = value
			}
		})
	}
	rows, err := d.messages.Decode(ctx, keys, values, columns)
	for i, f := range rows.Faults {
		if values[f.Row] == nil && keys[f.Row] == nil {
			rows.Faults[i].Err = sql.Errorf(sql.DataException, "the entry has no field %q", d.field)
		}
	}
	return rows, err
}

func (d *decoder) decodeFields(ctx context.Context, entries []entry, columns []int) (out message.Rows, _ error) {
	keys, size := make([][]byte, len(d.fields)), 0
	for _, column := range columns {
		keys[column] = append(jsonb.AppendQuoted(nil, []byte(d.fields[column].Name)), ':')
	}
	for _, e := range entries {
		size += len(e.fields)
	}
	objects, text := make([][]byte, len(entries)), make([]byte, 0, size)
	for row, e := range entries {
		start := len(text)
		text = append(text, '{')
		e.each(func(name, value []byte) {
			column, known := d.named[string(name)]
			if !known && string(name) == deletedField {
				d.noteDeletion(&out, row, len(entries))
			} else if !known {
				column, known = d.named[strings.ToLower(string(name))]
			}
			if !known || keys[column] == nil {
				return
			}
			if err := vector.CheckEncoding(value); err != nil && d.fields[column].Type.Kind != sql.Bytea {
				out.Faults = append(out.Faults, connector.Fault{Row: row, Column: column, Err: err})
				return
			}
			if len(text) > start+1 {
				text = append(text, ',')
			}
			text = appendValue(append(text, keys[column]...), value, d.fields[column].Type.Kind)
		})
		text = append(text, '}')
		objects[row] = text[start:]
	}
	rows, err := d.objects.Decode(ctx, objects, columns)
	out.Columns, out.Faults = rows.Columns, append(out.Faults, rows.Faults...)
	return out, err
}

var errDeletes = sql.Errorf(sql.DataException, "the entry deletes a row, which needs a table with a primary key")

func (d *decoder) noteDeletion(out *message.Rows, row, rows int) {
	if !d.upserts {
		out.Faults = append(out.Faults, connector.Fault{Row: row, Column: connector.WholeRecord, Err: errDeletes})
		return
	}
	if out.Weights == nil {
		out.Weights = vector.Filled(rows, int64(1))
	}
	out.Weights[row] = -1
}

// appendValue writes a field's value as JSON. A field cannot be NULL, and so an empty one stands for that where it can.
func appendValue(text, value []byte, kind sql.Kind) []byte {
	switch {
	case kind == sql.Bytea:
		return append(hex.AppendEncode(append(text, `"\\x`...), value), '"')
	case len(value) == 0 && kind != sql.Text:
		return append(text, "null"...)
	case (kind.IsNested() || kind == sql.JSON || kind == sql.JSONB) && json.Valid(value):
		return append(text, value...)
	}
	return jsonb.AppendQuoted(text, value)
}
