package engine

import (
	"context"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/streamsql/streamsql/sql"
)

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
			if !st.settings().NoNotices && !slices.Contains(st.notices, n) {
				st.notices = append(st.notices, n)
			}
		}
	}
}

type streamed struct {
	reply
	err error
}

// errCutShort is for replies that end before they should.
var errCutShort = sql.Errorf(sql.ProtocolViolation, "another node has ended its answer too soon")

// stream passes on a task's replies, and then an error.
func (e *Engine) stream(ctx context.Context, task int, q request, to chan<- streamed) {
	send := func(s streamed) bool {
		select {
		case to <- s:
			return s.err == nil
		case <-ctx.Done():
			return false
		}
	}
	for r, err := range e.askTask(ctx, task, q) {
		if !send(streamed{r, err}) {
			return
		}
	}
	send(streamed{err: errCutShort})
}

func receive(ctx context.Context, from <-chan streamed) (reply, error) {
	select {
	case s := <-from:
		return s.reply, s.err
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
}
