package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/engine/lag"
	"github.com/streamsql/streamsql/internal/monitor"
)

// noticeable is from when a silence, or a step, is worth a word.
const noticeable = time.Second

func waitOn(o *object, cause monitor.Cause, lasted time.Duration, format string, args ...any) monitor.Wait {
	return monitor.Wait{Cause: cause, Object: o.Name, For: lasted, Text: fmt.Sprintf("%s %s: ", o.Kind, o.Name) + fmt.Sprintf(format, args...)}
}

// waits returns what holds a flow back. What follows from one cause is not listed as another: a view
// that gets no input has no use for the news that its watermark stands still.
func (d *snapshotter) waits(o *object, f *monitor.Flow) (waits []monitor.Wait) {
	s, all := &d.statusOf(o).Flow, lineage(o)
	switch {
	case s.Err != nil:
		return []monitor.Wait{waitOn(d.culprit(all, s.Err).whole(), monitor.ForRepair, 0, "failed: %s", f.Failure.Message)}
	case s.Ended:
		return d.sinkWaits(o, nil)
	}
	if paused := d.pausedInput(o, s.Settled); paused != nil {
		waits = append(waits, waitOn(paused.whole(), monitor.ForResume, 0, "paused"))
	}
	if d.isDiskLow {
		waits = append(waits, monitor.Wait{Cause: monitor.ForDisk, Text: "free disk space"})
	}
	if s.Stepping >= noticeable {
		waits = append(waits, d.stepWait(s.Stepper, s.Stepping))
	}
	for _, input := range all {
		if input.Source == nil {
			continue
		}
		if lasted, err := input.Source.Trouble(); err != nil {
			waits = append(waits, waitOn(input, monitor.ForSource, lasted, "%s", d.failure(input, err).Message))
		}
	}
	isStopped := len(waits) > 0 || s.Obstacle != nil
	if waits = append(waits, d.sinkWaits(o, d.ownerOf(s.Obstacle))...); isStopped {
		return waits
	}
	return append(waits, d.inputWaits(all, f)...)
}

// culprit returns the first object on the way to a flow that has its failure. It takes the flow's lineage.
func (d *snapshotter) culprit(all []*object, failure error) *object {
	for _, o := range slices.Backward(all) {
		if s := d.statusOf(o); s.SourceErr != nil && s.SourceErr.Error() == failure.Error() {
			return o
		}
	}
	has := func(o *object) bool { return d.statusOf(o).Flow.Err == failure } //nolint:errorlint // it is passed on as it is
	for found := all[0]; ; {
		i := slices.IndexFunc(found.inputs, has)
		if i < 0 {
			return found
		}
		found = found.inputs[i].latest.Load()
	}
}

// ownerOf returns the object that has a flow, or nil.
func (d *snapshotter) ownerOf(f *exec.Flow) *object {
	if f == nil || f.IsSubscription() { // a subscription goes by the name of its input
		return nil
	}
	if _, known := d.owners[f]; !known {
		d.owners[f] = d.Engine.catalog.Load().named(f.Name)
	}
	return d.owners[f]
}

func (d *snapshotter) stepWait(f *exec.Flow, lasted time.Duration) monitor.Wait {
	text := "a step has taken " + monitor.Roughly(lasted) + " so far"
	if o := d.ownerOf(f); o != nil {
		return waitOn(o.whole(), monitor.ForStep, lasted, "%s", text)
	}
	who := f.Name // it is being made, or has been dropped
	if f.IsSubscription() {
		who = strings.TrimSuffix("a subscription to "+f.Name, " to ")
	}
	return monitor.Wait{Cause: monitor.ForStep, For: lasted, Text: who + ": " + text}
}

// noteTrouble tells all that leads to a sink if that cannot commit.
func (d *snapshotter) noteTrouble(sink *object) {
	if w := d.sinkWait(sink); w.Text != "" {
		for _, o := range lineage(sink) {
			d.troubled[o.latest] = append(d.troubled[o.latest], w)
		}
	}
}

// sinkWaits returns those for a sink that is full, which may be nil, and for the sinks that cannot pass on
// an object's output.
func (d *snapshotter) sinkWaits(o, full *object) (waits []monitor.Wait) {
	if full != nil && full.sink != nil {
		w := d.sinkWait(full)
		if w.Text == "" {
			w = waitOn(full, monitor.ForSink, 0, "slower than its input")
		}
		w.Text += ", and its outbox is full"
		waits = append(waits, w)
	}
	for _, w := range d.troubled[o.latest] {
		if full == nil || w.Object != full.Name {
			waits = append(waits, w)
		}
	}
	return waits
}

// sinkWait is empty if a sink can commit.
func (d *snapshotter) sinkWait(o *object) monitor.Wait {
	s, isStuck := o.Flow.Outbox.Describe()
	if err := o.Flow.Outbox.Outage().Err; err != nil {
		return waitOn(o, monitor.ForSink, s.Outage, "%s", d.failure(o, err).Message)
	} else if isStuck {
		return waitOn(o, monitor.ForSink, s.Committing, "a commit has taken %s so far", monitor.Roughly(s.Committing))
	}
	return monitor.Wait{}
}

// inputWaits returns those of a flow that takes its input. It takes the flow's lineage.
func (d *snapshotter) inputWaits(all []*object, f *monitor.Flow) (waits []monitor.Wait) {
	waits = d.paceWaits(all, f)
	// Only the streams that lead to a window count, which may be in a view further up.
	var timed []exec.Root
	for _, o := range all {
		if o.Flow != nil && o.Flow.Waiting.OnWatermarks {
			timed = append(timed, d.statusOf(o).Flow.Roots...)
		}
	}
	if root := slowest(timed); root != nil && !root.Ended && rootOf(all, *root) != nil {
		waits = append(waits, d.watermarkWait(rootOf(all, *root), root))
	}
	return waits
}

// paceWaits returns those of a flow whose input has more than it takes, and adds the lag of the
// stores on the way to its Backlog. It takes the flow's lineage.
func (d *snapshotter) paceWaits(all []*object, f *monitor.Flow) []monitor.Wait {
	var throttled, lagging []monitor.Wait
	roots, isSlow := d.statusOf(all[0]).Flow.Roots, f.Backlog != nil
	for _, o := range d.withAwaitedTables(all) {
		var behind lag.Lag
		var lags bool
		if o.loader != nil {
			behind, lags = o.loader.lag.Describe()
		}
		switch {
		case behind.IsThrottled || slices.ContainsFunc(roots, func(r exec.Root) bool { return r.Throttled && o.isRoot(r) }):
			rate := cmp.Or(o.placed.maxRate, o.Source.Options().MaxRate)
			throttled = append(throttled, waitOn(o, monitor.ForRate, 0, "max_rate allows %s rows a second", humanize.Comma(rate)))
		case lags:
			f.Backlog = new(behind.Outlook.With(*cmp.Or(f.Backlog, new(monitor.Backlog))))
			lagging = append(lagging, waitOn(o, monitor.ForBacklog, time.Since(behind.Since), "behind its connector, %s", behind.Outlook))
		}
	}
	// A slow flow keeps its stores from being written, too.
	if isSlow && len(throttled) == 0 {
		return []monitor.Wait{{Cause: monitor.ForBacklog, Text: "a backlog: " + f.Backlog.String()}}
	}
	return append(throttled, lagging...)
}

// withAwaitedTables adds to a lineage the tables that one in it cannot commit without. One that is
// apart may be in its first load, which holds up no other.
func (d *snapshotter) withAwaitedTables(all []*object) []*object {
	with := slices.Clip(all)
	for _, o := range all {
		if o.loader == nil {
			continue
		}
		if f := o.loader.follower.Load(); f != nil && f.awaitsOthers.Load() {
			for _, other := range f.timeline.tables() {
				if !other.loader.apart.Load() && !slices.ContainsFunc(with, other.is) {
					with = append(with, other)
				}
			}
		}
	}
	return with
}

func (o *object) isRoot(root exec.Root) bool {
	return o.Store == root.Store && (o.Store != nil || o.Source.Is(root.Source))
}

// rootOf returns nil if the object has been replaced meanwhile.
func rootOf(all []*object, root exec.Root) *object {
	i := slices.IndexFunc(all, func(o *object) bool { return o.isRoot(root) })
	if i < 0 {
		return nil
	}
	return all[i]
}

func (d *snapshotter) watermarkWait(o *object, root *exec.Root) monitor.Wait {
	if len(root.Partitions) == 0 {
		return d.findLaggard(o, root)
	}
	reading := &root.Partitions[0]
	if _, known := d.laggards[reading]; !known {
		d.laggards[reading] = d.findLaggard(o, root)
	}
	return d.laggards[reading]
}

// findLaggard names what holds back the watermark of a stream.
func (d *snapshotter) findLaggard(o *object, root *exec.Root) monitor.Wait {
	store := d.statusOf(o).Store
	w, place, state := monitor.Wait{Cause: monitor.ForWatermark, Object: o.Name}, fmt.Sprintf("%s %s", o.Kind, o.Name), "silent"
	watermark, silent, isIdle := root.Watermark, store.Silent, store.Idle
	if open := slices.DeleteFunc(slices.Clone(root.Partitions), func(p source.PartitionStatus) bool { return p.Ended }); len(open) > 0 {
		p := decidingPartition(open)
		if silent, isIdle = p.Silent, p.Idle; isIdle && len(open) > 1 {
			state = fmt.Sprintf("all %d partitions silent", len(open))
			silent = slices.MinFunc(open, func(a, b source.PartitionStatus) int { return cmp.Compare(a.Silent, b.Silent) }).Silent
		} else if w.Partition = o.partitionName(p); w.Partition != "" {
			place = fmt.Sprintf("partition %s of %s", w.Partition, o.Name)
		}
	}
	var facts []string
	if silent >= noticeable {
		facts = append(facts, state+" for "+monitor.Roughly(silent))
		// With idle_timeout, time moves on without rows.
		if !isIdle || o.options.IdleTimeout == 0 || timeOf(watermark).IsZero() {
			w.Cause, w.For = monitor.ForSilence, silent
		}
	}
	w.Text = place + ": " + strings.Join(append(facts, d.watermarkText(watermark)), ", ")
	return w
}

// watermarkText leaves out today's date.
func (d *snapshotter) watermarkText(watermark int64) string {
	if timeOf(watermark).IsZero() {
		return "no watermark yet"
	}
	at, today := timeOf(watermark).In(d.Context.Zone).Format(time.DateTime), timeOf(d.Now).In(d.Context.Zone).Format(time.DateOnly)
	return "watermark " + strings.TrimPrefix(at, today+" ")
}
