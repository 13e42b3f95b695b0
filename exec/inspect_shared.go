package exec

import (
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/planner"
)

// inspector describes flows at one moment. It has the turn, and a thousand flows may share a lane, or a
// reading with ten thousand partitions. So what they share is found once.
type inspector struct {
	depth    Depth
	now      time.Time
	lanes    map[*lane]laneStatus
	readings map[*reading]*readingStatus
	// sources has an entry for each that some flow reads, with what readingsOf would return.
	sources map[sourceID][]*reading
	// full has, for an intake, a sink that holds it up.
	full map[intake]*Flow
}

// sourceID is the same for all versions of a source.
type sourceID any

func identify(s *source.Source) sourceID { return &s.Meter }

// intake is where rows enter a lane, at one pace for all of its flows.
type intake struct {
	lane    *lane
	store   *Store
	reading *reading
}

func intakeOf(root *input) intake { return intake{root.flow.lane, root.Store, root.reading} }

type laneStatus struct {
	budget planner.Budget
	// stepper is the flow that is running, or nil.
	stepper *Flow
}

type readingStatus struct {
	// partitions is empty without an event time.
	partitions []source.PartitionStatus
	queued     int
	// isThrottled says that rows wait for max_rate, and isOverrun that they pile up although that allows more.
	isThrottled, isOverrun bool
	isPressing             bool
	unread                 int64
}

func (p *Pipeline) newInspector(depth Depth) *inspector {
	i := &inspector{
		depth: depth, now: time.Now(), lanes: map[*lane]laneStatus{}, readings: map[*reading]*readingStatus{},
		sources: map[sourceID][]*reading{}, full: map[intake]*Flow{},
	}
	for _, f := range p.flows {
		i.noteSources(f)
		if f.IsSubscription() || f.Outbox == nil || !f.isLive() || f.hasRoom || f.behind {
			continue
		}
		for _, root := range f.roots() {
			if at := intakeOf(root); i.full[at] == nil && (at.store != nil || at.reading != nil) {
				i.full[at] = f
			}
		}
	}
	return i
}

func (i *inspector) noteSources(f *Flow) {
	for _, in := range f.inputs {
		if in.Source == nil || f.IsSubscription() && !f.isLive() {
			continue
		}
		readings := i.sources[identify(in.Source)]
		if r := in.reading; r != nil && f.isLive() && !r.progress.Ended && !slices.Contains(readings, r) {
			readings = append(readings, r)
		}
		i.sources[identify(in.Source)] = readings
	}
}

func (i *inspector) lane(l *lane) laneStatus {
	s, known := i.lanes[l]
	if !known {
		s.budget = l.budget()
		if at := slices.IndexFunc(l.members, isRunning); at >= 0 {
			s.stepper = l.members[at]
		}
		i.lanes[l] = s
	}
	return s
}

func (i *inspector) reading(r *reading) *readingStatus {
	if s := i.readings[r]; s != nil {
		return s
	}
	s := &readingStatus{isPressing: r.isPressing(), unread: r.unreadSize()}
	if i.readings[r] = s; r.feed == nil {
		return s
	}
	backlog := r.feed.Backlog()
	if s.queued = backlog.Rows; r.source.EventTime >= 0 {
		s.partitions = r.feed.Partitions()
	}
	if s.queued > 0 && r.source.Options().MaxRate > 0 {
		s.isThrottled = i.now.Sub(r.throttled) < source.ThrottleMemory
		s.isOverrun = !s.isThrottled && backlog.Partial
	}
	return s
}
