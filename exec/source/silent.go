package source

import (
	"context"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/planner"
)

// Silent returns a source that has no records and never ends. A flow that reads it is still
// told the time when its other inputs have ended.
func Silent(clock func() int64) *Source {
	return New(&planner.Definition{EventTime: -1}, Options{}, silence{}, clock, func(operator.Report, []Mark) {})
}

type silence struct{}

func (silence) Bounded() bool { return false }

func (silence) Open(context.Context, connector.Reading) (connector.Reader, error) {
	return silence{}, nil
}

func (silence) Partitions() []connector.Partition { return nil }

func (silence) Next(ctx context.Context, _ int) (connector.Chunk, error) {
	<-ctx.Done()
	return connector.Chunk{}, ctx.Err()
}

func (silence) Close() error { return nil }
