//go:build unix && !linux

package file

import (
	"os"

	"golang.org/x/sys/unix"
)

// fileID returns a number that a file keeps when it is renamed.
func fileID(file *os.File) (uint64, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	return stat.Ino, err
}
