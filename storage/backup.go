package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
)

// backingUpName is FORMAT while a backup is written. It is not creatingName, which
// would have Open start afresh.
const backingUpName = "FORMAT.backup"

// Backup copies the latest checkpoint to path, as a folder with an empty journal. The
// path must be missing or an empty directory, and outside this folder. Commits go on
// meanwhile. Open refuses a backup that was interrupted; one that fails is removed.
func (f *Folder) Backup(path string) (err error) {
	if !f.enter() {
		return ErrClosed
	}
	defer f.leave()
	if err := f.Err(); err != nil {
		return err
	}
	dir, err := absolute(f.fs, path)
	if err != nil {
		return err
	}
	if rel, err := filepath.Rel(canonical(f.fs, f.dir), canonical(f.fs, dir)); err == nil && filepath.IsLocal(rel) {
		return fmt.Errorf("cannot back up to %s: it is inside the data folder", dir)
	}
	if err := f.checkEmpty(dir, 0); err != nil {
		return err
	}
	if _, missing := f.fs.Stat(dir); missing != nil {
		// An empty folder would open as a new database.
		defer func() {
			if err != nil {
				_ = f.fs.Remove(dir) // only if it is empty
			}
		}()
	}
	if err := f.fs.MkdirAll(dir, dirMode); err != nil {
		return withPath("mkdir", dir, err)
	}
	// The lock keeps out Open, and another backup that also found the target empty.
	lock, err := lockDir(f.fs, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := f.checkEmpty(dir, 1); err != nil {
		return err
	}
	if err := f.writeBackup(dir); err != nil {
		// The journal goes last, so that Open refuses whatever cannot be removed.
		for _, name := range []string{formatName, backingUpName, stateName, journalName, lockName} {
			if f.fs.RemoveAll(f.fs.PathJoin(dir, name)) != nil {
				break
			}
		}
		return cmp.Or(f.Err(), err)
	}
	return nil
}

// checkEmpty fails if dir has more entries than are allowed.
func (f *Folder) checkEmpty(dir string, allowed int) error {
	names, err := f.fs.List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return withPath("list", dir, err)
	}
	if len(names) > allowed {
		return fmt.Errorf("cannot back up to %s: it is not empty", dir)
	}
	return nil
}

func (f *Folder) writeBackup(dir string) error {
	state, journal := f.fs.PathJoin(dir, stateName), f.fs.PathJoin(dir, journalName)
	// From here until FORMAT is in place, Open takes the folder for a damaged one.
	if err := makeDir(f.fs, journal); err != nil {
		return err
	}
	if err := f.copyState(state); err != nil {
		return err
	}
	// After a failure, Pebble's MANIFEST may end in a commit that did not happen.
	if err := f.failure.err(); err != nil {
		return err
	}
	// Only the copy knows which checkpoint it caught.
	h, err := f.peekHead(state, f.pebbleOptions(1<<20))
	if err != nil {
		return err
	}
	if err := writeFile(f.fs, segmentPath(f.fs, journal, h.cut+1), nil); err != nil {
		return err
	}
	format := f.fs.PathJoin(dir, backingUpName)
	if err := writeFile(f.fs, format, formatText()); err != nil {
		return err
	}
	return rename(f.fs, format, f.fs.PathJoin(dir, formatName))
}

func (f *Folder) copyState(dir string) (err error) {
	defer func() {
		// Pebble panics with the error if the directory fails to sync.
		if r := recover(); r != nil {
			cause, _ := r.(error)
			if _, ok := errors.AsType[*fs.PathError](cause); !ok {
				panic(r)
			}
			err = cause
		}
	}()
	return f.db.Checkpoint(dir)
}
