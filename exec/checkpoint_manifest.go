package exec

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// manifest is all of a checkpoint that is small or short-lived, and is written whole
// each time: the catalog, positions, and the input that waits in queues.
//
// It is stored with encoding/gob, so the names of the fields of these types, and of
// the types in them, are a stored format. A field that is added reads as zero from an
// older checkpoint.
type manifest struct {
	// Format is the storage.FormatVersion, from 7 on. A cluster's checkpoints have it nowhere else.
	Format   int
	LastID   uint64
	Clock    int64
	Objects  []savedObject
	Readings []savedReading
	Stops    []uint64
	// Rejects is the queue of their store.
	Rejects []savedDelivery
	// Columns has the parts of every sharedBatch, each as a stored batch of one column.
	Columns [][]byte
}

type savedObject struct {
	ID         uint64
	Definition []byte
	Marks      []source.Mark
	Queried    []byte
	Refusals   []refusal
	// Provisional says that a restart is to drop it.
	Paused, Provisional bool
	Aliases             source.Aliases
	Store               *savedStore
	Flow                *savedFlow
}

type savedStore struct {
	Rows       result.Saved
	Progress   operator.Progress
	Fragmented bool
	Failure    []byte
	// The rest is for streams and tables.
	Queue             []savedDelivery
	Tracker, Bookmark []byte
	Watermark, Now    int64
	Tokens            savedTokens
}

type savedFlow struct {
	// Plan is the identity of the plan that wrote the State.
	Plan  string
	State []byte
	Seed  uint64

	CatchingUp, Published, Ended bool
	// Midway says that the latest output was not whole, and Oldest which input it began at.
	Midway, Unfinished     bool
	Oldest, Since, Through uint64
	Failure                []byte
	Inputs                 []savedInput
	Inbox                  []savedDelivery
	// Taken has the output that Faults hold back as its batches.
	Taken            savedDelivery
	Outbox           *savedOutbox
	Reported         uint64
	RowsIn, LateRows int64
	Behind, Paused   bool
	Until, WholeFrom uint64
	Faults           [][]byte
	Difference       *savedStore
	Handover         handover
	Floor            *floor

	// Format 1 had these in place of Inputs. See upgradeFlow.
	Attached bool
	Skip     int
}

type savedInput struct {
	Attached bool
	Waiting  []savedDelivery
	Taken    operator.Progress
	Backlog  savedBacklog
}

type savedBacklog struct {
	Next, End int64
	Oldest    uint64
	Rows      int
}

type savedDelivery struct {
	// Shared takes the place of Batches if there are several Readers.
	Batches  []byte
	Shared   []sharedBatch
	Readers  int
	History  *savedHistory
	Progress operator.Progress
	Failure  []byte
	// Input is -1 for none, and Span how far before Seq its oldest cause lies.
	Input     int
	Seq, Span uint64
	Extent    extent
	Now       int64
	Opening   bool
	// Joining is of format 1. See upgradeFlow.
	Joining uint64

	// batches is encoded behind the steps.
	batches []*vector.Batch
}

type savedHistory struct {
	Rows     result.Saved
	Position []byte
	Copied   bool
}

type savedOutbox struct {
	Written, Done      tally
	Committed, Ceiling uint64
	Intent             uint64
	Open               bool
	Whole              int64
}

type savedReading struct {
	ID uint64
	// Flows and Inputs name each input that it feeds.
	Flows    []uint64
	Inputs   []int
	Bookmark []byte
	Receipts []receipt
	Checked  []int
	Progress operator.Progress
	Now      int64
	Seq      uint64
	Skipped  map[string]int64
}

func (m *manifest) encode() ([]byte, error) {
	columns := columnWriter{numbers: map[columnIdentity]int{}}
	encodeBatches := func(deliveries []savedDelivery) {
		for i, d := range deliveries {
			if d.Readers > 1 {
				deliveries[i].Shared = columns.share(d.batches)
			} else {
				deliveries[i].Batches = appendBatches(nil, d.batches)
			}
		}
	}
	encodeBatches(m.Rejects)
	for _, o := range m.Objects {
		if o.Store != nil {
			encodeBatches(o.Store.Queue)
		}
		if o.Flow != nil {
			o.Flow.Taken.Batches = appendBatches(nil, o.Flow.Taken.batches)
			encodeBatches(o.Flow.Inbox)
			for _, in := range o.Flow.Inputs {
				encodeBatches(in.Waiting)
			}
		}
	}
	m.Format, m.Columns = storage.FormatVersion, columns.stored
	var buf bytes.Buffer
	err := gob.NewEncoder(&buf).Encode(m)
	return buf.Bytes(), err
}

func decodeManifest(stored []byte) (*manifest, error) {
	m := &manifest{LastID: reservedIDs}
	if len(stored) == 0 {
		return m, nil
	}
	// Package gob makes a map as large as it claims to be. A pass that keeps nothing finds a false claim.
	for _, into := range []any{nil, m} {
		if err := gob.NewDecoder(bytes.NewReader(stored)).Decode(into); err != nil {
			return nil, fmt.Errorf("%w: %w", wire.ErrMalformed, err)
		}
	}
	if m.Format > storage.FormatVersion {
		return nil, sql.Errorf(sql.FeatureNotSupported,
			"the checkpoint has format version %d, but this build reads up to version %d", m.Format, storage.FormatVersion)
	}
	return m, nil
}
