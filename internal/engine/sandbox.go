package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// In a sandbox no connector is asked for anything. A stream or table that names one is local,
// and a sink writes to a recording.

// unplugged returns some options without those that a sandbox ignores: the connector's.
func (e *Engine) unplugged(kind sql.ObjectKind, written []sql.Option) []sql.Option {
	if !e.config.Sandbox || !namesConnector(written) {
		return written
	}
	return slices.DeleteFunc(slices.Clone(written), func(o sql.Option) bool {
		_, fixed := fixedOptions[o.Name.Name]
		if o.Name.Name == "envelope" { // the engine checks only a sink's
			return kind != sql.SinkObject
		}
		return o.Name.Name == "max_rate" || !fixed && !slices.Contains(engineOptions, o.Name.Name)
	})
}

// isUnplugged reports whether a stream or table would have a source outside a sandbox.
func (o *object) isUnplugged() bool { return o.isLocal() && namesConnector(o.declared.Options) }

// Tick tells the time to the streams that can be idle, and waits until all views and sinks are
// current. Their failures are left to those that read them.
func (e *Engine) Tick(ctx context.Context) error {
	objects := e.catalog.Load().objects
	for _, o := range objects {
		if o.isLocal() && o.options.IdleTimeout > 0 {
			if err := e.commit(ctx, o, adding, func(table) (exec.Write, error) { return exec.Write{}, nil }); err != nil {
				return err
			}
		}
	}
	_ = e.settle(ctx, exec.AwaitPaused, objects...)
	return cmp.Or(ctx.Err(), e.pipeline.Err())
}

// recording is a sink that keeps its changes.
type recording struct {
	types   []sql.Type
	pending []*vector.Batch

	mu        sync.Mutex
	committed []*vector.Batch
}

func (r *recording) connector() connector.Connector {
	return connector.Connector{NewSink: func(connector.SinkConfig) (connector.Sink, error) { return r, nil }}
}

func (r *recording) Open(context.Context) (connector.Writer, error) {
	r.pending = nil
	return r, nil
}

func (r *recording) Write(_ context.Context, c connector.Changes) error {
	b := &vector.Batch{Len: int(c.Batch.NumRows()), Weights: slices.Clone(c.Weights)}
	for i, column := range c.Batch.Columns() {
		v, err := vector.FromArrow(column, r.types[i])
		if err != nil {
			return err
		}
		b.Columns = append(b.Columns, v.Clone())
	}
	r.pending = append(r.pending, operator.Unweighted(b))
	return nil
}

func (r *recording) Commit(context.Context, uint64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.committed, r.pending = append(r.committed, r.pending...), nil
	return nil
}

func (*recording) Close() error { return nil }

// rows returns those that were sent and not retracted, or nil. With snapshot = false there can
// be retractions of rows that were never sent.
func (r *recording) rows() *vector.Batch {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.committed) == 0 {
		return nil
	}
	all := vector.ConcatBatches(r.committed)
	keys, places := vector.EncodeKeys(all.Columns, all.Len), map[string][]int32{}
	for row := range all.Len {
		if key := string(keys.At(row)); all.Weight(row) > 0 {
			places[key] = append(places[key], int32(row))
		} else if n := len(places[key]); n > 0 {
			places[key] = places[key][:n-1]
		}
	}
	var left []int32
	for _, rows := range places {
		left = append(left, rows...)
	}
	slices.Sort(left)
	return vector.NewBatch(all.Columns, all.Len).Take(left)
}

// recorded returns a sink's rows, once it has sent all that it has to.
func (st *statement) recorded(ctx context.Context, o *object) (result.Rows, error) {
	if st.block != nil && st.block.isBehind(o) {
		if st.noteBehind(o); st.block.isUncommitted(o) {
			return o.rowsOf(nil), nil
		}
	}
	if err := st.settleNoting(ctx, exec.SkipPaused, st.notice, o); err != nil {
		return result.Rows{}, err
	}
	failure, err := st.pipeline.Drain(ctx, o.Flow)
	return o.rowsOf(o.recording.rows()), cmp.Or(err, o.failed(failure))
}
