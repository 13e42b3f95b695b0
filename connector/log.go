package connector

import (
	"context"
	"errors"
)

// Verifier may be implemented by a Source or a Sink. A sink has no memo, and is asked only by an
// ALTER, which cannot open it while the writer of the one that it replaces is at work.
type Verifier interface {
	// Verify checks against the outside system that the source can work. It runs during CREATE
	// and an ALTER of the columns or the connector's options, before any other method, and never
	// after a restart.
	//
	// The memo is what the source has to know for good, such as where "latest" was. The
	// engine stores it and hands it back as SourceConfig.Memo: if it is new, at once, to a
	// source that takes this one's place.
	Verify(ctx context.Context) (memo string, err error)
}

// Log may be implemented by a Source whose records have offsets, which grow within a partition
// and may have gaps. Its chunks have After, and a Partition's Size is its end as last seen.
//
// Unless idle_timeout says otherwise, a partition of a log stops holding back the others'
// watermark once it has been caught up for 10 seconds.
type Log interface {
	// Ends returns, by partition name, the offset up to which a reading can get now.
	Ends(ctx context.Context) (map[string]int64, error)
}

// Acknowledger may be implemented by a Source.
type Acknowledger interface {
	// Acknowledge tells of positions before which no running view will read again, not even
	// after a crash. It follows checkpoints, and calls do not overlap. After an error, a later call
	// makes up for it.
	Acknowledge(ctx context.Context, positions map[string]Position) error
}

// Compacted may be implemented by the Reader of a Log.
type Compacted interface {
	// Compacted reports whether records may vanish from between others. The engine then puts
	// what it takes in its journal, and does not rely on reading it again.
	Compacted() bool
}

// ErrLost is the cause of a Fault whose record stands for others, which were gone when its reading
// got to them. Unlike other faults it is reported for each reading, since each has missed its own.
var ErrLost = errors.New("records were removed before they were read")

// Gauged may be implemented by a Log whose offsets would tell its users little.
type Gauged interface {
	// Gauges asks how far some positions are from the end, for streamsql.sources. Both maps are
	// by partition name.
	Gauges(ctx context.Context, at map[string]Position) (map[string]Gauge, error)
}

// Gauge describes a position in a partition.
type Gauge struct {
	// Position is as the outside system writes it.
	Position string
	// Lag is what follows it, in the unit that the connector's manual names.
	Lag int64
	// RetainedBytes is what the outside system keeps only for this source, or -1 if it keeps nothing so.
	RetainedBytes int64
}
