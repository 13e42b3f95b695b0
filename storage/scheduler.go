package storage

import (
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/streamsql/streamsql/internal/park"
)

// scheduler lets a fixed number of compactions run at once, from start until the folder
// stops. Pebble's own would retry a failing compaction without pause, and would leave
// one running after a failed Open has freed its caches.
//
// It is also the handle of each compaction that it lets run.
type scheduler struct {
	stopped func() bool
	started atomic.Bool
	running chan struct{} // has an element for each compaction
	wake    signal
	done    chan struct{}
	granter sync.WaitGroup

	// granting is held while a waiting compaction is let run, which none is once halted is set.
	granting sync.Mutex
	halted   bool
}

func newScheduler(limit int, stopped func() bool) *scheduler {
	return &scheduler{
		stopped: stopped,
		running: make(chan struct{}, limit),
		wake:    newSignal(),
		done:    make(chan struct{}),
	}
}

func (s *scheduler) start() {
	if !s.started.Swap(true) {
		s.wake.raise()
	}
}

func (s *scheduler) Register(_ int, db pebble.DBForCompaction) {
	s.granter.Go(func() {
		for {
			select {
			case <-s.done:
				return
			case <-s.wake:
			}
			for s.acquire() {
				if !s.grant(db) {
					<-s.running
					break
				}
			}
		}
	})
}

func (s *scheduler) grant(db pebble.DBForCompaction) bool {
	s.granting.Lock()
	defer s.granting.Unlock()
	return !s.halted && db.Schedule(s)
}

// halt has to come before a manual compaction is cancelled. Pebble keeps one that waits for its
// turn, and panics if that comes.
func (s *scheduler) halt() {
	s.granting.Lock()
	defer s.granting.Unlock()
	s.halted = true
}

func (s *scheduler) Unregister() {
	close(s.done)
	s.granter.Wait()
}

func (s *scheduler) TrySchedule() (bool, pebble.CompactionGrantHandle) {
	if s.acquire() {
		return true, s
	}
	s.wake.raise() // the granter may hold a slot that it is about to give back
	return false, nil
}

func (s *scheduler) acquire() bool {
	if !s.started.Load() || s.stopped() {
		return false
	}
	select {
	case s.running <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s *scheduler) Done() {
	<-s.running
	s.wake.raise()
}

func (*scheduler) UpdateGetAllowedWithoutPermission()                {}
func (*scheduler) Started()                                          {}
func (*scheduler) MeasureCPU(pebble.CompactionGoroutineKind)         {}
func (*scheduler) CumulativeStats(pebble.CompactionGrantHandleStats) {}

// signal wakes one goroutine. Raising it never blocks, and is never lost.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() { park.Wake(s) }
