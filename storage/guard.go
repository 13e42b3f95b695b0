package storage

import (
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// errRefused is what Pebble gets for a write to a folder that has failed or is closing.
var errRefused = errors.New("the data folder takes no more writes")

// guardFS is the file system as Pebble sees it.
//
// Pebble expects the process to die when a write to its MANIFEST fails. If it lives,
// Pebble goes on to delete tables that the MANIFEST on disk may name. So the first
// failed write under dir trips the latch, and once the latch has tripped nothing under
// dir changes: the disk stays as a crash at that moment would have left it. Pebble is not
// told of a failure of the MANIFEST, which would leave its index of L0 half updated and
// make a later compaction panic. Whoever waits for that write must look at the latch.
//
// Writes elsewhere are those of a backup, whose failure is its own.
type guardFS struct {
	vfs.FS
	dir     string
	failure *latch
	// closing refuses writes to tables, which cuts commits and compactions short.
	closing *atomic.Bool
	// opening reports failed and refused changes as made, because pebble.Open would
	// retry its flush for ever. The opener must look at the latch.
	opening atomic.Bool
	noSync  bool
}

func (g *guardFS) Unwrap() vfs.FS { return g.FS }

func (g *guardFS) guards(name string) bool { return name == g.dir || g.PathDir(name) == g.dir }

func (g *guardFS) frozen(name string) bool { return g.failure.err() != nil && g.guards(name) }

// change makes a change whose failure stops the folder.
func (g *guardFS) change(op, name string, do func() error) error {
	if !g.guards(name) {
		return withPath(op, name, do())
	}
	err := errRefused
	if g.failure.err() == nil {
		if err = withPath(op, name, do()); err != nil {
			_ = g.failure.trip(err)
		}
	}
	if g.opening.Load() || isManifest(g.PathBase(name)) {
		return nil
	}
	return err
}

func isManifest(base string) bool {
	return strings.HasPrefix(base, "MANIFEST-") || strings.HasPrefix(base, "marker.manifest.")
}

func (g *guardFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	var f vfs.File
	err := g.change("create", name, func() error {
		// Pebble syncs the directory once for a new MANIFEST and the marker that names
		// it, so a crash could keep only the marker.
		if !g.noSync && strings.HasPrefix(g.PathBase(name), "marker.manifest.") {
			if err := syncDir(g.FS, g.PathDir(name)); err != nil {
				return err
			}
		}
		created, err := g.FS.Create(name, category)
		if err == nil {
			f = created
		}
		return err
	})
	if f == nil && err == nil { // the failure is hidden
		f, err = vfs.NewMem().Create("void", category)
	}
	return g.wrap(f, name, err)
}

// ReuseForWrite does not reuse: it serves Pebble's log, which stays empty.
func (g *guardFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	_ = g.Remove(old)
	return g.Create(name, category)
}

func (g *guardFS) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	f, err := g.FS.Open(name, opts...)
	return g.wrap(f, name, err)
}

func (g *guardFS) OpenDir(name string) (vfs.File, error) {
	f, err := g.FS.OpenDir(name)
	return g.wrap(f, name, err)
}

func (g *guardFS) wrap(f vfs.File, name string, err error) (vfs.File, error) {
	if err != nil {
		return nil, withPath("open", name, err)
	}
	return &guardedFile{File: f, fs: g, name: name}, nil
}

func (g *guardFS) Rename(from, to string) error {
	return g.change("rename", to, func() error { return g.FS.Rename(from, to) })
}

// Link may fail, upon which Pebble copies. A backup always gets copies, so that damage
// to a file does not reach it. So does Windows, which cannot open a table while its staged name is being removed.
func (g *guardFS) Link(from, to string) error {
	if g.frozen(to) || !g.guards(to) || runtime.GOOS == "windows" {
		return errRefused
	}
	return g.FS.Link(from, to)
}

// Remove may fail: the next Open tries again.
func (g *guardFS) Remove(name string) error {
	if g.frozen(name) {
		return errRefused
	}
	return withPath("remove", name, g.FS.Remove(name))
}

func (g *guardFS) MkdirAll(dir string, _ os.FileMode) error {
	return withPath("mkdir", dir, g.FS.MkdirAll(dir, dirMode))
}

func (g *guardFS) List(dir string) ([]string, error) {
	names, err := g.FS.List(dir)
	return names, withPath("list", dir, err)
}

func (g *guardFS) Stat(name string) (vfs.FileInfo, error) {
	info, err := g.FS.Stat(name)
	return info, withPath("stat", name, err)
}

// Lock does nothing, because the folder's lock covers Pebble.
func (g *guardFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

// guardedFile is a file of a guardFS. Its errors name it.
type guardedFile struct {
	vfs.File
	fs   *guardFS
	name string
	// courtesy is for a table.
	courtesy courtesy
}

func (f *guardedFile) Read(p []byte) (int, error) {
	n, err := f.File.Read(p)
	return n, withPath("read", f.name, err)
}

func (f *guardedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	return n, withPath("read", f.name, err)
}

func (f *guardedFile) Stat() (vfs.FileInfo, error) {
	info, err := f.File.Stat()
	return info, withPath("stat", f.name, err)
}

func (f *guardedFile) Write(p []byte) (int, error) {
	if strings.HasSuffix(f.name, tableSuffix) {
		if f.fs.closing.Load() {
			return 0, errRefused
		}
		f.courtesy.yield()
	}
	err := f.fs.change("write", f.name, func() error {
		_, err := f.File.Write(p)
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

func (f *guardedFile) Sync() error     { return f.sync(f.File.Sync) }
func (f *guardedFile) SyncData() error { return f.sync(f.File.SyncData) }

func (f *guardedFile) SyncTo(length int64) (full bool, err error) {
	err = f.sync(func() error {
		full, err = f.File.SyncTo(length)
		return err
	})
	return full, err
}

func (f *guardedFile) sync(do func() error) error {
	if f.fs.noSync && f.fs.guards(f.name) {
		return nil
	}
	err := f.fs.change("sync", f.name, do)
	if f.name == f.fs.dir {
		// Pebble panics if its directory fails to sync. The latch has the error, and
		// keeps anything from being built on the sync.
		return nil
	}
	return err
}
