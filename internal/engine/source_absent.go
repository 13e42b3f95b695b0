package engine

import (
	"context"
	"io"
	"sync"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// absentSource stands for a source that could not be made after a restart, as when its
// files are gone. That must not keep the database from opening, so it is tried again
// whenever it is read.
type absentSource struct {
	bounded bool
	make    func() (connector.Source, error)

	mu    sync.Mutex
	found connector.Source
}

func (s *absentSource) Bounded() bool { return s.bounded }

func (s *absentSource) Open(ctx context.Context, r connector.Reading) (connector.Reader, error) {
	src, err := s.find()
	if err != nil {
		return nil, err
	}
	return src.Open(ctx, r)
}

// Unwrap and Screen implement source.Wrapper.
func (s *absentSource) Unwrap() connector.Source {
	src, err := s.find()
	if err != nil {
		return unmadeSource{s, err}
	}
	return src
}

// unmadeSource lets a query or a SEEK get far enough to tell why there is no source.
type unmadeSource struct {
	connector.Source
	err error
}

func (unmadeSource) Queryable() bool { return true }

func (s unmadeSource) PositionsAt(context.Context, string) (map[string]connector.Position, error) {
	return nil, s.err
}

func (*absentSource) Screen(err error) error { return err }

func (s *absentSource) find() (connector.Source, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.found != nil {
		return s.found, nil
	}
	src, err := s.make()
	if err != nil {
		return nil, err
	}
	s.found = src
	return src, nil
}

func (s *absentSource) Close() error {
	if closer, ok := s.found.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// absentConnector stands for one that the program no longer passes to Open.
func absentConnector(name string) connector.Connector {
	err := sql.Errorf(sql.UndefinedObject, "connector %q does not exist", name).WithHint("Pass it to Open.")
	return connector.Connector{
		Name:      name,
		NewSource: func(connector.SourceConfig) (connector.Source, error) { return nil, err },
		NewSink:   func(connector.SinkConfig) (connector.Sink, error) { return nil, err },
	}
}
