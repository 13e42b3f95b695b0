// Package file reads streams and tables from local files, pipes and standard
// input, and writes sinks to folders. docs/files.md describes its options.
package file

import (
	"io"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/fileroot"
)

// Option configures the connector.
type Option func(*settings)

type settings struct {
	stdin     *spool       // nil if path = '-' is refused
	tell      func(string) // nil if nobody listens once CREATE has returned
	chunkSize int
	system    system
	pace      pace
}

// WithStdin makes path = '-' read r. Without it that path is refused, since a
// server's standard input is not its clients'.
//
// Nothing is read until a statement names it. What has been read is kept in a temporary
// file, so every stream and query on '-' sees all of r.
func WithStdin(r io.Reader) Option {
	return func(s *settings) {
		s.stdin = newSpool(func() (io.ReadCloser, error) { return io.NopCloser(r), nil })
	}
}

// WithPipeNotices has tell called, from any goroutine, with what CREATE would have said of a pipe
// if its first records had been there, such as that none has some column.
func WithPipeNotices(tell func(notice string)) Option {
	return func(s *settings) { s.tell = tell }
}

func init() {
	fileroot.Connector = func(root *fileroot.Root) connector.Connector { return Connector(below(root)) }
}

func below(root *fileroot.Root) Option {
	return func(s *settings) { s.system = system{root} }
}

// Connector returns the connector named "file". By default it reaches any file that the
// process may.
func Connector(options ...Option) connector.Connector {
	s := settings{chunkSize: chunkSize, pace: usualPace, system: system{allFiles{}}}
	for _, apply := range options {
		apply(&s)
	}
	return connector.Connector{
		Name:      "file",
		NewSource: s.newSource,
		Infer:     s.infer,
		NewSink:   s.newSink,
	}
}
