package source

import (
	"cmp"
	"time"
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
	for i, l := range f.partitions {
		if i == len(all) {
			all = append(all, PartitionStatus{Watermark: f.ledger.tracker.Watermark()})
		}
		if !all[i].Ended {
			all[i].Partition, all[i].Silent = l.Partition, f.silence(i, now)
		}
		all[i].Name = aliases.current(l.Name)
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
	l := &f.partitions[partition]
	if isPipe := !f.isLog && l.Size == 0; f.sealed || len(f.outages) > 0 || l.records > a.records || !a.drained && !isPipe {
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
	for i, l := range f.partitions {
		switch {
		case i >= len(f.ledger.accounts):
			left += l.Size
		case !f.ledger.accounts[i].ended:
			left += max(0, l.Size-f.ledger.accounts[i].read)
		}
	}
	return left
}
