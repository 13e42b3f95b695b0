package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/sql"
)

// A front works out a write from the rows that it fetches, and takes no lock. The home task commits
// it if it still fits its rows, as with the drafts of a transaction. Otherwise it is worked out again,
// and after the second time while other writes wait for their turn.

// remoteTable returns one whose rows are fetched as they are needed, and what frees them.
func (st *statement) remoteTable(ctx context.Context, o *object) (_ table, release func()) {
	memory := st.pipeline.Reserve()
	fetch := func(keys [][]byte) (result.Rows, error) {
		memory.Release() // the rows of the fetch before are of no more use
		return st.fetchRows(ctx, o, keys, memory)
	}
	return table{object: o, fetch: fetch}, memory.Release
}

// writeInFront is Engine.commit, or transaction.write, for a front. The token may be nil. It fails as a Push
// does rather than wait long for room.
func (st *statement) writeInFront(ctx context.Context, o *object, kind writeKind, token *exec.Token, prepare func(table) (exec.Write, error)) error {
	t, release := st.remoteTable(ctx, o)
	defer release()
	var turn wantedTurn
	for tries := 1; ; tries++ {
		began := time.Now()
		w, err := prepare(t)
		// An empty write still ends its turn.
		if err != nil || len(w.Changes) == 0 && w.Watermark == nil && token == nil && turn.For == 0 {
			return err
		}
		if st.block != nil {
			return st.block.draft(o, kind, w)
		}
		if tries > 1 { // a turn that was too short is followed by a longer one
			turn = wantedTurn{cmp.Or(turn.Holder, rand.Text()), (100*time.Millisecond + 3*time.Since(began)) << min(tries-2, 3)}
		}
		remote, err := remoteWriteOf(o, w)
		if err != nil {
			return err
		}
		if err = st.commitAtHome(ctx, o, request{Token: token, Turn: turn, Writes: []remoteWrite{remote}}); !errors.Is(err, result.ErrConflict) {
			return err
		}
	}
}

// maxRemoteRows bounds the encoded rows of a request, which has more than rows.
const maxRemoteRows = MaxPeerBytes - 1<<20

func errHugeWrite() error {
	return sql.Errorf(sql.ProgramLimitExceeded, "the write has more than the 1 GB that a cluster allows").WithHint("Write fewer rows at once.")
}

// remoteWriteOf encodes a write. One whose values alone are too large is refused before it is copied.
func remoteWriteOf(o *object, w exec.Write) (remoteWrite, error) {
	bytes := 0
	for _, b := range w.Changes {
		for _, column := range b.Columns {
			bytes += column.Size()
		}
	}
	if bytes > maxRemoteRows {
		return remoteWrite{}, errHugeWrite()
	}
	remote, codec := remoteWrite{Object: o.stored().ID, Width: len(o.Columns), Changes: make([]byte, 0, bytes+bytes/8)}, repartition.NewCodec(o.Types())
	if w.Watermark != nil {
		remote.Watermark = []int64{*w.Watermark}
	}
	for _, b := range w.Changes {
		remote.Changes = codec.Append(remote.Changes, b)
	}
	return remote, nil
}

func (st *statement) commitDrafts(ctx context.Context) error {
	var writes []remoteWrite
	for _, d := range st.block.drafts {
		remote, err := remoteWriteOf(d.object, exec.Write{Changes: d.Changes(), Watermark: d.watermark})
		if err != nil {
			return err
		}
		writes = append(writes, remote)
	}
	return untilRoom(func() error { return st.commitAtHome(ctx, st.block.drafts[0].object, request{Writes: writes}) })
}

// untilRoom tries a write for as long as back-pressure alone refuses it.
func untilRoom(write func() error) error {
	for {
		if err := write(); !IsBusy(err) {
			return err
		}
	}
}

// commitAtHome takes the object of the first write, and the parts of a request that are for a commit.
func (st *statement) commitAtHome(ctx context.Context, o *object, commit request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	bytes := 0
	for _, w := range commit.Writes {
		if bytes += len(w.Changes); bytes > maxRemoteRows {
			return errHugeWrite()
		}
	}
	q := st.newRequest(toCommit)
	q.Writes, q.Token, q.Turn = commit.Writes, commit.Token, commit.Turn
	r, err := st.askOne(ctx, home, q)
	switch r.Refusal {
	case altered:
		if err := st.syncCatalog(ctx); err != nil {
			return err
		}
		return errAltered
	case conflicting:
		return result.ErrConflict
	case repeated:
		return exec.ErrRepeated
	case crowded:
		return errCrowded(o)
	case shortOfDisk:
		return errLowDisk
	}
	return err
}

// recallToken is Pipeline.Recall for an object, wherever its rows are.
func (st *statement) recallToken(ctx context.Context, o *object, token *exec.Token) (*exec.Token, error) {
	if st.front == nil {
		return st.pipeline.Recall(o.Store, token.Key)
	}
	q := st.newRequest(toRecall)
	q.Objects, q.Token = []uint64{o.stored().ID}, token
	r, err := st.askOne(ctx, home, q)
	return r.Token, err
}
