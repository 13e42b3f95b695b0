package message

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/sql"
)

// Sampler adds some of a topic's values to a sample.
type Sampler func(*format.Sample) error

// Infer returns the columns that a topic's messages have. Those of plain JSON come from the sampler.
func Infer(ctx context.Context, config connector.SourceConfig, topic string, sampler Sampler) (*arrow.Schema, error) {
	l, err := sourceLayout(config, topic)
	if err != nil {
		return nil, err
	}
	var values *arrow.Schema
	if l.isSampled() {
		values, err = l.sample(sampler, config.Notice)
	} else {
		values, err = l.infer(ctx, l.format, false)
	}
	switch {
	case err != nil:
		return nil, err
	case l.envelope == debezium:
		return changedRow(values)
	case l.keyInValue(values.NumFields()):
		return values, nil
	}
	keys, err := l.infer(ctx, cmp.Or(l.keyFormat, l.format), true)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(values.Fields(), func(f arrow.Field) bool { return keys.HasField(f.Name) })
	return arrow.NewSchema(append(keys.Fields(), others...), nil), nil
}

func (l *layout) sample(sampler Sampler, notice func(string)) (*arrow.Schema, error) {
	sample := format.NewSample(l.options)
	if err := l.options.Err(); err != nil {
		return nil, err
	}
	if err := sampler(sample); err != nil {
		return nil, err
	}
	if schema := sample.Schema(notice); schema != nil {
		return schema, nil
	}
	return nil, sql.Errorf(sql.InvalidTableDefinition, "the columns cannot be inferred, since no JSON object was found in %q", l.topic).
		WithHint("Declare the columns, or set schema_registry if the messages have a schema there.").WithCause(errors.ErrUnsupported)
}

// Lacks returns a notice for each declared column that the sampled messages do not have. It calls
// the sampler only if that can tell.
func (d *Decoder) Lacks(sampler Sampler) []string {
	if sample := format.NewKeySample(); d.lacks != nil && sampler(sample) == nil {
		return d.lacks(sample)
	}
	return nil
}

// infer returns the columns of the keys or of the values.
func (l *layout) infer(ctx context.Context, name string, key bool) (*arrow.Schema, error) {
	codec, err := l.codec(name, key)
	if err != nil {
		return nil, err
	}
	schema, err := codec.Infer(ctx)
	if schema == nil && err == nil {
		err = sql.Errorf(sql.InvalidTableDefinition, "the columns cannot be inferred from format '%s' without a schema", name).
			WithHint("Declare the columns, or set schema_registry if the messages have a schema there.").WithCause(errors.ErrUnsupported)
	}
	return schema, err
}

// changedRow returns the columns of the rows in an envelope.
func changedRow(envelope *arrow.Schema) (*arrow.Schema, error) {
	if fields, ok := envelope.FieldsByName("after"); ok {
		if row, ok := fields[0].Type.(*arrow.StructType); ok {
			return arrow.NewSchema(row.Fields(), nil), nil
		}
	}
	return nil, sql.Errorf(sql.InvalidTableDefinition, `the messages' schema is no Debezium envelope: it has no record "after"`).
		WithHint("Use envelope = 'upsert' for messages that are plain rows.")
}
