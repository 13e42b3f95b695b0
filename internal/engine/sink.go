package engine

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

func (st *statement) createSink(ctx context.Context, create *sql.CreateSink) error {
	if free, err := st.claim(create.Name, create.IfNotExists); !free {
		return err
	}
	opts := newOptions(create.Options, create.Name.Pos)
	conn, err := st.sinkConnector(opts)
	if err != nil {
		return err
	}
	plan, queryOpts, err := st.continuous(create.Query, opts)
	if err != nil {
		return err
	}
	config := connector.SinkConfig{Name: create.Name.Name, Schema: Schema(plan.Columns), AppendOnly: plan.AppendOnly, Options: opts.Options}
	if config.Key, err = opts.sinkKey(plan); err != nil {
		return err
	}
	w := &sinkWriter{pipeline: st.pipeline, schema: config.Schema, snapshot: opts.Bool("snapshot", true), stopped: make(chan struct{})}
	sink, err := conn.NewSink(config)
	if err == nil {
		err = opts.Check()
	}
	if err != nil {
		return opts.place(err)
	}
	opening, opened := context.WithCancel(ctx)
	defer opened()
	defer context.AfterFunc(st.life, opened)()
	if w.writer, err = sink.Open(opening); err != nil {
		return opts.place(sql.AsError(err, sql.IOError))
	}
	o := &object{Relation: &planner.Relation{Name: config.Name, Kind: sql.SinkObject, Shape: plan.Shape}, sink: w}
	flow := st.flowConfig(o.Name, plan, queryOpts)
	flow.Outbox = st.pipeline.NewOutbox(true)
	o.flow, o.input = exec.NewFlow(flow), st.catalog.inputOf(plan)
	if err := st.pipeline.Add(ctx, o.flow); err != nil {
		return errors.Join(err, w.writer.Close())
	}
	w.start(st.life, o.flow)
	st.warn(o, plan, queryOpts)
	st.install(o)
	return nil
}

func (st *statement) sinkConnector(opts options) (connector.Connector, error) {
	conn, given, err := opts.connector(st.connectors)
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
func (o options) sinkKey(plan *planner.Plan) ([]int, error) {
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

// sinkWriter carries a flow's output to a connector, behind the running steps.
type sinkWriter struct {
	pipeline *exec.Pipeline
	writer   connector.Writer
	schema   *arrow.Schema
	// snapshot says to write the rows that there were when the sink was made.
	snapshot bool

	cancel   context.CancelFunc
	stopped  chan struct{}
	closeErr error
}

func (w *sinkWriter) start(life context.Context, flow *exec.Flow) {
	ctx, cancel := context.WithCancel(life)
	w.cancel = cancel
	go func() {
		defer close(w.stopped)
		if err := w.run(ctx, flow.Outbox); !errors.Is(err, io.EOF) && ctx.Err() == nil {
			w.pipeline.Abandon(flow, err)
		}
		w.closeErr = w.close()
	}()
}

// run returns io.EOF once the flow has ended and all of its output is committed.
func (w *sinkWriter) run(ctx context.Context, outbox *exec.Outbox) (err error) {
	defer sql.RecoverAs(&err)
	// One commit covers the steps that came while the last was under way.
	const mostRows = 1 << 20
	for {
		out, err := outbox.Next(ctx)
		if err != nil {
			return err
		}
		rows, step := 0, out.Step
		for more := true; more; {
			if err := w.write(ctx, out); err != nil {
				return sql.AsError(err, sql.IOError)
			}
			if rows, step = rows+vector.CountRows(out.Changes), out.Step; rows >= mostRows {
				break
			}
			out, more, _ = outbox.Poll() // Next repeats the error
		}
		if err := w.writer.Commit(ctx, step); err != nil {
			return sql.AsError(err, sql.IOError)
		}
		outbox.Done(rows)
	}
}

func (w *sinkWriter) write(ctx context.Context, out exec.Output) error {
	if out.Snapshot && !w.snapshot {
		return nil
	}
	for _, b := range out.Changes {
		if err := w.writer.Write(ctx, connector.Changes{Batch: Record(w.schema, b), Weights: b.Weights}); err != nil {
			return err
		}
	}
	return nil
}

func (w *sinkWriter) close() (err error) {
	defer sql.RecoverAs(&err)
	return w.writer.Close()
}

func (w *sinkWriter) stop() error {
	w.cancel()
	<-w.stopped
	return w.closeErr
}
