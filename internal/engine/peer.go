package engine

import (
	"bytes"
	"encoding/gob"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// A node asks another's task as a PostgreSQL client that logs in as PeerUser. It runs PeerQuery with
// the task's number and a request, and gets a row for each reply. Both are encoded with gob, so the
// names of their fields have to stay for nodes of different releases to work together.
const (
	PeerUser  = "streamsql_node"
	PeerQuery = "SELECT reply FROM streamsql.ask($1, $2)"
	// MaxPeerBytes bounds a message from another node. The protocol's clients send no larger one.
	MaxPeerBytes = 1<<30 - 2
)

type errand int

const (
	// toAwait waits for the revision, as all do first, and gives its outcome.
	toAwait errand = iota + 1
	toRead
	toFollow
	toCommit
	toRecall
	toLoad
	toFlush
	toCheckpoint
	toDescribe
	toList
	toDeliver
)

type request struct {
	Errand   errand
	Revision int
	// Role is that of the user on whose behalf it is made, and Zone the user's.
	Role sql.Role
	Zone string

	Objects []uint64
	Scans   []remoteScan
	// Sender is the number that the task's records are to have, or -1 if it is only to tell of failures.
	Sender int
	Writes []remoteWrite
	Token  *exec.Token
	Turn   wantedTurn
	Depth  exec.Depth
	Scope  monitor.Scope
	// Table is a system table's name.
	Table string
}

// remoteScan is a planner.Scan. The rejects are object 0.
type remoteScan struct {
	Object  uint64
	Columns []int
	// Keys, if not nil, has the encoded keys of the only rows that are wanted.
	Keys   [][]byte
	Ranges []remoteRange
}

type remoteRange struct {
	Column          int
	Least, Greatest int64
	// Only is an encoded key, or nil.
	Only []byte
}

type remoteWrite struct {
	Object uint64
	// Width is how many columns the Changes have, which are messages of package repartition.
	Width   int
	Changes []byte
	// Watermark has one or none, since gob would drop a pointer to 0.
	Watermark []int64
}

// wantedTurn, unless it is zero, asks for one if the only write of a commit conflicts.
type wantedTurn struct {
	Holder string
	For    time.Duration
}

type reply struct {
	Notices []Notice
	// Rows has messages of package repartition, or for toFollow one of its records.
	Rows []byte
	// Ends marks the last of a scan, or of a subscription's snapshot.
	Ends     bool
	Refusal  refusal
	Token    *exec.Token
	Snapshot *monitor.Snapshot
	// Present is the Snapshot's Presence.
	Present []uint8
	Outcome *outcome
}

// refusal is why a commit was not made, if another try may fare better.
type refusal int

const (
	altered refusal = iota + 1
	conflicting
	repeated
	// crowded and shortOfDisk say that it has waited for pushPatience.
	crowded
	shortOfDisk
)

func encodeGob(v any) []byte {
	var buffer bytes.Buffer
	if err := gob.NewEncoder(&buffer).Encode(v); err != nil {
		panic(err) // it depends on the types alone
	}
	return buffer.Bytes()
}

func decodeGob[T any](encoded []byte) (v T, _ error) {
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&v); err != nil {
		return v, sql.Errorf(sql.ProtocolViolation, "cannot read what another node has sent: %v", err)
	}
	return v, nil
}

// bytesBatch returns one column of byte strings.
func bytesBatch(values ...[]byte) *vector.Batch {
	return vector.NewBatch([]*vector.Vector{vector.OfBytes(sql.Bytea.Type(), bytesOf(values), nil)}, len(values))
}

func bytesOf(values [][]byte) vector.Bytes {
	column := vector.MakeBytes(len(values), 0)
	for _, v := range values {
		column.Append(v)
	}
	return column
}

func valuesOf(column vector.Bytes) [][]byte {
	values := make([][]byte, column.Len())
	for i := range values {
		values[i] = column.At(i)
	}
	return values
}
