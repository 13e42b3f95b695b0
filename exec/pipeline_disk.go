package exec

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
)

// diskGate holds input back while too little of the disk is free.
type diskGate struct {
	// free is as of the latest look.
	free atomic.Int64

	mu sync.Mutex
	// One of these is closed, and the other is replaced when that changes.
	open, shut chan struct{}
	shutTime   monitor.Stopwatch
}

func (g *diskGate) init() {
	g.open, g.shut = make(chan struct{}), make(chan struct{})
	close(g.open)
}

// set reports whether it changed anything.
func (g *diskGate) set(shut bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	reached, left := &g.open, &g.shut
	if shut {
		reached, left = left, reached
	}
	if isClosed(*reached) {
		return false
	}
	close(*reached)
	g.shutTime.Set(shut)
	*left = make(chan struct{})
	return true
}

func (g *diskGate) channels() (open, shut <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.open, g.shut
}

func (g *diskGate) pausedFor() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.shutTime.Total()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Paused returns a channel that is closed once a lack of disk pauses input.
func (p *Pipeline) Paused() <-chan struct{} {
	_, shut := p.disk.channels()
	return shut
}

// IsPaused reports whether a lack of disk pauses input.
func (p *Pipeline) IsPaused() bool { return isClosed(p.Paused()) }

func (p *Pipeline) awaitDisk(ctx context.Context) error {
	open, _ := p.disk.channels()
	if isClosed(open) {
		return nil
	}
	select {
	case <-open:
		return nil
	case <-p.halted:
		return p.Err()
	case <-p.stopped:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *Pipeline) checkDisk() {
	if !p.IsDurable() {
		return
	}
	free, _, known := p.config.Folder.FreeDisk()
	p.disk.free.Store(free)
	if low := known && free < p.config.MinFreeDisk; p.disk.set(low) {
		if p.wake(); p.config.OnPause != nil {
			p.config.OnPause(low)
		}
	}
}
