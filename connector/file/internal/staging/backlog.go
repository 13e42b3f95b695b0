package staging

import (
	"maps"
	"slices"
	"time"
)

// Beyond one of these bounds the oldest partitions are published early, and beyond twice that
// commits wait. So neither memory nor the log grows with the number of partitions.
const (
	maxPartitions = 32 << 10
	maxExtents    = 512 << 10
	// The log may hold as much as some files, and in any case leastLog.
	logFiles = 16
	leastLog = 1 << 30
)

// backlog says where the committed records are that have not been published.
type backlog struct {
	partitions map[string]*partition
	extents    int
	// The log has no record that matters before floor, and no committed one from end on.
	floor, end int64
	step       uint64
	// goal is that of a new partition.
	goal int64
}

type partition struct {
	// waiting is oldest first. Commits only append to it, so the publisher may keep a view.
	waiting []waiting
	bytes   int64
	// goal is how many bytes of records are expected to make a full file.
	goal int64
}

type waiting struct {
	extent
	since time.Duration
}

var epoch = time.Now()

func (p *partition) isLarge() bool { return p.bytes >= p.goal }

func (b *backlog) add(name string, extents []extent) *partition {
	p := b.partitions[name]
	if p == nil {
		p = &partition{goal: b.goal}
		b.partitions[name] = p
	}
	now := time.Since(epoch)
	for _, e := range extents {
		p.waiting, p.bytes = append(p.waiting, waiting{e, now}), p.bytes+e.size
	}
	b.extents += len(extents)
	return p
}

// remove forgets a partition's first n records.
func (b *backlog) remove(name string, n int) {
	p := b.partitions[name]
	for _, w := range p.waiting[:n] {
		p.bytes -= w.size
	}
	if p.waiting, b.extents = p.waiting[n:], b.extents-n; len(p.waiting) == 0 {
		delete(b.partitions, name)
	}
}

func (b *backlog) raiseFloor() {
	b.floor = b.end
	for _, p := range b.partitions {
		b.floor = min(b.floor, p.waiting[0].at)
	}
}

// exceeds reports whether the backlog is beyond a multiple of its bounds.
func (b *backlog) exceeds(times int, fileSize int64) bool {
	return len(b.partitions) > times*maxPartitions || b.extents > times*maxExtents ||
		len(b.partitions) > 0 && b.end-b.floor > int64(times)*max(leastLog, logFiles*fileSize)
}

// job is the records from which to make a file. It takes no more of them than fill one.
type job struct {
	partition string
	waiting   []waiting
	// forced says that a small file will do.
	forced bool
}

// due returns the files to make now, and how long it is until the next is old enough. With all,
// every record is due.
func (b *backlog) due(config Config, all bool) (jobs []job, wait time.Duration) {
	now, pressed := time.Since(epoch), b.exceeds(1, config.Size)
	wait = config.Age
	for _, name := range slices.Sorted(maps.Keys(b.partitions)) {
		p := b.partitions[name]
		first := p.waiting[0]
		left := first.since + config.Age - now
		// Those that are nearly old enough come along, and share the round's syncs.
		forced := all || left <= config.Age/16 || pressed && first.at <= (b.floor+b.end)/2
		if forced || p.isLarge() {
			jobs = append(jobs, job{name, p.waiting, forced})
		} else {
			wait = min(wait, left)
		}
	}
	return jobs, wait
}
