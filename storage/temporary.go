package storage

import (
	"crypto/rand"
	"os"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const temporaryPrefix = "streamsql-temp-"

// OpenTemporary creates a folder under os.TempDir that has no journal, is never synced,
// and is removed by Close. It also removes those that killed processes have left.
func OpenTemporary(o Options) (*Folder, error) {
	fsys := o.fs()
	parent, err := absolute(fsys, os.TempDir())
	if err != nil {
		return nil, err
	}
	sweep(fsys, parent)

	dir := fsys.PathJoin(parent, temporaryPrefix+rand.Text())
	if err := fsys.MkdirAll(dir, dirMode); err != nil {
		return nil, withPath("mkdir", dir, err)
	}
	lock, err := lockDir(fsys, dir)
	if err != nil {
		_ = fsys.RemoveAll(dir)
		return nil, err
	}
	f := newFolder(fsys, dir, lock)
	f.guard.noSync = true
	options := f.pebbleOptions(o.CacheBytes)
	if err := f.openState(options); err != nil {
		_ = f.release()
		_ = fsys.RemoveAll(dir)
		return nil, err
	}
	f.start(options, nil)
	return f, nil
}

// sweep removes this user's abandoned temporary folders, as far as it can.
func sweep(fsys vfs.FS, parent string) {
	names, _ := fsys.List(parent)
	for _, name := range names {
		dir := fsys.PathJoin(parent, name)
		if !strings.HasPrefix(name, temporaryPrefix) || isReal(fsys) && !isOwnDir(dir) {
			continue
		}
		// A creator locks before it makes state. Without state, only age shows that
		// nobody is about to lock.
		state := fsys.PathJoin(dir, stateName)
		if _, err := fsys.Stat(state); err != nil {
			if info, err := fsys.Stat(dir); err != nil || time.Since(info.ModTime()) < time.Hour {
				continue
			}
		}
		lock, err := lockDir(fsys, dir)
		if err != nil {
			continue
		}
		lock.Close() // Windows cannot remove a locked file
		_ = fsys.RemoveAll(dir)
	}
}
