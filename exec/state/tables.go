package state

import "sync/atomic"

// TableConfig describes a table of a Set.
type TableConfig struct {
	// Name is stored, and compared when the Set is restored.
	Name    string
	Workers int
	// Owner returns the worker whose share a key belongs in. Workers call it at once.
	Owner func(key []byte) int
	// Auxiliary leaves the entries out of Usage.Rows, as for an index.
	Auxiliary bool
	// Optional lets a set be restored from a Cut that lacks the table, because the build
	// that made it had none. Such tables must come last.
	Optional bool
}

// Tables is one table of a Set, in a share for each worker. The shares store their
// entries in one space, under keys that say nothing of workers.
type Tables struct {
	config   TableConfig
	set      *Set
	operator int
	shares   []*backing
	part     uint32
	sides    []*side
	formats  []string

	// cold counts the entries that are in no share's memory. A worker that reads zero
	// knows that it has none, whatever the others are doing.
	cold atomic.Int64
	// lookups counts the keys that were asked of storage since the latest Preload. While
	// preloading, the entries from the key preloaded on are still to be read.
	lookups    atomic.Int64
	preloading bool
	preloaded  []byte
	// cleared is not zero if the next Cut has to empty the spaces first. It is about how
	// many entries that deletes.
	cleared int64
	// entrySize is the mean size of the entries that Cuts have copied, and copies their
	// number. It stands in for the size of a cold entry.
	entrySize, copies int64
}

// side is a space that one field has besides its place in the entries.
type side struct {
	part uint32
	// floor is at or below all stored hints of a timer, or nil if there are none.
	floor []byte
}

// NewTables adds a table to the set. Its shares must all be given the same fields,
// before the first step.
func (s *Set) NewTables(c TableConfig) *Tables {
	t := &Tables{config: c, set: s, operator: s.Operator, part: s.newPart()}
	for worker := range c.Workers {
		b := &backing{tables: t, worker: worker, table: NewTable()}
		b.table.slots.backing = b
		t.shares = append(t.shares, b)
	}
	s.tables = append(s.tables, t)
	return t
}

// Share returns a worker's part of the table.
func (t *Tables) Share(worker int) *Table { return t.shares[worker].table }

// Len returns the number of entries, in memory or not. No worker may be running.
func (t *Tables) Len() int64 { return t.usage().Rows }

// Clear deletes all entries without visiting any. No worker may be running.
func (t *Tables) Clear() {
	if t.set.isStored {
		u := t.usage()
		t.cleared = max(u.Rows, u.Changed)
	}
	t.cold.Store(0)
	t.preloading = false
	for _, b := range t.shares {
		b.clear()
	}
}

func (t *Tables) usage() Usage {
	cold := t.cold.Load()
	u := Usage{Rows: cold, Bytes: cold * t.entrySize, Changed: t.cleared}
	for _, b := range t.shares {
		u.Rows += int64(b.table.Len())
		u.Bytes += int64(b.table.Size())
		u.Memory += int64(b.memory())
		u.Changed += int64(b.changes())
	}
	return u
}
