package storage

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// largeSectionBytes is the size from which a section has tables of its own.
	largeSectionBytes = 1 << 20
	stagedPrefix      = "staged-"
)

// stage writes a checkpoint's sections, in key order, to tables for Pebble to ingest.
// It is the Writer of each section, between begin and end.
//
// A section is held in memory until it proves large. A small one then joins its
// neighbours in a shared table. A large one gets its own, which sink to the bottom
// level if its keys are new.
//
// The tables of one ingestion must not overlap, and a range deletion may come after the
// keys around it. So a section's own tables stay open until it ends, when each takes
// its part of the ranges. A range does not delete the keys of its own table, because
// they get the same sequence number.
type stage struct {
	folder   *Folder
	paths    []string
	err      error  // the first
	shared   *table // nil unless one is open
	hasLarge bool   // some section was
	bytes    int64  // of all keys and values
	// courtesy is for the entries that are held, since tables have their own.
	courtesy courtesy

	// The rest is of the current section.
	space   Space
	key     []byte // the latest, with the space's prefix
	hasKey  bool
	counts  bool // the latest key was added to
	added   additions
	held    []entry
	arena   []byte // the keys and values of held
	own     []*table
	deleted []span
	// tombstones counts the keys that are deleted one by one, all of which are in buried.
	tombstones int64
	buried     span
}

// entry is a write whose key and value follow those of the entry before in the arena.
type entry struct {
	kind             pebble.InternalKeyKind
	keyLen, valueLen int
}

type table struct {
	w     *sstable.Writer // nil once closed
	first []byte
	bytes int // of keys and values
}

func (s *stage) begin(space Space) {
	s.space, s.key, s.hasKey = space, space.key(nil), false
	s.held, s.arena, s.added, s.own, s.deleted = s.held[:0], s.arena[:0], additions{}, nil, nil
	s.tombstones, s.buried = 0, span{}
}

func (s *stage) Set(key, value []byte) {
	if s.advance(key, false) {
		s.put(pebble.InternalKeyKindSet, s.key, value)
	}
}

func (s *stage) Delete(key []byte) {
	if s.advance(key, false) {
		s.put(pebble.InternalKeyKindDelete, s.key, nil)
	}
}

func (s *stage) Add(key []byte, delta int64) {
	if s.advance(key, true) && delta != 0 {
		s.added.add(key, delta)
	}
}

func (s *stage) DeleteRange(from, to []byte) {
	if r := s.space.span(from, to); !r.empty() {
		s.deleted = append(s.deleted, r)
	}
}

// advance makes key the latest, and reports whether all is well.
func (s *stage) advance(key []byte, counts bool) bool {
	switch last := s.key[spacePrefixLen:]; {
	case s.err != nil || !s.hasKey:
	case bytes.Compare(key, last) <= 0:
		s.err = fmt.Errorf("the keys of space %v do not ascend: %x follows %x", s.space, key, last)
	case counts != s.counts:
		s.err = fmt.Errorf("space %v is given both counts and values", s.space)
	}
	s.key, s.hasKey, s.counts = append(s.key[:spacePrefixLen], key...), true, counts
	return s.err == nil
}

// put writes a key that has the space's prefix.
func (s *stage) put(kind pebble.InternalKeyKind, key, value []byte) {
	if kind == pebble.InternalKeyKindDelete {
		if s.tombstones++; s.tombstones == 1 {
			s.buried.from = bytes.Clone(key)
		}
		s.buried.to = append(append(s.buried.to[:0], key...), 0)
	}
	if !s.isLarge() {
		if len(s.arena)+len(key)+len(value) < largeSectionBytes {
			if s.held = append(s.held, entry{kind, len(key), len(value)}); len(s.held)%1024 == 0 {
				s.courtesy.yield()
			}
			s.arena = append(append(s.arena, key...), value...)
			return
		}
		s.flushHeld(s.putOwn)
	}
	s.putOwn(kind, key, value)
}

func (s *stage) isLarge() bool { return len(s.own) > 0 }

func (s *stage) flushHeld(put func(kind pebble.InternalKeyKind, key, value []byte)) {
	rest := s.arena
	for _, e := range s.held {
		put(e.kind, rest[:e.keyLen], rest[e.keyLen:][:e.valueLen])
		rest = rest[e.keyLen+e.valueLen:]
	}
	s.held = s.held[:0]
}

func (s *stage) putOwn(kind pebble.InternalKeyKind, key, value []byte) {
	if n := len(s.own); n == 0 || s.own[n-1].bytes >= tableBytes {
		options := s.folder.tableOptions
		if len(value) >= options.BlockSize {
			options.Compression = sstable.SnappyCompression // such values are scanned, and seldom rewritten
		}
		t := s.create(options)
		t.first = bytes.Clone(key)
		s.own = append(s.own, t)
	}
	s.write(s.own[len(s.own)-1], kind, key, value)
}

func (s *stage) putShared(kind pebble.InternalKeyKind, key, value []byte) {
	s.write(s.sharedTable(), kind, key, value)
}

func (s *stage) sharedTable() *table {
	if s.shared == nil {
		s.shared = s.create(s.folder.tableOptions)
	}
	return s.shared
}

// end finishes the section, whose range deletions are the given ordered spans.
func (s *stage) end(deleted []span) error {
	space := s.space.span(nil, nil)
	if !s.isLarge() {
		s.flushHeld(s.putShared)
		for _, r := range deleted {
			s.deleteSpan(s.sharedTable(), r)
		}
		if s.shared != nil && s.shared.bytes >= tableBytes {
			return s.closeShared()
		}
		return s.err
	}
	// What lies before and after the keys goes to shared tables. It would stretch the
	// section's own over old keys, and so keep them from the bottom level.
	within := func(bounds span, target func() *table) {
		i := sort.Search(len(deleted), func(i int) bool { return bytes.Compare(deleted[i].to, bounds.from) > 0 })
		for ; i < len(deleted) && !deleted[i].intersect(bounds).empty(); i++ {
			s.deleteSpan(target(), deleted[i].intersect(bounds))
		}
	}
	within(span{space.from, s.own[0].first}, s.sharedTable)
	_ = s.closeShared()
	afterKeys := slices.Concat(s.key, []byte{0})
	for i, t := range s.own {
		bounds := span{t.first, afterKeys}
		if i+1 < len(s.own) {
			bounds.to = s.own[i+1].first
		}
		within(bounds, func() *table { return t })
		s.close(t)
	}
	within(span{afterKeys, space.to}, s.sharedTable)
	return s.err
}

func (s *stage) create(options sstable.WriterOptions) *table {
	if s.err != nil {
		return &table{}
	}
	g := s.folder.guard
	path := g.PathJoin(g.dir, fmt.Sprint(stagedPrefix, len(s.paths), tableSuffix))
	file, err := g.Create(path, vfs.WriteCategoryUnspecified)
	if s.err = err; err != nil {
		return &table{}
	}
	s.paths = append(s.paths, path)
	// Writing back as it goes keeps the final sync from holding up the journal's.
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: 1 << 20})
	return &table{w: sstable.NewWriter(objstorageprovider.NewFileWritable(file), options)}
}

func (s *stage) write(t *table, kind pebble.InternalKeyKind, key, value []byte) {
	if s.err == nil {
		s.err = t.w.Raw().Add(pebble.MakeInternalKey(key, 0, kind), value, false)
		t.bytes, s.bytes = t.bytes+len(key)+len(value), s.bytes+int64(len(key)+len(value))
	}
}

func (s *stage) deleteSpan(t *table, r span) {
	if s.err == nil {
		s.err = t.w.DeleteRange(r.from, r.to)
	}
}

// close finishes and syncs a table, which may be nil or closed.
func (s *stage) close(t *table) {
	if t != nil && t.w != nil {
		s.err = cmp.Or(s.err, t.w.Close())
		t.w = nil
	}
}

func (s *stage) closeShared() error {
	s.close(s.shared)
	s.shared = nil
	return s.err
}

// discard removes the tables that were not ingested, even from a folder that has
// failed: Pebble has its own links to any that it may have taken.
func (s *stage) discard() {
	s.close(s.shared)
	for _, t := range s.own {
		s.close(t)
	}
	for _, path := range s.paths {
		_ = s.folder.fs.Remove(path)
	}
}

// removeStaged removes the tables of a commit that was interrupted.
func removeStaged(fsys vfs.FS, dir string) error {
	names, err := fsys.List(dir)
	if err != nil {
		return withPath("list", dir, err)
	}
	for _, name := range names {
		if path := fsys.PathJoin(dir, name); strings.HasPrefix(name, stagedPrefix) {
			if err := fsys.Remove(path); err != nil {
				return withPath("remove", path, err)
			}
		}
	}
	return nil
}
