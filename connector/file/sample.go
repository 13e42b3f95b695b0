package file

import (
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/sql"
)

const (
	// maxSampled is how many files a sample is taken from.
	maxSampled = 16
	// patience is how long standard input has to fill a sample, once it has begun.
	patience = 200 * time.Millisecond
)

// inferText returns the columns of the records in files of JSON or CSV.
func (s *source) inferText(ctx context.Context, inputs []input, notice func(string)) (*arrow.Schema, error) {
	sample, inputs := s.format.NewSample(), spread(inputs)
	for _, in := range inputs {
		if _, piped := in.(pipe); piped && in.name() != stdinName {
			return nil, sql.Errorf(sql.InvalidTableDefinition, "the columns cannot be inferred from the pipe %s, which can be read only once", in.name()).
				WithHint("Declare the columns, or use standard input with path = '-'.").WithCause(errors.ErrUnsupported)
		}
		if err := s.addTo(ctx, sample, in, format.SampleSize/len(inputs), patience); err != nil {
			return nil, err
		}
	}
	schema := sample.Schema(notice)
	if schema == nil {
		return nil, sql.Errorf(sql.InvalidTableDefinition, "the columns cannot be inferred, since %s starts with no well-formed record that has fields", inputs[0].name()).
			WithHint("Check the file and its format, or declare the columns.").WithCause(errors.ErrUnsupported)
	}
	return schema, nil
}

// spread returns up to maxSampled inputs, from the first to the last.
func spread(inputs []input) []input {
	if len(inputs) <= maxSampled {
		return inputs
	}
	some := make([]input, maxSampled)
	for i := range some {
		some[i] = inputs[i*(len(inputs)-1)/(maxSampled-1)]
	}
	return some
}

// addTo adds about the first size bytes of an input to a sample, and at least one record if it has any.
func (s *source) addTo(ctx context.Context, sample *format.Sample, in input, size int, wait time.Duration) error {
	defer in.release()
	text, err := s.textOf(ctx, in)
	if err != nil {
		return err
	}
	if file, ok := text.(*regularFile); ok {
		size = int(min(int64(size), file.size()+1))
	}
	w, before := window{input: text, buf: make([]byte, size), start: position{line: 1}}, sample.Records()
	for !w.last && sample.Records() == before && w.n < maxRecordSize/2 {
		if err := w.extend(ctx); err != nil {
			return err
		}
		if err := w.fill(ctx, wait); err != nil {
			return err
		}
		if err := sample.AddFile(s.format, w.data(), w.last); err != nil {
			return inFile(in, err)
		}
	}
	return nil
}

// fill reads on until the buffer is full or the input ends, but waits only so long for a pipe.
func (w *window) fill(ctx context.Context, wait time.Duration) error {
	brief, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for w.n < len(w.buf) && !w.last {
		if err := w.extend(brief); errors.Is(err, context.DeadlineExceeded) {
			return ctx.Err()
		} else if err != nil {
			return err
		}
	}
	return nil
}
