// Package redis reads and writes the streams of Redis or Valkey, and keeps views there as hashes.
//
// Pass [Connector] to streamsql.Open. The options are in docs/redis.md.
package redis

import "github.com/streamsql/streamsql/connector"

// Connector returns the connector named "redis".
func Connector() connector.Connector {
	return connector.Connector{Name: "redis", NewSource: newSource, NewSink: newSink, Infer: infer}
}

// The fields that are no columns.
const (
	// deletedField marks an entry that deletes the row with its key.
	deletedField = "_deleted"
	// keyField has the message's key, in an entry that has a whole message in one field.
	keyField = "key"
	// blankField fills an entry whose row is all NULL, since none can be empty.
	blankField = "_"
)
