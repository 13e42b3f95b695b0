package connector

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// Source is an input that can be read many times, also at once: by the running
// views, by a view that is catching up and by each SELECT. Every reading of a
// partition gives the same records in the same order, but for those that a Log has removed since.
//
// A source that also implements io.Closer is closed when its stream is dropped, another takes
// its place, or the database is closed.
type Source interface {
	// Bounded reports whether every partition comes to an end.
	Bounded() bool
	// Open starts a reading. The context lasts as long as the reading does.
	Open(ctx context.Context, r Reading) (Reader, error)
}

// Transient may be implemented by a Source.
type Transient interface {
	// Transient reports whether a later process cannot read the same records again,
	// as with a pipe. The engine then keeps a copy of them, and never sets From.
	Transient() bool
}

// Queryable may be implemented by a Source that is not bounded.
type Queryable interface {
	// Queryable reports whether the source follows Reading.UntilNow. Without that, only views
	// and EMIT CHANGES can read it, and FLUSH does not wait for it.
	Queryable() bool
}

// Seekable may be implemented by a Source, for ALTER STREAM ... SEEK.
type Seekable interface {
	// PositionsAt returns, by partition name, where a Reading has to start for a place that
	// a user has named. The empty Position is a partition's start, and a partition that is
	// left out stays where it is. Every source should know "earliest" and "latest". The call
	// itself moves nothing.
	PositionsAt(ctx context.Context, place string) (map[string]Position, error)
}

// Reading says what a Reader is to deliver.
type Reading struct {
	// Columns are the indexes, ascending, of the columns to decode. There may be
	// none, when only the records' number matters.
	Columns []int
	// From holds, by partition name, the Start of the chunk at which to begin.
	// Other partitions are read from their start. A Log is told of each partition that it has
	// ever listed, if only with the empty Position, and has to list it again or else have ended it.
	From map[string]Position
	// Ended names the partitions that were read to their end before a restart. A
	// Reader should leave them out; if it does not, their chunks are thrown away.
	Ended []string
	// UntilNow says to end each partition with the last record that it has at Open.
	UntilNow bool
	// Aligned says that rows from a partition that is ahead in event time would only pile up.
	Aligned bool
	// Budget is how long a record may wait for others, or 0 if nobody is in a hurry.
	Budget time.Duration
	// ReadAhead returns about how many bytes the Reader may hold that Next has not given out. That
	// changes as other readings come and go. If it is nil, the choice is the Reader's.
	ReadAhead func() int
}

// Position is a place in a partition, in a form that only its source
// understands. The engine stores it and hands it back.
type Position string

// Partition is an ordered part of a source, with a watermark of its own: a file,
// or a partition of a topic.
type Partition struct {
	// Name tells the partition from the others, also after a restart.
	Name string
	// Label, if set, is shown beside a Name that tells people nothing. It may change, and is not stored.
	Label string
	// Size is the partition's length in the unit of Chunk.Size, or 0 if unknown.
	Size int64
}

// Reader fetches chunks of records. The engine calls it from one goroutine at a
// time, and stops calling Next while its queue is full.
type Reader interface {
	// Partitions lists the partitions known so far. The list only grows.
	Partitions() []Partition
	// Next blocks until there is a chunk, and returns io.EOF, not wrapped, after the
	// last chunk of every partition.
	//
	// If it can without waiting, it reads the partition with the index lagging, whose event
	// time is furthest behind among those that are not caught up. If the reading is Aligned and
	// that partition is known to have more, it had better wait for that.
	Next(ctx context.Context, lagging int) (Chunk, error)
	Close() error
}

// FixedPartitions may be implemented by a Reader. With it, a partition that is needed
// after a restart and is gone fails the reading at once. Without it, the engine holds
// the other partitions' chunks in memory while it waits for that one to appear.
type FixedPartitions interface {
	// FixedPartitions reports whether Partitions is complete from the start.
	FixedPartitions() bool
}

// Chunk is a run of one partition's records, fetched but not yet decoded.
type Chunk struct {
	// Partition is an index into Partitions.
	Partition int
	// Start is the position of the first record. If a source leaves it empty, a
	// restart reads the partition from its start and skips what it has seen.
	Start Position
	// Size is how much of the partition the chunk covers; for a file, bytes.
	Size int64
	// After is for a Log. It returns the position and offset at which the partition goes on
	// after the chunk's first n records. With all of them, which may be none, that is past any
	// gap at the chunk's end. It may be called on any goroutine.
	After func(n int) (Position, int64)
	// Bytes is how large the records are, if Size does not say so.
	Bytes int64
	// CaughtUp says that the partition had nothing more to give just now. That holds until
	// its next chunk, which may be empty, or an Outage. A Log gives that chunk before more of
	// another partition's backlog, or the partition may pass for idle. A Log or a bounded source
	// that does not say so for longer than the latency target is taken to have a backlog, and is
	// read in large steps.
	CaughtUp bool
	// Withheld says of a Log's partition that is CaughtUp that it has records which cannot be read
	// yet, as in an open transaction. It is not idle meanwhile.
	Withheld bool
	// Last says that the partition ends with this chunk, which may be empty.
	Last bool
	// Decode is called at most once, but for an Outage, on any goroutine, while other chunks are
	// being fetched and decoded. An error ends the reading; a bad record is a
	// Fault instead.
	Decode func() (Records, error)
}

// Records is a decoded chunk.
type Records struct {
	// Batch has the columns of Reading.Columns and one row for each record, bad
	// ones included.
	Batch arrow.RecordBatch
	// Faults lists what could not be decoded, in the order of rows.
	Faults []Fault
	// Weights is for a table with a key. It has 1 for a record that is the row with its key, -1
	// for one that deletes that row and needs no other column, and 0 for one that changes nothing.
	// It is nil when all are 1.
	Weights []int64
	// Stamps has the times that the outside system has noted for the records, if it has, in
	// microseconds since 1970. Those above 0 stand in for the clock in max_future.
	Stamps []int64
	// Locate returns where a row's record is, in words ("clicks.jsonl:12"), and its
	// bytes. It is called only for rejected rows, later and on any goroutine.
	Locate func(row int) (place string, record []byte)
}

// WholeRecord is the Column of a Fault in a record's framing.
const WholeRecord = -1

// Fault is a record or field that could not be decoded. A bad field rejects the
// record only for the views that read its column.
type Fault struct {
	Row int
	// Column is an index into SourceConfig.Schema, or WholeRecord.
	Column int
	// Err is the cause alone; the engine adds the place and the column's name.
	Err error
}
