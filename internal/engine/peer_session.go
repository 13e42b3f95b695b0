package engine

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine/password"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// peer is the identity of PeerUser.
var peer = newIdentity(sql.AdminRole)

func peerVerifier(c Cluster) func() password.Verifier {
	return sync.OnceValue(func() password.Verifier {
		v, _ := password.NewVerifier(c.PeerPassword()) // only a password that looks like a verifier can fail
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
