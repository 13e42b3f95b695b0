package postgres

import (
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/streamsql/streamsql/connector"
)

// beginSnapshot makes the slot, and asks for the rows as they were at its start. The server first
// waits for the transactions that are writing, however long they take.
func (r *reader) beginSnapshot() error {
	s := r.session
	if err := s.conn.Exec(s.life, `BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ`).Close(); err != nil {
		return err
	}
	slot, err := pglogrepl.CreateReplicationSlot(s.life, s.conn, r.slot, "pgoutput", pglogrepl.CreateReplicationSlotOptions{
		Temporary: !r.durable, SnapshotAction: "USE_SNAPSHOT", Mode: pglogrepl.LogicalReplication,
	})
	if err != nil {
		return err
	}
	if s.start.lsn, err = pglogrepl.ParseLSN(slot.ConsistentPoint); err != nil {
		return err
	}
	// A table that has been rewritten since would seem empty. The first query keeps that from happening later.
	rewritten := "SELECT FROM " + strings.ReplaceAll(leaves, "$1", fmt.Sprint(s.origin.oid)) + " c WHERE c.relfilenode <> pg_relation_filenode(c.oid)"
	results, err := s.conn.Exec(s.life, s.origin.snapshotQuery()+" LIMIT 0; "+rewritten).ReadAll()
	if err != nil {
		return err
	} else if len(results[1].Rows) > 0 {
		return errStale
	}
	s.needsSnapshot = false
	r.received.Store(0)
	r.records.addBare(connector.Truncate, 0)
	if s.snapshot = s.conn.Exec(s.life, s.origin.snapshotQuery()+"; COMMIT"); !s.snapshot.NextResult() {
		return s.snapshot.Close()
	}
	return nil
}

// readSnapshot returns the records for a chunk or, once the changes have been asked for, nil.
func (r *reader) readSnapshot() (*records, error) {
	s := r.session
	for rows := s.snapshot.ResultReader(); rows.NextRow(); {
		full := r.makeRoom()
		for _, text := range rows.Values() {
			r.records.addCell(field{text: text, null: text == nil})
		}
		if r.records.endRecord(1, 0); full != nil {
			r.announced = false
			return full, nil
		}
	}
	if err := s.snapshot.Close(); err != nil {
		return nil, err
	}
	s.snapshot, r.at, r.announced = nil, s.start, false
	r.records.commit(r.at)
	return nil, r.replicate()
}

// quoteText is for the commands of replication, which have no parameters and no escapes.
func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
