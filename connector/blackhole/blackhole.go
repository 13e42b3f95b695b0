// Package blackhole is a sink that discards its rows. The engine still computes
// every column of every row, so the sink measures a query without its output.
package blackhole

import (
	"context"

	"github.com/streamsql/streamsql/connector"
)

// Connector returns the connector named "blackhole". It has no options.
func Connector() connector.Connector {
	return connector.Connector{
		Name:    "blackhole",
		NewSink: func(connector.SinkConfig) (connector.Sink, error) { return discard{}, nil },
	}
}

// discard is both the sink and its writer.
type discard struct{}

func (d discard) Open(context.Context) (connector.Writer, error) { return d, nil }
func (discard) Write(context.Context, connector.Changes) error   { return nil }
func (discard) Commit(context.Context, uint64) error             { return nil }
func (discard) Close() error                                     { return nil }
