package logging

import (
	"log/slog"
	"slices"
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
)

// condition is something that lasts. It is logged when it begins and, if it has words for that, when it ends.
type condition struct {
	level        slog.Level
	began, ended string
}

var (
	storageFailed = &condition{slog.LevelError, "storage has failed, and nothing more is stored until a restart", ""}
	diskLow       = &condition{slog.LevelWarn, "input is paused, because too little disk space is free", "input has resumed"}
	failed        = &condition{slog.LevelError, "an object has failed", "an object has recovered"}
	paused        = &condition{slog.LevelInfo, "an object is paused", "an object is no longer paused"}
	sourceOutage  = &condition{slog.LevelWarn, "a source cannot read, and keeps trying", "a source's outage is over"}
	sinkOutage    = &condition{slog.LevelWarn, "a sink cannot write, and keeps trying", "a sink's outage is over"}
	slowCommit    = &condition{slog.LevelWarn, "a sink's commit is taking long", "a sink's long commit is over"}
	slowStep      = &condition{slog.LevelWarn, "a step is taking long", "a long step is over"}
	silence       = &condition{slog.LevelWarn, "a silent input holds windows open", "an input no longer holds windows open"}
	throughput    = &condition{slog.LevelInfo, "steps are sized for a backlog, and miss the latency target", "steps are sized for the latency target again"}
	unbounded     = &condition{slog.LevelInfo, "state has no bound", ""}
)

// From when a wait is worth a line.
const (
	longWork    = 10 * time.Second
	longSilence = time.Minute
)

// subject is a condition of one object or, without a name, of the engine.
type subject struct {
	*condition
	object, kind string
}

func (s subject) attributes() []any {
	if s.object == "" {
		return nil
	}
	return []any{"object", s.object, "kind", s.kind}
}

// isIn is false once its object has been dropped, which is no recovery.
func (s subject) isIn(snapshot *monitor.Snapshot) bool {
	return s.object == "" || objectNamed(snapshot, s.object).Kind == s.kind
}

// objectNamed returns an empty one if there is none.
func objectNamed(s *monitor.Snapshot, name string) *monitor.Object {
	if i := slices.IndexFunc(s.Inputs, func(in monitor.Input) bool { return in.Name == name }); i >= 0 {
		return &s.Inputs[i].Object
	}
	return &s.Flow(name).Object
}

// finding is a condition that holds now.
type finding struct {
	subject
	details []any
}

// findings may repeat a subject, since many views can point at one. The first counts.
type findings []finding

func (all *findings) add(c *condition, o *monitor.Object, details ...any) {
	*all = append(*all, finding{subject{c, o.Name, o.Kind}, details})
}

func findingsOf(s *monitor.Snapshot) (all findings) {
	if s.Failure.Code != "" {
		all.add(storageFailed, new(monitor.Object), "sqlstate", s.Failure.Code)
	}
	if s.DiskLow {
		all.add(diskLow, new(monitor.Object), "free_bytes", s.DiskFree)
	}
	for i := range s.Inputs {
		all.addStatus(&s.Inputs[i].Object, sourceOutage)
	}
	for i := range s.Flows {
		all.addFlow(s, &s.Flows[i])
	}
	return all
}

func (all *findings) addStatus(o *monitor.Object, outage *condition) {
	switch o.Status {
	case monitor.Failed:
		all.add(failed, o, "sqlstate", o.Failure.Code)
	case monitor.Retrying:
		all.add(outage, o, "sqlstate", o.Failure.Code)
	case monitor.Paused:
		all.add(paused, o)
	}
}

func (all *findings) addFlow(s *monitor.Snapshot, f *monitor.Flow) {
	for _, w := range f.Waits {
		switch seconds := int64(w.For.Seconds()); {
		case w.Cause == monitor.ForRepair && w.Object != f.Name:
			all.add(failed, &f.Object, "sqlstate", f.Failure.Code, "culprit", w.Object)
		case w.Cause == monitor.ForStep && w.For >= longWork:
			all.add(slowStep, objectNamed(s, w.Object), "seconds", seconds) // a subscription has no name
		case w.Cause == monitor.ForSilence && w.For >= longSilence && f.StateRows > 0:
			all.add(silence, objectNamed(s, w.Object), "partition", w.Partition, "seconds", seconds, "view", f.Name)
		}
	}
	if all.addStatus(&f.Object, sinkOutage); f.Sink != nil && f.Sink.Outage == 0 && f.Sink.Committing >= longWork {
		all.add(slowCommit, &f.Object, "seconds", int64(f.Sink.Committing.Seconds()), "pending_rows", f.Sink.PendingRows)
	}
	if f.Sizing.Mode == "throughput" {
		all.add(throughput, &f.Object, "queued_rows", f.QueuedRows)
	}
	if len(f.Growth) > 0 {
		all.add(unbounded, &f.Object)
	}
}
