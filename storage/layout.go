package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// FormatVersion is the version of the folders that this build writes. It opens all earlier
// ones, and marks them as its own.
const FormatVersion = 7

// A folder holds these, and whatever else its owner puts there. FORMAT comes last, so
// a folder that has it is whole.
const (
	formatName  = "FORMAT"  // formatLine
	lockName    = "LOCK"    // empty; locked while the folder is open
	stateName   = "state"   // Pebble
	journalName = "journal" // segments

	// creatingName is FORMAT while the folder is being created. It comes first, and
	// says that state and journal hold nothing yet.
	creatingName = "FORMAT.tmp"

	formatLine = "streamsql data folder, format %d\n"
)

func formatText() []byte { return fmt.Appendf(nil, formatLine, FormatVersion) }

// Parts returns the paths within a data folder that nobody else should open.
func Parts(dir string) []string {
	return []string{filepath.Join(dir, lockName), filepath.Join(dir, journalName), filepath.Join(dir, stateName)}
}

// IsFolder reports whether dir is a data folder or a backup, even an unfinished one.
func IsFolder(dir fs.FS) bool {
	for _, name := range Parts(".") {
		if _, err := fs.Lstat(dir, name); err != nil {
			return false
		}
	}
	return true
}

// checkFormat returns the version in dir's FORMAT, or 0 without one. It fails for a later
// version than ours.
func checkFormat(fsys vfs.FS, dir string) (version int, _ error) {
	name := fsys.PathJoin(dir, formatName)
	f, err := fsys.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, withPath("open", name, err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, 256))
	if err != nil {
		return 0, withPath("read", name, err)
	}
	if _, err := fmt.Sscanf(string(text), formatLine, &version); err != nil || version < 1 {
		return 0, corruptf(name, "%q does not give a format version", text)
	}
	if version > FormatVersion {
		return 0, &VersionError{Found: version, Supported: FormatVersion, Path: dir}
	}
	return version, nil
}

// checkLayout returns the version of the locked dir, or 0 if it is not a whole folder. Then
// there is no data in it to lose.
func checkLayout(fsys vfs.FS, dir string) (version int, _ error) {
	version, err := checkFormat(fsys, dir)
	if err != nil {
		return 0, err
	}
	names, err := fsys.List(dir)
	if err != nil {
		return 0, withPath("list", dir, err)
	}
	whole, creating := version > 0, slices.Contains(names, creatingName)
	for _, part := range []string{stateName, journalName} {
		switch has := slices.Contains(names, part); {
		case whole && !has:
			return 0, corruptf(fsys.PathJoin(dir, part), "it is missing")
		case !whole && has && !creating:
			return 0, corruptf(fsys.PathJoin(dir, formatName),
				"it is missing, but %s is there: the folder is damaged, an unfinished backup, or not a data folder", part)
		}
	}
	if whole && creating {
		name := fsys.PathJoin(dir, creatingName)
		return version, withPath("remove", name, fsys.Remove(name))
	}
	return version, nil
}

// beginCreation lays out an empty folder, over whatever an earlier attempt left.
// Renaming creatingName completes it.
func beginCreation(fsys vfs.FS, dir string) error {
	// These go before the marker is rewritten, so that they are never there without it.
	for _, part := range []string{stateName, journalName} {
		if err := fsys.RemoveAll(fsys.PathJoin(dir, part)); err != nil {
			return withPath("remove", fsys.PathJoin(dir, part), err)
		}
	}
	if err := writeFile(fsys, fsys.PathJoin(dir, creatingName), formatText()); err != nil {
		return err
	}
	state, journal := fsys.PathJoin(dir, stateName), fsys.PathJoin(dir, journalName)
	if err := fsys.MkdirAll(state, dirMode); err != nil {
		return withPath("mkdir", state, err)
	}
	if err := makeDir(fsys, journal); err != nil {
		return err
	}
	return writeFile(fsys, segmentPath(fsys, journal, 1), nil)
}

// markCurrent keeps earlier builds from a folder that is about to get what they cannot read.
func markCurrent(fsys vfs.FS, dir string) error {
	next := fsys.PathJoin(dir, creatingName)
	if err := writeFile(fsys, next, formatText()); err != nil {
		return err
	}
	return rename(fsys, next, fsys.PathJoin(dir, formatName))
}

// lockDir locks dir against other processes and this one.
func lockDir(fsys vfs.FS, dir string) (io.Closer, error) {
	// Within a process, vfs tells locks apart by name.
	name := fsys.PathJoin(canonical(fsys, dir), lockName)
	lock, err := fsys.Lock(name)
	if err != nil && isLockConflict(err) {
		return nil, fmt.Errorf("%w: %s is open in another process, or in this one", ErrLocked, dir)
	}
	return lock, withPath("lock", name, err)
}

func isLockConflict(err error) bool {
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return false // the file could not be created
	}
	const sharingViolation = syscall.Errno(32)
	return errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) ||
		runtime.GOOS == "windows" && errors.Is(err, sharingViolation) ||
		err.Error() == "lock held by current process" // vfs has no value for it
}
