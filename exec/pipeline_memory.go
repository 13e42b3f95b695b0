package exec

import (
	"sync/atomic"

	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/sql"
)

// The memory limit is shared out in sixteenths.
//
// Pebble's cache has a fixed share. Everything else that the pipeline holds, together
// with what queries have reserved, starts a checkpoint at spillShare, after which all
// that it stored leaves memory. Steps go on meanwhile, up to stallShare.
const (
	cacheShare = 2
	spillShare = 7
	stallShare = 13
	// warmShare is up to where rows that are read by their key are copied from disk.
	warmShare = 5
	// queryShare is the most that all queries and subscriptions can have.
	queryShare = 10
	// queueShare is the most that any one queue can have.
	queueShare = 1
	// feedsShare is for the queues of all sources' readings.
	feedsShare = 2
)

// CacheShare returns how much of a memory limit is for the cache of a folder.
func CacheShare(limit int64) int64 { return limit / 16 * cacheShare }

// memory is the one budget for state, queues and queries.
type memory struct {
	limit atomic.Int64
	// reserved is the sum of all reservations.
	reserved atomic.Int64
	// held is what the pipeline held after its latest step.
	held  atomic.Int64
	wake  func()
	pins  pins
	feeds source.Pool
}

func (m *memory) share(sixteenths int64) int64 { return m.limit.Load() / 16 * sixteenths }

// queueBytes returns the bound of a queue that would have the given one if memory
// were ample.
func (m *memory) queueBytes(ample int) int { return int(min(int64(ample), m.share(queueShare))) }

// Reservation is the memory of a query, a subscription or a write, which cannot spill.
type Reservation struct {
	memory *memory
	bytes  int64
}

// Resize fails, and gives everything back, if the reservation cannot grow that much.
func (r *Reservation) Resize(bytes int64) error {
	m, growth := r.memory, bytes-r.bytes
	if growth == 0 {
		return nil
	}
	reserved := m.reserved.Add(growth)
	if r.bytes = bytes; growth < 0 {
		return nil
	}
	// A small query is not made to fail by what a large one has taken.
	if reserved > m.share(queryShare) && bytes > m.limit.Load()/256 {
		r.Release()
		return m.exceeded()
	}
	if reserved+m.held.Load() > m.share(spillShare) {
		m.wake()
	}
	return nil
}

// Grow is Resize for some more bytes.
func (r *Reservation) Grow(bytes int64) error { return r.Resize(r.bytes + bytes) }

// stepRoom returns how many bytes one operator of a flow may pile up in a step. It is far more than
// steps are sized for, and only keeps rows that suddenly swell from ending the process.
func (m *memory) stepRoom() int64 { return max(m.limit.Load(), 384<<20) }

func (m *memory) stepExceeded() error {
	return sql.Errorf(sql.OutOfMemory, "the rows that one step computes need more than %d MB", m.stepRoom()>>20).
		WithHint("Raise the memory limit, or compute smaller values.")
}

func (m *memory) exceeded() error {
	return sql.Errorf(sql.OutOfMemory, "the query needs more memory than the limit of %d MB leaves it", m.limit.Load()>>20).
		WithHint("Raise the limit, or take fewer rows at once. Unlike a statement, a view can spill its groups to disk.")
}

// SetMemoryLimit changes Config.MemoryLimit. The folder's cache and the sources' queues keep their sizes.
func (p *Pipeline) SetMemoryLimit(bytes int64) {
	p.memory.limit.Store(bytes)
	p.wake()
}

// MostReserved returns how many bytes all reservations can have together.
func (p *Pipeline) MostReserved() int64 { return p.memory.share(queryShare) }

// room returns how many bytes a query's step may pile up before they are reserved. It is
// never too little for the rows of an ordinary step.
func (r *Reservation) room() int64 {
	const least = 32 << 20
	return max(least, r.memory.share(queryShare)-(r.memory.reserved.Load()-r.bytes))
}

// Release gives everything back.
func (r *Reservation) Release() { _ = r.Resize(0) } // shrinking cannot fail

// usage is what a pipeline holds between two steps.
type usage struct {
	// spillable leaves memory after a checkpoint, and queued does not.
	spillable, queued int64
	// entries counts those of all state, and changed those that the next checkpoint would
	// write. Whole is about the memory that all of them would take.
	entries, changed, whole int64
	// backlog is the greatest share of its bound that any has in memory.
	backlog float64
}

func (u *usage) addFlow(f *Flow) {
	u.queued += int64(f.inbox.share)
	for _, in := range f.inputs {
		if u.queued += int64(in.waiting.share + in.backlog.ahead.bytes); f.IsSubscription() {
			u.queued += int64(in.backlog.recent.bytes)
		} else {
			u.spillable, u.backlog = u.spillable+int64(in.backlog.recent.bytes), max(u.backlog, in.backlogLoad())
		}
	}
	if f.Outbox != nil {
		u.addOutbox(f.Outbox)
	}
	if f.difference != nil {
		u.addStore(f.difference.Store)
	}
	if f.IsSubscription() || !f.hasState() {
		return // a subscription has a reservation
	}
	if f.held != nil {
		u.queued += int64(f.held.bytes)
	}
	own := f.stateUsage()
	u.spillable, u.changed = u.spillable+own.Memory, u.changed+own.Changed
	u.entries, u.whole = u.entries+own.Rows, u.whole+own.Bytes
}

// addStore needs the pipeline's mutex.
func (u *usage) addStore(s *Store) {
	spillable, resident := s.version.Memory()
	u.spillable, u.queued = u.spillable+spillable, u.queued+resident+int64(s.queue.bytes)
}

func (p *Pipeline) memoryUsage() usage {
	u := usage{queued: p.rejects.Memory()}
	for _, f := range p.flows {
		u.addFlow(f)
	}
	for _, r := range p.readings {
		if r.feed != nil {
			u.queued += int64(r.feed.QueuedBytes())
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	u.addStore(p.rejectStore)
	for _, o := range p.objects {
		if o.Store != nil {
			u.addStore(o.Store)
		}
	}
	return u
}

// freeWarmRows frees the copies of rows that are on disk, and reports whether there were any.
func (p *Pipeline) freeWarmRows() (freed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, o := range p.objects {
		freed = o.Store != nil && o.Store.version.Cool() || freed
	}
	return freed
}

// SpareMemory returns how many bytes may go to what only saves time, and is freed under pressure.
func (p *Pipeline) SpareMemory() int64 {
	return p.memory.share(warmShare) - p.memory.held.Load() - p.memory.reserved.Load()
}

// Reserve returns an empty reservation.
func (p *Pipeline) Reserve() *Reservation { return &Reservation{memory: &p.memory} }
