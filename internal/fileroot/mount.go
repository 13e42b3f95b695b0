package fileroot

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// mountPrefix starts the paths of mounted folders. No real path has a NUL, so a call that Mounts
// does not pass to a handle fails.
const mountPrefix = string(filepath.Separator) + "\x00"

// Mounts is a file system in which handles of folders have paths. Pebble, which knows only
// paths, can thus write a backup that stays in its folder, whatever is renamed or linked meanwhile.
type Mounts struct {
	vfs.FS
	last    atomic.Uint64
	folders sync.Map
}

// Mount gives a folder a path, until unmount is called.
func (m *Mounts) Mount(folder *os.Root) (path string, unmount func()) {
	key := strconv.FormatUint(m.last.Add(1), 10)
	m.folders.Store(key, folder)
	return mountPrefix + key, func() { m.folders.Delete(key) }
}

// find returns the mounted folder of a path and the path within it, or nil.
func (m *Mounts) find(path string) (*os.Root, string) {
	rest, mounted := strings.CutPrefix(path, mountPrefix)
	if !mounted {
		return nil, ""
	}
	key, rest, _ := strings.Cut(rest, string(filepath.Separator))
	found, _ := m.folders.Load(key)
	folder, _ := found.(*os.Root)
	return folder, filepath.Clean(rest)
}

// Unwrap implements vfs.FS.
func (m *Mounts) Unwrap() vfs.FS { return m.FS }

// Create implements vfs.FS.
func (m *Mounts) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if folder, name := m.find(path); folder != nil {
		_ = folder.Remove(name) // it may be a hard link
		return openFile(folder, name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	}
	return m.FS.Create(path, category)
}

// Open implements vfs.FS.
func (m *Mounts) Open(path string, options ...vfs.OpenOption) (vfs.File, error) {
	if folder, name := m.find(path); folder != nil {
		return openFile(folder, name, os.O_RDONLY)
	}
	return m.FS.Open(path, options...)
}

// OpenDir implements vfs.FS.
func (m *Mounts) OpenDir(path string) (vfs.File, error) {
	if folder, name := m.find(path); folder != nil {
		return openFile(folder, name, os.O_RDONLY)
	}
	return m.FS.OpenDir(path)
}

// Lock implements vfs.FS. In a mounted folder, which starts empty, the lock goes to whoever
// creates the file.
func (m *Mounts) Lock(path string) (io.Closer, error) {
	if folder, name := m.find(path); folder != nil {
		return openFile(folder, name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	}
	return m.FS.Lock(path)
}

// Remove implements vfs.FS.
func (m *Mounts) Remove(path string) error {
	if folder, name := m.find(path); folder != nil {
		return folder.Remove(name)
	}
	return m.FS.Remove(path)
}

// RemoveAll implements vfs.FS.
func (m *Mounts) RemoveAll(path string) error {
	if folder, name := m.find(path); folder != nil {
		return folder.RemoveAll(name)
	}
	return m.FS.RemoveAll(path)
}

// Rename implements vfs.FS.
func (m *Mounts) Rename(from, to string) error {
	folder, before := m.find(from)
	if other, after := m.find(to); folder != nil && folder == other {
		return folder.Rename(before, after)
	}
	return m.FS.Rename(from, to)
}

// MkdirAll implements vfs.FS.
func (m *Mounts) MkdirAll(path string, mode os.FileMode) error {
	if folder, name := m.find(path); folder != nil {
		return folder.MkdirAll(name, mode)
	}
	return m.FS.MkdirAll(path, mode)
}

// List implements vfs.FS.
func (m *Mounts) List(path string) ([]string, error) {
	folder, name := m.find(path)
	if folder == nil {
		return m.FS.List(path)
	}
	dir, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(-1)
}

// Stat implements vfs.FS.
func (m *Mounts) Stat(path string) (vfs.FileInfo, error) {
	if folder, name := m.find(path); folder != nil {
		return infoOf(folder.Stat(name))
	}
	return m.FS.Stat(path)
}

// GetDiskUsage implements vfs.FS.
func (m *Mounts) GetDiskUsage(path string) (vfs.DiskUsage, error) {
	if strings.HasPrefix(path, mountPrefix) {
		return vfs.DiskUsage{}, vfs.ErrUnsupported // Pebble takes any other error for a failure
	}
	return m.FS.GetDiskUsage(path)
}

// mountedFile is a vfs.File without the hints to the kernel.
type mountedFile struct{ *os.File }

func openFile(folder *os.Root, name string, flags int) (vfs.File, error) {
	file, err := folder.OpenFile(name, flags, 0o600)
	if err != nil {
		return nil, err
	}
	return mountedFile{file}, nil
}

func (mountedFile) Preallocate(_, _ int64) error  { return nil }
func (mountedFile) Prefetch(_, _ int64) error     { return nil }
func (mountedFile) SyncTo(int64) (bool, error)    { return false, nil }
func (f mountedFile) SyncData() error             { return f.Sync() }
func (f mountedFile) Stat() (vfs.FileInfo, error) { return infoOf(f.File.Stat()) }

type mountedInfo struct{ fs.FileInfo }

func (mountedInfo) DeviceID() vfs.DeviceID { return vfs.DeviceID{} }

func infoOf(info fs.FileInfo, err error) (vfs.FileInfo, error) {
	if err != nil {
		return nil, err
	}
	return mountedInfo{info}, nil
}
