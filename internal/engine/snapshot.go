package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Snapshot describes what is running, as far as the session's user may see it. Unlike a system table it
// waits for no backlog, and starts no source.
func (s *Session) Snapshot(ctx context.Context, scope monitor.Scope) (snapshot *monitor.Snapshot, err error) {
	err = s.run(ctx, "", nil, func(st *statement) (err error) {
		snapshot, err = st.snapshot(ctx, exec.Watch, scope)
		return err
	})
	return snapshot, err
}

func (st *statement) snapshot(ctx context.Context, depth exec.Depth, scope monitor.Scope) (*monitor.Snapshot, error) {
	return st.snapshotOf(ctx, depth, scope, st.Engine.catalog.Load().relations())
}

// snapshotter makes a snapshot.
type snapshotter struct {
	*statement
	scope monitor.Scope
	// statuses has an entry for each, by its latest.
	statuses map[any]*exec.ObjectStatus
	// troubled has, by an object's latest, the waits for the sinks that cannot commit its output.
	troubled map[any][]monitor.Wait
	// These keep what many flows share. A reading is known by its first partition.
	owners    map[*exec.Flow]*object
	laggards  map[*source.PartitionStatus]monitor.Wait
	isDiskLow bool
}

// snapshotOf takes objects with all that they read.
func (st *statement) snapshotOf(ctx context.Context, depth exec.Depth, scope monitor.Scope, objects []*object) (*monitor.Snapshot, error) {
	if st.front != nil {
		return st.describeCluster(ctx, depth, scope, objects)
	}
	seen, err := st.pipeline.Inspect(ctx, depth, storedOf(objects)...)
	if err != nil {
		return nil, err
	}
	d := &snapshotter{
		statement: st, scope: scope, isDiskLow: seen.DiskLow, statuses: map[any]*exec.ObjectStatus{},
		troubled: map[any][]monitor.Wait{}, owners: map[*exec.Flow]*object{}, laggards: map[*source.PartitionStatus]monitor.Wait{},
	}
	for i, o := range objects {
		if d.statuses[o.latest] = &seen.Objects[i]; o.sink != nil {
			d.noteTrouble(o)
		}
	}
	s := &monitor.Snapshot{At: st.config.Clock(), Engine: seen.Engine}
	s.Failure = st.failure(new(object), st.pipeline.Err())
	surveys := make([]survey, len(objects))
	if scope.Partitions {
		surveys = d.survey(ctx, objects)
	}
	for i, o := range objects {
		if o.Flow != nil {
			s.Flows = append(s.Flows, d.flow(o))
		} else {
			s.Inputs = append(s.Inputs, d.input(o, surveys[i]))
		}
	}
	return s, nil
}

// statusOf returns an empty one for an object that has been made since the catalog was read.
func (d *snapshotter) statusOf(o *object) *exec.ObjectStatus {
	if s := d.statuses[o.latest]; s != nil {
		return s
	}
	return new(exec.ObjectStatus)
}

func (d *snapshotter) object(o *object) monitor.Object {
	s := d.statusOf(o)
	return monitor.Object{Name: o.Name, Kind: o.Kind.String(), MemoryBytes: s.Memory, DiskBytes: s.Disk, ExpiredRows: s.Store.Expired}
}

func (d *snapshotter) flow(o *object) monitor.Flow {
	s, budget := &d.statusOf(o).Flow, o.tuning.budget
	f := monitor.Flow{
		Object: d.object(o), Pipeline: o.tuning.pipeline, RowsEver: s.RowsIn, LateEver: s.LateRows,
		HeldBack: s.HeldBack, IsHeldBack: s.IsHeldBack, Paused: s.Paused, Backlog: s.Backlog,
		StateRows: s.State.Rows, StateBytes: s.State.Bytes, ExpiredState: s.ExpiredState, Sizing: s.Sizing, Operators: s.Operators,
		Target: budget.Target, Budget: monitor.Split{budget.SourceWait, budget.Queue, budget.Step, budget.Commit, budget.Sink},
	}
	if f.Counts, f.Latency = o.Flow.Meter.Totals(); d.scope.Recent {
		f.Recent = o.Flow.Meter.Recent(time.Now())
	}
	f.Status, f.Failure, f.QueuedRows = flowStatus(s), d.failure(o, s.Err), s.QueuedRows
	if root := slowest(s.Roots); root != nil {
		f.Watermark = timeOf(root.Watermark)
	}
	if !s.Ended {
		f.Growth = o.Flow.Growth
	}
	for _, input := range o.inputs {
		f.Reads = append(f.Reads, input.latest.Load().Name)
	}
	if o.readsRejects {
		f.Reads = append(f.Reads, systemSchema+".rejects")
	}
	if d.isAdmin() || !o.followsRejects() { // a key may be a record
		for _, hot := range s.HotKeys {
			if len(hot.Columns) > 0 { // without a key, having all rows in one group is no skew
				f.HotKeys = append(f.HotKeys, monitor.HotKey{Key: d.keyText(hot.Columns), Share: hot.Share, Salts: hot.Salts})
			}
		}
	}
	if o.sink != nil {
		d.addSink(o, &f)
	}
	f.Waits = d.waits(o, &f)
	return f
}

func flowStatus(s *exec.FlowStatus) monitor.Status {
	switch {
	case s.Err != nil:
		return monitor.Failed
	case s.Ended:
		return monitor.Finished
	case s.PausedBy != "":
		return monitor.Paused
	case s.CatchingUp:
		return monitor.CatchingUp
	}
	return monitor.Running
}

func (d *snapshotter) addSink(o *object, f *monitor.Flow) {
	s, outbox, meters := d.statusOf(o).Flow, o.Flow.Outbox, o.sink.Meters()
	sink, _ := outbox.Describe()
	sink.BatchFill, sink.CompressionRatio = meters.BatchFill, meters.CompressionRatio
	s.Ended = s.Ended && sink.PendingRows == 0 && !outbox.IsUnpublished()
	outage := outbox.Outage().Err
	f.Sink, f.Status, f.Failure = &sink, flowStatus(&s), d.failure(o, cmp.Or(s.Err, outage))
	if outage != nil && (f.Status == monitor.Running || f.Status == monitor.CatchingUp) {
		f.Status = monitor.Retrying
	}
}

// slowest returns the stream whose time has come least far, or nil. Those that have ended come last.
func slowest(roots []exec.Root) (found *exec.Root) {
	for i := range roots {
		if r := &roots[i]; r.HasTime && (found == nil || found.Ended && !r.Ended || found.Ended == r.Ended && r.Watermark < found.Watermark) {
			found = r
		}
	}
	return found
}

// keyText writes a key of one column as that value, and any other as a row.
func (st *statement) keyText(columns []*vector.Vector) *string {
	switch {
	case len(columns) != 1:
		return new(string(operator.FormatRow(columns, 0)))
	case columns[0].IsNull(0):
		return nil
	}
	return new(string(columns[0].AppendText(nil, 0, value.NewZone(st.Context.Zone))))
}

// timeOf returns zero for a watermark that is no time.
func timeOf(micros int64) time.Time {
	if micros < value.MinTimestamp || micros > value.MaxTimestamp {
		return time.Time{}
	}
	return time.UnixMicro(micros)
}

// failure returns what the session may see of that of an object.
func (st *statement) failure(o *object, err error) monitor.Failure {
	if err == nil {
		return monitor.Failure{}
	}
	message := withheld
	if st.isAdmin() || !o.followsRejects() { // see followerFailure
		message = reject.AsText(st.Screen(o.redact(err)).Error())
	}
	return monitor.Failure{Code: string(sql.AsError(err, sql.IOError).Code), Message: message}
}
