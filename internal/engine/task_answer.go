package engine

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// errUnwanted ends an answer whose asker has had enough.
var errUnwanted = errors.New("no more replies are wanted")

// answering is one request of a front, as a statement of the task.
type answering struct {
	*statement
	request
	yield func([]byte, error) bool
	// unwanted says that yield must not be called again.
	unwanted bool
}

// Answer gives the replies to a front's request. An error ends them.
func (t *Task) Answer(ctx context.Context, encoded []byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		a := &answering{yield: yield}
		if err := t.answer(ctx, a, encoded); err != nil && !a.unwanted {
			yield(nil, err)
		}
	}
}

func (t *Task) answer(ctx context.Context, a *answering, encoded []byte) (err error) {
	if a.request, err = decodeGob[request](encoded); err != nil {
		return err
	}
	if err := t.await(ctx, a.Revision); err != nil {
		return err
	}
	s := t.engine.NewSession()
	s.shared.identity = newIdentity(a.Role)
	return s.Screen(s.run(ctx, "", nil, func(st *statement) (err error) {
		if st.Context.Zone, err = value.LoadZone(a.Zone); err != nil {
			return err
		}
		a.statement, st.work = st, ctx
		if err := a.check(); err != nil {
			return err
		}
		return a.run(ctx)
	}))
}

func (a *answering) run(ctx context.Context) (err error) {
	var r reply
	switch a.Errand {
	case toAwait:
		r.Outcome = a.shownOutcome()
	case toRead:
		return a.read(ctx)
	case toFollow:
		return a.follow(ctx)
	case toCommit:
		r.Refusal, err = a.commitInTurn(ctx)
	case toRecall:
		err = a.eachObject(func(o *object) (err error) {
			if r.Token, err = a.pipeline.Recall(o.Store, a.Token.Key); r.Token != nil && r.Token.Digest == a.Token.Digest {
				o.Store.Meter.Add(monitor.InputCounts{Duplicates: r.Token.Rows})
			}
			return err
		})
	case toLoad:
		err = a.eachObject(func(o *object) error { return o.loader.awaitFirstLoad(ctx, a.life, exec.SkipPaused) })
	case toFlush:
		err = a.flushToPresent(ctx)
	case toDeliver:
		err = a.eachObject(func(o *object) error { return a.deliver(ctx, o) })
	case toCheckpoint:
		err = a.pipeline.Checkpoint(ctx)
	case toDescribe:
		if r.Snapshot, err = a.describeShare(ctx, a.Depth, a.Scope); err == nil {
			r.Present = r.Snapshot.Presence()
		}
	case toList:
		r.Rows, err = a.list(ctx)
	default:
		err = sql.Errorf(sql.FeatureNotSupported, "another node has asked for what this release of streamsql cannot do")
	}
	if err != nil {
		return err
	}
	return a.send(r)
}

func (a *answering) send(r reply) error {
	if r.Notices, a.notices = a.notices, nil; a.unwanted || !a.yield(encodeGob(r), nil) {
		a.unwanted = true
		return errUnwanted
	}
	return nil
}

func (a *answering) objectOf(entry uint64) (*object, error) {
	if i := slices.IndexFunc(a.catalog.objects, func(o *object) bool { return o.ID == partID(entry, 0) }); i >= 0 {
		return a.catalog.objects[i], nil
	}
	return nil, sql.Errorf(sql.UndefinedTable, "a stream, table or view of the statement has just been dropped")
}

func (a *answering) eachObject(do func(*object) error) error {
	for _, id := range a.Objects {
		o, err := a.objectOf(id)
		if err == nil {
			err = do(o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deliver takes what is on its way to a view across one more exchange. Unlike FLUSH it reads no other source.
func (a *answering) deliver(ctx context.Context, view *object) error {
	parts := a.catalog.withParts(view)
	return a.unlessOutage(ctx, anyOutput, parts, func(ctx context.Context) error {
		for _, o := range parts {
			if o.Source != nil && o.Source.HasRecords {
				if err := a.pipeline.ReadToPresent(ctx, o.Source); err != nil {
					return err
				}
			}
		}
		return a.flushSome(ctx, exec.SkipPaused, func(string, ...any) {}, parts)
	})
}
