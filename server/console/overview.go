package console

import (
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
)

// Overview is what the page asks for each second. Its times are milliseconds, since 1970 or as lengths.
type Overview struct {
	Now         int64     `json:"now"`
	MemoryUsed  int64     `json:"memoryUsed"`
	MemoryLimit int64     `json:"memoryLimit"`
	Nodes       []node    `json:"nodes"`
	Problems    []problem `json:"problems"`
	// Detail is nil unless the object in focus exists.
	Detail *detail `json:"detail"`
}

// node is an object in a graph. The page makes rates of the counts that it has none for.
type node struct {
	Name   string         `json:"name"`
	Kind   string         `json:"kind"`
	Status monitor.Status `json:"status"`
	// Rows has come into it, and Queued waits to be worked on.
	Rows       int64   `json:"rows"`
	Queued     int64   `json:"queued"`
	Rejected   int64   `json:"rejected"`
	HeldBack   float64 `json:"heldBack"`
	IsHeldBack bool    `json:"isHeldBack"`
	// Pace is nil for an input whose count of rows has to tell.
	Pace *pace `json:"pace"`
	// One of these is set.
	Input *inputNode `json:"input,omitempty"`
	Flow  *flowNode  `json:"flow,omitempty"`
}

// pace is the rows that come in a second: now, and in each of the last sparkSeconds.
type pace struct {
	Rate  float64 `json:"rate"`
	Spark []int64 `json:"spark"`
}

type inputNode struct {
	Connected  bool `json:"connected"`
	Partitions int  `json:"partitions"`
	Idle       int  `json:"idle"`
}

type flowNode struct {
	Pipeline string `json:"pipeline"`
	Reads    []read `json:"reads"`
	// P99 is nil until it has been measured.
	P99        *float64 `json:"p99"`
	Target     float64  `json:"target"`
	StateRows  int64    `json:"stateRows"`
	StateBytes int64    `json:"stateBytes"`
	Late       int64    `json:"late"`
	IsBehind   bool     `json:"isBehind"`
}

// read is an edge of a graph.
type read struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
}

const sparkSeconds = 30

// Describe returns the overview of a snapshot with all of monitor.Scope, at a real time.
func Describe(s *monitor.Snapshot, focus string, now time.Time) Overview {
	o := Overview{Now: now.UnixMilli(), MemoryUsed: s.MemoryUsed, MemoryLimit: s.MemoryLimit, Nodes: []node{}}
	for i := range s.Inputs {
		in := &s.Inputs[i]
		if in.Kind == monitor.Exchange { // it lies within a view or sink
			continue
		}
		n := nodeOfInput(in)
		if in.Connected && in.Kind == "stream" {
			n.Pace = paceOfStream(s, in.Name, now)
		}
		if o.Nodes = append(o.Nodes, n); in.Name == focus {
			o.Detail = detailOfInput(in)
		}
	}
	for i := range s.Flows {
		f := &s.Flows[i]
		if o.Nodes = append(o.Nodes, nodeOfFlow(f, now)); f.Name == focus {
			o.Detail = detailOfFlow(f)
		}
	}
	o.Problems = problemsOf(s, now)
	return o
}

func nodeOfInput(in *monitor.Input) node {
	own := &inputNode{Connected: in.Connected, Partitions: len(in.Partitions)}
	for _, p := range in.Partitions {
		if p.Idle {
			own.Idle++
		}
	}
	return node{
		Name: in.Name, Kind: in.Kind, Status: in.Status, Rows: in.Rows, Queued: in.QueuedRows, Rejected: in.Rejected.Total(),
		HeldBack: ms(in.HeldBack), IsHeldBack: in.IsHeldBack, Input: own,
	}
}

func nodeOfFlow(f *monitor.Flow, now time.Time) node {
	own := &flowNode{
		Pipeline: f.Pipeline, Reads: readsOf(f), Target: ms(f.Target),
		StateRows: f.StateRows, StateBytes: f.StateBytes, Late: f.Late, IsBehind: f.Backlog != nil,
	}
	if f.Recent.Steps > 0 {
		own.P99 = new(ms(f.Recent.Total.P99))
	}
	return node{
		Name: f.Name, Kind: f.Kind, Status: f.Status, Rows: f.RowsIn, Queued: f.QueuedRows, Rejected: f.Rejected.Total(),
		HeldBack: ms(f.HeldBack), IsHeldBack: f.IsHeldBack, Pace: paceOf(f, now), Flow: own,
	}
}

func paceOf(f *monitor.Flow, now time.Time) *pace {
	p := &pace{f.Recent.RowsPerSecond, make([]int64, sparkSeconds)}
	for _, s := range f.Recent.Seconds {
		if age := now.Unix() - s.Unix; age >= 1 && age <= sparkSeconds {
			p.Spark[sparkSeconds-age] += s.RowsIn
		}
	}
	return p
}

// paceOfStream returns that of the fastest flow that reads nothing else, or nil. The stream's own count
// has a record once for each reading of its connector.
func paceOfStream(s *monitor.Snapshot, name string, now time.Time) (fastest *pace) {
	for i := range s.Flows {
		if f := &s.Flows[i]; len(f.Reads) == 1 && f.Reads[0] == name && (fastest == nil || f.Recent.RowsPerSecond > fastest.Rate) {
			fastest = paceOf(f, now)
		}
	}
	return fastest
}

// readsOf has each input once, also if the flow joins it with itself.
func readsOf(f *monitor.Flow) []read {
	scanned := map[string]int64{}
	for _, o := range f.Operators {
		scanned[o.Relation] = max(scanned[o.Relation], o.Total().RowsIn)
	}
	reads, seen := []read{}, map[string]bool{}
	for _, name := range f.Reads {
		if !seen[name] {
			reads, seen[name] = append(reads, read{name, scanned[name]}), true
		}
	}
	return reads
}

func ms(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// instant returns nil for the zero time.
func instant(t time.Time) *int64 {
	if t.IsZero() {
		return nil
	}
	return new(t.UnixMilli())
}
