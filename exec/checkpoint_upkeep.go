package exec

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// What may build up since the latest checkpoint that is committed. Half of it starts
// the next, and at all of it steps wait for that one.
const (
	// maxRestartTime covers reading state back and replaying, but leaves minReplayTime for
	// the second however large the state is.
	maxRestartTime  = 3 * time.Second
	minReplayTime   = time.Second
	maxJournalBytes = 128 << 20
	// maxChanged keeps the pause for a cut short.
	maxChanged = 4 << 20

	// What a restart needs to decode a row, and to read back an entry of state.
	decodingTime = 100 * time.Nanosecond
	loadingTime  = 200 * time.Nanosecond
)

const (
	// maxAge starts a checkpoint when there is little input, for the sake of disk space.
	maxAge          = 10 * time.Second
	tidyingInterval = time.Second
	// maxPreload is how many entries of a table a step may have to wait for, after the replay.
	maxPreload = 1 << 20
)

// load returns what has built up since the latest cut, as a share of what may.
func (p *Pipeline) load(u usage) float64 {
	c := &p.checkpoints
	if !p.IsDurable() || !c.replayed {
		return 0
	}
	replayTime := max(minReplayTime, maxRestartTime-time.Duration(c.entries)*loadingTime)
	return max(float64(c.work)/float64(replayTime), float64(p.journal.Size())/maxJournalBytes, float64(u.changed)/maxChanged)
}

// upkeep follows each step with what memory and the disk need. It waits only if steps
// have got too far ahead of a checkpoint.
func (p *Pipeline) upkeep() {
	c := &p.checkpoints
	if time.Since(c.tidied) >= tidyingInterval || p.config.SpillEvery > 0 {
		if p.tidy(); !p.IsDurable() {
			p.acknowledger.post(p.positions())
		}
	}
	p.noteReplayed()
	p.sampleBacklogs()
	u, pressure := p.pressure()
	if pressure > p.memory.share(warmShare+1) && p.freeWarmRows() {
		u, pressure = p.pressure()
	}
	// Tables have up to twice the room that their entries need.
	if pressure+2*(u.whole-u.spillable) < p.memory.share(spillShare) {
		p.preload()
	}
	if c.running != nil {
		mustWait := pressure >= p.memory.share(stallShare) || c.running.load+p.load(u) >= 1
		if !mustWait && len(c.running.done) == 0 {
			return
		}
		p.finishCheckpoint(pressure > p.memory.share(spillShare))
		u, pressure = p.pressure()
	}
	evicts := p.mustEvict(u, pressure)
	waited := c.due
	c.due = p.Err() == nil && (evicts || c.wanted > c.begun || p.load(u) >= 0.5 || u.backlog >= 0.5 || time.Since(c.began) > maxAge && p.hasNews())
	if c.due && !slices.ContainsFunc(p.objects, func(o *Object) bool { return isRunning(o.Flow) }) {
		p.beginCheckpoint(u, evicts)
		c.due = false
	}
	if c.urgent = c.due && pressure >= p.memory.share(stallShare); waited && !c.due {
		p.wake()
	}
}

func (p *Pipeline) noteReplayed() {
	c := &p.checkpoints
	if p.IsDurable() && !c.replayed && (c.begun > 0 || time.Since(c.began) > maxAge || p.oldestInput() > p.recovered) {
		c.replayed = true
		c.folder.StartCompactions()
	}
}

// mustEvict reports whether memory is short, and a checkpoint would free enough of it
// to be worth while.
func (p *Pipeline) mustEvict(u usage, pressure int64) bool {
	c, every := &p.checkpoints, p.config.SpillEvery
	return pressure > p.memory.share(spillShare) && u.spillable > p.memory.share(1) || every > 0 && p.steps-c.steps >= every && c.work > 0
}

// hasNews reports whether a checkpoint would shorten a replay or free some disk.
func (p *Pipeline) hasNews() bool {
	c := &p.checkpoints
	return c.folder != nil && (len(c.dropped) > 0 || c.expired.Load()) || p.IsDurable() && (p.journal.Size() > 0 || c.work > 0)
}

// pressure returns the pipeline's usage, and all memory that counts toward the limit.
func (p *Pipeline) pressure() (usage, int64) {
	u := p.memoryUsage()
	held := u.spillable + u.queued
	if running := p.checkpoints.running; running != nil {
		held += running.copied
	}
	p.memory.held.Store(held)
	return u, held + p.memory.reserved.Load()
}

// preload reads back the state that is still on disk after a restart, as it is needed.
func (p *Pipeline) preload() {
	most := int64(maxPreload)
	if !p.checkpoints.replayed {
		most = math.MaxInt64 // readers wait for the whole replay, and this spares it lookups
	}
	for _, f := range p.flows {
		if f.isLive() && !f.running {
			f.guard(func() {
				f.dataflow.state.Preload(most)
				f.checkState()
			})
		}
	}
}

// tidy applies retention, and frees the room that expired state took.
func (p *Pipeline) tidy() {
	for _, f := range p.flows {
		if f.hasState() && !f.running {
			f.guard(f.dataflow.state.Shrink)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.flows {
		if f.View != nil && !f.running {
			f.View.version = f.View.version.Compacted()
		}
	}
	now := p.readClock()
	p.rejects.Expire(now)
	for _, o := range p.objects {
		if o.Store == nil {
			continue
		}
		if o.Store.heard = cmp.Or(o.Store.heard, now); o.Store.expire(now) {
			p.checkpoints.expired.Store(true)
		}
	}
	p.checkpoints.tidied = time.Now()
}
