package postgres

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/streamsql/streamsql/connector"
)

// reader gives a snapshot and then the changes, over one session after another.
//
// It goes on from its position only if the slot is sure to have every change since. Otherwise it
// makes the slot anew, and gives a Truncate and a snapshot as one transaction. That covers the first
// load, a slot that was lost or has been moved on, and a table that is not what it was.
type reader struct {
	*source
	wanted  []int
	release func()
	// session is nil until it is needed.
	session *session

	// at is how far all transactions are in records or in chunks. Untold says that an empty chunk
	// is to say so, which also shows that the source is alive.
	at     position
	untold bool
	// announced says that a chunk has told of a snapshot, and none has had its rows yet. A slot that
	// cannot be made is then one long outage, and not a chunk for each try.
	announced bool
	// received is at.lsn, for the session's reports.
	received atomic.Uint64
	// records are for the next chunk. They have the latest of an open transaction, so that its
	// commit can be noted with that.
	records *records
	open    transaction
	// before and after are for the rows of the change at hand.
	before, after tuple
}

// transaction is one whose commit has yet to come.
type transaction struct {
	// commit is where that is, and 0 if no transaction is open.
	commit pglogrepl.LSN
	stamp  int64
	// taken counts its changes. After a new connection, so many come again.
	taken, repeated int
}

// Open implements connector.Source.
func (s *source) Open(_ context.Context, reading connector.Reading) (connector.Reader, error) {
	_, release, err := s.share() // keeps the pool open between questions
	if err != nil {
		return nil, err
	}
	r := &reader{source: s, wanted: reading.Columns, release: release, at: parsePosition(reading.From[s.slot])}
	r.records = r.newRecords()
	s.acknowledged.Store(uint64(r.at.lsn))
	return r, nil
}

// Partitions implements connector.Reader.
func (r *reader) Partitions() []connector.Partition { return []connector.Partition{{Name: r.slot}} }

// FixedPartitions implements connector.FixedPartitions.
func (r *reader) FixedPartitions() bool { return true }

// errStale ends a session whose table has changed in a way that is not replicated.
var errStale = errors.New("the table has to be loaded again")

// Next implements connector.Reader.
func (r *reader) Next(ctx context.Context, _ int) (connector.Chunk, error) {
	for {
		chunk, err := r.next(ctx)
		if err == nil {
			return chunk, nil
		}
		if r.session != nil {
			if cause := context.Cause(r.session.life); cause != nil {
				err = cause
			}
			r.session.close()
			r.session = nil
		}
		if ctx.Err() != nil {
			return connector.Chunk{}, ctx.Err()
		}
		if !errors.Is(err, errStale) {
			return connector.Chunk{}, explain(err)
		}
		r.at = position{}
	}
}

func (r *reader) next(ctx context.Context) (chunk connector.Chunk, err error) {
	if r.session == nil {
		if err := r.connect(ctx); err != nil {
			return chunk, err
		}
	}
	if r.session.needsSnapshot {
		// Making the slot can take long. A chunk ends the outage, so that other tables wait for this one.
		if !r.announced {
			r.announced, r.at, r.open = true, position{}, transaction{}
			r.records.addBare(connector.Truncate, 0)
			return r.cut().chunk(false), nil
		}
		if err := r.beginSnapshot(); err != nil {
			return chunk, err
		}
	}
	if r.session.snapshot != nil {
		if full, err := r.readSnapshot(); full != nil || err != nil {
			return full.chunk(false), err
		}
	}
	for messages := 0; ; messages++ {
		waiting := r.session.frontend.ReadBufferLen() > 0
		if r.open.commit == 0 && (r.records.len() > 0 || r.untold) && (!waiting || messages > 4*chunkRecords) {
			if r.records.len() == 0 {
				r.records.passed, r.untold = r.at, false
			}
			return r.cut().chunk(!waiting), nil
		}
		if !waiting || messages%chunkRecords == 0 {
			if err := r.session.conn.Conn().SetReadDeadline(time.Now().Add(r.timeout + reportInterval)); err != nil {
				return chunk, err
			}
		}
		if full, err := r.receive(); full != nil || err != nil {
			return full.chunk(false), err
		}
	}
}

// cut returns the records so far, and starts new ones.
func (r *reader) cut() *records {
	full := r.records
	r.records = r.newRecords()
	return full
}

// makeRoom comes before a record is added. It returns those before it if they fill a chunk.
func (r *reader) makeRoom() *records {
	if !r.records.isFull() {
		return nil
	}
	return r.cut()
}

// reach notes that all transactions up to an LSN have come.
func (r *reader) reach(lsn pglogrepl.LSN) {
	r.at.lsn = max(r.at.lsn, lsn)
	r.received.Store(uint64(r.at.lsn))
}

// Close implements connector.Reader.
func (r *reader) Close() error {
	if r.session != nil {
		r.session.close()
	}
	r.release()
	return nil
}
