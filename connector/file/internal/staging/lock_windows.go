package staging

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// isLockedElsewhere locks a file if it can. A file system without locks goes unguarded.
func isLockedElsewhere(file *os.File) bool {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, new(windows.Overlapped))
	return errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}
