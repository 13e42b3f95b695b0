package redact

import (
	"context"
	"io"
	"slices"

	"github.com/streamsql/streamsql/connector"
)

// Source returns one whose errors, and the places of whose records, have no secrets.
func (r Redactor) Source(s connector.Source) connector.Source {
	if len(r) == 0 {
		return s
	}
	return &redactedSource{s, r}
}

// redactedSource is a source.Wrapper. Transient and Close do what their absence would if need be.
type redactedSource struct {
	connector.Source
	Redactor
}

func (s *redactedSource) Open(ctx context.Context, reading connector.Reading) (connector.Reader, error) {
	r, err := s.Source.Open(ctx, reading)
	if err != nil {
		return nil, s.Error(err)
	}
	return &redactedReader{r, s.Redactor}, nil
}

// Unwrap and Screen implement source.Wrapper.
func (s *redactedSource) Unwrap() connector.Source { return s.Source }

func (s *redactedSource) Screen(err error) error { return s.Error(err) }

func (s *redactedSource) Transient() bool {
	t, ok := s.Source.(connector.Transient)
	return ok && t.Transient()
}

func (s *redactedSource) Close() error {
	if closer, ok := s.Source.(io.Closer); ok {
		return s.Error(closer.Close())
	}
	return nil
}

type redactedReader struct {
	connector.Reader
	Redactor
}

func (r *redactedReader) FixedPartitions() bool {
	fixed, ok := r.Reader.(connector.FixedPartitions)
	return ok && fixed.FixedPartitions()
}

func (r *redactedReader) Compacted() bool {
	compacted, ok := r.Reader.(connector.Compacted)
	return ok && compacted.Compacted()
}

func (r *redactedReader) Next(ctx context.Context, lagging int) (connector.Chunk, error) {
	chunk, err := r.Reader.Next(ctx, lagging)
	if decode := chunk.Decode; decode != nil {
		chunk.Decode = func() (connector.Records, error) { return r.records(decode()) }
	}
	return chunk, r.Error(err)
}

func (r *redactedReader) records(records connector.Records, err error) (connector.Records, error) {
	records.Faults = slices.Clone(records.Faults)
	for i, f := range records.Faults {
		records.Faults[i].Err = r.Error(f.Err)
	}
	if locate := records.Locate; locate != nil {
		records.Locate = func(row int) (string, []byte) {
			place, record := locate(row)
			return r.Text(place), record
		}
	}
	return records, r.Error(err)
}

func (r *redactedReader) Close() error { return r.Error(r.Reader.Close()) }
