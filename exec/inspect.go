package exec

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/storage"
)

// Inspection describes some objects and their pipeline, all as of one moment.
type Inspection struct {
	Objects []ObjectStatus
	// Its Failure is left to the caller.
	monitor.Engine
}

// ObjectStatus has the parts that its object has.
type ObjectStatus struct {
	Flow  FlowStatus
	Store StoreStatus
	// SourceErr is why some reading of its source has stopped.
	SourceErr    error
	SourcePaused bool
	// IsRead says that its source feeds a store or some flow. Feeds has those of views and sinks that are under way.
	IsRead       bool
	Feeds        []*source.Feed
	Memory, Disk int64
}

// StoreStatus describes a Store. Of a view only Expired is known.
type StoreStatus struct {
	// Written counts the rows that a stream has ever had.
	Written, Expired int64
	// QueuedRows have been acknowledged, and its readers have yet to take them.
	QueuedRows     int64
	QueuedFor      time.Duration
	BytesPerSecond float64
	Watermark      int64
	Silent         time.Duration
	Idle           bool
}

// Depth is how much an inspection may cost.
type Depth int

const (
	// Glance is for a read that must stay quick. It waits for no step, and leaves out the operators, the
	// disk and the engine, but for DiskLow.
	Glance Depth = iota
	// Watch is for those who look all the time, and so must leave the operators as they are.
	Watch
	// Audit also empties the small buffers of joins, so that their state is counted exactly.
	Audit
)

// Inspect describes objects that are in the pipeline, or have been. It waits a second at most for a step.
func (p *Pipeline) Inspect(ctx context.Context, depth Depth, objects ...*Object) (Inspection, error) {
	var (
		all      Inspection
		folder   *storage.Folder
		patience time.Duration
	)
	if depth > Glance {
		patience = lookPatience
	}
	asked, briefly := time.Now(), patience/10
	if briefly > 0 {
		defer time.AfterFunc(briefly, p.wake).Stop()
	}
	err := p.look(ctx, patience, func() bool {
		// A step that takes long must not hide the flows of other lanes.
		if slices.ContainsFunc(objects, func(o *Object) bool { return isRunning(o.Flow) }) && time.Since(asked) < briefly {
			return false
		}
		i := p.newInspector(depth)
		all.Objects = make([]ObjectStatus, len(objects))
		for n, o := range objects {
			all.Objects[n] = p.objectStatus(i, o)
		}
		if all.DiskLow = p.IsPaused(); depth > Glance {
			all.Engine, folder = p.engineStatus(), p.checkpoints.folder
		}
		return true
	})
	if err != nil {
		return Inspection{}, err
	}
	for i, o := range objects {
		all.Objects[i].Disk = diskBytes(folder, o.ID)
	}
	return all, nil
}

func (p *Pipeline) objectStatus(i *inspector, o *Object) ObjectStatus {
	s := ObjectStatus{Memory: p.memoryOf(o)}
	if o.Flow != nil {
		s.Flow = i.flow(o.Flow)
	}
	if o.Store != nil {
		s.Store = p.storeStatus(o.Store)
	}
	if o.Source == nil {
		return s
	}
	if s.SourcePaused = p.IsSourcePaused(o); o.Store != nil {
		_, _, s.SourceErr = p.Loaded(o.Store)
		s.IsRead = true
		return s
	}
	var readings []*reading
	readings, s.IsRead = i.sources[identify(o.Source)]
	for _, r := range readings {
		if s.SourceErr = cmp.Or(s.SourceErr, r.err); !r.isUnderWay() {
			continue
		}
		if s.Store.QueuedRows += int64(i.reading(r).queued); r.id != 0 {
			s.Feeds = append(s.Feeds, r.feed)
		}
	}
	return s
}

func (p *Pipeline) storeStatus(s *Store) StoreStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := StoreStatus{Expired: s.expired}
	if s.definition == nil {
		return status
	}
	_, status.Written = s.version.Numbers()
	_, status.Idle = s.tracker.Partition(0)
	status.QueuedRows, status.BytesPerSecond, status.Watermark = int64(s.queue.rows), s.bytes.PerSecond(time.Now()), s.watermark
	if s.queue.rows == 0 && s.heard != 0 {
		status.Silent = time.Duration(max(0, p.config.Clock()-s.heard)) * time.Microsecond
	} else if s.queue.rows > 0 && !s.queue.commits[0].arrived.IsZero() {
		status.QueuedFor = time.Since(s.queue.commits[0].arrived)
	}
	return status
}

func (p *Pipeline) engineStatus() monitor.Engine {
	_, used := p.pressure()
	e := monitor.Engine{
		Workers: p.config.Workers, MemoryLimit: p.memory.limit.Load(), MemoryUsed: used, Checkpoints: p.checkpoints.measured,
		Durable: p.IsDurable(), DiskFree: p.disk.free.Load(), DiskLow: p.IsPaused(), DiskPaused: p.disk.pausedFor(),
	}
	if e.Durable {
		e.JournalBytes = p.journal.DiskBytes()
	}
	return e
}
