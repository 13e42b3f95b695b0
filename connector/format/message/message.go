// Package message turns keyed messages into a source's records, and a sink's changes into keyed
// messages. A format.Codec knows how one key or value is written. This package chooses the codecs
// by the options, and knows the envelopes, which say what a message does to a relation:
//
//   - append: it adds its value as a row.
//   - upsert: its value replaces the row with its key, and no value deletes that row.
//   - debezium: its value has an operation, and the row before and after it.
//
// It is a stage of the engine, not a supported API.
package message

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/connector/format/avro"
	"github.com/streamsql/streamsql/connector/format/jsonschema"
	"github.com/streamsql/streamsql/connector/format/protobuf"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Message is a key and a value. Either may be nil, and a nil value is a tombstone.
type Message struct{ Key, Value []byte }

// The envelopes.
const (
	appendOnly = "append"
	upsert     = "upsert"
	debezium   = "debezium"
)

const (
	avroFormat     = "avro"
	protobufFormat = "protobuf"
)

var formats = []string{format.JSON, format.CSV, format.Raw, avroFormat, protobufFormat}

// layout is how a topic's messages are made, as the options say.
type layout struct {
	options  *connector.Options
	topic    string
	timeZone string
	envelope string
	format   string
	// keyFormat is empty for the default, which depends on the key's columns.
	keyFormat string
	// memo is for the values' codec.
	memo string
	// inferred is how many of the values' first columns a sample gave.
	inferred int
}

func readLayout(options *connector.Options, topic, timeZone, defaultEnvelope string) (layout, error) {
	l := layout{
		options: options, topic: topic, timeZone: timeZone,
		envelope:  options.OneOf("envelope", defaultEnvelope, appendOnly, upsert, debezium),
		format:    options.OneOf("format", format.JSON, formats...),
		keyFormat: options.OneOf("key_format", "", append(slices.Clip(formats), format.Binary)...),
	}
	if l.envelope == debezium && l.isFlat() {
		options.Refuse("format", "A Debezium envelope needs 'json', 'avro' or 'protobuf'.")
	}
	return l, options.Err()
}

// isFlat reports whether the values' format has neither names nor nesting.
func (l *layout) isFlat() bool { return l.format == format.CSV || l.format == format.Raw }

// hasRegistry reports whether the values' schemas are in a registry.
func (l *layout) hasRegistry() bool {
	return !l.isFlat() && l.options.String("schema_registry", "") != ""
}

// isSampled reports whether only the messages themselves can tell their columns.
func (l *layout) isSampled() bool { return l.format == format.JSON && !l.hasRegistry() }

func (l *layout) config(key bool) format.CodecConfig {
	config := format.CodecConfig{Options: l.options, Key: key, Debezium: l.envelope == debezium, Topic: l.topic, TimeZone: l.timeZone}
	if !key {
		config.Memo, config.Inferred = l.memo, l.inferred
	}
	return config
}

// codec returns the named format's codec, for keys or for values.
func (l *layout) codec(name string, key bool) (format.Codec, error) {
	switch config := l.config(key); name {
	case format.CSV:
		return format.NewCSV(config)
	case format.Raw:
		return format.NewRaw(config)
	case format.Binary:
		return format.NewBinary(config), nil
	case avroFormat:
		return avro.New(config)
	case protobufFormat:
		return protobuf.New(config)
	default:
		if l.format != format.JSON {
			return format.NewJSON(config) // the registry is for the values' format
		}
		return jsonschema.New(config)
	}
}

// keyInValue reports whether values have the key's columns too, given how many others there are.
func (l *layout) keyInValue(others int) bool {
	const option = "key_in_value"
	in := l.options.Bool(option, l.format != format.Raw || others == 0)
	switch {
	case in:
	case l.envelope == debezium:
		l.options.Refuse(option, "A Debezium envelope holds whole rows.")
	case others == 0:
		l.options.Refuse(option, "No column would be left for the value.")
	}
	return in
}

// shape is the columns of a relation, in both the engine's terms and Arrow's.
type shape struct {
	schema *arrow.Schema
	types  []sql.Type
}

func shapeOf(schema *arrow.Schema) (s shape, err error) {
	s = shape{schema, make([]sql.Type, schema.NumFields())}
	for i, f := range schema.Fields() {
		if s.types[i], err = vector.TypeOf(f); err != nil {
			break
		}
	}
	return s, err
}

func (s shape) name(column int) string { return s.schema.Field(column).Name }

// only returns the schema of some columns.
func (s shape) only(columns []int) *arrow.Schema {
	return arrow.NewSchema(vector.Pick(s.schema.Fields(), columns), nil)
}

// structOf returns the type of a struct of some columns.
func (s shape) structOf(columns []int) sql.Type {
	fields := make([]sql.StructField, len(columns))
	for i, column := range columns {
		fields[i] = sql.StructField{Name: s.name(column), Type: s.types[column]}
	}
	return sql.StructOf(fields)
}

// where returns the columns that pass a test.
func (s shape) where(test func(column int) bool) (columns []int) {
	for column := range s.types {
		if test(column) {
			columns = append(columns, column)
		}
	}
	return columns
}

func (s shape) all() []int { return s.where(func(int) bool { return true }) }
