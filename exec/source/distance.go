package source

import (
	"slices"
	"sort"
)

// offsets returns how far each partition of a log has been taken, by name. It is nil while some
// partition's position is unknown. Those that have ended are left out: a later reading never has them.
func (f *Feed) offsets() map[string]int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.isLog {
		return nil
	}
	offsets := map[string]int64{}
	someEnded := slices.ContainsFunc(f.ledger.accounts, func(a account) bool { return a.ended })
	for _, a := range f.ledger.accounts {
		if a.ended {
			continue
		}
		// One that takes over from another starts in the middle, which its offset shows only later.
		if !a.isLocated || someEnded && a.read == 0 {
			return nil
		}
		offsets[a.Name] = a.read
	}
	return offsets
}

// Distance returns how many offsets lie between two readings of a log, in all partitions.
func (f *Feed) Distance(other *Feed) (distance int64, known bool) {
	own, others := f.offsets(), other.offsets()
	if len(own) == 0 || len(own) != len(others) {
		return 0, false
	}
	for name, offset := range own {
		there, found := others[name]
		if !found {
			return 0, false
		}
		distance += max(offset-there, there-offset)
	}
	return distance, true
}

// Toward finds a queued chunk with records that another reading has taken, and puts it first. It
// returns how many they are. Over a gap in the offsets that may be one too many.
func (f *Feed) Toward(other *Feed) (rows int, found bool) {
	goals := other.offsets()
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, s := range f.ready {
		if s.err != nil {
			break
		}
		goal := goals[f.partitions[s.partition].Name]
		if f.isSpent(s) || s.partition >= len(f.ledger.accounts) || f.ledger.accounts[s.partition].read >= goal {
			continue
		}
		copy(f.ready[1:], f.ready[:i])
		f.ready[0] = s
		taken := f.ledger.taken(s.partition)
		return sort.Search(f.left(s), func(n int) bool {
			after, _ := s.part.placeAt(taken + int64(n))
			return n > 0 && after.read >= goal
		}), true
	}
	return 0, false
}

// BookmarkWith returns a bookmark for the readers of both of two feeds that are at no Distance. No
// watermark goes back for any of them.
func (f *Feed) BookmarkWith(other *Feed) []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	other.mu.Lock() // only the goroutine that takes from both locks two
	defer other.mu.Unlock()
	others := make(map[string]int, len(other.ledger.accounts))
	for j, b := range other.ledger.accounts {
		others[b.Name] = j
	}
	for i, a := range f.ledger.accounts {
		if j, found := others[a.Name]; found {
			f.ledger.tracker.Merge(i, other.ledger.tracker, j)
		}
	}
	return f.ledger.bookmark()
}
