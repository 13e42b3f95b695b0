package engine

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// surveyPatience is how long a task gets to describe itself. One that is moving should not hide the others.
const surveyPatience = 3 * time.Second

// survey asks every task, or those of this node, and returns what came of it for each.
func (st *statement) survey(ctx context.Context, q request, local bool) []streamed {
	ctx, cancel := context.WithTimeout(ctx, surveyPatience)
	defer cancel()
	answers, held := make([]streamed, st.front.Tasks()), st.front.Held()
	var calls sync.WaitGroup
	for task := range answers {
		if !local || slices.ContainsFunc(held, func(t *Task) bool { return t.Number == task }) {
			calls.Go(func() { answers[task].reply, answers[task].err = st.askOne(ctx, task, q) })
		}
	}
	calls.Wait()
	return answers
}

// describeCluster is snapshotOf for a front.
func (st *statement) describeCluster(ctx context.Context, depth exec.Depth, scope monitor.Scope, objects []*object) (*monitor.Snapshot, error) {
	q := st.newRequest(toDescribe)
	q.Depth, q.Scope = depth, scope
	sum := &monitor.Snapshot{At: st.config.Clock(), Engine: monitor.Engine{Workers: st.config.Tuning.Workers, Tasks: st.front.Tasks()}}
	own, err := st.pipeline.Inspect(ctx, exec.Watch)
	if err != nil {
		return nil, err
	}
	sum.MemoryLimit, sum.MemoryUsed = own.MemoryLimit, own.MemoryUsed
	var missing []int
	for task, answer := range st.survey(ctx, q, scope.Local) {
		if answer.Snapshot != nil {
			sum.Add(answer.Snapshot)
			sum.TasksSeen++
		} else if answer.err != nil && !scope.Local {
			missing = append(missing, task)
		}
	}
	if sum.Failure == (monitor.Failure{}) {
		sum.Failure = st.failure(new(object), st.Err())
	}
	sum.Durable = sum.TasksSeen > 0 // else nothing is known of the disk
	// They go in the order of the catalog, and exchanges come last.
	s := &monitor.Snapshot{At: sum.At, Engine: sum.Engine}
	for _, o := range objects {
		unseen := monitor.Object{Name: o.Name, Kind: o.Kind.String(), Status: monitor.CatchingUp}
		if f := *sum.Flow(o.Name); o.Flow != nil && (f.Name != "" || !scope.Local) {
			s.Flows = append(s.Flows, completed(withFailureOfInputs(f, o, sum), o, unseen, missing))
		} else if i := slices.IndexFunc(sum.Inputs, func(in monitor.Input) bool { return in.Name == o.Name }); i >= 0 {
			s.Inputs = append(s.Inputs, sum.Inputs[i])
		} else if o.Flow == nil && !scope.Local {
			s.Inputs = append(s.Inputs, monitor.Input{Object: unseen, Connected: o.Source != nil})
		}
	}
	for _, in := range sum.Inputs {
		if st.catalog.named(in.Name) == nil {
			s.Inputs = append(s.Inputs, in)
		}
	}
	return s, ctx.Err()
}

// withFailureOfInputs has a flow share that of a view that it reads, which does not cross an exchange.
func withFailureOfInputs(f monitor.Flow, o *object, all *monitor.Snapshot) monitor.Flow {
	for _, input := range lineage(o) {
		if in := all.Flow(input.Name); in.Status == monitor.Failed && f.Name != "" && f.Status != monitor.Failed {
			f.Status, f.Failure, f.Waits = monitor.Failed, in.Failure, in.Waits
		}
	}
	return f
}

// completed fills in what no task has told of a view or a sink.
func completed(f monitor.Flow, o *object, unseen monitor.Object, missing []int) monitor.Flow {
	if f.Name == "" {
		f.Object, f.Pipeline, f.Target = unseen, o.tuning.pipeline, o.tuning.budget.Target
	}
	if o.sink != nil && f.Sink == nil {
		f.Sink = new(monitor.Sink)
	}
	if len(missing) == 0 || !o.placed.Scales && missing[0] != home {
		return f
	}
	w := monitor.Wait{Cause: monitor.ForTask, Object: strconv.Itoa(missing[0]), Text: fmt.Sprintf("task %d, which does not answer", missing[0])}
	if o.placed.Scales && len(missing) > 1 {
		w.Text = fmt.Sprintf("task %d and %d more, which do not answer", missing[0], len(missing)-1)
	}
	f.Waits = slices.Concat([]monitor.Wait{w}, f.Waits)
	return f
}

// listFromTasks returns the rows that all tasks have of a system table.
func (st *statement) listFromTasks(ctx context.Context, r *planner.Relation) (all []*vector.Batch, _ error) {
	q := st.newRequest(toList)
	q.Table = r.LocalName()
	for task, answer := range st.survey(ctx, q, false) {
		if answer.err != nil {
			st.noticeQuoting("the rows of task %d are left out: %v", task, answer.err)
			continue
		}
		rows, _, err := repartition.NewCodec(r.Types()).Read(answer.Rows)
		if all = append(all, rows...); err != nil {
			return nil, err
		}
	}
	return all, ctx.Err()
}

// eachFootprint visits what all tasks together have of each object.
func (st *statement) eachFootprint(ctx context.Context, visit func(o *object, memory, disk int64)) error {
	s, err := st.snapshot(ctx, exec.Watch, monitor.Scope{})
	if err != nil {
		return err
	}
	add := func(seen monitor.Object) {
		if o := st.catalog.named(seen.Name); o != nil {
			visit(o, seen.MemoryBytes, seen.DiskBytes)
		}
	}
	for _, in := range s.Inputs {
		add(in.Object)
	}
	for _, f := range s.Flows {
		add(f.Object)
	}
	return nil
}

// storageInCluster is storageRows for a front.
func (st *statement) storageInCluster(ctx context.Context) (rows [][]any, _ error) {
	err := st.eachFootprint(ctx, func(o *object, memory, disk int64) {
		rows = append(rows, []any{o.Name, memory + disk, nil, memory, disk})
	})
	return rows, err
}

// sizesInCluster is sizes for a front.
func (st *statement) sizesInCluster(ctx context.Context) (map[uint32]int64, error) {
	sizes := map[uint32]int64{}
	return sizes, st.eachFootprint(ctx, func(o *object, memory, disk int64) { sizes[o.oid()] = memory + disk })
}

// members returns none outside a cluster.
func (st *statement) members(ctx context.Context) ([]monitor.Node, error) {
	if st.front == nil {
		return nil, nil
	}
	return st.front.Members(ctx)
}

var nodeColumns = []systemColumn{{"address", sql.Text}, {"host", sql.Text}, {"is_local", sql.Boolean}, {"tasks", sql.Int}}

func (st *statement) nodeRows(ctx context.Context) (rows [][]any, _ error) {
	nodes, err := st.members(ctx)
	for _, n := range nodes {
		rows = append(rows, []any{n.Address, n.Host, n.IsLocal, len(n.Tasks)})
	}
	return rows, err
}

var taskColumns = []systemColumn{
	{"id", sql.Int}, {"node", sql.Text}, {"status", sql.Text}, {"partitions", sql.Text}, {"rows_in", sql.BigInt}, {"queued_rows", sql.BigInt},
	{"state_bytes", sql.BigInt}, {"memory_bytes", sql.BigInt}, {"disk_bytes", sql.BigInt}, {"last_error", sql.Text},
}

func (st *statement) taskRows(ctx context.Context) (rows [][]any, _ error) {
	nodes, err := st.members(ctx)
	if st.front == nil || err != nil {
		return nil, err
	}
	q := st.newRequest(toDescribe)
	q.Depth, q.Scope = exec.Watch, monitor.Scope{Partitions: true}
	answers := st.survey(ctx, q, false)
	if later, err := st.members(ctx); err == nil { // some may have moved during the wait
		nodes = later
	}
	for task, answer := range answers {
		var node any
		status := "unassigned"
		if i := slices.IndexFunc(nodes, func(n monitor.Node) bool { return slices.Contains(n.Tasks, task) }); i >= 0 {
			node, status = nodes[i].Address, "unavailable"
		}
		if answer.Snapshot == nil {
			rows = append(rows, []any{task, node, status, nil, nil, nil, nil, nil, nil, st.failure(new(object), answer.err).Message})
		} else {
			rows = append(rows, append([]any{task, node, string(monitor.Running)}, st.loadOf(answer.Snapshot)...))
		}
	}
	return rows, ctx.Err()
}

// loadOf returns the columns of a task that follow its status.
func (st *statement) loadOf(s *monitor.Snapshot) []any {
	var (
		partitions                  string
		rowsIn, queued, state, disk int64
	)
	for _, in := range s.Inputs {
		for _, p := range in.Partitions {
			if in.Connected && st.catalog.named(in.Name) != nil {
				partitions += fmt.Sprintf(", %s:%s", in.Name, p.Name)
			}
		}
		disk += in.DiskBytes
	}
	for _, f := range s.Flows {
		rowsIn, queued, state, disk = rowsIn+f.RowsEver, queued+f.QueuedRows, state+f.StateBytes, disk+f.DiskBytes
	}
	return []any{nullIfEmpty(partitions[min(2, len(partitions)):]), rowsIn, queued, state, s.MemoryUsed, disk, nullIfEmpty(s.Failure.Message)}
}
