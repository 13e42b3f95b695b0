package redis

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/connector/format/message"
	"github.com/streamsql/streamsql/sql"
)

// sample adds a stream's latest entries to a sample, the oldest first: their fields, or the message in one of those.
func (c *client) sample(ctx context.Context, stream, field string, sample *format.Sample) (exists bool, _ error) {
	const count = 100
	var entries []entry
	for before, size := "+", 0; len(entries) < format.SampleRecords && size < format.SampleSize; {
		p, err := c.page(ctx, stream, nil, []string{"XREVRANGE", stream, before, "-", "COUNT", strconv.Itoa(count)})
		if err != nil {
			return false, err
		}
		if exists, entries, size = p.exists, append(entries, p.entries...), size+p.bytes; len(p.entries) < count {
			break
		}
		before = "(" + p.entries[count-1].id.String()
	}
	for _, e := range slices.Backward(entries) {
		var names []string
		var values [][]byte
		e.each(func(name, value []byte) {
			if field != "" && string(name) == field {
				sample.AddJSON(value)
			} else if string(name) != deletedField && string(name) != blankField {
				if len(value) == 0 {
					value = nil
				}
				names, values = append(names, string(name)), append(values, value)
			}
		})
		if field == "" {
			sample.AddFields(names, values)
		}
	}
	return exists, nil
}

func infer(ctx context.Context, config connector.SourceConfig) (*arrow.Schema, error) {
	o := config.Options
	server, stream, field := readServer(o), o.Required("stream"), readField(o)
	if err := o.Err(); err != nil {
		return nil, err
	}
	c := server.connect()
	defer c.close()
	sampler := func(sample *format.Sample) error {
		_, err := c.sample(ctx, stream, field, sample)
		return err
	}
	if field != "" {
		return message.Infer(ctx, config, stream, sampler)
	}
	sample := format.NewSample(o)
	if err := sampler(sample); err != nil {
		return nil, err
	}
	if schema := sample.Schema(config.Notice); schema != nil {
		return schema, nil
	}
	return nil, sql.Errorf(sql.InvalidTableDefinition, "the columns cannot be inferred, since stream %q in Redis has no entries", stream).
		WithHint("Declare the columns.").WithCause(errors.ErrUnsupported)
}

// advise tells of what suggests a wrong name.
func (s *source) advise(ctx context.Context, c *client) error {
	sample := format.NewKeySample()
	exists, err := c.sample(ctx, s.stream, "", sample)
	if err != nil || s.notice == nil {
		return err
	}
	notices := []string{"Redis has no stream " + sql.QuoteLiteral(s.stream) + " yet"}
	if exists && s.messages == nil {
		notices = sample.Lacks(s.schema, s.metadata)
	} else if exists {
		notices = s.messages.Lacks(func(sample *format.Sample) error {
			_, err := c.sample(ctx, s.stream, s.field, sample)
			return err
		})
	}
	for _, notice := range notices {
		s.notice(notice)
	}
	return nil
}
