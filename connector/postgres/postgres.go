// Package postgres keeps tables current with those of a PostgreSQL database, by logical
// replication, and writes the changes of queries to its tables.
//
// Pass [Connector] to streamsql.Open. The options are in docs/postgresql.md.
package postgres

import "github.com/streamsql/streamsql/connector"

// Connector returns the connector named "postgres". Its sources and sinks that connect in the same
// way share a pool of connections.
func Connector() connector.Connector {
	p := &pools{open: map[string]*pool{}}
	return connector.Connector{Name: "postgres", NewSource: p.newSource, NewSink: p.newSink, Infer: p.infer}
}
