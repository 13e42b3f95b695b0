package postgres

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/sql"
)

// The messages of a replication, for the table 7 with the columns id, which is its key, and v.
const (
	// divider stands between messages, which have no lengths, and so stay well framed however they change.
	divider = "\xfe|"

	lsn       = "\x00\x00\x00\x00\x00\x00\x01\x00"
	wal       = divider + "w" + lsn + lsn + lsn
	oid       = "\x00\x00\x00\x07"
	keepalive = divider + "k" + lsn + lsn + "\x01"
	begin     = wal + "B" + lsn + lsn + oid
	commit    = wal + "C\x00" + lsn + lsn + lsn
	truncate  = wal + "T\x00\x00\x00\x02\x00" + "\x00\x00\x00\x06" + oid
	relation  = wal + "R" + oid + "public\x00t\x00d\x00\x02" + "\x01id\x00" + oid + oid + "\x00v\x00" + oid + oid
	insert    = wal + "I" + oid + "N\x00\x02t\x00\x00\x00\x011n"
)

func textOf(value string) string {
	return string(binary.BigEndian.AppendUint32([]byte{'t'}, uint32(len(value)))) + value
}

// replay has a reader take messages up to the first that it refuses, and calls taken after each other.
func replay(t *testing.T, messages, typeOfV string, taken func(r *reader, message []byte)) error {
	row, err := sql.ParseType("struct(v " + typeOfV + ", id numeric(9,2))")
	if err != nil {
		t.Fatal(err)
	}
	var in bytes.Buffer
	r := &reader{
		source: &source{schema: column.Schema(row.Fields()), fields: row.Fields(), key: []int{1}, zone: time.UTC}, wanted: []int{0, 1},
		session: &session{frontend: pgproto3.NewFrontend(&in, io.Discard), origin: &origin{
			table: &table{oid: 7, kind: "r"}, read: []tableColumn{{Name: "v", Type: 7, Modifier: 7}, {Name: "id", Type: 7, Modifier: 7}},
		}},
	}
	r.records = r.newRecords()
	for message := range bytes.SplitSeq([]byte(strings.TrimPrefix(messages, divider)), []byte(divider)) {
		in.Write(append(binary.BigEndian.AppendUint32([]byte{'d'}, uint32(4+len(message))), message...))
		if _, err := r.receive(); err != nil {
			return err
		}
		if taken(r, message); r.open.commit == 0 {
			r.cut()
		}
	}
	return nil
}

func TestMalformedReplication(t *testing.T) {
	cases := map[string]string{
		"more tables truncated than listed": begin + wal + "T\xff\xff\xff\xff\x00" + oid,
		"a change outside a transaction":    relation + insert + commit,
		"a transaction that ends at LSN 0":  wal + "B" + strings.Repeat("\x00", 20),
		"a change before its relation":      begin + insert,
		"a message of another version":      begin + wal + "S" + oid + "\x01",
	}
	for _, message := range []string{begin, commit, truncate, relation, insert} {
		for size := len(wal); size < len(message); size++ {
			cases["cut short: "+message[len(wal):size]] = begin + relation + message[:size]
		}
	}
	for name, messages := range cases {
		if err := replay(t, messages, "text", func(*reader, []byte) {}); !errors.Is(err, errMalformed) {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

// FuzzReplication takes any messages, and any stored position. What is wrong is blamed on the
// server or on a value, and a row that is inserted is the one that the library reads.
func FuzzReplication(f *testing.F) {
	values := [][2]string{
		{"text", "é"}, {"bigint", "-7"}, {"bytea", `\x00ff`}, {"timestamptz", "2025-01-31 09:15:00.25+00"}, {"interval", "1 mon -02:00:00"},
		{"jsonb", `{"a": [1]}`}, {"int[]", "[0:1]={1,NULL}"}, {"struct(a date, b text[])", `(2025-01-31,"{""a b""}")`},
	}
	for i, v := range values {
		row, key := "\x00\x02"+textOf("1.50")+textOf(v[1]), "\x00\x02"+textOf("2.125")
		f.Add(keepalive+begin+relation+wal+"I"+oid+"N"+row+commit, uint8(i), "1A/2B3C4D5E feedface12345678")
		f.Add(begin+relation+wal+"U"+oid+"O"+row+"N"+key+"u"+wal+"U"+oid+"N"+key+"u"+wal+"D"+oid+"K"+key+"n"+commit, uint8(i), "0/0 0")
	}
	f.Add(begin+wal+"O"+lsn+"pg_1\x00"+wal+"Y"+oid+"public\x00mood\x00"+relation+truncate+insert+commit+begin+commit, uint8(0), "")
	f.Fuzz(func(t *testing.T, messages string, typ uint8, stored string) {
		if p := parsePosition(connector.Position(stored)); parsePosition(p.encode()) != p {
			t.Fatalf("%q is stored again as %q", stored, p.encode())
		}
		err := replay(t, messages, values[int(typ)%len(values)][0], func(r *reader, message []byte) {
			if body := message[min(len(message), len(wal)-len(divider)):]; message[0] == 'w' && bytes.HasPrefix(body, []byte("I"+oid+"N")) {
				checkInserted(t, r, body)
			}
			if r.open.commit == 0 && r.records.len() > 0 {
				checkRecords(t, r.records)
			}
		})
		if err != nil && !errors.Is(err, errMalformed) && !errors.Is(err, errStale) {
			t.Fatal(err)
		}
	})
}

func checkInserted(t *testing.T, r *reader, message []byte) {
	if _, rest, _ := new(tuple).read(message[6:], r.session.places); len(rest) > 0 {
		return // the library reads only the first row
	}
	var m pglogrepl.InsertMessage
	if err := m.Decode(message[1:]); err != nil {
		t.Fatal(err)
	}
	for i, place := range r.session.places {
		got, want := r.records.field(r.records.len()-1, i), m.Tuple.Columns[place]
		if !bytes.Equal(got.text, want.Data) || got.null != (want.DataType == 'n') || got.unchanged != (want.DataType == 'u') {
			t.Fatalf("column %d is %v, want %v", i, got, want)
		}
	}
}

func checkRecords(t *testing.T, r *records) {
	decoded, err := r.decode()
	if err != nil || len(r.cells) != r.len()*len(r.fields) {
		t.Fatalf("%d records have %d cells: %v", r.len(), len(r.cells), err)
	}
	if i := slices.IndexFunc(decoded.Faults, func(f connector.Fault) bool {
		return !errors.Is(f.Err, connector.ErrUnchanged) && sql.AsError(f.Err, sql.InternalError).Code == sql.InternalError
	}); i >= 0 {
		place, _ := decoded.Locate(decoded.Faults[i].Row)
		t.Fatalf("%s: %v has no SQLSTATE", place, decoded.Faults[i].Err)
	}
}
