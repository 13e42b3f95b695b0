package storage

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const dirMode = 0o700

func isReal(fsys vfs.FS) bool { return vfs.Root(fsys) == vfs.Default }

// absolute returns a name for a file that does not depend on the working directory.
func absolute(fsys vfs.FS, name string) (string, error) {
	if name == "" {
		return "", errors.New("the path of a data folder is empty")
	}
	if isReal(fsys) {
		return filepath.Abs(name)
	}
	return path.Clean(name), nil
}

// canonical returns the one spelling of an absolute name, which need not exist.
func canonical(fsys vfs.FS, name string) string {
	if !isReal(fsys) {
		return path.Join("/", name)
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(canonical(fsys, parent), filepath.Base(name))
	}
	return name
}

// syncAndClose closes f in any case.
func syncAndClose(f vfs.File, name string) error {
	return withPath("sync", name, errors.Join(f.Sync(), f.Close()))
}

func syncDir(fsys vfs.FS, dir string) error {
	d, err := fsys.OpenDir(dir)
	if err != nil {
		return withPath("open", dir, err)
	}
	return syncAndClose(d, dir)
}

// makeDir creates dir durably. It syncs every ancestor, because an attempt that was
// killed may have created any of them.
func makeDir(fsys vfs.FS, dir string) error {
	if err := fsys.MkdirAll(dir, dirMode); err != nil {
		return withPath("mkdir", dir, err)
	}
	for parent := fsys.PathDir(dir); parent != dir; dir, parent = parent, fsys.PathDir(parent) {
		// An ancestor that cannot be synced at all is not one that we made.
		if err := syncDir(fsys, parent); err != nil && !errors.Is(err, fs.ErrPermission) &&
			!errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, syscall.EROFS) {
			return err
		}
	}
	return nil
}

// writeFile creates a file durably.
func writeFile(fsys vfs.FS, name string, data []byte) error {
	f, err := fsys.Create(name, vfs.WriteCategoryUnspecified)
	if err != nil {
		return withPath("create", name, err)
	}
	if _, err := f.Write(data); err != nil {
		f.Close()
		return withPath("write", name, err)
	}
	if err := syncAndClose(f, name); err != nil {
		return err
	}
	return syncDir(fsys, fsys.PathDir(name))
}

// rename renames a file durably, within its directory.
func rename(fsys vfs.FS, from, to string) error {
	if err := fsys.Rename(from, to); err != nil {
		return withPath("rename", from, err)
	}
	return syncDir(fsys, fsys.PathDir(to))
}
