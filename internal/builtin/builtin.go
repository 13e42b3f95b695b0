// Package builtin lists the connectors that every database has, so that the engine need know none.
package builtin

import (
	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/blackhole"
	"github.com/streamsql/streamsql/connector/file"
	"github.com/streamsql/streamsql/connector/generator"
)

// Connectors returns file, blackhole and generator, and then some others, which may replace those.
func Connectors(others ...connector.Connector) []connector.Connector {
	return append([]connector.Connector{file.Connector(), blackhole.Connector(), generator.Connector()}, others...)
}
