package postgres

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

var errMalformed = sql.Errorf(sql.ProtocolViolation, "PostgreSQL has sent a malformed message of logical replication")

// receive takes one message of the replication. It returns the records before it if those fill a chunk.
func (r *reader) receive() (*records, error) {
	message, err := r.session.frontend.Receive()
	switch m := message.(type) {
	case *pgproto3.ErrorResponse:
		return nil, pgconn.ErrorResponseToPgError(m)
	case *pgproto3.CopyDone, *pgproto3.CommandComplete: // the server is stopping
		return nil, io.EOF
	case *pgproto3.CopyData:
		const headerSize = 25
		if len(m.Data) > headerSize && m.Data[0] == pglogrepl.XLogDataByteID {
			return r.take(m.Data[headerSize:])
		}
		if len(m.Data) == 0 || m.Data[0] != pglogrepl.PrimaryKeepaliveMessageByteID {
			return nil, errMalformed
		}
		return nil, r.takeKeepalive(m.Data[1:])
	}
	return nil, err
}

func (r *reader) takeKeepalive(data []byte) error {
	keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data)
	if err != nil {
		return errMalformed
	}
	if r.open.commit == 0 {
		r.reach(keepalive.ServerWALEnd)
		r.untold = true
	}
	if keepalive.ReplyRequested {
		r.tell()
	}
	return nil
}

// take takes one message of pgoutput.
func (r *reader) take(data []byte) (*records, error) {
	switch kind := pglogrepl.MessageType(data[0]); kind {
	case pglogrepl.MessageTypeInsert, pglogrepl.MessageTypeUpdate, pglogrepl.MessageTypeDelete:
		if len(data) < 5 {
			return nil, errMalformed
		}
		if binary.BigEndian.Uint32(data[1:]) != r.session.origin.oid || r.isRepeated() {
			return nil, nil
		}
		return r.takeChange(data[5:])
	}
	message, err := pglogrepl.Parse(data)
	switch m := message.(type) {
	case nil:
		return nil, sql.AsError(err, sql.ProtocolViolation)
	case *pglogrepl.BeginMessage:
		if r.open.commit == 0 {
			r.open = transaction{commit: m.FinalLSN, stamp: m.CommitTime.UnixMicro()}
		} else if r.open.commit != m.FinalLSN {
			return nil, errStale // it is not the one that was interrupted
		}
	case *pglogrepl.CommitMessage:
		if r.reach(m.TransactionEndLSN); r.open.taken > 0 {
			r.records.commit(r.at)
		} else {
			r.untold = true
		}
		r.open = transaction{}
	case *pglogrepl.RelationMessage:
		return nil, r.takeRelation(m)
	case *pglogrepl.TruncateMessage:
		if slices.Contains(m.RelationIDs, r.session.origin.oid) && !r.isRepeated() {
			full := r.makeRoom()
			r.records.addBare(connector.Truncate, r.open.stamp)
			return full, nil
		}
	}
	return nil, nil
}

// isRepeated counts a change, and reports whether an earlier session has brought it.
func (r *reader) isRepeated() bool {
	if r.open.repeated > 0 {
		r.open.repeated--
		return true
	}
	r.open.taken++
	return false
}

// takeRelation learns where the columns are in the changes that follow, and checks that those name
// their rows by the key. A partitioned table's own replica identity says nothing of that.
func (r *reader) takeRelation(m *pglogrepl.RelationMessage) error {
	const inIdentity = 1
	s := r.session
	if m.RelationID != s.origin.oid {
		return nil
	}
	s.places = make([]int, len(s.origin.read))
	for i, c := range s.origin.read {
		s.places[i] = slices.IndexFunc(m.Columns, func(sent *pglogrepl.RelationMessageColumn) bool {
			return sent.Name == c.Name && sent.DataType == c.Type && sent.TypeModifier == c.Modifier
		})
		if s.places[i] < 0 || s.origin.kind == "r" && slices.Contains(r.key, i) && m.Columns[s.places[i]].Flags&inIdentity == 0 {
			return errStale
		}
	}
	return nil
}

// takeChange takes the rows of an insertion, an update or a deletion. The row from before is there if it is
// deleted or its key has changed, and else only with REPLICA IDENTITY FULL. It may have nothing but the key.
func (r *reader) takeChange(data []byte) (_ *records, err error) {
	var before, after []field
	for len(data) > 0 && err == nil {
		if data[0] == 'N' {
			after, data, err = r.after.read(data[1:], r.session.places)
		} else {
			before, data, err = r.before.read(data[1:], r.session.places)
		}
	}
	if err != nil || before == nil && after == nil {
		return nil, errMalformed
	}
	deletes := after == nil
	for i, f := range after {
		if f.unchanged && before != nil && !before[i].null {
			after[i] = before[i]
		}
		deletes = deletes || after[i].unchanged
	}
	if before == nil {
		before = after
	}
	deletes = deletes || slices.ContainsFunc(r.key, func(i int) bool { return !bytes.Equal(before[i].text, after[i].text) })
	if deletes && slices.ContainsFunc(r.key, func(i int) bool { return before[i].unchanged }) {
		return nil, errStale // there is no telling which row is meant
	}
	full := r.makeRoom()
	if deletes {
		for i, f := range before {
			if !slices.Contains(r.key, i) {
				f = field{null: true}
			}
			r.records.addCell(f)
		}
		r.records.endRecord(-1, r.open.stamp)
	}
	if after != nil {
		for _, f := range after {
			r.records.addCell(f)
		}
		r.records.endRecord(1, r.open.stamp)
	}
	return full, nil
}

// tuple reads rows without copying their values, unlike the library, which allocates twice for each.
type tuple struct{ all, picked []field }

// read returns the fields at some places of the row that data starts with, and what follows the row.
func (t *tuple) read(data []byte, places []int) (fields []field, rest []byte, _ error) {
	if len(data) < 2 || places == nil {
		return nil, nil, errMalformed
	}
	count, data := binary.BigEndian.Uint16(data), data[2:]
	for t.all = t.all[:0]; len(t.all) < int(count) && len(data) > 0; {
		kind := data[0]
		f := field{null: kind == pglogrepl.TupleDataTypeNull, unchanged: kind == pglogrepl.TupleDataTypeToast}
		if data = data[1:]; !f.null && !f.unchanged {
			if kind != pglogrepl.TupleDataTypeText || len(data) < 4 || int64(binary.BigEndian.Uint32(data)) > int64(len(data)-4) {
				return nil, nil, errMalformed
			}
			end := 4 + int(binary.BigEndian.Uint32(data))
			f.text, data = data[4:end], data[end:]
		}
		t.all = append(t.all, f)
	}
	if len(t.all) < int(count) || slices.Max(places) >= len(t.all) {
		return nil, nil, errMalformed
	}
	t.picked = t.picked[:0]
	for _, place := range places {
		t.picked = append(t.picked, t.all[place])
	}
	return t.picked, data, nil
}
