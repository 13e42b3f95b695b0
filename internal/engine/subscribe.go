package engine

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// Subscription is a query's answer and then its changes.
type Subscription struct {
	Columns []planner.Column
	// AppendOnly says that no step deletes a row.
	AppendOnly bool

	pipeline *exec.Pipeline
	flow     *exec.Flow
	cancel   context.CancelFunc
	// left is how many rows LIMIT still allows, or planner.Unlimited.
	left int64
}

// Step is what one step changed.
type Step struct {
	// Snapshot marks the first, which inserts the answer as it was at the start.
	Snapshot          bool
	Deleted, Inserted Batches
}

// Subscribe follows a query, whether or not it says EMIT CHANGES.
func (s *Session) Subscribe(ctx context.Context, q *sql.Query, params []*vector.Vector) (sub *Subscription, err error) {
	defer sql.RecoverAs(&err)
	return s.newStatement("", params).subscribe(ctx, q)
}

func (st *statement) subscribe(ctx context.Context, q *sql.Query) (*Subscription, error) {
	if err := st.awaitInputs(ctx, q, true); err != nil {
		return nil, err
	}
	sub, inputs, err := st.addSubscription(ctx, q)
	if err != nil {
		return nil, err
	}
	if err := st.Start(ctx); err != nil {
		sub.Close()
		return nil, err
	}
	followsRejects := scansRejects(sub.flow.Plan) || slices.ContainsFunc(inputs, (*object).followsRejects)
	if followsRejects {
		inputs = st.catalog.objects
	}
	if st.Script && (len(inputs) > 0 || followsRejects) && !slices.ContainsFunc(lineage(inputs...), (*object).isUnbounded) {
		var watching context.Context
		watching, sub.cancel = context.WithCancel(st.life)
		go func() {
			// A failure of the input reaches the subscriber through its flow.
			if _ = st.settle(watching, exec.AwaitPaused, inputs...); followsRejects {
				_ = st.Flush(watching, exec.AwaitPaused) // sinks reject too
			}
			_ = st.pipeline.Finish(watching, sub.flow)
		}()
	}
	return sub, nil
}

// addSubscription locks the catalog so that the input cannot be dropped unnoticed.
func (st *statement) addSubscription(ctx context.Context, q *sql.Query) (*Subscription, []*object, error) {
	unlock, err := st.lockCatalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	st.refresh()
	plan, opts, err := st.continuous(q, subscriptionOptions(q.Pos))
	if err != nil {
		return nil, nil, err
	}
	inputs := st.catalog.inputsOf(plan)
	if err := st.checkCommitted(q, inputs...); err != nil {
		return nil, nil, err
	}
	sub := &Subscription{Columns: plan.Columns, AppendOnly: plan.AppendOnly, pipeline: st.pipeline, cancel: func() {}, left: plan.Limit}
	flow := st.flowConfig(nameOfFirst(inputs), plan, opts)
	// A subscriber with a reading of its own slows nobody else by setting its pace.
	isRead := func(o *object) bool { return o.Store == nil }
	flow.Alone = slices.ContainsFunc(inputs, isRead) && !st.Script
	flow.Outbox = exec.NewOutbox(st.Script || flow.Alone && len(inputs) == 1)
	if st.front != nil {
		st.releaseCatalog() // it is the tasks that notice a DROP
		if sub.cancel, err = st.followTasks(ctx, &flow); err != nil {
			return nil, nil, err
		}
	}
	sub.flow = st.pipeline.NewFlow(flow)
	if err := st.pipeline.Subscribe(ctx, sub.flow); err != nil {
		sub.cancel()
		return nil, nil, err
	}
	if st.front != nil {
		return sub, inputs, st.pipeline.Start(context.WithoutCancel(ctx))
	} else if slices.ContainsFunc(inputs, isRead) {
		st.unstarted.Store(true)
	}
	return sub, inputs, nil
}

// Next waits for the next step that changes anything, or returns io.EOF.
func (s *Subscription) Next(ctx context.Context) (Step, error) {
	if s.left == 0 {
		return Step{}, io.EOF
	}
	out, err := s.flow.Outbox.Next(ctx)
	if err != nil {
		return Step{}, err
	}
	return s.stepOf(out)
}

func (s *Subscription) stepOf(out exec.Output) (_ Step, err error) {
	defer sql.RecoverAs(&err)
	if err := s.flow.Outbox.Sync(out); err != nil {
		return Step{}, err
	}
	// A join can repeat a row more often than there is room to spell out.
	memory := s.pipeline.Reserve()
	defer memory.Release()
	if err := memory.Resize(operator.RepeatedBytes(out.Changes...)); err != nil {
		return Step{}, err
	}
	step := Step{Snapshot: out.Snapshot}
	for _, b := range out.Changes {
		if b = operator.Unweighted(b); s.left != planner.Unlimited {
			b = b.Slice(0, int(min(s.left, int64(b.Len))))
			s.left -= int64(b.Len)
		}
		// A batch of output has weights of one sign.
		if rows := vector.NewBatch(b.Columns, b.Len); b.Len > 0 && b.Weight(0) < 0 {
			step.Deleted = append(step.Deleted, rows)
		} else if b.Len > 0 {
			step.Inserted = append(step.Inserted, rows)
		}
	}
	return step, nil
}

// isCurrent reports whether the subscription has had all of its input so far. It does not wait
// long for that, since the input may be waiting for the subscriber.
func (s *Subscription) isCurrent(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	_, err := s.pipeline.Settle(ctx, exec.SkipPaused, s.flow)
	return err == nil
}

// Close ends the subscription. It may be called more than once, on any goroutine.
func (s *Subscription) Close() {
	s.pipeline.Unsubscribe(s.flow, io.EOF)
	s.cancel()
}

// Follow subscribes to all of a stream, table or view.
func (s *Session) Follow(ctx context.Context, name sql.Name, kind sql.ObjectKind) (sub *Subscription, err error) {
	err = s.run(ctx, "", nil, func(st *statement) error {
		q := &sql.Query{Body: &sql.Select{Items: []sql.SelectItem{{Expr: &sql.Star{}}}, From: &sql.Table{Name: name}}}
		if err := st.authorize(q); err != nil {
			return err
		}
		if _, err := st.lookup(name, kind); err != nil {
			return err
		}
		sub, err = st.subscribe(ctx, q)
		return err
	})
	return sub, err
}
