// Package connector defines how the engine reads from and writes to outside
// systems. Its subfolders hold one connector each; a program can pass its own to
// streamsql.Open.
//
// Data crosses these interfaces as Arrow record batches. The engine keeps the
// batches that a source gives it and never releases them, so their memory must be
// Go's own (memory.DefaultAllocator) and must not be reused.
package connector

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// Connector is what WITH (connector = 'Name') selects. Any function may be
// nil.
//
// NewSource and NewSink run during CREATE and ALTER, and again after a restart. They read every
// option that they know, and refuse what cannot work; the engine then refuses the options that
// nobody read. They hold no resources and ask no server: that is left to Open, or to a Verifier.
type Connector struct {
	Name      string
	NewSource func(SourceConfig) (Source, error)
	NewSink   func(SinkConfig) (Sink, error)
	// Infer returns the columns for a stream or table that declares none of its records'
	// fields. It runs only during CREATE, before NewSource, and gets no Schema or Key. If the
	// options name nothing that has columns, it returns nil, or an error that is errors.ErrUnsupported.
	// Fields with InferredKey in their metadata are the primary key of a table that declares none.
	Infer func(context.Context, SourceConfig) (*arrow.Schema, error)
}

// InferredKey is a key of a field's metadata, with any value. See Connector.Infer.
const InferredKey = "streamsql.key"

// SourceConfig describes the stream or table that a source feeds.
type SourceConfig struct {
	// Name is the name of the stream or table.
	Name string
	// ID is a UUID that it keeps across restarts, and that no other has. Infer gets none.
	ID string
	// Durable says that the database outlives the process.
	Durable bool
	// Schema has the columns that the source supplies: all but the computed ones.
	Schema *arrow.Schema
	// Metadata maps the index of each METADATA column to its key.
	Metadata map[int]string
	// Inferred is how many of the first columns Infer has returned. If it went by a sample, a value
	// that such a column would round or cut should be a Fault.
	Inferred int
	// Table says that a record replaces or deletes the row that has its Key. Without a
	// primary key, and for a stream, Key is empty and records can only add rows.
	Table bool
	Key   []int
	// Memo is what Verify has last returned for the stream or table, if anything.
	Memo string
	// TimeZone is the IANA name of the zone in which to read a TIMESTAMPTZ that
	// has no offset.
	TimeZone string
	// Created is when the stream or table was made, by Clock, which is the database's.
	Created time.Time
	Clock   func() time.Time
	// Notice is for Infer, NewSource and Verify to call with what the user should know of the
	// records. It is nil when nobody is there to read it, as after a restart.
	Notice  func(string)
	Options *Options
}

// SinkConfig describes the query that a sink is fed by.
type SinkConfig struct {
	// Name is the name of the sink.
	Name string
	// ID is a UUID that the sink keeps across restarts, and that no other has.
	ID string
	// Durable says that the database outlives the process.
	Durable bool
	Schema  *arrow.Schema
	// Key has the columns that identify a row, if any do.
	Key []int
	// AppendOnly is true when the query never deletes a row.
	AppendOnly bool
	// TimeZone is the IANA name of the zone in which the sink was made.
	TimeZone string
	// Budget is the sink's share of the latency target: how long a commit should take.
	Budget time.Duration
	// Reject is for a Writer to call with rows that its target will never take, before it
	// commits the others. If there is an error, as with on_error = 'fail', the Writer
	// returns that and commits nothing.
	Reject func(context.Context, []Reject) error
	// Notice is for NewSink to call with what the user should know of the options chosen.
	Notice  func(string)
	Options *Options
}

// Dropper may be implemented by a Source or a Sink that keeps something of its own in the outside
// system, such as a replication slot.
type Dropper interface {
	// Drop removes that, once the object is gone for good: after DROP, after a CREATE that is
	// rolled back, and when a database that is not Durable is closed. No Reader or Writer is open
	// any more. An error is shown as a notice, and so should say what is left to remove by hand.
	Drop(ctx context.Context) error
}
