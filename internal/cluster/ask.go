package cluster

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

// outcomeTime is how long a request that is made once goes on after its asker has given up, so that it can
// be told what came of it.
const outcomeTime = 3 * time.Second

// absent returns the error of a request that a task has not acted on, and that may be made again.
func absent(task int, format string, args ...any) error {
	return sql.Errorf(sql.CannotConnectNow, format, args...).Prefixed("task %d ", task).
		WithHint("Tasks move when nodes come and go; see streamsql.tasks. Run the statement again.")
}

func isAbsent(err error) bool {
	e, ok := errors.AsType[*sql.Error](err)
	return ok && e.Code == sql.CannotConnectNow
}

// Answer implements engine.Cluster.
func (n *Node) Answer(ctx context.Context, task int, request []byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		r := n.runners.of(task)
		t, err := n.serving(r, task)
		if err != nil {
			yield(nil, err)
			return
		}
		for reply, err := range t.Answer(ctx, request) {
			e, _ := errors.AsType[*sql.Error](err)
			hasStopped := errors.Is(err, exec.ErrClosed) || r.task.Load() != t || t.Err() != nil
			if err != nil && hasStopped && (e == nil || e.Code != sql.TransactionResolutionUnknown) {
				err = absent(task, "has stopped on node %s", n.config.Advertise)
			}
			if !yield(reply, err) {
				return
			}
		}
	}
}

// serving returns a runner's task if its rows are sure to be the latest. The runner may be nil.
func (n *Node) serving(r *runner, task int) (*engine.Task, error) {
	here := n.config.Advertise
	if r == nil {
		return nil, absent(task, "is not on node %s", here)
	}
	switch t, failure := r.task.Load(), r.failure.Load(); {
	case t == nil && failure != nil:
		return nil, absent(task, "cannot start on node %s: %v", here, *failure)
	case t == nil:
		return nil, absent(task, "is recovering on node %s", here)
	case !n.group.isConfirmed():
		return nil, absent(task, "is on node %s, which has not heard from the brokers lately", here)
	default:
		return t, nil
	}
}

// Ask implements engine.Cluster.
func (n *Node) Ask(ctx context.Context, task int, request []byte, once bool) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var latest error
		asking := ctx
		if once {
			var cancel context.CancelFunc
			asking, cancel = context.WithCancel(context.WithoutCancel(ctx))
			defer cancel()
			defer context.AfterFunc(ctx, func() { time.AfterFunc(outcomeTime, cancel) })()
		}
		for began, wait := time.Now(), 5*time.Millisecond; ; wait = min(2*wait, 200*time.Millisecond) {
			replied, err := n.askOwner(asking, task, request, yield)
			if broken, ok := errors.AsType[*brokenError](err); ok && once {
				err = engine.InDoubt(broken)
			} else if ok {
				err = absent(task, "was out of reach: %v", broken)
			}
			if err == nil {
				return
			} else if engine.IsInDoubt(err) { // also for an asker that has given up
				yield(nil, err)
				return
			}
			if ctx.Err() == nil {
				latest = err
			}
			park.Wake(n.group.stale)
			if replied || !isAbsent(err) && ctx.Err() == nil || time.Since(began) > n.config.Timeout+askPatience || !park.For(ctx, wait) {
				if errors.Is(ctx.Err(), context.Canceled) {
					latest = nil
				}
				yield(nil, cmp.Or(latest, ctx.Err()))
				return
			}
		}
	}
}

// askOwner yields the replies of one try, and returns its error.
func (n *Node) askOwner(ctx context.Context, task int, request []byte, yield func([]byte, error) bool) (replied bool, _ error) {
	var replies iter.Seq2[[]byte, error]
	switch owner, _ := n.group.ownerOf(task); {
	case n.runners.of(task) != nil:
		replies = n.Answer(ctx, task, request)
	case owner.id == "":
		return false, absent(task, "has no node")
	default:
		// A node that is paused or cut off would never answer.
		asking, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		go n.group.awaitChange(asking, task, owner, cancel)
		replies = n.peers.ask(asking, owner.address, task, request)
	}
	for reply, err := range replies {
		if err != nil {
			return replied, err
		}
		if replied = true; !yield(reply, nil) {
			break
		}
	}
	return replied, nil
}

// awaitChange cancels a request once its task has left the member that it was made to.
func (g *group) awaitChange(ctx context.Context, task int, asked member, cancel context.CancelCauseFunc) {
	for {
		owner, changed := g.ownerOf(task)
		if owner != asked {
			cancel(errors.New("the task has left node " + asked.address))
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}
