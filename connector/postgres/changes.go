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

// take takes one message of pgoutput. The library reads only those of a fixed size, since in
// the others it trusts lengths and counts.
func (r *reader) take(data []byte) (*records, error) {
	switch kind, body := pglogrepl.MessageType(data[0]), data[1:]; {
	case kind == pglogrepl.MessageTypeBegin:
		return nil, r.takeBegin(body)
	case kind == pglogrepl.MessageTypeRelation:
		return nil, r.takeRelation(body)
	case kind == pglogrepl.MessageTypeType, kind == pglogrepl.MessageTypeOrigin, kind == pglogrepl.MessageTypeMessage:
		return nil, nil
	case r.open.commit == 0 || len(body) < 4: // the others are parts of a transaction
	case kind == pglogrepl.MessageTypeInsert, kind == pglogrepl.MessageTypeUpdate, kind == pglogrepl.MessageTypeDelete:
		if binary.BigEndian.Uint32(body) != r.session.origin.oid || r.isRepeated() {
			return nil, nil
		}
		return r.takeChange(body[4:])
	case kind == pglogrepl.MessageTypeTruncate:
		return r.takeTruncation(body)
	case kind == pglogrepl.MessageTypeCommit:
		return nil, r.takeCommit(body)
	}
	return nil, errMalformed
}

func (r *reader) takeBegin(data []byte) error {
	var m pglogrepl.BeginMessage
	switch {
	case m.Decode(data) != nil || m.FinalLSN == 0:
		return errMalformed
	case r.open.commit == 0:
		r.open = transaction{commit: m.FinalLSN, stamp: m.CommitTime.UnixMicro()}
	case r.open.commit != m.FinalLSN:
		return errStale // it is not the one that was interrupted
	}
	return nil
}

func (r *reader) takeCommit(data []byte) error {
	var m pglogrepl.CommitMessage
	if m.Decode(data) != nil {
		return errMalformed
	}
	if r.reach(m.TransactionEndLSN); r.open.taken > 0 {
		r.records.commit(r.at)
	} else {
		r.untold = true
	}
	r.open = transaction{}
	return nil
}

// takeTruncation takes the number of tables, a byte of options, and the tables' OIDs.
func (r *reader) takeTruncation(data []byte) (*records, error) {
	if int64(len(data)) != 5+4*int64(binary.BigEndian.Uint32(data)) {
		return nil, errMalformed
	}
	for oid := range slices.Chunk(data[5:], 4) {
		if binary.BigEndian.Uint32(oid) == r.session.origin.oid && !r.isRepeated() {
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
func (r *reader) takeRelation(data []byte) error {
	s := r.session
	oid, columns, err := readRelation(data)
	if err != nil || oid != s.origin.oid {
		return err
	}
	s.places = make([]int, len(s.origin.read))
	for i, c := range s.origin.read {
		s.places[i] = slices.IndexFunc(columns, func(sent tableColumn) bool {
			return sent.Name == c.Name && sent.Type == c.Type && sent.Modifier == c.Modifier
		})
		if s.places[i] < 0 || s.origin.kind == "r" && slices.Contains(r.key, i) && !columns[s.places[i]].InKey {
			return errStale
		}
	}
	return nil
}

// readRelation returns a table's OID and its columns, of which those in its replica identity are InKey.
func readRelation(data []byte) (oid uint32, columns []tableColumn, _ error) {
	if len(data) < 4 {
		return 0, nil, errMalformed
	}
	oid, data = binary.BigEndian.Uint32(data), data[4:]
	for range 2 { // the names of the schema and the table
		_, data, _ = bytes.Cut(data, []byte{0})
	}
	if len(data) < 3 { // the kind of replica identity, and the number of columns
		return 0, nil, errMalformed
	}
	count := int(binary.BigEndian.Uint16(data[1:]))
	for data = data[3:]; len(columns) < count && len(data) > 0; {
		name, rest, _ := bytes.Cut(data[1:], []byte{0})
		if len(rest) < 8 {
			break
		}
		columns = append(columns, tableColumn{
			InKey: data[0]&1 != 0, Name: string(name), Type: binary.BigEndian.Uint32(rest), Modifier: int32(binary.BigEndian.Uint32(rest[4:])),
		})
		data = rest[8:]
	}
	if len(columns) < count {
		return 0, nil, errMalformed
	}
	return oid, columns, nil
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
