// Package storage keeps a data folder: checkpoints in Pebble, and the journal of what
// has happened since the latest. It knows bytes, not SQL.
//
// It is a stage of the engine, not a supported API.
package storage

// Space is an ordered set of keys with values. Each object of the catalog has as
// many as it needs.
type Space struct {
	// Object is not zero, which is kept for the folder's own use.
	Object uint64
	Part   uint32
}

// Reader reads spaces as a checkpoint left them. It is safe for concurrent use. The
// bytes that it shows to a function are valid only during that call.
type Reader interface {
	// Get looks for n keys, which ascend, and calls found for those that there are.
	Get(s Space, n int, key func(i int) []byte, found func(i int, value []byte)) error
	// Scan visits the keys in [from, to) in order, until visit returns false. A nil
	// bound is no bound.
	Scan(s Space, from, to []byte, visit func(key, value []byte) bool) error
}

// Writer takes a checkpoint's changes to one space. Keys must strictly ascend from
// call to call, and are copied. The first error fails the checkpoint.
type Writer interface {
	Set(key, value []byte)
	Delete(key []byte)
	// Add adds to a count, which reads as a signed varint. A key whose count is zero
	// does not exist. A space has either counts or values.
	Add(key []byte, delta int64)
	// DeleteRange deletes what earlier checkpoints left in [from, to), and nothing that
	// this one writes. A nil bound is no bound. Ranges may come in any order, at any
	// time, and may overlap.
	DeleteRange(from, to []byte)
}

// Section is what a checkpoint does to one space.
type Section struct {
	Space Space
	// Write is called once, on another goroutine than the one that made the section.
	Write func(Writer) error
}

// Checkpoint is an atomic change to a folder.
type Checkpoint struct {
	// Sections may be in any order. No two have one space.
	Sections []Section
	// Dropped lists objects whose spaces are all deleted. None has a section.
	Dropped []uint64
	// Manifest replaces that of the checkpoint before.
	Manifest []byte
	// Cut is the last record of the journal whose effects the checkpoint holds.
	Cut uint64
}
