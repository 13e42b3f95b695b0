package staging

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"syscall"
)

const lockName = ".lock"

var errInUse = errors.New("another process is writing as this sink, perhaps from a copy of the data folder")

// lock keeps other stages out of a hidden folder, until the file is closed or the process ends.
func lock(hidden *os.Root) (*os.File, error) {
	file, err := hidden.OpenFile(lockName, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if isLockedElsewhere(file) {
		file.Close()
		return nil, errInUse
	}
	return file, nil
}

// namesWith returns, sorted, the names in a folder that have a prefix.
func namesWith(folder *os.Root, prefix string) (names []string, _ error) {
	entries, err := fs.ReadDir(folder.FS(), ".")
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// syncFolder makes the names in a folder durable, where the file system has a way to.
func syncFolder(root *os.Root, name string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := root.Open(name)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := folder.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
