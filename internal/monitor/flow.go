package monitor

import (
	"strings"
	"time"
)

// Flow is a view or a sink.
type Flow struct {
	Object
	Pipeline string
	// Reads has the names of its inputs, among which may be streamsql.rejects.
	Reads []string
	// Waits is what holds it back, the gravest first.
	Waits []Wait

	Counts
	// These are as Counts has them, but outlast restarts. A crash can set them back a little.
	RowsEver, LateEver int64
	// HeldBack is for how long it has had no room for its output, and IsHeldBack says that it has none now.
	HeldBack   time.Duration
	IsHeldBack bool
	// Paused is for how long PAUSE has held it up, or a view that it reads.
	Paused time.Duration
	// Backlog is nil while it keeps up.
	Backlog *Backlog

	// The state is that of its operators, without the stored answer.
	StateRows, StateBytes int64
	// ExpiredState counts the groups, partitions and rows that state_ttl has made it forget.
	ExpiredState int64
	// Growth says why its state has no bound, and is empty if it has one.
	Growth []string

	Target  time.Duration
	Budget  Split
	Latency Latency
	Sizing  Sizing
	// Recent needs Scope.Recent.
	Recent Recent

	// Operators go from the first to the last.
	Operators []Operator
	// HotKeys has those that the user may see.
	HotKeys []HotKey
	// Sink is nil for a view.
	Sink *Sink
}

// WaitingFor returns the waits in words.
func (f *Flow) WaitingFor() string {
	texts := make([]string, len(f.Waits))
	for i, w := range f.Waits {
		texts[i] = w.Text
	}
	return strings.Join(texts, "; ")
}

// Stages returns how many of them its records go through.
func (f *Flow) Stages() Stage {
	if f.Sink == nil {
		return InSink
	}
	return Stages
}

// Workers returns what each has done in all operators.
func (f *Flow) Workers() (all []Effort) {
	for _, o := range f.Operators {
		for i, w := range o.Workers {
			if i == len(all) {
				all = append(all, Effort{})
			}
			all[i] = all[i].Plus(w)
		}
	}
	return all
}

// Wait is something that holds a flow back.
type Wait struct {
	Cause Cause
	// Object and Partition are where the cause lies. Either may be empty.
	Object, Partition string
	// For is how long it has lasted, or 0 if that is not known.
	For time.Duration
	// Text says all of that, and may quote a Failure.
	Text string
}

// Cause is a kind of Wait. The names are labels of metrics.
type Cause string

// The causes.
const (
	ForRepair    Cause = "failure"
	ForResume    Cause = "pause"
	ForDisk      Cause = "disk"
	ForSource    Cause = "source"
	ForSink      Cause = "sink"
	ForStep      Cause = "step"
	ForBacklog   Cause = "backlog"
	ForRate      Cause = "max_rate"
	ForSilence   Cause = "silence"
	ForWatermark Cause = "watermark"
	ForTask      Cause = "task"
)

// Sizing is how many rows a flow's steps may have.
type Sizing struct {
	Rows int
	// Mode is "latency", "throughput" or "fixed", and Reason says how that leads to Rows.
	Mode, Reason string
}

// Operator is one stage of a flow's work.
type Operator struct {
	// Stage tells those of a cluster's stages apart. It is 0 for the last.
	Stage int
	Kind  string
	// Relation is what a scan reads, and Decoding the time that its connector's records took. Views
	// that share a reading share that time.
	Relation string
	Decoding time.Duration
	Workers  []Effort
	// The state of an operator with several stages counts as its last one's.
	StateRows, StateBytes int64
}

// Effort is what a worker, or all of them, has done in an operator.
type Effort struct {
	RowsIn, RowsOut int64
	Busy            time.Duration
}

// Plus returns their sum.
func (e Effort) Plus(o Effort) Effort {
	return Effort{e.RowsIn + o.RowsIn, e.RowsOut + o.RowsOut, e.Busy + o.Busy}
}

// Total adds up the workers.
func (o *Operator) Total() (sum Effort) {
	for _, w := range o.Workers {
		sum = sum.Plus(w)
	}
	return sum
}

// HotKey is a key that has a large share of a GROUP BY's recent rows.
type HotKey struct {
	// Key is nil for NULL.
	Key   *string
	Share float64
	Salts int
}

// Sink is how a flow's output gets to its target.
type Sink struct {
	// DoneEver counts the rows that it has committed, also before restarts.
	DoneEver int64
	// These describe what waits in its outbox, which may take Capacity bytes in an outage.
	PendingRows, PendingBytes, Capacity int64
	PendingFor                          time.Duration
	// Outage is how long the present one has lasted, and Committing the present commit.
	Outage, Committing time.Duration
	// These are 0 if the connector does not tell.
	BatchFill, CompressionRatio float64
}
