package window

// Tracker follows the watermarks of one source's partitions, and the source's
// own: the lowest among the partitions that have not ended and are not idle.
type Tracker struct {
	delay, idleTimeout int64
	partitions         []partition
	watermark          int64
	// clock is the time of the last Advance.
	clock int64
}

type partition struct {
	watermark int64
	// quietSince is when the partition was last found to have nothing more to give,
	// or End while it has.
	quietSince  int64
	idle, ended bool
	// unread says that rows may be waiting, so that silence means nothing.
	unread bool
}

// NewTracker returns a tracker with no partitions, whose watermarks trail event
// time by delay. With an idleTimeout of 0, no partition is ever idle.
func NewTracker(delay, idleTimeout int64) *Tracker {
	return &Tracker{delay: delay, idleTimeout: idleTimeout, watermark: Beginning}
}

// Grow adds partitions until there are n. They start at the source's watermark.
func (t *Tracker) Grow(n int) {
	for len(t.partitions) < n {
		t.partitions = append(t.partitions, partition{watermark: t.watermark, quietSince: End})
	}
}

// Observe moves a partition's watermark past its next rows. If any row is behind
// the watermark, it returns the watermark as it stood before each row.
func (t *Tracker) Observe(index int, times []int64) (before []int64) {
	if len(times) == 0 {
		return nil
	}
	p := &t.partitions[index]
	watermark := max(p.watermark, t.watermark)
	for i, at := range times {
		if at < watermark && before == nil {
			before = make([]int64, len(times))
			for j := range i {
				before[j] = Beginning // as good as the real one, for a row that is on time
			}
		}
		if before != nil {
			before[i] = watermark
		}
		watermark = max(watermark, at-t.delay)
	}
	p.watermark, p.quietSince, p.idle = watermark, End, false
	return before
}

// Raise moves every partition's watermark to at least the given one.
func (t *Tracker) Raise(watermark int64) {
	for i := range t.partitions {
		t.partitions[i].watermark = max(t.partitions[i].watermark, watermark)
	}
}

// CaughtUp notes that a partition had nothing more to give at the time now.
func (t *Tracker) CaughtUp(index int, now int64) {
	t.partitions[index].quietSince = min(t.partitions[index].quietSince, now)
}

// SetUnread says whether a partition may have rows that are not observed yet. It is
// not idle while it does.
func (t *Tracker) SetUnread(index int, unread bool) { t.partitions[index].unread = unread }

// EndPartition notes that a partition will give no more rows.
func (t *Tracker) EndPartition(index int) { t.partitions[index].ended = true }

// Advance returns the source's watermark at the time now. While all partitions
// are idle it keeps pace with the clock. It never reaches End by itself, since a
// source may gain partitions.
func (t *Tracker) Advance(now int64) int64 {
	lowest, highestIdle, allIdleSince := End, Beginning, Beginning
	for i := range t.partitions {
		p := &t.partitions[i]
		p.idle = !p.ended && !p.unread && t.idleTimeout > 0 && p.quietSince <= now-t.idleTimeout
		switch {
		case p.idle:
			highestIdle = max(highestIdle, p.watermark)
			allIdleSince = max(allIdleSince, p.quietSince+t.idleTimeout)
		case !p.ended:
			lowest = min(lowest, p.watermark)
		}
	}
	switch {
	case lowest != End:
		t.watermark = max(t.watermark, lowest)
	case highestIdle != Beginning:
		t.watermark = max(t.watermark, highestIdle) + max(now-max(allIdleSince, t.clock), 0)
	}
	t.clock = max(t.clock, now)
	return t.watermark
}

// Lagging returns the partition that holds the watermark back, or 0 if none does.
func (t *Tracker) Lagging() int {
	lagging, lowest := 0, End
	for i, p := range t.partitions {
		if !p.ended && !p.idle && p.watermark < lowest {
			lagging, lowest = i, p.watermark
		}
	}
	return lagging
}

// Partition returns a partition's watermark, and whether it is idle.
func (t *Tracker) Partition(index int) (watermark int64, idle bool) {
	return t.partitions[index].watermark, t.partitions[index].idle
}
