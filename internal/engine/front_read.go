package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// gather is the rows of some scans on their way from the tasks. Each task takes its rows for all
// of them at one moment, and sends those of one scan after another.
type gather struct {
	streams []chan streamed
	cancel  context.CancelFunc
}

// gather returns once all tasks have taken their rows. Those that hold none of a view say whether
// their stages of it have failed.
func (st *statement) gather(ctx context.Context, objects []*object, scans []remoteScan) (*gather, error) {
	q, tasks := st.newRequest(toRead), 1
	if q.Scans = scans; slices.ContainsFunc(objects, func(o *object) bool { return o.Flow != nil && o.placed.Scales }) {
		tasks = st.front.Tasks()
	}
	life, cancel := context.WithCancel(st.life)
	g := &gather{cancel: cancel}
	for task := range tasks {
		g.streams = append(g.streams, make(chan streamed, 1))
		go st.stream(life, task, q, g.streams[task])
	}
	for _, stream := range g.streams {
		first, err := receive(ctx, stream)
		if st.addNotices(first); err != nil {
			cancel()
			return nil, err
		}
	}
	return g, nil
}

// nextScan returns a function that gives the batches of the next scan, and nil after the last.
func (g *gather) nextScan(types []sql.Type) exec.Pull {
	var pending []*vector.Batch
	codec, left := repartition.NewCodec(types), g.streams
	return func(ctx context.Context) (*vector.Batch, error) {
		for len(pending) == 0 && len(left) > 0 {
			r, err := receive(ctx, left[0])
			if err != nil {
				return nil, err
			}
			if pending, _, err = codec.Read(r.Rows); err != nil {
				return nil, err
			} else if r.Ends {
				left = left[1:]
			}
		}
		if len(pending) == 0 {
			return nil, nil
		}
		b := pending[0]
		pending = pending[1:]
		return b, nil
	}
}

func remoteScanOf(o *object, scan *planner.Scan) remoteScan {
	remote := remoteScan{Object: o.stored().ID, Columns: scan.Columns}
	if scan.Key != nil {
		remote.Keys = valuesOf(vector.EncodeKeys(scan.Key, scan.Key[0].Len()))
	}
	for _, r := range scan.Ranges {
		own := remoteRange{Column: r.Column, Least: r.Least, Greatest: r.Greatest}
		if r.Only != nil {
			own.Only = vector.EncodeKeys([]*vector.Vector{r.Only}, 1).Data
		}
		remote.Ranges = append(remote.Ranges, own)
	}
	return remote
}

// startInFront is start for a query whose stored rows are with the tasks.
func (q *readyQuery) startInFront(ctx context.Context) (*exec.Query, error) {
	var (
		leaves []*planner.Scan
		scans  []remoteScan
	)
	memory := q.pipeline.Reserve()
	for _, o := range q.stored {
		if q.block == nil || q.block.draftOf(o) == nil && !q.block.hasChanged(o) && len(q.previews) == 0 {
			continue
		}
		var keys [][]byte
		own := slices.DeleteFunc(q.config.Plan.Scans(), func(s *planner.Scan) bool { return s.Relation != o.Relation })
		if len(own) == 1 && len(q.previews) == 0 {
			keys = remoteScanOf(o, own[0]).Keys
		}
		rows, err := q.fetchRows(ctx, o, keys, memory)
		if q.config.Inputs[o.Relation] = (exec.QueryInput{Rows: rows}); err != nil {
			memory.Release()
			return nil, err
		}
	}
	for _, leaf := range q.config.Plan.Leaves() {
		if scan, ok := leaf.(*planner.Scan); ok && q.config.Inputs[scan.Relation] == (exec.QueryInput{}) {
			leaves, scans = append(leaves, scan), append(scans, remoteScanOf(q.catalog.objectOf(scan.Relation), scan))
		}
	}
	if q.config.OnClose = memory.Release; len(scans) == 0 {
		return q.launch(ctx)
	}
	g, err := q.gather(ctx, q.stored, scans)
	if err != nil {
		memory.Release()
		return nil, err
	}
	q.config.Pulls = map[*planner.Scan]exec.Pull{}
	for _, scan := range leaves {
		q.config.Pulls[scan] = g.nextScan(scan.Shape().Types())
	}
	q.config.OnClose = func() {
		g.cancel()
		memory.Release()
	}
	return q.launch(ctx)
}

// hasChanged reports whether the transaction has made or altered an object.
func (tx *transaction) hasChanged(o *object) bool {
	return slices.ContainsFunc(tx.edits, func(e edit) bool { return e.changes(o) })
}

// fetchRows returns the rows of an object as the statement sees them, in memory. If keys are
// given, the result is good for no others.
func (st *statement) fetchRows(ctx context.Context, o *object, keys [][]byte, memory *exec.Reservation) (result.Rows, error) {
	if o.Source != nil && !st.isCommitted(o) {
		return result.Rows{}, refuseInCluster(0, "reading "+o.String()+" before COMMIT", "It starts to run only then.")
	}
	layout := st.pipeline.Layout(o.Store)
	layout.Retention = result.Retention{}
	rows := result.Rows{Version: result.Empty(layout)}
	if st.isCommitted(o) {
		err := st.eachStored(ctx, o, layout.Types, keys, func(b *vector.Batch) error {
			rows.Version = rows.With([]*vector.Batch{b}, st.Now)
			return memory.Grow(2 * int64(b.Size()))
		})
		if err != nil {
			return rows, err
		}
	}
	if st.block == nil {
		return rows, nil
	}
	return st.block.over(o, rows)
}

// eachStored visits the committed rows of an object, in its first columns.
func (st *statement) eachStored(ctx context.Context, o *object, types []sql.Type, keys [][]byte, visit func(*vector.Batch) error) error {
	g, err := st.gather(ctx, []*object{o}, []remoteScan{{Object: o.stored().ID, Columns: allColumns(o)[:min(len(types), len(o.Columns))], Keys: keys}})
	if err != nil {
		return err
	}
	defer g.cancel()
	if len(types) > len(o.Columns) {
		return errAltered
	}
	for pull := g.nextScan(types); ; {
		b, err := pull(ctx)
		if b == nil {
			return err
		}
		if err := visit(b); err != nil {
			return err
		}
	}
}
