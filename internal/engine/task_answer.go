package engine

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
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

// read sends a reply once it has taken the rows of all scans, and then those of each.
func (a *answering) read(ctx context.Context) error {
	objects, stores := make([]*object, len(a.Scans)), make([]*exec.Store, len(a.Scans))
	for i, scan := range a.Scans {
		o, err := a.objectOf(scan.Object)
		if err != nil {
			return err
		}
		objects[i], stores[i] = o, o.Store
	}
	if err := a.settleShare(ctx, objects); err != nil {
		return err
	}
	held, err := a.pipeline.Read(ctx, stores...)
	if err != nil {
		return err
	}
	for _, rows := range held {
		defer rows.Release()
	}
	err = a.send(reply{})
	for i := 0; i < len(held) && err == nil; i++ {
		err = a.sendRows(ctx, objects[i], held[i].Rows, a.Scans[i])
	}
	return err
}

// settleShare waits as a plain query does. Stages that send elsewhere count for their failures, but
// must not hold it up while their exchanges are full.
func (a *answering) settleShare(ctx context.Context, objects []*object) error {
	if err := a.settleNoting(ctx, exec.SkipPaused, a.notice, objects...); err != nil {
		return err
	}
	return a.failureOfStages(ctx, objects)
}

// failureOfStages returns that of the first stage on the way to some objects that has one.
func (a *answering) failureOfStages(ctx context.Context, objects []*object) error {
	stages := slices.DeleteFunc(a.catalog.withParts(objects...), func(o *object) bool { return o.sink == nil })
	if len(stages) == 0 {
		return nil
	}
	stored := make([]*exec.Object, len(stages))
	for i, o := range stages {
		stored[i] = o.stored()
	}
	seen, err := a.pipeline.Inspect(ctx, exec.Glance, stored...)
	if err != nil {
		return err
	}
	for i, s := range seen.Objects {
		if s.Flow.Err != nil {
			return stages[i].placed.partOf.failed(s.Flow.Err)
		}
	}
	return nil
}

func (a *answering) sendRows(ctx context.Context, o *object, rows result.Rows, scan remoteScan) error {
	const replyBytes = 256 << 10
	wanted := result.Selection{KeyColumns: o.Key}
	if scan.Keys != nil {
		wanted.Key = vector.DecodeKeys(bytesOf(scan.Keys), vector.Pick(rows.Types, o.Key))
		rows.Warm(a.pipeline.SpareMemory())
	}
	for _, r := range scan.Ranges {
		own := vector.Range{Column: r.Column, Least: r.Least, Greatest: r.Greatest}
		if r.Only != nil {
			own.Only = vector.DecodeKeys(bytesOf([][]byte{r.Only}), rows.Types[r.Column:][:1])[0]
		}
		wanted.Ranges = append(wanted.Ranges, own)
	}
	var messages []byte
	for pull, codec := rows.Select(scan.Columns, wanted), repartition.NewCodec(vector.Pick(rows.Types, scan.Columns)); ctx.Err() == nil; {
		b, err := pull()
		if err != nil {
			return exec.StorageError(err)
		}
		if b != nil && b.Len > 0 {
			messages = codec.Append(messages, b)
		}
		if b == nil || len(messages) >= replyBytes {
			if err := a.send(reply{Rows: messages, Ends: b == nil}); err != nil || b == nil {
				return err
			}
			messages = messages[:0]
		}
	}
	return ctx.Err()
}

// follow sends a relation's rows and then its changes, as records of package repartition.
func (a *answering) follow(ctx context.Context) error {
	relation, inputs := systemRelation(systemSchema, "rejects"), []*object(nil)
	if id := a.Scans[0].Object; id != 0 {
		o, err := a.objectOf(id)
		if err != nil {
			return err
		}
		if relation, inputs = o.Relation, []*object{o}; o.Flow != nil {
			if err := a.pipeline.AwaitReplay(ctx, o.Flow); err != nil {
				return err
			}
		}
	}
	if err := a.failureOfStages(ctx, inputs); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() { fail(a.watchStages(ctx, inputs)) }()
	if a.Sender < 0 {
		_ = a.send(reply{Ends: true}) // the context tells too
		<-ctx.Done()
		return context.Cause(ctx)
	}
	if err := a.sendChanges(ctx, relation, inputs); !errors.Is(err, context.Canceled) {
		return err
	}
	return context.Cause(ctx)
}

// watchStages returns a failure on the way to some objects, which does not cross an exchange by itself.
func (a *answering) watchStages(ctx context.Context, objects []*object) error {
	for {
		select {
		case <-time.After(time.Second):
		case <-a.life.Done():
			return exec.ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := a.failureOfStages(ctx, objects); err != nil {
			return err
		}
	}
}

func (a *answering) sendChanges(ctx context.Context, relation *planner.Relation, inputs []*object) error {
	opts, _ := subscriptionOptions(0).query(false) // there are none to be wrong
	opts.pipeline, _ = a.pipelineOf(inputs, opts.pipeline, true)
	plan := planner.ScanPlan(relation, a.Scans[0].Columns)
	config := a.flowConfig(relation.Name, plan, opts)
	config.Outbox = exec.NewOutbox(false)
	config.Outbox.TellProgress()
	flow := a.pipeline.NewFlow(config)
	defer a.pipeline.Unsubscribe(flow, io.EOF)
	if err := a.pipeline.Subscribe(ctx, flow); err != nil {
		return err
	}
	// Unwanted replies show at the next commit.
	outlet := repartition.NewOutlet(repartition.NewCodec(plan.Types()), a.Sender, func(record []byte) { _ = a.send(reply{Rows: record}) })
	for commit := uint64(1); !a.unwanted; commit++ {
		out, err := flow.Outbox.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = flow.Outbox.Sync(out)
		}
		if err != nil {
			return err
		}
		for _, b := range out.Changes {
			outlet.Write(b.Dense())
		}
		if outlet.Commit(commit, *out.Progress); out.Snapshot {
			_ = a.send(reply{Ends: true})
		}
	}
	return errUnwanted
}

// commitWrites makes one commit of the writes, if they fit the rows.
func (a *answering) commitWrites(ctx context.Context) (refusal, error) {
	c, writes := exec.Commit{Token: a.Token, Frees: true}, make([]exec.Write, len(a.Writes))
	for i, w := range a.Writes {
		o, err := a.objectOf(w.Object)
		if err != nil {
			return 0, err
		} else if w.Width != len(o.Columns) {
			return altered, nil
		}
		if writes[i].Changes, _, err = repartition.NewCodec(o.Types()).Read(w.Changes); err != nil {
			return 0, err
		}
		if c.Stores = append(c.Stores, o.Store); len(w.Watermark) > 0 {
			writes[i].Watermark = &w.Watermark[0]
		}
		c.Frees = c.Frees && !slices.ContainsFunc(writes[i].Changes, func(b *vector.Batch) bool { return b.Weight(0) > 0 })
	}
	c.Prepare = func(latest []result.Rows) ([]exec.Write, error) {
		for i, rows := range latest {
			if len(rows.Types) != a.Writes[i].Width {
				return nil, errAltered
			}
			if err := rows.Admit(result.Draft{}.With(rows.Layout, writes[i].Changes)); err != nil {
				return nil, exec.StorageError(err)
			}
		}
		return writes, nil
	}
	// The front asks again if its client is still there. So it need not break off a commit to cancel it.
	waiting, cancel := context.WithTimeout(ctx, pushPatience)
	defer cancel()
	switch err := a.pipeline.Commit(waiting, c); {
	case errors.Is(err, errAltered):
		return altered, nil
	case isConflict(err):
		return conflicting, nil
	case errors.Is(err, exec.ErrRepeated):
		return repeated, nil
	case err != nil && a.pipeline.Err() != nil:
		return 0, InDoubt(err)
	case errors.Is(err, context.DeadlineExceeded) && a.pipeline.IsPaused():
		return shortOfDisk, nil
	case errors.Is(err, context.DeadlineExceeded):
		return crowded, nil
	default:
		return 0, err
	}
}
