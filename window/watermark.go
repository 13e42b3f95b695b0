package window

import (
	"encoding/binary"
	"errors"
	"slices"
)

// Tracker follows the watermarks of one source's partitions, and the source's
// own: the lowest among the partitions that have not ended and are not idle.
type Tracker struct {
	delay, idleTimeout int64
	// standsStill keeps the watermark from following the clock while all partitions are idle.
	standsStill bool
	partitions  []partition
	watermark   int64
	// clock is the time of the last Advance.
	clock int64
	// peers and peersActive are as Follow was last told, and are not saved.
	peers       int64
	peersActive bool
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
	return &Tracker{delay: delay, idleTimeout: idleTimeout, watermark: Beginning, peers: Beginning}
}

// StandStill keeps the watermark at that of the furthest partition while all are idle.
func (t *Tracker) StandStill() { t.standsStill = true }

// Follow tells of the partitions of the same source that other trackers have: the lowest watermark
// of those that are not idle or, if all are, the highest. It counts while all of this one's are idle.
func (t *Tracker) Follow(watermark int64, idle bool) { t.peers, t.peersActive = watermark, !idle }

// IsIdle reports whether there are partitions, and the last Advance found each idle or ended.
func (t *Tracker) IsIdle() bool {
	return len(t.partitions) > 0 && !slices.ContainsFunc(t.partitions, func(p partition) bool { return !p.idle && !p.ended })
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

// Summary sums up consecutive event times, so that most need not be observed one by one.
type Summary struct {
	Earliest, Latest int64
	// lag is the most by which one is behind another that came before it.
	lag uint64
}

// Summarize sums up one or more times.
func Summarize(times []int64) Summary {
	earliest, latest, lag := times[0], times[0], uint64(0)
	for _, at := range times {
		earliest, latest = min(earliest, at), max(latest, at)
		lag = max(lag, uint64(latest-at))
	}
	return Summary{earliest, latest, lag}
}

// ObserveSummary is Observe if no row is behind the watermark, which it reports. Otherwise it does nothing.
func (t *Tracker) ObserveSummary(index int, s Summary) bool {
	if s.Earliest < max(t.partitions[index].watermark, t.watermark) || t.delay < 0 || s.lag > uint64(t.delay) {
		return false
	}
	t.Observe(index, []int64{s.Latest})
	return true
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

// FellBehind undoes CaughtUp.
func (t *Tracker) FellBehind(index int) { t.partitions[index].quietSince = End }

// Doubt notes that the partitions that were caught up may have had rows until the time now.
func (t *Tracker) Doubt(now int64) {
	for i := range t.partitions {
		t.partitions[i].quietSince = max(t.partitions[i].quietSince, now)
	}
}

// IsDue reports whether an Advance at the time now would find one more partition idle, or follow the peers.
func (t *Tracker) IsDue(now int64) bool {
	return t.peers > t.watermark && t.IsIdle() || t.idleTimeout > 0 && slices.ContainsFunc(t.partitions, func(p partition) bool {
		return !p.ended && !p.idle && !p.unread && p.quietSince <= now-t.idleTimeout
	})
}

// SetUnread says whether a partition may have rows that are not observed yet. It is
// not idle while it does.
func (t *Tracker) SetUnread(index int, unread bool) { t.partitions[index].unread = unread }

// EndPartition notes that a partition will give no more rows.
func (t *Tracker) EndPartition(index int) { t.partitions[index].ended = true }

// ReopenPartition undoes EndPartition.
func (t *Tracker) ReopenPartition(index int) { t.partitions[index].ended = false }

// SetIdleTimeout changes the one that NewTracker was given. Silence so far does not count.
func (t *Tracker) SetIdleTimeout(timeout int64) {
	t.idleTimeout = timeout
	t.Interrupt()
}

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
	case t.peersActive:
	case t.standsStill:
		t.watermark = max(t.watermark, highestIdle)
	case highestIdle != Beginning:
		t.watermark = max(t.watermark, highestIdle) + max(now-max(allIdleSince, t.clock), 0)
	}
	if t.clock = max(t.clock, now); t.IsIdle() {
		t.watermark = max(t.watermark, t.peers)
	}
	return t.watermark
}

// AdvanceTo repeats an Advance whose result is known, whichever partitions were idle
// then.
func (t *Tracker) AdvanceTo(watermark, now int64) {
	t.watermark, t.clock = max(t.watermark, watermark), max(t.clock, now)
}

// Interrupt notes that nobody has watched the partitions for a while. None is idle
// until it is found caught up again, so the gap does not move the watermark.
func (t *Tracker) Interrupt() {
	for i := range t.partitions {
		t.partitions[i].quietSince, t.partitions[i].idle = End, false
	}
}

// Watermark returns the source's watermark as the last Advance left it.
func (t *Tracker) Watermark() int64 { return t.watermark }

// Len returns the number of partitions.
func (t *Tracker) Len() int { return len(t.partitions) }

// Merge raises the watermarks of a partition, and of the source, to those that another has.
func (t *Tracker) Merge(index int, other *Tracker, otherIndex int) {
	t.partitions[index].watermark = max(t.partitions[index].watermark, other.partitions[otherIndex].watermark)
	t.watermark = max(t.watermark, other.watermark)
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

// A saved tracker is a stored format. Times take 8 bytes, little-endian.
//
//	version (1 byte), watermark, clock
//	for each partition: watermark, quietSince, flags (1 byte)
const (
	savedVersion = 1
	savedSize    = 17 // of the head, and of each partition

	savedIdle, savedEnded, savedUnread = 1, 2, 4
)

var errNotSaved = errors.New("a stored watermark is malformed")

// Save returns all of the tracker's state but the arguments of NewTracker.
func (t *Tracker) Save() []byte {
	saved := append(make([]byte, 0, savedSize*(1+len(t.partitions))), savedVersion)
	saved = appendTimes(saved, t.watermark, t.clock)
	for _, p := range t.partitions {
		flags := flag(p.idle, savedIdle) | flag(p.ended, savedEnded) | flag(p.unread, savedUnread)
		saved = append(appendTimes(saved, p.watermark, p.quietSince), flags)
	}
	return saved
}

// Restore replaces the tracker's state with what Save returned, or else changes nothing.
func (t *Tracker) Restore(saved []byte) error {
	if len(saved) == 0 || len(saved)%savedSize != 0 || saved[0] != savedVersion {
		return errNotSaved
	}
	t.watermark, t.clock = readTimes(saved[1:])
	t.partitions = nil
	for rest := saved[savedSize:]; len(rest) > 0; rest = rest[savedSize:] {
		flags := rest[savedSize-1]
		p := partition{idle: flags&savedIdle != 0, ended: flags&savedEnded != 0, unread: flags&savedUnread != 0}
		p.watermark, p.quietSince = readTimes(rest)
		t.partitions = append(t.partitions, p)
	}
	return nil
}

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

func appendTimes(saved []byte, a, b int64) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(saved, uint64(a)), uint64(b))
}

func readTimes(saved []byte) (a, b int64) {
	return int64(binary.LittleEndian.Uint64(saved)), int64(binary.LittleEndian.Uint64(saved[8:]))
}
