package storage

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Options configure a folder. The zero value is usable.
type Options struct {
	// FS is the file system, or nil for the real one.
	FS vfs.FS
	// CacheBytes is the size of the block cache, 64 MiB by default.
	CacheBytes int64
	// HoldCompactions leaves the processors to a recovery, until StartCompactions or the
	// first Commit.
	HoldCompactions bool
	// Mirror, if set, has what is true of the folder.
	Mirror Mirror
}

// Folder is an open data folder. It is safe for concurrent use.
//
// Invariants:
//   - Pebble holds exactly the effects of some checkpoint, and the journal holds every
//     synced record after that checkpoint's Cut.
//   - After failure has tripped, nothing more is written. Reads go on.
//   - db is used only between enter and leave, since Pebble panics once it is closed.
type Folder struct {
	fs      vfs.FS
	dir     string
	guard   *guardFS
	lock    io.Closer
	db      *pebble.DB
	journal *Journal // nil if temporary
	mirror  Mirror   // may be nil

	tableOptions sstable.WriterOptions
	scheduler    *scheduler
	fences       fences
	reclaimer    reclaimer

	failure latch
	closing atomic.Bool // set under mu
	users   sync.WaitGroup
	cancel  context.CancelFunc // stops the reclaimer
	close   func() error

	// written counts the bytes of the keys and values in checkpoints.
	written atomic.Int64

	commitMu sync.Mutex
	cut      uint64 // of the latest checkpoint; guarded by commitMu

	mu       sync.Mutex // never held during I/O
	manifest []byte
	// snapshots are those not yet closed, oldest first. The folder retains the last.
	snapshots []*Snapshot
}

func (o Options) fs() vfs.FS {
	if o.FS == nil {
		return vfs.Default
	}
	return o.FS
}

func newFolder(fsys vfs.FS, dir string, lock io.Closer) *Folder {
	f := &Folder{fs: fsys, dir: dir, lock: lock}
	f.guard = &guardFS{FS: fsys, dir: fsys.PathJoin(dir, stateName), failure: &f.failure, closing: &f.closing}
	f.reclaimer.wake = newSignal()
	return f
}

// Open opens the folder at path, and creates it if need be.
func Open(path string, o Options) (*Folder, error) {
	fsys := o.fs()
	dir, err := absolute(fsys, path)
	if err != nil {
		return nil, err
	}
	// A folder of another format must not even get a LOCK.
	if _, err := checkFormat(fsys, dir); err != nil {
		return nil, err
	}
	if err := fsys.MkdirAll(dir, dirMode); err != nil {
		return nil, withPath("mkdir", dir, err)
	}
	lock, err := lockDir(fsys, dir)
	if err != nil {
		return nil, err
	}
	f := newFolder(fsys, dir, lock)
	load := f.load
	if f.mirror = o.Mirror; f.mirror != nil {
		load = f.restore
	}
	if err := load(f.pebbleOptions(o.CacheBytes)); err != nil {
		// Whatever a failed pebble.Open left running must not write without the lock.
		_ = f.failure.trip(err)
		_ = f.release()
		return nil, err
	}
	if !o.HoldCompactions {
		f.StartCompactions()
	}
	return f, nil
}

// StartCompactions ends HoldCompactions. It may be called again.
func (f *Folder) StartCompactions() { f.scheduler.start() }

// load creates or recovers the locked folder.
func (f *Folder) load(o *pebble.Options) error {
	version, err := checkLayout(f.fs, f.dir)
	if err != nil {
		return err
	}
	// Pebble takes a damaged MANIFEST for a short one, and deletes the tables that it
	// does not name. So the journal must vouch for the checkpoint before Pebble may write.
	var h head
	if version > 0 {
		h, err = f.peekHead(f.guard.dir, o)
	} else {
		err = beginCreation(f.fs, f.dir)
	}
	if err != nil {
		return err
	}
	if f.journal, err = openJournal(f.fs, f.fs.PathJoin(f.dir, journalName), h.cut, &f.failure); err != nil {
		return err
	}
	if err := removeStaged(f.fs, f.guard.dir); err != nil {
		return err
	}
	if err := f.openState(o); err != nil {
		return err
	}
	if f.manifest, err = f.readManifest(h); err != nil {
		return err
	}
	left, err := f.readGarbage()
	if err != nil {
		return err
	}
	switch version {
	case FormatVersion:
		err = syncDir(f.fs, f.dir) // its creator may have been killed just after the rename
	case 0:
		err = rename(f.fs, f.fs.PathJoin(f.dir, creatingName), f.fs.PathJoin(f.dir, formatName))
	default:
		err = markCurrent(f.fs, f.dir)
	}
	if err != nil {
		return err
	}
	f.cut = h.cut
	f.start(o, left)
	return nil
}

// start puts the folder into service.
func (f *Folder) start(o *pebble.Options, left []garbage) {
	f.tableOptions = o.MakeWriterOptions(0, f.db.TableFormat())
	f.close = sync.OnceValue(f.shutDown)
	f.publish(left)
	ctx, cancel := context.WithCancel(context.Background())
	f.cancel = cancel
	f.users.Go(func() { f.reclaim(ctx) })
}

// enter keeps the folder open until leave, unless it is closing. Calls may nest.
func (f *Folder) enter() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closing.Load() {
		return false
	}
	f.users.Add(1)
	return true
}

func (f *Folder) leave() { f.users.Done() }

// Manifest hands over the manifest of the checkpoint that Open found. It returns nil
// if there was none, and when it is called again.
func (f *Folder) Manifest() []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	m := f.manifest
	f.manifest = nil
	return m
}

// Journal returns the folder's journal, or nil if the folder is temporary.
func (f *Folder) Journal() *Journal { return f.journal }

// DiskBytes estimates the size of an object's spaces on disk.
func (f *Folder) DiskBytes(object uint64) int64 {
	if !f.enter() {
		return 0
	}
	defer f.leave()
	return f.spanBytes(objectSpan(object))
}

func (f *Folder) spanBytes(s span) int64 {
	n, err := f.db.EstimateDiskUsage(s.from, s.to)
	if err != nil {
		return 0
	}
	return int64(n)
}

// WrittenBytes returns how large the keys and values of all checkpoints since Open were.
func (f *Folder) WrittenBytes() int64 { return f.written.Load() }

// FreeDisk returns the available and the total bytes of the folder's disk, if the file
// system can say.
func (f *Folder) FreeDisk() (free, total int64, ok bool) {
	usage, err := f.fs.GetDiskUsage(f.dir)
	if err != nil {
		return 0, 0, false
	}
	return int64(usage.AvailBytes), int64(usage.TotalBytes), true
}

// Err returns why the folder has stopped taking writes, or nil. It is cheap. Any failed
// write or compaction stops the folder until it is opened again.
func (f *Folder) Err() error {
	if err := f.failure.err(); err != nil || !f.closing.Load() {
		return err
	}
	return ErrClosed
}

// Close closes the folder, without syncing the journal's buffer. Reads, commits and
// backups under way end early with ErrClosed, but Close waits for the functions that
// they are calling, so these must not call it. Snapshots may still be retained.
// Close does not repeat the error that Err has.
func (f *Folder) Close() error { return f.close() }

func (f *Folder) shutDown() error {
	f.mu.Lock()
	f.closing.Store(true)
	f.mu.Unlock()
	f.scheduler.halt()
	f.cancel()
	f.users.Wait()
	for _, s := range f.snapshots {
		s.snapshot.Close()
	}
	err := f.release()
	if f.journal == nil {
		err = errors.Join(err, withPath("remove", f.dir, f.fs.RemoveAll(f.fs.PathJoin(f.dir, stateName))))
		_ = f.fs.RemoveAll(f.dir) // a sweep may be making the lock again, and then removes the rest
	}
	return err
}

// release closes whatever of the folder is open.
func (f *Folder) release() error {
	var err error
	if f.journal != nil {
		err = f.journal.close()
	}
	if f.db != nil {
		failed := f.failure.err() != nil
		if closeErr := f.db.Close(); !failed {
			err = errors.Join(err, closeErr)
		}
	}
	_ = f.failure.trip(ErrClosed)
	return errors.Join(err, f.lock.Close())
}
