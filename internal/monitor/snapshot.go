// Package monitor measures a running engine and describes it. The system tables, EXPLAIN ANALYZE,
// the metrics and the console all show one Snapshot, so they cannot disagree.
//
// Nothing here is done for each row: meters are told of steps, chunks and commits.
package monitor

import "time"

// Snapshot is an engine at one moment. Its counts begin when the process does, or when an object is
// made or replaced, and never fall.
type Snapshot struct {
	// At is by the engine's clock.
	At time.Time
	// Each is sorted by name.
	Inputs []Input
	Flows  []Flow
	Engine
}

// Flow returns the one with a name, or an empty one.
func (s *Snapshot) Flow(name string) *Flow {
	for i := range s.Flows {
		if s.Flows[i].Name == name {
			return &s.Flows[i]
		}
	}
	return &Flow{}
}

// Scope has the parts of a Snapshot that take time or room.
type Scope struct {
	// Partitions asks the outside systems how far their logs go, for up to a second. Without it a
	// connector's input has no Partitions and no Watermark, and is never Finished.
	Partitions bool
	// Recent fills in Flow.Recent.
	Recent bool
	// Local leaves out the tasks of a cluster's other nodes.
	Local bool
}

// Engine is what belongs to no object.
type Engine struct {
	Workers int
	// MemoryUsed counts toward MemoryLimit: state, rows, queues and queries.
	MemoryLimit, MemoryUsed int64
	// Durable says that there is a data folder. Without one JournalBytes and DiskFree are 0.
	Durable                bool
	JournalBytes, DiskFree int64
	// DiskLow says that a lack of disk pauses input, and DiskPaused for how long it has in all.
	DiskLow    bool
	DiskPaused time.Duration
	// Failure is why nothing more can be stored.
	Failure     Failure
	Checkpoints Checkpoints
	// Tasks is how many the cluster has, or 0 outside one. TasksSeen of them are described.
	Tasks, TasksSeen int
}

// Checkpoints describes those that have been committed.
type Checkpoints struct {
	// Time is from the cut to the commit. Steps go on meanwhile, but for Stalled.
	Time    Histogram
	Stalled time.Duration
	// Bytes is the keys and values written, before compression, and LastBytes those of the latest.
	Bytes, LastBytes int64
	// Spills counts those after which state and rows left memory, and SpilledBytes what that freed.
	Spills, SpilledBytes int64
}

// Status is how an object is doing.
type Status string

// The statuses.
const (
	Running    Status = "running"
	CatchingUp Status = "catching up"
	Retrying   Status = "retrying"
	Paused     Status = "paused"
	Failed     Status = "failed"
	Finished   Status = "finished"
)

// Statuses lists them all.
var Statuses = []Status{Running, CatchingUp, Retrying, Paused, Failed, Finished}

// Failure is an error, or with an empty Code none. Message may quote a record, if the user may see those.
type Failure struct{ Code, Message string }

// Object is what streams, tables, views and sinks have in common.
type Object struct {
	// Kind is "stream", "table", "view", "sink" or Exchange.
	Name, Kind string
	Status     Status
	// Failure is why it has failed or is retrying.
	Failure Failure
	// Watermark is zero if there is none.
	Watermark time.Time
	// QueuedRows wait to be worked on.
	QueuedRows int64
	// These are for its rows, state and queues.
	MemoryBytes, DiskBytes int64
	// ExpiredRows have been removed by retention. Only rows that never change are counted.
	ExpiredRows int64
}

// Rejects counts what has gone to streamsql.rejects, by kind.
type Rejects struct{ Decode, Expression, Sink int64 }

// Total returns their sum.
func (r Rejects) Total() int64 { return r.Decode + r.Expression + r.Sink }

func (r Rejects) plus(o Rejects) Rejects {
	return Rejects{r.Decode + o.Decode, r.Expression + o.Expression, r.Sink + o.Sink}
}
