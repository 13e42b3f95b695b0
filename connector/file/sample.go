package file

import (
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/sql"
)

const (
	// maxSampled is how many files a sample is taken from.
	maxSampled = 16
	// patience is how long a pipe may be quiet before what it has given is the sample.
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
		if err := s.addTo(ctx, sample, in, format.SampleSize/len(inputs)); err != nil {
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
func (s *source) addTo(ctx context.Context, sample *format.Sample, in input, size int) error {
	defer in.release()
	text, err := s.textOf(ctx, in)
	if err != nil {
		return err
	}
	if file, ok := text.(*regularFile); ok {
		size = int(min(int64(size), file.size()+1))
	}
	w := window{input: text, buf: make([]byte, size), start: position{line: 1}}
	for {
		if err := w.extend(ctx); err != nil {
			return err
		}
		if err := w.fill(ctx); err != nil {
			return err
		}
		// A trial, since the header of a file must be added only once.
		trial := s.format.NewSample()
		if w.last || w.n >= maxRecordSize/4 || trial.AddFile(s.format, w.data()[:min(w.n, format.HeadSize)], false) != nil || trial.Records() > 0 ||
			trial.AddFile(s.format, w.data(), false) != nil || trial.Records() > 0 {
			return inFile(in, sample.AddFile(s.format, w.data(), w.last))
		}
	}
}

// fill reads on until the buffer is full, the input ends or a pipe runs out of patience.
func (w *window) fill(ctx context.Context) error {
	if !w.drained || w.last {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, patience)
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

// advise tells of what a user may not expect, going by the start of some regular files. What is
// wrong with those is left for others to find.
func (s *source) advise(inputs []input, config connector.SourceConfig) {
	const sampleSize = 256 << 10
	ctx, sample, inputs := context.Background(), s.format.NewSample(), spread(inputs)
	told := map[string]bool{}
	for _, in := range inputs {
		if isTransient(in) {
			return
		}
		if s.format.IsJSON() && config.Inferred == 0 {
			_ = s.addTo(ctx, sample, in, sampleSize/len(inputs))
		}
		for _, notice := range s.noticesOf(ctx, in) {
			if !told[notice] {
				told[notice] = true
				config.Notice(in.name() + ": " + notice)
			}
		}
	}
	for _, notice := range sample.Lacks(config.Schema, config.Metadata) {
		config.Notice(notice)
	}
}

func (s *source) noticesOf(ctx context.Context, in input) []string {
	defer in.release()
	text, err := s.textOf(ctx, in)
	if err != nil {
		return nil
	}
	decoder, first, err := s.begin(ctx, text)
	if err != nil {
		return nil
	}
	w := window{input: text, buf: make([]byte, headSize(text)), start: first}
	if w.extend(ctx) != nil {
		return nil
	}
	if w.last {
		return decoder.Notices(w.data())
	}
	return decoder.Notices(w.data()[:decoder.Cut(w.data())])
}
