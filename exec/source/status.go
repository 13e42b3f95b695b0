package source

import (
	"cmp"
	"slices"
	"time"

	"github.com/streamsql/streamsql/connector"
)

// ThrottleMemory is for how long a reader counts as held to max_rate after it has waited for that. It
// covers the pause between two rows at the least rate.
const ThrottleMemory = 2 * time.Second

// Partitions describes the reading.
func (f *Feed) Partitions() []PartitionStatus {
	aliases, now := f.source.Aliases(), f.source.clock()
	f.mu.Lock()
	defer f.mu.Unlock()
	all := f.ledger.status()
	for i, p := range f.partitions {
		if i == len(all) {
			all = append(all, PartitionStatus{Watermark: f.ledger.tracker.Watermark()})
		}
		if !all[i].Ended {
			all[i].Partition, all[i].Silent = p.Partition, f.silence(i, now)
		}
		all[i].Name = aliases.current(p.Name)
	}
	return all
}

// silence returns for how long a partition is known to have had no record.
func (f *Feed) silence(partition int, now int64) time.Duration {
	var a account
	if partition < len(f.ledger.accounts) {
		a = f.ledger.accounts[partition]
	}
	// A pipe does not say that it has caught up.
	p := &f.partitions[partition]
	if isPipe := !f.isLog && p.Size == 0; f.sealed || len(f.outages) > 0 || p.records > a.records || !a.drained && !isPipe {
		return 0
	}
	return time.Duration(max(0, now-cmp.Or(a.heard, f.began))) * time.Microsecond
}

// IsTransactional reports whether it reads a log of transactions, of which Unread knows nothing.
func (f *Feed) IsTransactional() bool { return f.isTransactional }

// Unread returns how much is known to follow what has been taken, in the unit of Size.
func (f *Feed) Unread() (left int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, p := range f.partitions {
		switch {
		case i >= len(f.ledger.accounts):
			left += p.Size
		case !f.ledger.accounts[i].ended:
			left += max(0, p.Size-f.ledger.accounts[i].read)
		}
	}
	return left
}

// Watermark returns the source's, as far as it has been taken.
func (f *Feed) Watermark() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ledger.tracker.Watermark()
}

// HasRead reports whether the feed has given as many records of each partition as another had,
// or all that it has found. The other may have counted more, if it was moved back.
func (f *Feed) HasRead(other []PartitionStatus) bool {
	own, waits := map[string]PartitionStatus{}, f.Backlog().Rows > 0
	for _, p := range f.Partitions() {
		own[p.Name] = p
	}
	return !slices.ContainsFunc(other, func(p PartitionStatus) bool {
		short := own[p.Name].Records < p.Records
		if f.isLog {
			short = own[p.Name].Read < p.Read
		}
		return short && !own[p.Name].Ended && (waits || !own[p.Name].drained)
	})
}

// PartitionStatus is how far a partition has been read.
type PartitionStatus struct {
	connector.Partition
	// Read is in the unit of Size.
	Read, Records int64
	// Busy is the time from the start of the reading to the latest chunk.
	Busy      time.Duration
	Watermark int64
	// Stamp is as in connector.Records, for the latest record of a log. BytesPerSecond is known if chunks
	// have Bytes.
	Stamp          int64
	BytesPerSecond float64
	// Silent is as in monitor.Partition.
	Silent      time.Duration
	Idle, Ended bool
	drained     bool
	// at is the latest position that the connector has named.
	at connector.Position
}

// Partitions describes the latest reading, if there has been one. Of a source that does not end,
// one that is kept and under way goes first.
func (s *Source) Partitions() []PartitionStatus {
	s.mu.Lock()
	latest, recalled, aliases := s.latest, slices.Clone(s.recalled), s.aliases
	if i := slices.IndexFunc(s.open, func(f *Feed) bool { return f.Kept }); i >= 0 && !s.Bounded {
		latest = s.open[i]
	}
	s.mu.Unlock()
	if latest != nil {
		return latest.Partitions()
	}
	for i, p := range recalled {
		recalled[i].Name = aliases.current(p.Name)
	}
	return recalled
}

// Recall describes a reading that left a bookmark and will not be opened again. So
// does Partitions, as long as no reading has been opened.
func (s *Source) Recall(bookmark []byte) ([]PartitionStatus, error) {
	l := s.newLedger()
	if err := l.restore(bookmark); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recalled = l.status()
	return l.status(), nil
}
