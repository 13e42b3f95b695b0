package storage

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// pebbleFormat is part of FormatVersion. It is the first to checksum table footers.
	pebbleFormat = pebble.FormatTableFormatV6

	defaultCacheBytes = 64 << 20
	tableBytes        = 16 << 20
	tableSuffix       = ".sst"
)

// pebbleOptions configures a Pebble that is written only by ingestion.
func (f *Folder) pebbleOptions(cacheBytes int64) *pebble.Options {
	if cacheBytes <= 0 {
		cacheBytes = defaultCacheBytes
	}
	o := &pebble.Options{
		FS:                  f.guard,
		FormatMajorVersion:  pebbleFormat,
		CacheSize:           cacheBytes,
		DisableWAL:          true,
		MemTableSize:        64 << 10, // unused, but charged to the cache
		MaxManifestFileSize: 4 << 20,
		// A shared table spans many spaces, so compacting L0 rewrites all of the level
		// below it. That level is kept small.
		LBaseMaxBytes:         16 << 20,
		L0CompactionThreshold: 6, // three sublevels
		Logger:                quietLogger{&f.failure},
		EventListener: &pebble.EventListener{
			BackgroundError: f.backgroundError,
			// The read that found it returns it.
			DataCorruption: func(pebble.DataCorruptionInfo) {},
		},
		// The scheduler sets the limit. This leaves room to drop whole tables meanwhile.
		CompactionConcurrencyRange: func() (int, int) { return 1, compactionLimit() + 1 },
	}
	o.Experimental.ReadSamplingMultiplier = -1 // reads do not start compactions
	o.Experimental.SpanPolicyFunc = f.fences.next
	o.Levels[0] = pebble.LevelOptions{
		BlockSize:      4 << 10,
		IndexBlockSize: 256 << 10, // one level of index for a whole table
		FilterPolicy:   bloom.FilterPolicy(10),
		// Snappy saves a fifth of the disk on small values, but adds about 40% to the time of
		// writes and of lookups.
		Compression: func() *sstable.CompressionProfile { return sstable.NoCompression },
	}
	for i := range o.TargetFileSizes {
		o.TargetFileSizes[i] = tableBytes
	}
	o.EnsureDefaults()
	return o
}

func compactionLimit() int { return min(1+runtime.GOMAXPROCS(0)/4, 4) }

// openState opens db for writing. The caller releases it even after an error.
func (f *Folder) openState(o *pebble.Options) (err error) {
	f.guard.opening.Store(true)
	f.db, err = f.openPebble(f.guard.dir, o)
	f.guard.opening.Store(false)
	return f.failure.trip(err)
}

// openPebble turns the panics that damaged files can cause into errors.
func (f *Folder) openPebble(dir string, o *pebble.Options) (db *pebble.DB, err error) {
	s := newScheduler(compactionLimit(), func() bool { return f.Err() != nil })
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
		if err != nil {
			s.Unregister()
			err = f.openError(dir, err)
			return
		}
		if !o.ReadOnly { // as it is for a look at a backup
			f.scheduler = s
		}
	}()
	o = o.Clone()
	o.Experimental.CompactionScheduler = s
	return pebble.Open(dir, o)
}

// openError takes for corruption whatever is not a failure of I/O, because Pebble marks
// only some of it.
func (f *Folder) openError(dir string, err error) error {
	if cause := f.failure.err(); cause != nil {
		return cause
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return &CorruptionError{File: suspect(f.fs, dir, err.Error()), Err: err}
}

var pebbleFileName = regexp.MustCompile(`\d{6,}\.sst|(MANIFEST|OPTIONS)-\d{6,}`)

// suspect returns the file of the Pebble in dir that has kept it from opening: the one
// that the message names, or else either of the two that describe the others.
func suspect(fsys vfs.FS, dir, message string) string {
	if name := pebbleFileName.FindString(message); name != "" {
		return fsys.PathJoin(dir, name)
	}
	names, _ := fsys.List(dir) // without them the folder is named
	slices.Sort(names)
	latest := map[string]string{}
	for _, name := range names {
		kind, _, _ := strings.Cut(name, "-")
		latest[kind] = fsys.PathJoin(dir, name)
	}
	if latest["MANIFEST"] == "" || latest["OPTIONS"] == "" {
		return dir
	}
	return latest["MANIFEST"] + " or " + latest["OPTIONS"]
}

// readError translates an error of reading tables.
func (f *Folder) readError(err error) error {
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		return &CorruptionError{File: info.Path, Err: info.Details}
	}
	if pebble.IsCorruptionError(err) {
		return &CorruptionError{File: f.guard.dir, Err: err}
	}
	return err
}

// backgroundError stops the folder, which cannot take checkpoints for long without
// compactions.
func (f *Folder) backgroundError(err error) {
	if errors.Is(err, errRefused) || errors.Is(err, pebble.ErrCancelledCompaction) || f.closing.Load() {
		return
	}
	if f.failure.err() == nil {
		_ = f.failure.trip(f.readError(err))
		return
	}
	// Pebble's collector of table statistics tries again at once, and for ever.
	time.Sleep(50 * time.Millisecond)
}

type quietLogger struct{ failure *latch }

func (quietLogger) Infof(string, ...any)  {}
func (quietLogger) Errorf(string, ...any) {}

// Fatalf returns, which guardFS makes safe.
func (l quietLogger) Fatalf(format string, args ...any) {
	_ = l.failure.trip(fmt.Errorf("pebble: "+format, args...))
}

// fences are keys that no table written by a compaction straddles: the ends of spaces
// that have had a large section. An ingested table cannot sink to a level at which it
// falls inside another, and a table that holds two spaces is rewritten for either.
type fences struct {
	mu   sync.Mutex
	keys [][]byte // ascending
}

func (f *fences) add(s span) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, key := range [][]byte{s.from, s.to} {
		if i, found := slices.BinarySearchFunc(f.keys, key, bytes.Compare); !found {
			f.keys = slices.Insert(f.keys, i, key)
		}
	}
}

// removeInside forgets the fences of a dropped object.
func (f *fences) removeInside(s span) {
	f.mu.Lock()
	defer f.mu.Unlock()
	from, _ := slices.BinarySearchFunc(f.keys, s.from, bytes.Compare)
	to, _ := slices.BinarySearchFunc(f.keys, s.to, bytes.Compare)
	f.keys = slices.Delete(f.keys, from, to)
}

// next is a pebble.SpanPolicyFunc that gives the first fence after key.
func (f *fences) next(key []byte) (_ pebble.SpanPolicy, fence []byte, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	i, found := slices.BinarySearchFunc(f.keys, key, bytes.Compare)
	if found {
		i++
	}
	if i < len(f.keys) {
		fence = f.keys[i]
	}
	return pebble.SpanPolicy{}, fence, nil
}
