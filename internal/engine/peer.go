package engine

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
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

// peer is the identity of PeerUser.
var peer = newIdentity(sql.AdminRole)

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

func (st *statement) newRequest(e errand) request {
	return request{Errand: e, Revision: int(st.front.applied.Load()), Role: st.Role(), Zone: st.Context.Zone.String()}
}

func (e *Engine) askTask(ctx context.Context, task int, q request) iter.Seq2[reply, error] {
	return func(yield func(reply, error) bool) {
		for encoded, err := range e.front.Ask(ctx, task, encodeGob(q), q.Errand == toCommit) {
			var r reply
			if err == nil {
				r, err = decodeGob[reply](encoded)
			}
			if r.Snapshot != nil {
				r.Snapshot.RestoreZeros(r.Present)
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// askOne is askTask for a request that has one reply.
func (e *Engine) askOne(ctx context.Context, task int, q request) (only reply, err error) {
	err = errCutShort
	for r, failure := range e.askTask(ctx, task, q) { // to their end, or the connection could not be used again
		if err != nil {
			only, err = r, failure
		}
	}
	return only, err
}

// askAll is askOne for every task.
func (e *Engine) askAll(ctx context.Context, q request) ([]reply, error) {
	replies := make([]reply, e.front.Tasks())
	calls, ctx := errgroup.WithContext(ctx)
	for task := range replies {
		calls.Go(func() (err error) {
			replies[task], err = e.askOne(ctx, task, q)
			return err
		})
	}
	return replies, calls.Wait()
}

// addNotices passes on what some tasks have said, each thing once.
func (st *statement) addNotices(replies ...reply) {
	for _, r := range replies {
		for _, n := range r.Notices {
			if !st.settings().noNotices && !slices.Contains(st.notices, n) {
				st.notices = append(st.notices, n)
			}
		}
	}
}

func peerVerifier(c Cluster) func() verifier {
	return sync.OnceValue(func() verifier {
		v, _ := verifierOf(c.PeerPassword()) // only a password that looks like a verifier can fail
		return v
	})
}

// IsPeer reports whether a user's name is that with which other nodes log in.
func (e *Engine) IsPeer(user string) bool { return e.front != nil && user == PeerUser }

var (
	peerParams  = []sql.Type{sql.Int.Type(), sql.Bytea.Type()}
	peerColumns = []planner.Column{{Name: "reply", Type: sql.Bytea.Type()}}
)

func (s *Session) isPeer() bool { return s.shared.identity == peer }

// answerPeer runs the one statement that another node may.
func (st *statement) answerPeer() (*Result, error) {
	isNull := func(v *vector.Vector) bool { return v.IsNull(0) }
	if st.text != PeerQuery || st.prepared == nil || slices.ContainsFunc(st.Params, isNull) {
		return nil, sql.Errorf(sql.InsufficientPrivilege, "user %q is for the nodes of the cluster, and runs no SQL", PeerUser)
	}
	ctx, cancel := context.WithCancel(st.life)
	request := st.Params[1].Bytes()
	next, stop := iter.Pull2(st.front.Answer(ctx, int(st.Params[0].Ints()[0]), slices.Clone(request.At(0))))
	return &Result{Columns: peerColumns, Rows: &peerRows{next, stop, cancel}, Endless: true}, nil
}

type peerRows struct {
	next   func() ([]byte, error, bool)
	stop   func()
	cancel context.CancelFunc
}

func (r *peerRows) Next(ctx context.Context) (*vector.Batch, error) {
	defer context.AfterFunc(ctx, r.cancel)()
	encoded, err, ok := r.next()
	switch {
	case !ok:
		return nil, io.EOF
	case errors.Is(err, context.Canceled) && ctx.Err() == nil:
		return nil, exec.ErrClosed
	case err != nil:
		return nil, err
	}
	return bytesBatch(encoded), nil
}

func (r *peerRows) Close() {
	r.cancel()
	r.stop()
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
