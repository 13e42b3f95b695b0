package monitor

import (
	"cmp"
	"slices"
)

// Exchange is the Kind of an input that carries rows between the tasks of a cluster.
const Exchange = "exchange"

// Node is a member of a cluster.
type Node struct {
	// Address is the one that it advertises, and Host where the brokers see it come from.
	Address, Host string
	IsLocal       bool
	// Tasks are those that it has been given.
	Tasks []int
}

// Add adds the snapshot of another task. Counts add up, and of all else the worst is kept.
func (s *Snapshot) Add(o *Snapshot) {
	for _, in := range o.Inputs {
		if i := slices.IndexFunc(s.Inputs, func(own Input) bool { return own.Name == in.Name }); i >= 0 {
			s.Inputs[i].add(&in)
		} else {
			s.Inputs = append(s.Inputs, in)
		}
	}
	for _, f := range o.Flows {
		if i := slices.IndexFunc(s.Flows, func(own Flow) bool { return own.Name == f.Name }); i >= 0 {
			s.Flows[i].Add(&f)
		} else {
			s.Flows = append(s.Flows, f)
		}
	}
	s.add(&o.Engine)
}

func (e *Engine) add(o *Engine) {
	e.MemoryLimit, e.MemoryUsed, e.JournalBytes = e.MemoryLimit+o.MemoryLimit, e.MemoryUsed+o.MemoryUsed, e.JournalBytes+o.JournalBytes
	e.DiskFree = min(cmp.Or(e.DiskFree, o.DiskFree), cmp.Or(o.DiskFree, e.DiskFree))
	e.DiskLow, e.DiskPaused, e.Failure = e.DiskLow || o.DiskLow, max(e.DiskPaused, o.DiskPaused), cmp.Or(e.Failure, o.Failure)
	c, other := &e.Checkpoints, &o.Checkpoints
	c.Time.add(&other.Time)
	c.Stalled, c.Bytes, c.LastBytes = c.Stalled+other.Stalled, c.Bytes+other.Bytes, c.LastBytes+other.LastBytes
	c.Spills, c.SpilledBytes = c.Spills+other.Spills, c.SpilledBytes+other.SpilledBytes
}

// byConcern has the statuses from the least to the most.
var byConcern = []Status{Finished, Running, CatchingUp, Retrying, Paused, Failed}

func (o *Object) add(other *Object) {
	if slices.Index(byConcern, other.Status) > slices.Index(byConcern, o.Status) {
		o.Status = other.Status
	}
	if o.Watermark.IsZero() || !other.Watermark.IsZero() && other.Watermark.Before(o.Watermark) {
		o.Watermark = other.Watermark
	}
	o.Failure, o.QueuedRows, o.ExpiredRows = cmp.Or(o.Failure, other.Failure), o.QueuedRows+other.QueuedRows, o.ExpiredRows+other.ExpiredRows
	o.MemoryBytes, o.DiskBytes = o.MemoryBytes+other.MemoryBytes, o.DiskBytes+other.DiskBytes
}

func (in *Input) add(o *Input) {
	in.Object.add(&o.Object)
	in.Connected, in.Partitions = in.Connected || o.Connected, append(in.Partitions, o.Partitions...)
	in.Rows, in.Bytes, in.Rejected = in.Rows+o.Rows, in.Bytes+o.Bytes, in.Rejected.plus(o.Rejected)
	in.Duplicates, in.Retries = in.Duplicates+o.Duplicates, in.Retries+o.Retries
	in.HeldBack, in.IsHeldBack = max(in.HeldBack, o.HeldBack), in.IsHeldBack || o.IsHeldBack
}

// Add adds another task's share of the same flow, or another of its stages.
func (f *Flow) Add(o *Flow) {
	f.Object.add(&o.Object)
	f.Counts.add(&o.Counts)
	f.Reads, f.Growth = union(f.Reads, o.Reads), union(f.Growth, o.Growth)
	for _, w := range o.Waits {
		// Each task would name its own slowest partition.
		i := slices.IndexFunc(f.Waits, func(own Wait) bool { return own.Cause == w.Cause && own.Object == w.Object })
		if i < 0 {
			f.Waits = append(f.Waits, w)
		} else if w.For > f.Waits[i].For {
			f.Waits[i] = w
		}
	}
	f.RowsEver, f.LateEver, f.ExpiredState = f.RowsEver+o.RowsEver, f.LateEver+o.LateEver, f.ExpiredState+o.ExpiredState
	f.StateRows, f.StateBytes = f.StateRows+o.StateRows, f.StateBytes+o.StateBytes
	f.HeldBack, f.IsHeldBack, f.Paused = max(f.HeldBack, o.HeldBack), f.IsHeldBack || o.IsHeldBack, max(f.Paused, o.Paused)
	if f.Backlog == nil {
		f.Backlog = o.Backlog
	} else if o.Backlog != nil {
		f.Backlog = new(f.Backlog.With(*o.Backlog))
	}
	if o.Sizing.Rows > f.Sizing.Rows {
		f.Sizing = o.Sizing
	}
	f.Latency.add(&o.Latency)
	f.Recent.add(&o.Recent)
	f.addOperators(o.Operators)
	f.addHotKeys(o.HotKeys)
	if f.Sink == nil {
		f.Sink = o.Sink
	} else if o.Sink != nil {
		f.Sink.add(o.Sink)
	}
}

func union(all, more []string) []string {
	for _, s := range more {
		if !slices.Contains(all, s) {
			all = append(slices.Clip(all), s)
		}
	}
	return all
}

// addOperators counts the workers of all tasks as those of one.
func (f *Flow) addOperators(others []Operator) {
	for len(others) > 0 {
		stage := others[0].Stage
		isOf := func(o Operator) bool { return o.Stage == stage }
		at, n := slices.IndexFunc(f.Operators, isOf), len(slices.DeleteFunc(slices.Clone(others), func(o Operator) bool { return !isOf(o) }))
		if at < 0 {
			f.Operators = append(f.Operators, others[:n]...)
		}
		for i := 0; at >= 0 && i < n && at+i < len(f.Operators); i++ {
			own, o := &f.Operators[at+i], &others[i]
			own.Workers, own.Decoding = slices.Concat(own.Workers, o.Workers), own.Decoding+o.Decoding
			own.StateRows, own.StateBytes = own.StateRows+o.StateRows, own.StateBytes+o.StateBytes
		}
		others = others[n:]
	}
	slices.SortStableFunc(f.Operators, func(a, b Operator) int { return cmp.Compare(a.Stage, b.Stage) })
}

func (f *Flow) addHotKeys(others []HotKey) {
	for _, hot := range others {
		isSame := func(own HotKey) bool {
			return own.Key == hot.Key || own.Key != nil && hot.Key != nil && *own.Key == *hot.Key
		}
		if !slices.ContainsFunc(f.HotKeys, isSame) {
			f.HotKeys = append(f.HotKeys, hot)
		}
	}
}

func (s *Sink) add(o *Sink) {
	s.DoneEver, s.PendingRows, s.PendingBytes, s.Capacity = s.DoneEver+o.DoneEver, s.PendingRows+o.PendingRows, s.PendingBytes+o.PendingBytes, s.Capacity+o.Capacity
	s.PendingFor, s.Outage, s.Committing = max(s.PendingFor, o.PendingFor), max(s.Outage, o.Outage), max(s.Committing, o.Committing)
	s.BatchFill, s.CompressionRatio = max(s.BatchFill, o.BatchFill), max(s.CompressionRatio, o.CompressionRatio)
}

func (l *Latency) add(o *Latency) {
	l.Total.add(&o.Total)
	for stage := range l.ByStage {
		l.ByStage[stage].add(&o.ByStage[stage])
	}
	l.Misses += o.Misses
}

func (h *Histogram) add(o *Histogram) {
	for i, n := range o.Buckets {
		h.Buckets[i] += n
	}
	h.Count, h.Sum = h.Count+o.Count, h.Sum+o.Sum
}

func (r *Recent) add(o *Recent) {
	if o.Total.P99 > r.Total.P99 {
		r.Total, r.ByStage = o.Total, o.ByStage
	}
	r.Steps, r.RowsPerSecond = r.Steps+o.Steps, r.RowsPerSecond+o.RowsPerSecond
	most := max(len(r.Slowest), len(o.Slowest))
	r.Slowest = slices.Concat(r.Slowest, o.Slowest)
	slices.SortStableFunc(r.Slowest, func(a, b Trace) int { return cmp.Compare(b.Total(), a.Total()) })
	r.Slowest = r.Slowest[:most]
	for _, s := range o.Seconds {
		i, found := slices.BinarySearchFunc(r.Seconds, s.Unix, func(own Second, unix int64) int { return cmp.Compare(own.Unix, unix) })
		if !found {
			r.Seconds = slices.Insert(r.Seconds, i, Second{Unix: s.Unix})
		}
		r.Seconds[i].add(&s)
	}
}

func (s *Second) add(o *Second) {
	s.RowsIn, s.RowsOut, s.Busy, s.StateRows = s.RowsIn+o.RowsIn, s.RowsOut+o.RowsOut, s.Busy+o.Busy, s.StateRows+o.StateRows
	if s.Traces, s.Latency = s.Traces+o.Traces, s.Latency+o.Latency; o.Slowest.Total() > s.Slowest.Total() {
		s.Slowest = o.Slowest
	}
}

// AsStage returns a flow that sends to an exchange as a part of the view or sink that has a name.
// Its number, unlike that of the last stage, is above 0.
func (f Flow) AsStage(name, kind string, number int) Flow {
	f.Name, f.Kind, f.QueuedRows = name, kind, f.QueuedRows+f.Sink.PendingRows
	f.Sink, f.RowsOut, f.BytesOut = nil, 0, 0
	f.Delivered, f.DeliveredBytes, f.Delivering, f.Duplicates = 0, 0, 0, 0
	for i := range f.Operators {
		f.Operators[i].Stage = number
	}
	for i := range f.Recent.Seconds {
		f.Recent.Seconds[i].RowsOut = 0
	}
	return f
}
