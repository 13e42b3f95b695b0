package engine

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func (d *snapshotter) input(o *object, found survey) monitor.Input {
	s := d.statusOf(o)
	in := monitor.Input{Object: d.object(o), Connected: o.Source != nil}
	if in.Status, in.QueuedRows = monitor.Running, s.Store.QueuedRows; o.Store != nil {
		in.InputCounts, in.Watermark = o.Store.Meter.Counts(), timeOf(s.Store.Watermark)
	}
	if o.Source == nil {
		if d.scope.Partitions && o.Kind == sql.StreamObject {
			in.Partitions = []monitor.Partition{localPartition(s.Store)}
		}
		return in
	}
	in.InputCounts = o.Source.Meter.Counts()
	switch outage := o.Source.Outage(); {
	case s.SourceErr != nil:
		in.Status, in.Failure = monitor.Failed, d.failure(o, s.SourceErr)
	case s.SourcePaused:
		in.Status = monitor.Paused
	case outage != nil:
		in.Status, in.Failure = monitor.Retrying, d.failure(o, outage)
	case o.Bounded && len(found.partitions) > 0 && !slices.ContainsFunc(found.partitions, func(p source.PartitionStatus) bool { return !p.Ended }):
		in.Status = monitor.Finished
	}
	for _, p := range found.partitions {
		in.Partitions = append(in.Partitions, d.partition(o, p, found))
	}
	if o.Store == nil && len(found.partitions) > 0 {
		in.Watermark = timeOf(decidingPartition(found.partitions).Watermark)
	}
	return in
}

func localPartition(s exec.StoreStatus) monitor.Partition {
	return monitor.Partition{
		Position: strconv.FormatInt(max(0, s.Written-s.QueuedRows), 10), Lag: &s.QueuedRows, LagSeconds: new(s.QueuedFor.Seconds()),
		BytesPerSecond: &s.BytesPerSecond, Watermark: timeOf(s.Watermark), Silent: s.Silent, Idle: s.Idle,
	}
}

func (d *snapshotter) partition(o *object, p source.PartitionStatus, found survey) (out monitor.Partition) {
	switch gauge, known := found.gauges[p.Name]; {
	case known:
		out = gaugedPace(p, gauge, d.Now)
	case o.Source.IsGauged():
	case o.Source.IsLog():
		out = logPace(p, cmp.Or(found.ends[p.Name], p.Size)-p.Read, d.Now)
	default:
		out = filePace(p)
	}
	if p.Ended {
		out.Lag, out.LagSeconds = new(int64), new(float64)
	} else if d.isAbandoned(o) {
		out.Lag, out.LagSeconds = nil, nil
	}
	out.Name, out.Watermark, out.Idle, out.Ended = o.partitionName(p), timeOf(p.Watermark), p.Idle, p.Ended
	// A reading that is paused does not learn of new records. A log's last offsets may be no records.
	if !d.statusOf(o).SourcePaused || out.Lag == nil || *out.Lag == 0 {
		out.Silent = p.Silent
	}
	return out
}

// isAbandoned reports whether nobody is behind a source, however far it has gone on since its last reader.
func (d *snapshotter) isAbandoned(o *object) bool { return o.isUnbounded() && !d.statusOf(o).IsRead }

func (o *object) partitionName(p source.PartitionStatus) string {
	name := p.Name
	if p.Label != "" {
		name = p.Label + " (" + name + ")"
	}
	return reject.AsText(o.hidden.Text(name))
}

// decidingPartition returns the partition that decides a source's watermark: the one that has come least far or, if
// all are idle or have ended, the furthest.
func decidingPartition(partitions []source.PartitionStatus) source.PartitionStatus {
	counts := func(p source.PartitionStatus) bool { return !p.Ended && !p.Idle }
	found := partitions[0]
	for _, p := range partitions[1:] {
		isBehind := p.Watermark < found.Watermark || p.Watermark == found.Watermark && p.Silent > found.Silent
		if counts(p) && (!counts(found) || isBehind) || !counts(p) && !counts(found) && p.Watermark > found.Watermark {
			found = p
		}
	}
	return found
}

// survey is where a source stands.
type survey struct {
	partitions []source.PartitionStatus
	// One of these is set for a log that has answered.
	ends   source.End
	gauges map[string]connector.Gauge
}

// survey asks the logs among some objects, since a reading that is paused or held back does
// not learn of new records. One that does not answer soon is left out.
func (d *snapshotter) survey(ctx context.Context, objects []*object) []survey {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var calls sync.WaitGroup
	surveys := make([]survey, len(objects))
	for i, o := range objects {
		if o.Source == nil {
			continue
		}
		s := &surveys[i]
		if s.partitions = hindmost(d.statusOf(o).Feeds); len(s.partitions) == 0 {
			s.partitions = o.Source.Partitions()
		}
		if len(s.partitions) == 0 && o.loader != nil && o.Source.IsGauged() {
			// It has been paused since the start, which is when what it retains matters most.
			bookmark, _, _ := d.pipeline.Loaded(o.Store)
			s.partitions, _ = o.Source.Recall(bookmark)
		}
		switch {
		case !o.isUnbounded() || len(s.partitions) == 0:
		case o.Source.IsGauged():
			calls.Go(func() { s.gauges, _ = o.Source.Gauges(ctx, s.partitions) })
		case o.Source.IsLog() && o.Source.Outage() == nil:
			calls.Go(func() { s.ends, _ = o.Source.Ends(ctx) })
		}
	}
	calls.Wait()
	return surveys
}

// hindmost returns each partition as the reading has it that has come least far in it.
func hindmost(feeds []*source.Feed) (all []source.PartitionStatus) {
	if len(feeds) == 1 {
		return feeds[0].Partitions()
	}
	places := map[string]int{}
	for _, f := range feeds {
		for _, p := range f.Partitions() {
			if i, known := places[p.Name]; !known {
				places[p.Name], all = len(all), append(all, p)
			} else if p.Read < all[i].Read {
				all[i] = p
			}
		}
	}
	return all
}

func filePace(p source.PartitionStatus) monitor.Partition {
	out, left := monitor.Partition{Position: strconv.FormatInt(p.Records, 10)}, max(0, p.Size-p.Read)
	if p.BytesPerSecond > 0 { // its Size is not in bytes
		out.BytesPerSecond = &p.BytesPerSecond
	} else if p.Read > 0 && p.Busy > 0 {
		out.BytesPerSecond = new(float64(p.Read) / p.Busy.Seconds())
	}
	if p.Size > 0 {
		if out.Lag = &left; p.Read > 0 {
			out.LagSeconds = new(p.Busy.Seconds() * float64(left) / float64(p.Read))
		}
	}
	return out
}

func gaugedPace(p source.PartitionStatus, g connector.Gauge, now int64) monitor.Partition {
	out := logPace(p, g.Lag, now)
	if out.Position = g.Position; g.RetainedBytes >= 0 {
		out.RetainedBytes = &g.RetainedBytes
	}
	return out
}

func logPace(p source.PartitionStatus, lag, now int64) monitor.Partition {
	out := monitor.Partition{Position: strconv.FormatInt(p.Read, 10), Lag: new(max(0, lag)), BytesPerSecond: &p.BytesPerSecond}
	if lag <= 0 {
		out.LagSeconds = new(float64)
	} else if p.Stamp > 0 {
		out.LagSeconds = new(float64(max(0, now-p.Stamp)) / float64(value.Second))
	}
	return out
}
