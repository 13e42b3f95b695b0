package engine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine/sink"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

func (st *statement) buildSink(o *object, create *sql.CreateSink) error {
	opts := newOptions(st.unplugged(sql.SinkObject, create.Options), create.Name.Pos)
	conn, err := st.sinkConnector(opts)
	if err != nil {
		return err
	}
	plan, queryOpts, err := st.continuous(create.Query, opts)
	if err != nil {
		return err
	}
	if !st.Rebuilding {
		o.uuid = uuid.NewString()
	}
	o.Relation = st.newRelation(o, create.Name, sql.SinkObject, plan.Shape)
	o.tuning = queryOpts
	config := sink.Config{Pipeline: st.pipeline, Schema: Schema(plan.Columns), Snapshot: opts.Bool("snapshot", true), AppendOnly: plan.AppendOnly}
	if tell := st.config.OnOutage; tell != nil {
		config.OnOutage = func(cause error) { tell(o.Name, cause) }
	}
	o.sink = sink.NewWriter(config)
	if st.config.Sandbox {
		o.recording = &recording{types: plan.Types()}
	}
	target, err := st.newSink(o, conn, opts, queryOpts.budget)
	if err != nil {
		return err
	}
	o.sink.SetTarget(target)
	if key, _ := opts.sinkKey(plan.Shape); opts.String("envelope", "upsert") == "upsert" && mayShare(plan.Shape, key) {
		st.notice("the key is not known to be unique: if rows share one, the latest replaces the others, and deleting any of them deletes the key")
	}
	flow := st.flowConfig(o.Name, plan, queryOpts)
	flow.ID, flow.Outbox = o.ID, o.sink.Outbox
	o.Flow, o.inputs, o.readsRejects = st.pipeline.NewFlow(flow), st.catalog.inputsOf(plan), scansRejects(plan)
	return nil
}

const defaultOutboxSize = 1 << 30

// newSink asks a connector for an object's sink, once the engine has read its own options.
func (st *statement) newSink(o *object, conn connector.Connector, opts options, budget planner.Budget) (*sink.Target, error) {
	t := &sink.Target{Blame: opts.place, Policy: exec.SinkPolicy{
		MaxBytes: opts.Size("outbox_size", defaultOutboxSize, math.MaxInt64/2), Strict: opts.OneOf("on_error", "reject", "reject", "fail") == "fail",
	}}
	key, err := opts.sinkKey(o.Shape)
	if err != nil {
		return nil, err
	}
	if _, given := opts.Lookup("retention"); given {
		opts.Refuse("retention", "A sink stores no result.")
	}
	if o.recording != nil {
		conn = o.recording.connector()
	}
	if err := opts.reveal(st.secrets.seenBy(st)); err != nil {
		return nil, err
	}
	w := o.sink
	t.Hidden = opts.hidden
	config := connector.SinkConfig{
		Name: o.Name, ID: o.uuid, Durable: st.isDurable(), Schema: Schema(o.Columns), Key: key, AppendOnly: o.AppendOnly,
		TimeZone: o.zone, Budget: o.placed.sinkBudget(budget),
		Reject: func(_ context.Context, rejects []connector.Reject) error { return w.Reject(opts.hidden, rejects) },
		Notice: func(text string) { st.noticeQuoting("%s", text) },
	}
	t.Make = func() (connector.Sink, error) {
		config.Options = new(*opts.Options) // those that were read remember their fault
		made, err := conn.NewSink(config)
		if err = cmp.Or(err, config.Options.Check()); err != nil {
			return nil, err
		}
		return made, nil
	}
	if t.Sink, err = t.Make(); err != nil && !st.Rebuilding {
		return nil, opts.place(err)
	}
	_, t.Policy.Staged = t.Sink.(connector.Stager)
	return t, nil
}

// verifySink has a sink that is to replace another ask its outside system. It may unlock the catalog for a while.
func (st *statement) verifySink(ctx context.Context, t *sink.Target, opts options) error {
	verifier, ok := t.Sink.(connector.Verifier)
	if !ok {
		return nil
	}
	return st.whileUnlocked(ctx, func(ctx context.Context) error {
		_, err := verifier.Verify(ctx)
		return opts.placeOutside(err)
	})
}

func (st *statement) sinkConnector(opts options) (connector.Connector, error) {
	conn, given, err := st.connectorOf(opts)
	switch {
	case err != nil:
	case !given:
		opts.Required("connector")
		err = opts.place(opts.Err())
	case conn.NewSink == nil:
		err = sql.Errorf(sql.WrongObjectType, "connector %q cannot be written to", conn.Name).At(opts.posOf("connector"))
	}
	return conn, err
}

// sinkKey returns the columns that identify a sink's rows, and checks that its
// envelope can say all that the plan does.
func (o options) sinkKey(plan planner.Shape) ([]int, error) {
	key := plan.Key
	if names, given := o.Lookup("key"); given {
		key = nil
		for name := range strings.SplitSeq(names, ",") {
			name = strings.TrimSpace(name)
			if key = append(key, slices.Index(plan.Names(), name)); key[len(key)-1] < 0 {
				return nil, sql.Errorf(sql.UndefinedColumn, "key column %q does not exist", name).At(o.posOf("key")).Suggest(name, plan.Names())
			}
		}
	}
	switch envelope := o.OneOf("envelope", "", "append", "upsert", "debezium"); {
	case envelope == "append" && !plan.AppendOnly:
		o.Refuse("envelope", "The query changes rows that it has emitted, which 'append' cannot say. Use 'upsert' or 'debezium'.")
	case envelope == "upsert" && key == nil:
		o.Refuse("envelope", "The query has no key. Name one with the option key.")
	}
	return key, o.place(o.Err())
}

// mayShare reports whether a row that is deleted may have its key in common with one that stays.
func mayShare(plan planner.Shape, key []int) bool {
	isMissing := func(column int) bool { return !slices.Contains(key, column) }
	return !plan.AppendOnly && key != nil && (plan.Key == nil || slices.ContainsFunc(plan.Key, isMissing))
}
