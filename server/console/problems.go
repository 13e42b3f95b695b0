package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/streamsql/streamsql/internal/monitor"
)

// problem is something for an operator to look at. It is listed once, where its cause lies.
type problem struct {
	// Object is empty if it is the engine's.
	Object string `json:"object"`
	trouble
	Text string `json:"text"`
	// Affects has the other objects that it holds up.
	Affects []string `json:"affects"`
}

// trouble is a kind of problem.
type trouble struct {
	Title string `json:"title"`
	// Grave says that it stops rows, and was not asked for.
	Grave bool `json:"grave"`
}

var (
	failed     = trouble{"Failed", true}
	retrying   = trouble{"Retrying", true}
	outboxFull = trouble{"Outbox full", true}
	stalled    = trouble{"Stalled", true}
	diskLow    = trouble{"Disk low", true}
	paused     = trouble{"Paused", false}
	slowStep   = trouble{"Slow step", false}
	behind     = trouble{"Behind", false}
	silent     = trouble{"Silent", false}
	overTarget = trouble{"Over target", false}
	rejecting  = trouble{"Rejects", false}
)

const (
	// longSilence is more than a quiet stream's usual gap between two rows.
	longSilence = 5 * time.Second
	// missesMatter is for how long a missed target stays a problem.
	missesMatter = time.Minute
)

type problems []problem

// add notes that a problem holds up some object, which may be its own.
func (all *problems) add(object string, t trouble, text, affected string) {
	i := slices.IndexFunc(*all, func(p problem) bool { return p.Object == object && p.trouble == t })
	if i < 0 {
		i, *all = len(*all), append(*all, problem{object, t, text, []string{}})
	}
	if p := &(*all)[i]; affected != object && !slices.Contains(p.Affects, affected) {
		p.Affects = append(p.Affects, affected)
	}
}

// problemsOf returns the grave ones first.
func problemsOf(s *monitor.Snapshot, now time.Time) []problem {
	all := problems{}
	if s.Failure.Code != "" {
		all.add("", failed, s.Failure.Message, "")
	}
	if s.DiskLow {
		all.add("", diskLow, "input is paused: only "+humanize.IBytes(uint64(max(0, s.DiskFree)))+" of disk is free", "")
	}
	for _, in := range s.Inputs {
		if t, ok := map[monitor.Status]trouble{monitor.Failed: failed, monitor.Retrying: retrying, monitor.Paused: paused}[in.Status]; ok {
			all.add(in.Name, t, cmp.Or(in.Failure.Message, "RESUME lets it go on"), in.Name)
		}
		all.addRejects(in.Name, in.Rejected)
	}
	for i := range s.Flows {
		f := &s.Flows[i]
		for _, w := range f.Waits {
			if t, ok := troubleOf(s, w); ok {
				all.add(culpritOf(f, w), t, textOf(w), f.Name)
			}
		}
		if missesTarget(f, now) {
			text := fmt.Sprintf("p99 is %s, and the target %s", monitor.Briefly(f.Recent.Total.P99), f.Target)
			all.add(f.Name, overTarget, text, f.Name)
		}
		all.addRejects(f.Name, f.Rejected)
	}
	slices.SortStableFunc(all, func(a, b problem) int { return monitor.FalseFirst(b.Grave, a.Grave) })
	return all
}

func (all *problems) addRejects(object string, r monitor.Rejects) {
	if n := r.Total(); n > 0 {
		all.add(object, rejecting, humanize.Comma(n)+" "+english.PluralWord(int(min(n, 2)), "record", "")+" rejected", object)
	}
}

// troubleOf reports false for a wait that is part of normal work.
func troubleOf(s *monitor.Snapshot, w monitor.Wait) (trouble, bool) {
	switch w.Cause {
	case monitor.ForRepair:
		return failed, true
	case monitor.ForResume:
		return paused, true
	case monitor.ForDisk:
		return diskLow, true
	case monitor.ForSource:
		return retrying, true
	case monitor.ForStep:
		return slowStep, true
	case monitor.ForBacklog:
		return behind, true
	case monitor.ForSilence:
		return silent, w.For >= longSilence
	case monitor.ForSink:
		switch sink := s.Flow(w.Object); {
		case sink.IsHeldBack:
			return outboxFull, true
		case sink.Status == monitor.Retrying:
			return retrying, true
		}
		return stalled, true
	}
	return trouble{}, false
}

func culpritOf(f *monitor.Flow, w monitor.Wait) string {
	if w.Cause == monitor.ForBacklog && w.Object == "" {
		return f.Name
	}
	return w.Object
}

// textOf leaves out the start of a wait where the problem's object and title say the same.
func textOf(w monitor.Wait) string {
	if w.Cause == monitor.ForResume {
		return "RESUME lets it go on"
	}
	for _, kind := range []string{"stream", "table", "view", "sink"} {
		if rest, ok := strings.CutPrefix(w.Text, kind+" "+w.Object+": "); ok {
			return strings.TrimPrefix(rest, "failed: ")
		}
	}
	return w.Text
}

// missesTarget asks for recent misses too, since the percentile of a flow with few steps is its slowest ever.
func missesTarget(f *monitor.Flow, now time.Time) bool {
	const leastSeconds = 3
	seconds := 0
	for _, s := range f.Recent.Seconds {
		if s.Slowest.Total() > f.Target && now.Sub(s.Slowest.At) < missesMatter {
			seconds++
		}
	}
	return f.Recent.Total.P99 > f.Target && seconds >= leastSeconds
}
