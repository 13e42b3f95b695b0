package exec

import (
	"cmp"
	"context"
	"slices"
	"time"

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

// Inspect describes objects that are in the pipeline, or have been. It waits a second at most for a step.
func (p *Pipeline) Inspect(ctx context.Context, objects ...*Object) (Inspection, error) {
	const briefly = lookPatience / 10
	var (
		all    Inspection
		folder *storage.Folder
	)
	asked := time.Now()
	defer time.AfterFunc(briefly, p.wake).Stop()
	err := p.look(ctx, func() bool {
		// A step that takes long must not hide the flows of other lanes.
		if slices.ContainsFunc(objects, func(o *Object) bool { return isRunning(o.Flow) }) && time.Since(asked) < briefly {
			return false
		}
		i := p.newInspector()
		for _, o := range objects {
			all.Objects = append(all.Objects, p.objectStatus(i, o))
		}
		all.Engine, folder = p.engineStatus(), p.checkpoints.folder
		return true
	})
	if err != nil {
		return Inspection{}, err
	}
	for i, o := range objects {
		if folder != nil {
			all.Objects[i].Disk = folder.DiskBytes(o.ID)
		}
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
		return s
	}
	for _, r := range p.readingsOf(o.Source) {
		if s.SourceErr = cmp.Or(s.SourceErr, r.err); r.isUnderWay() {
			s.Store.QueuedRows += int64(r.feed.Backlog().Rows)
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
		Workers: p.config.Workers, MemoryLimit: p.memory.limit, MemoryUsed: used, Checkpoints: p.checkpoints.measured,
		Durable: p.IsDurable(), DiskFree: p.disk.free.Load(), DiskLow: p.IsPaused(), DiskPaused: p.disk.pausedFor(),
	}
	if e.Durable {
		e.JournalBytes = p.journal.DiskBytes()
	}
	return e
}
