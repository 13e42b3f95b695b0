package engine

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// A subscription runs in the front. Each task that has rows of a relation that it reads is a
// sender to it, as in an exchange, but over a connection.

// followTasks has a subscription's flow read what is stored from the tasks. The result ends that.
func (st *statement) followTasks(ctx context.Context, flow *exec.FlowConfig) (stop func(), err error) {
	life, cancel := context.WithCancel(st.life)
	var sources []*source.Source
	stop = func() {
		cancel()
		for _, s := range sources {
			_ = s.Close(exec.ErrClosed) // it holds nothing
		}
	}
	for records, scan := range flow.Plan.ReceiveScans(st.holdersOf) {
		changes := &taskChanges{replies: make(chan streamed, 1)}
		origin := exec.Origin{}
		if origin.History, err = st.snapshotFrom(ctx, life, scan, changes); err == nil {
			origin.Source, err = st.newRecordSource(records.Name, changes)
		}
		if err != nil {
			stop()
			return nil, err
		}
		flow.Origins[records], sources = origin, append(sources, origin.Source)
	}
	return stop, nil
}

// holdersOf returns how many tasks, from the first, store rows of a relation.
func (st *statement) holdersOf(r *planner.Relation) int {
	switch o := st.catalog.objectOf(r); {
	case o != nil && o.Store == nil:
		return 0
	case st.placementOf(r).Spread:
		return st.front.Tasks()
	}
	return 1
}

// snapshotFrom subscribes at the tasks, and returns their records up to the end of each one's snapshot.
func (st *statement) snapshotFrom(ctx, life context.Context, scan *planner.Scan, changes *taskChanges) ([]*vector.Batch, error) {
	q := st.newRequest(toFollow)
	q.Scans = []remoteScan{{Columns: scan.Columns}}
	holders := st.holdersOf(scan.Relation)
	asked := holders
	if o := st.catalog.objectOf(scan.Relation); o != nil {
		if q.Scans[0].Object = o.stored().ID; o.Flow != nil && o.placed.Scales {
			asked = st.front.Tasks()
		}
	}
	for task := range asked {
		if q.Sender = task; task >= holders {
			q.Sender = -1
		}
		go st.stream(life, task, q, changes.replies)
	}
	memory := st.pipeline.Reserve()
	defer memory.Release()
	var records [][]byte
	for asked > 0 {
		r, err := receive(ctx, changes.replies)
		if errors.Is(err, errCutShort) {
			continue
		} else if err != nil {
			return nil, err
		}
		if r.Ends {
			asked--
			continue
		}
		records = append(records, r.Rows)
		if err := memory.Grow(3 * int64(len(r.Rows))); err != nil {
			return nil, err
		}
	}
	return []*vector.Batch{bytesBatch(records...)}, nil
}

// newRecordSource returns the source of a planner.Receive.
func (e *Engine) newRecordSource(name string, c connector.Source) (*source.Source, error) {
	create := &sql.CreateRelation{Kind: sql.StreamObject, Columns: []sql.ColumnDef{{Name: sql.Ident{Name: "record"}, Type: sql.Bytea.Type()}}}
	d, err := e.NewSession().newStatement("", nil).Define(create)
	if err != nil {
		return nil, err
	}
	d.Relation = *planner.RecordsRelation(name)
	return source.New(d, source.Options{Rereads: true}, c, e.now, func(operator.Report, []source.Mark) {}), nil
}

var recordSchema = Schema(planner.RecordsRelation("").Columns)

// RecordBatch returns some records of an exchange as its source has to give them.
func RecordBatch(records ...[]byte) arrow.RecordBatch {
	return bytesBatch(records...).Record(recordSchema)
}

// taskChanges is a source that can be read once, of what tasks send to a subscription.
type taskChanges struct{ replies chan streamed }

func (*taskChanges) Bounded() bool { return false }

func (c *taskChanges) Open(context.Context, connector.Reading) (connector.Reader, error) {
	return c, nil
}

func (*taskChanges) Partitions() []connector.Partition { return []connector.Partition{{Name: "tasks"}} }

func (c *taskChanges) Next(ctx context.Context, _ int) (connector.Chunk, error) {
	for {
		r, err := receive(ctx, c.replies)
		if errors.Is(err, errCutShort) {
			continue // its last record has said that it has ended
		}
		decode := func() (connector.Records, error) { return connector.Records{Batch: RecordBatch(r.Rows)}, nil }
		return connector.Chunk{CaughtUp: true, Decode: decode}, err
	}
}

func (*taskChanges) Close() error { return nil }
