package engine

import (
	"context"
	"io"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// shareOf returns which of a stream's or table's shares the task reads, or -1. Those of different
// streams begin at different tasks.
func (t *Task) shareOf(o *object) int {
	shares, share := 1, t.Number
	if o.placed.shares > 0 && o.Kind == sql.StreamObject {
		tasks := t.Log.Tasks()
		shares, share = o.placed.shares, (t.Number+int(o.placed.entry%uint64(tasks)))%tasks
	}
	if share >= shares {
		return -1
	}
	return share
}

// divisible is a source whose partitions are numbered.
type divisible interface {
	// Confine leaves it those whose number leaves some remainder. It is called before any other method.
	Confine(remainder, divisor int)
}

// confine returns a connector whose sources have only the task's share.
func (t *Task) confine(o *object, conn connector.Connector) connector.Connector {
	whole, share := conn.NewSource, t.shareOf(o)
	conn.NewSource = func(c connector.SourceConfig) (connector.Source, error) {
		if share < 0 {
			return noShare{}, nil
		}
		src, err := whole(c)
		if d, ok := src.(divisible); ok && err == nil && o.Kind == sql.StreamObject {
			d.Confine(share, max(1, o.placed.shares))
		}
		return src, err
	}
	return conn
}

// adapt completes the options of a stream or table that has a connector.
func (t *Task) adapt(o *object) {
	// A copy in the journal would go back to the brokers that have the records anyway.
	if o.options.Rereads = o.placed.shares > 0; o.placed.shares > 1 && o.Kind == sql.StreamObject {
		if o.placed.maxRate = o.options.MaxRate; o.placed.maxRate > 0 {
			o.options.MaxRate = max(1, o.placed.maxRate/int64(o.placed.shares))
		}
		o.options.Peers = func() (int64, bool) { return t.Peers(o.placed.entry) }
	}
}

// noShare is a source that ends at once.
type noShare struct{}

func (noShare) Bounded() bool { return true }

func (noShare) Open(context.Context, connector.Reading) (connector.Reader, error) {
	return noShare{}, nil
}

func (noShare) Partitions() []connector.Partition { return nil }

func (noShare) Next(context.Context, int) (connector.Chunk, error) { return connector.Chunk{}, io.EOF }

func (noShare) Close() error { return nil }
