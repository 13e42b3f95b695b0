package format

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
)

// Codec is a format for the keys or the values of messages, each of which holds one record.
// It has read its options and holds no resources.
type Codec interface {
	// NewDecoder returns a decoder for a schema's columns, other than those in skipped. It
	// asks no server.
	NewDecoder(schema *arrow.Schema, skipped map[int]string) (MessageDecoder, error)
	// NewEncoder returns an encoder for all of a schema's columns. It asks no server.
	NewEncoder(schema *arrow.Schema) (MessageEncoder, error)
	// Infer returns the columns that the messages have, or nil if the format cannot tell.
	Infer(ctx context.Context) (*arrow.Schema, error)
}

// CodecConfig is what a Codec is made from.
type CodecConfig struct {
	Options *connector.Options
	// Key says that the codec is for keys. Options that can differ between keys and values
	// then have "key_" before their names.
	Key bool
	// Debezium says that the messages are Debezium's, which has its own ways with some types.
	Debezium bool
	// Topic is where the messages are. A schema registry's subjects are named after it.
	Topic string
	// TimeZone is as in connector.SourceConfig.
	TimeZone string
	// Inferred is as in connector.SourceConfig, if a Sample gave the columns.
	Inferred int
	// Memo is what a Rememberer for the same messages has last returned, if anything.
	Memo string
}

// Option returns the name of an option that can differ between keys and values.
func (c CodecConfig) Option(name string) string {
	if c.Key {
		return "key_" + name
	}
	return name
}

// Rememberer is a MessageDecoder whose Verify learns something that must hold for good.
type Rememberer interface{ Memo() string }

// MessageDecoder decodes messages. It is safe for concurrent use.
type MessageDecoder interface {
	// Verify checks at CREATE what only a server can tell: that the registry answers, and
	// that its schema, if it has one yet, fits the columns.
	Verify(ctx context.Context) error
	// Decode returns one row for each message, with the given columns, which ascend. A nil
	// message is a row of NULLs without a fault. The rows have no Starts, and share no memory
	// with the messages. An error is no message's fault: it may be a connector.Outage.
	Decode(ctx context.Context, messages [][]byte, columns []int) (Rows, error)
}

// MessageEncoder encodes rows, for one goroutine at a time.
type MessageEncoder interface {
	// Register has a schema registry accept the schema, if the format uses one. It comes
	// before Encode, and may be repeated.
	Register(ctx context.Context) error
	// Encode returns a message for each of some rows, in memory of their own. A row that the
	// format cannot hold has a nil message and a fault; faults are in the order of rows.
	// Without a fault, a nil message is how the format says NULL.
	Encode(columns []*vector.Vector, rows int) (messages [][]byte, faults []connector.Fault)
}
